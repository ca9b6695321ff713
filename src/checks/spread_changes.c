#include "spread_changes.h"

#include "linalg/distributions.h"

/* So many of the slowest cosines show how far a spread wanders by itself. */
enum { COSINES = 12 };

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
  change found = {SPREAD_CANDIDATE, .row = best_date(gain, 0, count)};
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

void add_spread_changes(dating *own, change_list *list) {
  const double *root = own->equation->root;
  const int first = list->count;
  double *residual = own->variance;
  int count = 0;
  if (first > 0) refit_changed(own, list, -1, NULL);
  for (int t = 0; t < own->request->scan->rows; t++) {
    if (!(root[t] > 0)) continue;
    residual[count] = first > 0 ? own->residual[t] / root[t] : own->equation->residual[t];
    own->column[count] = sqrt(fabs(residual[count]));
    own->row[count++] = t;
  }
  split_spread(own, 0, count, first + MOST_CHANGES, list);
  const change_list cuts = *list;
  for (int i = first; i < list->count; i++) {
    change *found = &list->found[i];
    int begin = 0, end = count;
    for (int k = first; k < list->count; k++) {
      if (cuts.found[k].row < found->row) begin = larger(begin, cuts.found[k].row);
      if (cuts.found[k].row > found->row) end = smaller(end, cuts.found[k].row);
    }
    found->before = root_mean_square(residual, begin, found->row);
    found->after = root_mean_square(residual, found->row, end);
    found->row = own->row[found->row];
    found->low = own->row[found->low];
    found->high = own->row[found->high];
  }
}
