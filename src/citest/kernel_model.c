#include "kernel_model.h"

#include <string.h>

#include "design/bounded.h"

enum { NOBODY = -1, LEAST_MAIN_TERMS = 3, DEEPEST_PRODUCT = 8 };
/* A search has many tests and wants power. A single test spends more on keeping its level. */
static const double WINDOWS_PER_TERM = 14, WINDOWS_PER_PLAIN_TERM = 5;

int kernel_model_capacity(const problem *task) {
  const int main_terms =
      larger(task->max_members, smaller(task->max_members * MAX_FEATURES, MAX_MAIN_TERMS));
  return task->max_controls + main_terms + PRODUCT_COLUMNS + INDEX_TERMS + MAX_RESPONSES +
         SPREAD_CONTROLS + DRIVEN_CURVES + MAX_FEATURES + 1;
}

kernel_model kernel_model_new(const problem *task, const feature_set *features, bool is_full) {
  job *work = task->work;
  const int capacity = kernel_model_capacity(task);
  kernel_model self = {.task = task,
                       .features = features,
                       .fit = regression_new(work, capacity),
                       .linear = regression_new(work, task->max_members + 2),
                       .recent = series_vectors(work, task->data, RECENT_SPREADS),
                       .row_spread = series_vector(work, task->data),
                       .scratch = series_vector(work, task->data)};
  for (int i = 0; i < MAX_RESPONSES; i++) self.response[i] = series_vector(work, task->data);
  for (int i = 0; i < INDEX_TERMS; i++) self.index[i] = series_vector(work, task->data);
  for (int i = 0; i < 2; i++) self.driven[i] = series_vector(work, task->data);
  if (!is_full) return self;
  self.terms = NEW(work, model_term, capacity);
  self.keep = NEW(work, bool, capacity);
  self.inverse = NEW(work, double, (size_t)MAX_FEATURES *capacity);
  double *products = NEW(work, double, (size_t)PRODUCT_COLUMNS * task->data->length);
  for (int i = 0; i < PRODUCT_COLUMNS; i++)
    self.product[i] = products + (size_t)i * task->data->length;
  return self;
}

static void add_term(kernel_model *self, model_term part) {
  if (self->fit.size < self->unchanged && self->fit.column[self->fit.size] != part.column)
    self->unchanged = self->fit.size;
  self->terms[self->fit.size] = part;
  regression_add(&self->fit, part.column);
}

static int feature_count(const kernel_model *self, int member) {
  return self->features[self->task->nodes[member].column].count;
}

static const double *member_feature(const kernel_model *self, int member, int which) {
  return feature_view(self->features, self->task->nodes[member], which);
}

/* Visits the products that extend `stem` by members from `first` on, with orders (counted from 1)
 * that sum to at most `degree`. Counts them, and adds them to the model if `add` is set. */
static void product_terms(kernel_model *self, const condition *given, model_term stem, int first,
                          int degree, bool add, int *count) {
  for (int i = first; i < given->n_members && stem.factors < MAX_FACTORS && *count <= MAX_PRODUCTS;
       i++)
    for (int k = 0; k < smaller(feature_count(self, given->members[i]), degree); k++) {
      model_term part = stem;
      part.member[part.factors++] = given->members[i];
      part.column = member_feature(self, given->members[i], k);
      if (stem.factors > 0 && add) {
        kernels.multiply(stem.column, part.column, self->task->data->length, self->product[*count]);
        part.column = self->product[*count];
        add_term(self, part);
      }
      *count += stem.factors > 0;
      if (degree > k + 1) product_terms(self, given, part, i + 1, degree - k - 1, add, count);
    }
}

static int count_products(kernel_model *self, const condition *given, int degree, bool add) {
  int count = 0;
  product_terms(self, given, (model_term){0}, 0, degree, add, &count);
  return count;
}

/* Products of features follow a fast-changing function of two members' product badly, so that
 * product gets features of its own. All pairs get them, or none. */
static void add_bent_products(kernel_model *self, const condition *given, int used, int room) {
  const int pairs = given->n_members * (given->n_members - 1) / 2,
            rows = self->task->data->raw.rows;
  for (int i = 0; i < given->n_members && pairs <= smaller(room, MAX_BENT_PRODUCTS); i++)
    for (int j = 0; j < i; j++, used += INDEX_TERMS) {
      if (feature_count(self, given->members[i]) == 0 ||
          feature_count(self, given->members[j]) == 0)
        continue;
      const double *one = member_feature(self, given->members[i], 0),
                   *other = member_feature(self, given->members[j], 0);
      for (int t = 0; t < rows; t++) {
        double function[INDEX_TERMS];
        eigenfunctions(one[t] * other[t], INDEX_TERMS, function);
        for (int k = 0; k < INDEX_TERMS; k++) self->product[used + k][t] = function[k];
      }
      for (int k = 0; k < INDEX_TERMS; k++)
        add_term(self, (model_term){.member = {given->members[i], given->members[j]},
                                    .factors = 2,
                                    .column = self->product[used + k]});
    }
}

/* Every member is treated alike, so their order cannot matter. */
static void add_member_terms(kernel_model *self, const condition *given, int windows) {
  self->main_terms = self->fit.size;
  if (given->n_members == 0) return;
  const int budget =
      (int)(windows / (self->task->plain ? WINDOWS_PER_PLAIN_TERM : WINDOWS_PER_TERM));
  const int affordable =
      smaller(self->task->plain ? MAX_MAIN_TERMS : MAX_SEARCH_MAIN_TERMS, windows / 3) /
      given->n_members;
  const int each =
      larger(1, smaller(affordable, larger(LEAST_MAIN_TERMS, budget / given->n_members)));
  for (int i = 0; i < given->n_members; i++) {
    const int member = given->members[i];
    for (int k = 0; k < smaller(each, feature_count(self, member)); k++)
      add_term(self, (model_term){.member = {member},
                                  .factors = 1,
                                  .column = member_feature(self, member, k)});
  }
  self->main_terms = self->fit.size;
  const int room = smaller(self->task->plain ? MAX_PRODUCTS : MAX_SEARCH_PRODUCTS,
                           larger(budget - (self->fit.size - given->n_controls), budget / 6));
  int degree = 1;
  while (degree < DEEPEST_PRODUCT && count_products(self, given, degree + 1, false) <= room)
    degree++;
  const int products = count_products(self, given, degree, true);
  if (self->task->plain)
    add_bent_products(self, given, products, (windows / 2 - self->fit.size) / INDEX_TERMS);
}

static void add_response(kernel_model *self, int which, const double *column) {
  self->response_column[which] = self->fit.size;
  regression_add(&self->fit, column);
}

/* Turns a function of the standardised residual back into a column that the weights suit. */
static void restore_rows(const kernel_model *self, const sample *windows, double *values) {
  if (windows->root) kernels.multiply(values, self->row_spread, windows->data->length, values);
}

/* Volatility clusters, and any slow source would seem to explain it. So the spread's response is
 * given its own past, and the spread that the rows' weights assume. */
static void add_shape_responses(kernel_model *self, const sample *windows, bool has_shape) {
  const series *data = windows->data;
  double *spread = self->response[SPREAD_RESPONSE], *size = self->scratch;
  memcpy(size, self->response[MEAN_RESPONSE], data->length * sizeof(double));
  standardise_rows(windows, size);
  fill_bounded_curves(size, windows->mask, data->raw.rows, spread,
                      self->response[BOUNDED_RESPONSE]);
  for (int t = 0; windows->root && t < data->raw.rows; t++)
    self->row_spread[t] = windows->mask[t] > 0 ? 1 / windows->root[t] : 0;
  if (windows->root) regression_add(&self->fit, self->row_spread);
  if (!self->task->plain) {
    running_mean(&data->raw, spread, windows->mask, self->recent[0]);
    for (int lag = 1; lag < RECENT_SPREADS; lag++)
      memcpy(self->recent[lag], spread - lag, data->length * sizeof(double));
    for (int i = 0; i < RECENT_SPREADS; i++) {
      restore_rows(self, windows, self->recent[i]);
      regression_add(&self->fit, self->recent[i]);
    }
  }
  restore_rows(self, windows, spread);
  add_response(self, SPREAD_RESPONSE, spread);
  restore_rows(self, windows, self->response[BOUNDED_RESPONSE]);
  if (has_shape) add_response(self, BOUNDED_RESPONSE, self->response[BOUNDED_RESPONSE]);
}

/* Beyond the last response, members share one: their interactions lose power, but stay in the test.
 */
static void add_interplay_responses(kernel_model *self, const condition *given, int left_out) {
  const int length = self->task->data->length;
  for (int i = 0, count = 0; i < given->n_members; i++) {
    const int member = given->members[i];
    if (member == left_out || feature_count(self, member) == 0) continue;
    const bool is_shared = count >= MAX_INTERPLAY;
    double *response = self->response[FIRST_INTERPLAY + count++ % MAX_INTERPLAY];
    kernels.multiply(self->response[MEAN_RESPONSE], member_feature(self, member, 0), length,
                     is_shared ? self->scratch : response);
    if (is_shared)
      kernels.combine((columns){.column = (const double *[]){response, self->scratch}, .count = 2},
                      (const double[]){1, 1}, NULL, length, response);
    else
      add_response(self, self->responses++, response);
  }
}

static const double *linear_view(const kernel_model *self, node at) {
  const series *data = self->task->data;
  return is_nominal(&data->raw, at.column) ? feature_view(self->features, at, 0)
                                           : series_view(data, at);
}

/* A target is often one bent function of a weighted sum of its parents, which neither main terms
 * nor a few products can follow. These terms are kernel features of that sum. */
static void add_index_terms(kernel_model *self, const condition *given, const sample *windows,
                            int left_out) {
  const series *data = self->task->data;
  regression *linear = &self->linear;
  linear->size = 0;
  regression_add(linear, given->controls[0].view);
  for (int i = 0; i < given->n_members; i++)
    if (given->members[i] != left_out)
      regression_add(linear, linear_view(self, self->task->nodes[given->members[i]]));
  const int predictors = linear->size;
  if (predictors < 3 || windows->count < 2 * (self->fit.size + INDEX_TERMS)) return;
  regression_add(linear, linear_view(self, given->target));
  regression_fit(linear, windows, 0);
  const double *fitted = triangle_row(linear->factor, predictors);
  double squares = 0;
  for (int j = 1; j < predictors; j++) squares += fitted[j] * fitted[j];
  if (!(squares > 0)) return;
  for (int j = 0; j < predictors; j++)
    linear->coefficient[j] = j == 0 ? 0 : fitted[j] * sqrt(windows->count / squares);
  regression_vector(linear, predictors, self->index[0]);
  for (int t = 0; t < data->raw.rows; t++) {
    double function[INDEX_TERMS];
    eigenfunctions(self->index[0][t], INDEX_TERMS, function);
    for (int k = 0; k < INDEX_TERMS; k++) self->index[k][t] = function[k];
  }
  for (int k = 0; k < INDEX_TERMS; k++) regression_add(&self->fit, self->index[k]);
}

/* The filter is linear. Where a driver comes in bursts, it should follow small values less and
 * large ones more, and any of the driver's variables would make up the difference. */
static void add_driven_curves(kernel_model *self, const condition *given, const sample *windows) {
  for (const control *next = given->controls; next < given->controls + given->n_controls; next++) {
    if (!next->is_driven) continue;
    fill_bounded_curves(next->view, windows->mask, windows->data->raw.rows, self->driven[0],
                        self->driven[1]);
    for (int i = 0; i < DRIVEN_CURVES; i++) regression_add(&self->fit, self->driven[i % 2] - i / 2);
  }
}

/* The first `known` columns are factored already. */
static void add_responses(kernel_model *self, const condition *given, const sample *windows,
                          int known, int left_out) {
  regression *fit = &self->fit;
  const feature_set *target = &self->features[given->target.column];
  add_index_terms(self, given, windows, left_out);
  add_driven_curves(self, given, windows);
  self->conditions = fit->size;
  self->responses = FIRST_INTERPLAY;
  for (int i = 0; i < MAX_RESPONSES; i++) self->response_column[i] = -1;
  const bool is_category = is_nominal(&windows->data->raw, given->target.column);
  add_response(self, MEAN_RESPONSE,
               is_category ? target->feature[0] : series_view(windows->data, given->target));
  regression_fit(fit, windows, known);
  self->rank = cholesky_rank(fit->factor, self->conditions);

  self->size = fit->size;
  if (triangle_row(fit->factor, self->conditions)[self->conditions] == 0) return;

  regression_residual(fit, self->conditions, self->conditions, self->response[MEAN_RESPONSE]);
  if (is_category) {
    for (self->responses = 1; self->responses < target->count; self->responses++)
      add_response(self, self->responses, target->feature[self->responses]);
  } else if (target->count > 1) {
    /* With two values, a target has nothing but its mean. */
    add_shape_responses(self, windows, target->count > 2);
  }
  if (!is_category) add_interplay_responses(self, given, left_out);
  regression_fit(fit, windows, self->size);

  self->size = fit->size;
}

void fit_full_model(kernel_model *self, const condition *given, const sample *windows,
                    bool same_windows) {
  self->unchanged = same_windows ? self->main_terms : 0;
  self->fit.size = 0;
  for (int i = 0; i < given->n_controls; i++)
    add_term(self, (model_term){.column = given->controls[i].view});
  add_member_terms(self, given, windows->count);
  self->n_terms = self->fit.size;
  add_responses(self, given, windows, smaller(self->unchanged, self->main_terms), NOBODY);
}

void change_target(kernel_model *self, const condition *given, const sample *windows) {
  self->fit.size = self->n_terms;
  add_responses(self, given, windows, self->n_terms, NOBODY);
}

main_shares main_term_shares(kernel_model *self, int member) {
  const triangle factor = self->fit.factor;
  const double *target = triangle_row(factor, self->conditions);
  const int size = self->n_terms;
  const double *coefficient = regression_coefficients(&self->fit, self->conditions, size);
  double last[MAX_FEATURES];
  int column[MAX_FEATURES], count = 0;
  /* The line goes last, which frees it from its own curves. */
  for (int j = self->main_terms - 1; j >= 0; j--) {
    if (self->terms[j].factors != 1 || self->terms[j].member[0] != member) continue;
    column[count] = j;
    last[count++] = coefficient[j];
  }
  cholesky_whiten(factor, size, column, count, self->inverse, last);
  const double whole = dot_product(last, last, count) +
                       dot_product(target + size, target + size, self->conditions + 1 - size);
  if (count == 0 || !(whole > 0)) return (main_shares){.line = 0, .curves = 0, .n_curves = 0};
  return (main_shares){.line = pow(last[count - 1], 2) / whole,
                       .curves = dot_product(last, last, count - 1) / whole,
                       .n_curves = count - 1};
}

void fit_reduced_model(kernel_model *self, kernel_model *full, const condition *given, int member) {
  for (int j = 0; j < full->n_terms; j++) {
    full->keep[j] = true;
    for (int i = 0; i < full->terms[j].factors; i++)
      full->keep[j] &= full->terms[j].member[i] != member;
  }
  regression_subset(&self->fit, (columns){.column = full->fit.column, .count = full->n_terms},
                    full->fit.factor, full->keep);
  add_responses(self, given, full->fit.windows, self->fit.size, member);
}
