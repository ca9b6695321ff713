#include "local_rate.h"

#include <math.h>

#include "linalg/distributions.h"

/* The priors' grids, all even on a logarithmic scale. */
enum { MEANS = 60, CENTRES = 12, SPREADS = 3, PRIORS = CENTRES * SPREADS, SHARES = 10 };
static const double LARGEST_SHARE = 0.4, FEWEST_EDGES = 0.3;

static double on_grid(double low, double high, int k, int count) {
  return log(low) + log(high / low) * k / (count - 1);
}

static double band_score(int band) {
  static const double STRONG[] = {INFINITY, 30, 23, 17, 13, 10, 8, 7, 6, 5.5};
  return band < 10 ? STRONG[band > 0 ? band : 0] : band < SCORE_BANDS ? 5 - 0.1 * (band - 10) : 0;
}

void fill_band_ends(double end[SCORE_BANDS + 1]) {
  for (int band = 0; band <= SCORE_BANDS; band++) end[band] = normal_two_sided(band_score(band));
}

static double beyond(double mean, double score) {
  return (normal_two_sided(score - mean) + normal_two_sided(score + mean)) / 2;
}

/* The chance of a band for an edge, under each prior. */
static void fill_edge_chances(int band, double (*mixing)[MEANS], double *chance) {
  double of_mean[MEANS];
  for (int m = 0; m < MEANS; m++) {
    const double mean = exp(on_grid(0.5, 60, m, MEANS));
    of_mean[m] = beyond(mean, band_score(band + 1)) - beyond(mean, band_score(band));
  }
  for (int k = 0; k < PRIORS; k++) {
    double sum = 0, total = 0;
    for (int m = 0; m < MEANS; m++) {
      sum += mixing[k][m] * of_mean[m];
      total += mixing[k][m];
    }
    chance[k] = sum / total;
  }
}

band_table local_rates(const band_table *counts, const double weight[CANDIDATE_KINDS]) {
  double end[SCORE_BANDS + 1], mixing[PRIORS][MEANS], edge[SCORE_BANDS][PRIORS], all = 0, clear = 0;
  fill_band_ends(end);
  for (int k = 0; k < PRIORS; k++)
    for (int m = 0; m < MEANS; m++) {
      const int doublings = k / CENTRES;
      const double score = (on_grid(0.5, 60, m, MEANS) - on_grid(2, 40, k % CENTRES, CENTRES)) /
                           ldexp(0.35, doublings);
      mixing[k][m] = exp(-score * score / 2);
    }
  for (int band = 0; band < SCORE_BANDS; band++) {
    const double count = counts->of[0][band] + counts->of[1][band];
    if (count > 0) fill_edge_chances(band, mixing, edge[band]);
    all += count;
  }
  for (int band = 0; end[band + 1] < 0.05 / all; band++)
    clear += counts->of[0][band] + counts->of[1][band];
  /* A share far below that of the clear edges has no support, and would only coarsen the grid. */
  const double least = fmin(fmax(FEWEST_EDGES, clear / 2) / all, LARGEST_SHARE);

  band_table rate = {{{0}}}, given = {{{0}}};
  double best = -INFINITY, total = 0;
  for (int i = 0; i < SHARES * PRIORS; i++) {
    const double share = exp(on_grid(least, LARGEST_SHARE, i / PRIORS, SHARES));
    double fit = 0;
    for (int kind = 0; kind < CANDIDATE_KINDS; kind++)
      for (int band = 0; band < SCORE_BANDS; band++) {
        if (counts->of[kind][band] == 0) continue;
        const double null = (1 - weight[kind] * share) * (end[band + 1] - end[band]),
                     density = null + weight[kind] * share * edge[band][i % PRIORS];
        fit += counts->of[kind][band] * log(density);
        given.of[kind][band] = null / density;
      }
    /* A running mean, weighed by each prior's likelihood. */
    total = total * exp(best - fmax(best, fit)) + exp(fit - fmax(best, fit));
    best = fmax(best, fit);
    const double step = exp(fit - best) / total;
    for (int kind = 0; kind < CANDIDATE_KINDS; kind++)
      for (int band = 0; band < SCORE_BANDS; band++)
        rate.of[kind][band] += step * (given.of[kind][band] - rate.of[kind][band]);
  }
  return rate;
}
