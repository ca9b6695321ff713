#include "dating.h"

#include <string.h>

#include "linalg/cholesky.h"
#include "linalg/distributions.h"

/* Running sums lose more digits than a factorisation does, so a column must keep more of its
 * squares. */
static const double LEAST_NEW_SHARE = 1e3 * COLLINEAR_SHARE;

dating dating_new(job *work, const change_request *request) {
  const residual_scan *scan = request->scan;
  const int widest = most_held(scan) + 2 * MOST_CHANGES + 4;
  const dating own = {.work = work,
                      .request = request,
                      .basis = NEW(work, double *, widest),
                      .residual = NEW(work, double, scan->length),
                      .gain = NEW(work, double, scan->length),
                      .column = NEW(work, double, scan->length),
                      .variance = NEW(work, double, scan->length),
                      .row = NEW(work, int, scan->rows)};
  for (int i = 0; i < widest; i++) own.basis[i] = NEW(work, double, scan->length);
  return own;
}

/* Miller and Siegmund's approximation for the largest standardised value of a Brownian bridge. */
double best_date_tail(double squared_score, int windows) {
  if (!(squared_score > 2)) return 1;
  const double z = sqrt(squared_score),
               span = 2 * log(fmax((double)(windows - SHORTEST_SPAN) / SHORTEST_SPAN, 1));
  return fmin(exp(-squared_score / 2) / sqrt(FULL_TURN) * ((z - 1 / z) * span + 4 / z), 1);
}

const double *candidate_values(const dating *own, int candidate) {
  return candidate == TURN_CANDIDATE ? own->request->clock
                                     : own->request->scan->candidates.column[candidate];
}

/* Leaves what the basis does not explain of a column from row `first` on, and gives its squares. */
static double fill_beyond_basis(const dating *own, const double *values, int first, int length,
                                double *out) {
  kernels.multiply(values, own->equation->root, length, out);
  if (values == own->request->clock) add_scaled(own->equation->root, -values[first], length, out);
  memset(out, 0, first * sizeof(double));
  const double whole = kernels.dot(out, out, length);
  for (int i = 0; i < own->size; i++)
    add_scaled(own->basis[i], -kernels.dot(out, own->basis[i], length), length, out);
  const double left = kernels.dot(out, out, length);
  return left > LEAST_NEW_SHARE * whole ? left : 0;
}

void add_to_basis(dating *own, const double *values, int first, int length) {
  double *next = own->basis[own->size];
  const double squares = fill_beyond_basis(own, values, first, length, next);
  if (squares == 0) return;
  scale_values(next, 1 / sqrt(squares), length, next);
  add_scaled(next, -kernels.dot(own->residual, next, length), length, own->residual);
  own->size++;
}

void refit_changed(dating *own, const change_list *list, int skipped, const double *whole) {
  const residual_scan *scan = own->request->scan;
  const columns held = own->equation->held;
  own->size = 0;
  const equation_reading *reading = &own->equation->reading[own->reading];
  kernels.multiply(reading->residual, own->equation->root, scan->length, own->residual);
  if (own->reading == WITHOUT_TREND) add_to_basis(own, own->request->clock, 0, scan->length);
  for (int i = 0; i < reading->held; i++)
    if (held.column[i] != whole) add_to_basis(own, held.column[i], 0, scan->length);
  for (int i = 0; i < list->count; i++) {
    const double *values = candidate_values(own, list->found[i].candidate);
    if (values != whole) add_to_basis(own, values, 0, scan->length);
    if (i != skipped) add_to_basis(own, values, list->found[i].row, scan->length);
  }
}

/* For each date: the product of `with` and the column that starts there. */
static void sum_from_dates(const dating *own, const double *values, const double *with,
                           double *out) {
  const double *root = own->equation->root;
  const int rows = own->request->scan->rows;
  const bool is_turn = values == own->request->clock;
  double sum = 0, later = 0;
  for (int t = rows - 1; t >= 0; t--) {
    if (is_turn) {
      sum += t < rows - 1 ? (values[t + 1] - values[t]) * later : 0;
      later += root[t] * with[t];
    } else {
      sum += values[t] * root[t] * with[t];
    }
    out[t] = sum;
  }
}

/* The same for the column with itself. */
static void square_from_dates(const dating *own, const double *values, double *out) {
  const double *root = own->equation->root;
  const int rows = own->request->scan->rows;
  const bool is_turn = values == own->request->clock;
  double squares = 0, sum = 0, later = 0;
  for (int t = rows - 1; t >= 0; t--) {
    if (is_turn) {
      const double step = t < rows - 1 ? values[t + 1] - values[t] : 0;
      squares += step * (2 * sum + step * later);
      sum += step * later;
      later += root[t] * root[t];
    } else {
      squares += pow(values[t] * root[t], 2);
    }
    out[t] = squares;
  }
}

void fill_date_gains(const dating *own, const double *values) {
  const residual_scan *scan = own->request->scan;
  double *sum = own->column, *squares = own->gain;
  square_from_dates(own, values, squares);
  memcpy(own->variance, squares, scan->length * sizeof(double));
  for (int i = 0; i < own->size; i++) {
    sum_from_dates(own, values, own->basis[i], sum);
    kernels.subtract_squares(sum, scan->length, own->variance);
  }
  sum_from_dates(own, values, own->residual, sum);
  for (int t = scan->rows - 1, later = 0; t >= 0; t--) {
    later += own->equation->root[t] > 0;
    const bool is_date = own->request->may_start[t] && later >= SHORTEST_SPAN &&
                         own->equation->windows - later >= SHORTEST_SPAN &&
                         own->variance[t] > LEAST_NEW_SHARE * squares[t];
    own->gain[t] = is_date ? sum[t] * sum[t] / own->variance[t] : 0;
  }
}

int best_date(const double *gain, int begin, int end) {
  int best = begin;
  for (int t = begin; t < end; t++)
    if (gain[t] >= gain[best]) best = t;
  return best;
}

void set_date_interval(change *found, const double *gain, int begin, int end, double margin) {
  const double least = fmax(gain[found->row] - margin, 0);
  found->low = found->high = found->row;
  for (int t = begin; t < end; t++) {
    if (!(gain[t] > least)) continue;
    found->low = smaller(found->low, t);
    found->high = larger(found->high, t);
  }
}

/* Near a unit root, a series drifts to new levels by itself. The constants are fitted to the 0.1%
 * tail of autoregressions of 50 to 750 rows. A reading without the memory has had to beat that. */
static double drift_ratio(const scanned_equation *of) {
  const double share = 10 * fmin(1 / fabs(1 - of->memory) / of->windows, 1);
  return 1 + share / (1 + share / 1.8);
}

change date_candidate(dating *own, const change_list *list, int skipped, int candidate,
                      double *score) {
  const residual_scan *scan = own->request->scan;
  const double *values = candidate_values(own, candidate);
  const bool is_weight = candidate > LEVEL_CANDIDATE;
  refit_changed(own, list, skipped, NULL);
  add_to_basis(own, values, 0, scan->length);
  fill_date_gains(own, values);
  for (int i = 0; i < list->count; i++) {
    if (i == skipped || list->found[i].candidate != candidate) continue;
    const int row = list->found[i].row;
    for (int t = larger(row - SHORTEST_SPAN + 1, 0); t < smaller(row + SHORTEST_SPAN, scan->rows);
         t++)
      own->gain[t] = 0;
  }
  change found = {
      .candidate = candidate, .row = best_date(own->gain, 0, scan->rows), .p_value = INFINITY};
  const double gain = own->gain[found.row], freedom = own->equation->windows - own->size - 1;
  const double squares = fill_beyond_basis(own, values, found.row, scan->length, own->column);
  *score = 0;
  if (!(gain > 0 && squares > 0 && freedom > 1)) return found;
  found.after = kernels.dot(own->column, own->residual, scan->length) / squares;
  /* A few large products can carry a weight's score, so they stay in its sandwich variance. */
  if (!is_weight) add_scaled(own->column, -found.after, scan->length, own->residual);
  const double left =
      kernels.dot(own->residual, own->residual, scan->length) - (is_weight ? gain : 0);
  kernels.multiply(own->column, own->residual, scan->length, own->column);
  const double noise =
      fmax(fmax(left / freedom, kernels.dot(own->column, own->column, scan->length) / squares),
           COLLINEAR_SHARE * gain);
  *score = t_as_normal(gain / noise, freedom);
  if (!is_weight && own->reading != WITHOUT_TREND) *score /= drift_ratio(own->equation);
  found.p_value = best_date_tail(*score, own->equation->windows) *
                  (is_weight ? own->request->weight_tests : own->request->target_tests);
  set_date_interval(&found, own->gain, 0, scan->rows, own->request->date_margin * noise);
  return found;
}

void settle_changes(dating *own, change_list *list, double level) {
  for (int round = 0; round < smaller(list->count, 2); round++)
    for (int i = 0; i < list->count && !job_stopped(own->work); i++) {
      list->found[i] = date_candidate(own, list, i, list->found[i].candidate, &(double){0});
      if (list->found[i].p_value <= level) continue;
      list->found[i] = list->found[--list->count];
      i = -1;
    }
}

void add_up_sizes(dating *own, change_list *list) {
  const residual_scan *scan = own->request->scan;
  const change_list sizes = *list;
  for (int i = 0; i < list->count; i++) {
    change *found = &list->found[i];
    if (found->candidate <= LEVEL_CANDIDATE) continue;
    const double *values = candidate_values(own, found->candidate);
    refit_changed(own, list, -1, values);
    const double squares = fill_beyond_basis(own, values, 0, scan->length, own->column);
    double before =
        squares > 0 ? kernels.dot(own->column, own->residual, scan->length) / squares : 0;
    for (int k = 0; k < list->count; k++)
      if (sizes.found[k].candidate == found->candidate && sizes.found[k].row < found->row)
        before += sizes.found[k].after;
    found->before = before / scan->scale[found->candidate];
    found->after = (before + found->after) / scan->scale[found->candidate];
  }
}
