#include "spread_changes.h"

#include "linalg/distributions.h"

/* So many of the slowest cosines show how far a spread wanders by itself. */
enum { COSINES = 12 };
enum { SCORING_STEPS = 20 };

/* The variance of a long sum of the sizes about their two means, per row. */
static double long_run_variance(const double *size, int count, int cut, const double mean[2]) {
  double along[COSINES] = {0};
  for (int t = 0; t < count; t++) {
    const double first = cos(FULL_TURN / 2 * (t + 0.5) / count), excess = size[t] - mean[t >= cut];
    double earlier = 1, wave = first;
    for (int k = 0; k < COSINES; k++) {
      along[k] += wave * excess;
      const double next = 2 * first * wave - earlier;
      earlier = wave;
      wave = next;
    }
  }
  return 2 * dot_product(along, along, COSINES) / count / (COSINES - 1);
}

/* Binary segmentation of the windows `begin` to `end`, by the roots of the residuals' sizes. */
static void split_spread(const dating *own, int begin, int end, int most, change_list *list) {
  const int count = end - begin;
  if (count < 4 * COSINES || list->count == most) return;
  const double *size = own->column + begin;
  double total = 0, sum = 0, *gain = own->gain;
  for (int t = 0; t < count; t++) total += size[t];
  for (int t = 0; t < count; sum += size[t++]) {
    const double bridge = sum - total * t / count;
    const bool is_date = t >= SHORTEST_SPAN && count - t >= SHORTEST_SPAN &&
                         own->request->may_start[own->row[begin + t]];
    gain[t] = is_date ? bridge * bridge * count / t / (count - t) : 0;
  }
  change found = {.candidate = SPREAD_CANDIDATE, .row = best_date(gain, 0, count)};
  const int cut = found.row;
  const double best = gain[cut],
               plain =
                   (dot_product(size, size, count) - total * total / count - best) / (count - 2);
  if (!(best_date_tail(best / plain, count) * own->request->target_tests <= own->request->alpha))
    return;
  double mean[2] = {0};
  for (int t = 0; t < count; t++) mean[t >= cut] += size[t] / (t >= cut ? count - cut : cut);
  const double noise = fmax(plain, long_run_variance(size, count, cut, mean));
  found.p_value =
      best_date_tail(t_as_normal(best / noise, COSINES - 1), count) * own->request->target_tests;
  if (!(found.p_value <= own->request->alpha)) return;
  set_date_interval(&found, gain, 0, count, own->request->date_margin * noise);
  found.row += begin;
  found.low += begin;
  found.high += begin;
  list->found[list->count++] = found;
  split_spread(own, begin, begin + cut, most, list);
  split_spread(own, begin + cut, end, most, list);
}

static double root_mean_square(const double *values, int begin, int end) {
  return sqrt(dot_product(values + begin, values + begin, end - begin) / (end - begin));
}

/* The windows around a cut, up to the next cuts. */
static void find_stretch(const change *cuts, int count, int row, int *begin, int *end) {
  for (int k = 0; k < count; k++) {
    if (cuts[k].row < row) *begin = larger(*begin, cuts[k].row);
    if (cuts[k].row > row) *end = smaller(*end, cuts[k].row);
  }
}

/* Laplace's, with a scale for each stretch. Every cut after the first has its price. */
static double stepped_deviance(const double *residual, int count, const change *cuts, int n_cuts) {
  double deviance = (n_cuts - 1) * parameter_price(count);
  for (int k = -1; k < n_cuts; k++) {
    const int begin = k < 0 ? 0 : cuts[k].row;
    int end = count;
    find_stretch(cuts, n_cuts, begin, &(int){0}, &end);
    double sum = 0;
    for (int t = begin; t < end; t++) sum += fabs(residual[t]);
    deviance += 2 * (end - begin) * (log(sum / (end - begin)) + 1);
  }
  return deviance;
}

/* The same with a scale whose logarithm is a parabola in time, by Fisher's scoring. */
static double smooth_deviance(const double *residual, int count, double *scale) {
  double weight[3] = {0}, deviance = 0;
  for (int t = 0; t < count; t++) weight[0] += fabs(residual[t]) / count;
  weight[0] = log(weight[0]);
  for (int step = 0; step < SCORING_STEPS; step++) {
    double score[3] = {0};
    deviance = 0;
    for (int t = 0; t < count; t++) {
      const double u = (2.0 * t + 1) / count - 1,
                   basis[3] = {1, sqrt(3) * u, sqrt(5) * (1.5 * u * u - 0.5)},
                   log_scale = dot_product(weight, basis, 3),
                   size = fabs(residual[t]) / (scale[t] = exp(log_scale));
      deviance += 2 * (log_scale + size);
      for (int k = 0; k < 3; k++) score[k] += basis[k] * (size - 1) / count;
    }
    for (int k = 0; k < 3; k++) weight[k] += score[k] / (1 + fabs(score[k]));
  }
  return deviance;
}

/* A spread that grows with the series is no change. Where such a course fits better than the cuts,
 * they are sought again beside it. */
static void cut_spread(const dating *own, const double *residual, int count, change_list *list) {
  const int first = list->count;
  double *size = own->column, *scale = own->gain;
  for (int t = 0; t < count; t++) size[t] = sqrt(fabs(residual[t]));
  split_spread(own, 0, count, first + MOST_CHANGES, list);
  if (list->count == first ||
      stepped_deviance(residual, count, list->found + first, list->count - first) <
          smooth_deviance(residual, count, scale))
    return;
  for (int t = 0; t < count; t++) size[t] /= sqrt(scale[t]);
  list->count = first;
  split_spread(own, 0, count, first + MOST_CHANGES, list);
}

void add_spread_changes(dating *own, change_list *list) {
  const double *root = own->equation->root;
  const int first = list->count;
  double *residual = own->variance;
  int count = 0;
  if (first > 0) refit_changed(own, list, -1, NULL);
  for (int t = 0; t < own->request->scan->rows; t++) {
    if (!(root[t] > 0)) continue;
    residual[count] = first > 0 ? own->residual[t] / root[t] : own->equation->residual[t];
    own->row[count++] = t;
  }
  cut_spread(own, residual, count, list);
  const change_list cuts = *list;
  for (int i = first; i < list->count; i++) {
    change *found = &list->found[i];
    int begin = 0, end = count;
    find_stretch(cuts.found + first, cuts.count - first, found->row, &begin, &end);
    found->before = root_mean_square(residual, begin, found->row);
    found->after = root_mean_square(residual, found->row, end);
    found->row = own->row[found->row];
    found->low = own->row[found->low];
    found->high = own->row[found->high];
  }
}
