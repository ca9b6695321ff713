#include "stored.h"

#include <string.h>

static SEXP terms_table(const target_estimate *found, int variables) {
  int count = 0;
  for (int j = 0; j < variables; j++) count += found[j].count;
  SEXP terms = PROTECT(NAMED_LIST("target", "kind", "index", "lag", "at", "estimate", "level",
                                  "other", "other_lag", "centre", "slope"));
  int *target = put_ints(terms, "target", count), *kind = put_ints(terms, "kind", count),
      *index = put_ints(terms, "index", count), *lag = put_ints(terms, "lag", count),
      *level = put_ints(terms, "level", count), *other = put_ints(terms, "other", count),
      *other_lag = put_ints(terms, "other_lag", count);
  double *at = put_reals(terms, "at", count), *estimate = put_reals(terms, "estimate", count),
         *centre = put_reals(terms, "centre", count), *slope = put_reals(terms, "slope", count);
  for (int j = 0; j < variables; j++)
    for (int i = 0; i < found[j].count; i++) {
      const equation_term *next = &found[j].terms[i];
      *target++ = j + 1;
      *kind++ = (int)next->what.kind + 1;
      *index++ = next->what.index + !counts_turns(next->what);
      *lag++ = next->what.lag;
      *at++ = next->what.at;
      *estimate++ = found[j].coefficient[i];
      *level++ = next->level + 1;
      *other++ = next->other.column + 1;
      *other_lag++ = next->other.lag;
      *centre++ = next->centre;
      *slope++ = next->slope;
    }
  UNPROTECT(1);
  return terms;
}

static SEXP families_table(const family *families, int variables) {
  SEXP result = PROTECT(NAMED_LIST("family", "link", "low", "high", "excess", "levels"));
  int *kind = put_ints(result, "family", variables), *link = put_ints(result, "link", variables);
  double *low = put_reals(result, "low", variables), *high = put_reals(result, "high", variables),
         *excess = put_reals(result, "excess", variables);
  SEXP levels = put_field(result, "levels", Rf_allocVector(VECSXP, variables));
  for (int j = 0; j < variables; j++) {
    const family *next = &families[j];
    kind[j] = (int)next->kind + 1;
    link[j] = (int)next->link + 1;
    low[j] = next->low;
    high[j] = next->high;
    excess[j] = next->excess;
    double *level = REAL(SET_VECTOR_ELT(levels, j, Rf_allocVector(REALSXP, next->n_levels)));
    for (int k = 0; k < next->n_levels; k++) level[k] = next->level[k];
  }
  UNPROTECT(1);
  return result;
}

/* NULL where every candidate is among the terms. */
static SEXP weak_arrays(const search_request *request, const bool *is_apart) {
  const size_t cells = result_index(request, request->variables, 0);
  if (!is_apart || !memchr(is_apart, true, cells * sizeof(bool))) return R_NilValue;
  SEXP result = PROTECT(NAMED_LIST("lags", "estimate", "std_error"));
  memcpy(put_ints(result, "lags", request->n_lags), request->lags, request->n_lags * sizeof(int));
  double *estimate = put_reals(result, "estimate", (R_xlen_t)cells),
         *error = put_reals(result, "std_error", (R_xlen_t)cells);
  for (size_t cell = 0; cell < cells; cell++) {
    estimate[cell] = is_apart[cell] ? request->estimate[cell] : 0;
    error[cell] = is_apart[cell] ? request->std_error[cell] : 0;
  }
  UNPROTECT(1);
  return result;
}

static SEXP square_matrix(const double *values, int size) {
  SEXP result = Rf_allocMatrix(REALSXP, size, size);
  memcpy(REAL(result), values, (size_t)size * size * sizeof(double));
  return result;
}

/* A column per variable. */
static SEXP calendars_matrix(const target_estimate *found, int size, int variables) {
  SEXP result = Rf_allocMatrix(REALSXP, size, variables);
  for (int j = 0; j < variables; j++)
    for (int i = 0; i < size; i++)
      REAL(result)[(size_t)j * size + i] = found[j].calendar ? found[j].calendar[i] : 0;
  return result;
}

SEXP write_model(const model_search *search, const model_estimate *found) {
  const search_request *request = search->request;
  const series *data = search->prepared->data;
  const int variables = request->variables;
  SEXP result = PROTECT(NAMED_LIST("terms", "families", "weak", "covariance", "correlation",
                                   "windows", "df", "depth", "centre", "spread", "unexplained",
                                   "determined", "full", "calendars", "trend_errors"));
  put_field(result, "calendars",
            calendars_matrix(found->target, search->prepared->clock->table_size, variables));
  put_field(result, "terms", terms_table(found->target, variables));
  put_field(result, "families", families_table(found->families, variables));
  put_field(result, "weak", weak_arrays(request, found->is_apart));
  if (found->correlation)
    put_field(result, "correlation", square_matrix(found->correlation, variables));
  SEXP covariance = put_field(result, "covariance", Rf_allocVector(VECSXP, variables));
  int *windows = put_ints(result, "windows", variables),
      *depth = put_ints(result, "depth", variables),
      *determined = put_flags(result, "determined", variables),
      *full = put_flags(result, "full", variables);
  double *df = put_reals(result, "df", variables), *centre = put_reals(result, "centre", variables),
         *spread = put_reals(result, "spread", variables),
         *unexplained = put_reals(result, "unexplained", variables),
         *trend = put_matrix(result, "trend_errors", 2, variables);
  for (int j = 0; j < variables; j++) {
    const target_estimate *own = &found->target[j];
    SET_VECTOR_ELT(covariance, j, square_matrix(own->covariance, own->count));
    windows[j] = own->windows;
    depth[j] = own->depth;
    determined[j] = own->is_determined;
    full[j] = search->model[j].is_full;
    df[j] = own->df;
    unexplained[j] = own->unexplained;
    memcpy(trend + (size_t)2 * j, own->trend_error, sizeof own->trend_error);
    centre[j] = data->column[j].centre;
    spread[j] = data->column[j].scale;
  }
  UNPROTECT(1);
  return result;
}

term *read_terms_table(job *work, SEXP terms, int columns_read) {
  const int count = get_length(terms, "kind");
  const int *kind = get_positions(work, terms, "kind", count, WANDER + 1),
            *index = get_ints(terms, "index", count), *lag = get_ints(terms, "lag", count);
  const double *at = get_reals(terms, "at", count);
  term *list = NEW(work, term, count);
  for (int i = 0; i < count; i++) {
    list[i] = (term){.kind = kind[i], .index = index[i], .lag = lag[i], .at = at[i]};
    list[i].index -= !counts_turns(list[i]);
    const int most = kind[i] == CURVE    ? CURVE_DEGREE + 1
                     : kind[i] == WANDER ? MOST_WANDERS + 1
                     : kind[i] == DRIVER ? MAX_DRIVERS
                                         : columns_read;
    if (list[i].index < 0 || list[i].index >= most || lag[i] < 0)
      Rf_error("cits internal error: a term is out of range");
  }
  return list;
}

static void read_equations(job *work, SEXP stored, stored_model *model) {
  SEXP terms = get_list(stored, "terms"),
       covariance = get_field(stored, "covariance", VECSXP, model->variables);
  const int count = get_length(terms, "kind"), variables = model->variables;
  const term *plain = read_terms_table(work, terms, variables + model->covariates);
  const int *target = get_positions(work, terms, "target", count, variables),
            *other = get_positions(work, terms, "other", count, variables),
            *other_lag = get_ints(terms, "other_lag", count);
  const double *centre = get_reals(terms, "centre", count),
               *slope = get_reals(terms, "slope", count);
  equation_term *list = NEW(work, equation_term, count);
  int *first = NEW(work, int, variables + 1);
  for (int i = 0; i < count; i++) {
    list[i] = (equation_term){.what = plain[i],
                              .level = 0,
                              .other = {.column = other[i], .lag = other_lag[i]},
                              .centre = centre[i],
                              .slope = slope[i]};
    first[target[i] + 1]++;
  }
  model->covariance = NEW(work, const double *, variables);
  for (int j = 0; j < variables; j++) {
    SEXP own = VECTOR_ELT(covariance, j);
    if (TYPEOF(own) != REALSXP || Rf_xlength(own) != (R_xlen_t)first[j + 1] * first[j + 1])
      Rf_error("cits internal error: a covariance does not fit its terms");
    model->covariance[j] = REAL_RO(own);
    first[j + 1] += first[j];
  }
  model->first = first;
  model->terms = list;
  model->coefficient = get_reals(terms, "estimate", count);
}

static const family *read_families(job *work, SEXP stored, int variables) {
  SEXP levels = get_field(stored, "levels", VECSXP, variables);
  const int *kind = get_positions(work, stored, "family", variables, CATEGORY + 1),
            *link = get_positions(work, stored, "link", variables, LOGIT + 1);
  const double *low = get_reals(stored, "low", variables),
               *high = get_reals(stored, "high", variables),
               *excess = get_reals(stored, "excess", variables);
  family *families = NEW(work, family, variables);
  for (int j = 0; j < variables; j++)
    families[j] = (family){.kind = kind[j],
                           .link = link[j],
                           .low = low[j],
                           .high = high[j],
                           .excess = excess[j],
                           .n_levels = Rf_length(VECTOR_ELT(levels, j)),
                           .level = REAL_RO(VECTOR_ELT(levels, j))};
  return families;
}

static void read_drivers(SEXP stored, stored_model *model) {
  const int k = model->drivers = Rf_nrows(get_field(stored, "transition", REALSXP, ANY_LENGTH));
  if (k < 1 || k > MAX_DRIVERS) Rf_error("cits internal error: too many drivers");
  model->driver_lags = get_length(stored, "loadings") / (k * model->variables);
  model->loadings = get_reals(stored, "loadings", ANY_LENGTH);
  model->transition = get_reals(stored, "transition", (R_xlen_t)k * k);
  model->innovation = get_reals(stored, "innovation", (R_xlen_t)k * k);
  model->noise = get_reals(stored, "noise", model->variables);
}

dynamic_system *read_system(job *work, SEXP arguments) {
  SEXP stored = get_list(arguments, "model");
  const int variables = get_length(stored, "variables");
  stored_model *model = NEW(work, stored_model, 1);
  *model = (stored_model){
      .variables = variables,
      .covariates = has_field(stored, "covariates") ? get_length(stored, "covariates") : 0,
      .order = get_positions(work, stored, "order", variables, variables),
      .depth = get_ints(stored, "depth", variables),
      .families = read_families(work, get_list(stored, "families"), variables),
      .centre = get_reals(stored, "centre", variables),
      .spread = get_reals(stored, "spread", variables),
      .has_groups = has_field(stored, "groups"),
      .has_glitches = has_field(stored, "glitches")};
  model->shocks = optional_reals(stored, "shocks", (R_xlen_t)variables * variables);
  model->trend_errors = optional_reals(stored, "trend_errors", (R_xlen_t)2 * variables);
  read_equations(work, stored, model);
  if (has_field(stored, "drivers")) read_drivers(get_list(stored, "drivers"), model);
  if (has_field(stored, "weak")) {
    SEXP weak = get_list(stored, "weak");
    model->n_lags = get_length(weak, "lags");
    model->lags = get_ints(weak, "lags", model->n_lags);
    const R_xlen_t cells = (R_xlen_t)variables * variables * model->n_lags;
    model->weak_estimate = get_reals(weak, "estimate", cells);
    model->weak_error = get_reals(weak, "std_error", cells);
  }
  return system_new(work, model);
}

recording *read_recording(job *work, SEXP arguments, const dynamic_system *system) {
  table *raw = NEW(work, table, 1);
  *raw = read_table(work, arguments);
  if (raw->variables != system->variables || raw->covariates != system->model->covariates)
    Rf_error("cits internal error: the series does not fit the model");
  recording *data =
      recording_new(work, system, raw,
                    system->model->has_groups
                        ? get_reals(arguments, "groups", (R_xlen_t)raw->rows * raw->variables)
                        : NULL);
  data->low = optional_reals(arguments, "low", (R_xlen_t)raw->rows * raw->variables);
  data->high = optional_reals(arguments, "high", (R_xlen_t)raw->rows * raw->variables);
  if (has_field(arguments, "courses"))
    set_courses(data,
                get_reals(arguments, "courses", (R_xlen_t)raw->rows * system->model->drivers));
  return data;
}

const recording *read_driven_recording(job *work, SEXP arguments, const dynamic_system *system) {
  const recording *data = read_recording(work, arguments, system);
  if (!has_field(arguments, "courses")) smooth_courses(work, data, data->raw->rows, &(int){0});
  return data;
}
