#include "dating.h"

#include <string.h>

#include "linalg/cholesky.h"
#include "linalg/distributions.h"

/* Running sums lose more digits than a factorisation does, so a column must keep more of its
 * squares. */
static const double LEAST_NEW_SHARE = 1e3 * COLLINEAR_SHARE;

dating dating_new(job *work, const change_request *request) {
  const residual_scan *scan = request->scan;
  const int widest = most_held(scan) + 2 * MOST_CHANGES + 2;
  const dating own = {request,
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

static void subtract(double *values, double size, const double *along, int length) {
  kernels.combine((columns){(const double *[]){values, along}, 2}, (double[]){1, -size}, NULL,
                  length, values);
}

/* Leaves what the basis does not explain of a column from row `first` on, and gives its squares. */
static double fill_beyond_basis(const dating *own, const double *values, int first, int length,
                                double *out) {
  kernels.multiply(values, own->equation->root, length, out);
  memset(out, 0, first * sizeof(double));
  const double whole = kernels.dot(out, out, length);
  for (int i = 0; i < own->size; i++)
    subtract(out, kernels.dot(out, own->basis[i], length), own->basis[i], length);
  const double left = kernels.dot(out, out, length);
  return left > LEAST_NEW_SHARE * whole ? left : 0;
}

void add_to_basis(dating *own, const double *values, int first, int length) {
  double *next = own->basis[own->size];
  const double squares = fill_beyond_basis(own, values, first, length, next);
  if (squares == 0) return;
  kernels.combine((columns){(const double *[]){next}, 1}, &(double){1 / sqrt(squares)}, NULL,
                  length, next);
  subtract(own->residual, kernels.dot(own->residual, next, length), next, length);
  own->size++;
}

void refit_changed(dating *own, const change_list *list, int skipped, const double *whole) {
  const residual_scan *scan = own->request->scan;
  const columns held = own->equation->held;
  own->size = 0;
  kernels.combine((columns){(const double *[]){own->equation->residual, own->equation->slow_course},
                            1 + own->drops_slow},
                  (double[]){1, 1}, own->equation->root, scan->length, own->residual);
  for (int i = 0; i < held.count - own->drops_slow * own->equation->n_slow; i++)
    if (held.column[i] != whole) add_to_basis(own, held.column[i], 0, scan->length);
  for (int i = 0; i < list->count; i++) {
    const double *values = scan->candidates.column[list->found[i].candidate];
    if (values != whole) add_to_basis(own, values, 0, scan->length);
    if (i != skipped) add_to_basis(own, values, list->found[i].row, scan->length);
  }
}

void fill_date_gains(const dating *own, const double *values) {
  const int rows = own->request->scan->rows;
  double *x = own->column, sum = 0, squares = 0;
  kernels.multiply(values, own->equation->root, own->request->scan->length, x);
  memset(own->variance, 0, rows * sizeof(double));
  for (int i = 0; i < own->size; i++) {
    double along = 0;
    for (int t = rows - 1; t >= 0; t--) {
      along += x[t] * own->basis[i][t];
      own->variance[t] -= along * along;
    }
  }
  for (int t = rows - 1, later = 0; t >= 0; t--) {
    sum += x[t] * own->residual[t];
    squares += x[t] * x[t];
    later += own->equation->root[t] > 0;
    const double variance = own->variance[t] + squares;
    const bool is_date = own->request->may_start[t] && later >= SHORTEST_SPAN &&
                         own->equation->windows - later >= SHORTEST_SPAN &&
                         variance > LEAST_NEW_SHARE * squares;
    own->gain[t] = is_date ? sum * sum / variance : 0;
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
 * tail of autoregressions of 50 to 750 rows. */
static double drift_ratio(const scanned_equation *of) {
  const double share = 10 * fmin(1 / fabs(1 - of->memory) / of->windows, 1);
  return 1 + share / (1 + share / 1.8);
}

change date_candidate(dating *own, const change_list *list, int skipped, int candidate,
                      double *score) {
  const residual_scan *scan = own->request->scan;
  const double *values = scan->candidates.column[candidate];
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
  change found = {candidate, best_date(own->gain, 0, scan->rows), .p_value = INFINITY};
  const double gain = own->gain[found.row], freedom = own->equation->windows - own->size - 1;
  const double squares = fill_beyond_basis(own, values, found.row, scan->length, own->column);
  *score = 0;
  if (!(gain > 0 && squares > 0 && freedom > 1)) return found;
  found.after = kernels.dot(own->column, own->residual, scan->length) / squares;
  /* A few large products can carry a weight's score, so they stay in its sandwich variance. */
  if (candidate == LEVEL_CANDIDATE) subtract(own->residual, found.after, own->column, scan->length);
  const double left = kernels.dot(own->residual, own->residual, scan->length) -
                      (candidate == LEVEL_CANDIDATE ? 0 : gain);
  kernels.multiply(own->column, own->residual, scan->length, own->column);
  const double noise =
      fmax(fmax(left / freedom, kernels.dot(own->column, own->column, scan->length) / squares),
           COLLINEAR_SHARE * gain);
  *score = t_as_normal(gain / noise, freedom);
  if (candidate == LEVEL_CANDIDATE) *score /= drift_ratio(own->equation);
  found.p_value =
      best_date_tail(*score, own->equation->windows) *
      (candidate == LEVEL_CANDIDATE ? own->request->target_tests : own->request->weight_tests);
  set_date_interval(&found, own->gain, 0, scan->rows, own->request->date_margin * noise);
  return found;
}

void add_up_sizes(dating *own, change_list *list) {
  const residual_scan *scan = own->request->scan;
  const change_list sizes = *list;
  for (int i = 0; i < list->count; i++) {
    change *found = &list->found[i];
    const double *values = scan->candidates.column[found->candidate];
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
