#include "kernel_scores.h"

#include <string.h>

#include "design/regression.h"
#include "linalg/distributions.h"

enum { SPREAD_FEATURES = 4, SHAPE_FEATURES = 3, CATEGORY_FEATURES = 4, POWER_ROUNDS = 8 };
static const double PI = FULL_TURN / 2;
/* Most of the weight is on the mean, so that linear edges lose little power. */
static const double WEIGHT[COMPONENTS] = {0.5, 0.25, 0.14, 0.05, 0.06};
/* A p-value of 1 would cancel any other. */
static const double LARGEST_P = 0.999;

static triangle feature_factor(const kernel_cross *pair) {
  return (triangle){.entry = (double *)pair->gram, .stride = sizeof pair->gram[0] / sizeof(double)};
}

static void normalise(kernel_cross *pair) {
  for (int f = 0; f < pair->features; f++) {
    double *row = pair->gram[f];
    cholesky_row(feature_factor(pair), f);
    if (row[f] * row[f] < pair->least) row[f] = 0;
  }
  for (int p = 0; p < pair->responses; p++)
    cholesky_solve(feature_factor(pair), pair->features, pair->cross[p]);
}

static component score(const kernel_cross *pair, int first_response, int end_response,
                       int first_feature, int end_feature) {
  component part = {.first_response = first_response,
                    .end_response = smaller(end_response, pair->responses),
                    .first_feature = first_feature,
                    .end_feature = smaller(end_feature, pair->features),
                    .df = 0,
                    .statistic = 0};
  double share = 0;
  for (int p = first_response; p < part.end_response; p++)
    for (int f = first_feature; f < part.end_feature; f++) {
      part.df += pair->has_response[p] && pair->gram[f][f] > 0;
      share += pair->cross[p][f] * pair->cross[p][f];
    }
  /* Bartlett's scaling of the likelihood ratio keeps small samples chi-squared. */
  const int pairs =
      larger(1, smaller(part.end_response - first_response, part.end_feature - first_feature));
  part.statistic = -fmax(pair->freedom - 0.5 * ((double)part.df / pairs + 2), 0) * pairs *
                   log(fmax(1 - share / pairs, COLLINEAR_SHARE));
  return part;
}

bool score_components(kernel_cross *pair, component *parts) {
  normalise(pair);
  if (pair->features == 0 || pair->gram[0][0] == 0 || pair->freedom < 3) return false;
  /* A category has no order, so all its indicators are its linear effect. */
  const int linear = pair->is_source_nominal ? MAX_FEATURES : 1;
  if (pair->is_target_nominal) {
    memset(parts, 0, COMPONENTS * sizeof(component));
    parts[LINEAR] = score(pair, 0, MAX_RESPONSES, 0, linear);
    parts[NONLINEAR] = score(pair, 0, MAX_RESPONSES, linear, CATEGORY_FEATURES);
    return true;
  }
  parts[LINEAR] = score(pair, MEAN_RESPONSE, MEAN_RESPONSE + 1, 0, linear);
  parts[NONLINEAR] = score(pair, MEAN_RESPONSE, MEAN_RESPONSE + 1, linear, MAX_FEATURES);
  parts[SPREAD] = score(pair, SPREAD_RESPONSE, SPREAD_RESPONSE + 1, 0, SPREAD_FEATURES);
  parts[SHAPE] = score(pair, BOUNDED_RESPONSE, BOUNDED_RESPONSE + 1, 0, SHAPE_FEATURES);
  parts[INTERPLAY] = score(pair, FIRST_INTERPLAY, MAX_RESPONSES, 0, 1);
  return true;
}

double strongest_direction(const kernel_cross *pair, const component *part, double *response,
                           double *feature) {
  memset(response, 0, MAX_RESPONSES * sizeof(double));
  memset(feature, 0, MAX_FEATURES * sizeof(double));
  const int width = part->end_feature - part->first_feature;
  double total = 0, largest = 0, squares = 0;
  for (int p = part->first_response; p < part->end_response; p++) {
    const double *row = pair->cross[p] + part->first_feature, size = dot_product(row, row, width);
    if (size > largest) memcpy(feature + part->first_feature, row, width * sizeof(double));
    largest = fmax(size, largest);
    total += size;
  }
  /* Where one side has a single dimension, one round is exact. */
  for (int round = 0; round < (width > 1 && largest < total ? POWER_ROUNDS : 1); round++) {
    const double size = sqrt(dot_product(feature, feature, MAX_FEATURES));
    for (int p = part->first_response; p < part->end_response; p++)
      response[p] = dot_product(pair->cross[p], feature, pair->features) / size;
    squares = dot_product(response, response, MAX_RESPONSES);
    for (int f = part->first_feature; f < part->end_feature; f++) {
      feature[f] = 0;
      for (int p = part->first_response; p < part->end_response; p++)
        feature[f] += response[p] * pair->cross[p][f] / squares;
    }
  }
  cholesky_coefficients(feature_factor(pair), pair->features, feature);
  return squares / total;
}

/* Cauchy's combination, as minus the logarithm of its p-value. */
static double combined_strength(const double *log_p, const double *weight, int count) {
  double least = 0, total_weight = 0, sum = 0;
  for (int i = 0; i < count; i++) {
    least = fmin(least, log_p[i]);
    total_weight += weight[i];
  }
  /* Far in the tail, it is the weighted harmonic mean. */
  const bool is_far = least < -30;
  for (int i = 0; i < count; i++)
    sum += weight[i] / total_weight *
           (is_far ? exp(least - log_p[i]) : 1 / tan(PI * fmin(exp(log_p[i]), LARGEST_P)));
  return is_far ? log(sum) - least : -log(atan2(1, sum) / PI);
}

evidence combine_components(const component *parts) {
  double log_p[COMPONENTS], weight[COMPONENTS], statistic = 0;
  int count = 0;
  for (int i = 0; i < COMPONENTS; i++) {
    if (parts[i].df == 0) continue;
    log_p[count] = chi_squared_log_tail(parts[i].statistic, parts[i].df);
    weight[count++] = WEIGHT[i];
    statistic += parts[i].statistic;
  }
  /* The conditioning set determines the target, so nothing else can depend on it. */
  if (count == 0) return (evidence){0};
  return (evidence){.statistic = statistic, .strength = combined_strength(log_p, weight, count)};
}

evidence combine_directions(evidence one, evidence other) {
  if (isnan(one.strength) || isnan(other.strength)) return UNTESTABLE;
  return (evidence){.statistic = (one.statistic + other.statistic) / 2,
                    .strength = combined_strength((double[]){-one.strength, -other.strength},
                                                  (double[]){1, 1}, 2)};
}
