#include "calls.h"
#include "design/panel.h"
#include "model/fit.h"
#include "model/random_effects.h"
#include "model/random_slopes.h"
#include "results.h"
#include "search/evidence.h"
#include "search/parents.h"
#include "search/spread.h"

/* Every candidate's estimate and standard error, on joining a model of the given `edges`. */
SEXP call_refit(job *work, SEXP arguments) {
  search_request request = read_candidates(work, arguments);
  SEXP result = PROTECT(NAMED_LIST("estimate", "std_error", "model", "panel"));
  put_estimates(&request, result);
  const preparation clock = read_preparation(work, arguments);
  model_search *models =
      search_new(work, &request, prepare_series(work, request.raw, request.tau, &clock), true);
  hold_edges(models, read_edges(work, arguments, "edges", request.variables));
  fit_backgrounds(models);
  fit_spreads(models, NULL);
  fit_backgrounds(models);
  attach_drivers(models, smaller(get_length(arguments, "courses") / request.raw->rows, MAX_DRIVERS),
                 get_reals(arguments, "courses", ANY_LENGTH));
  measure_candidates(models, get_flag(arguments, "calibrate"));
  const model_estimate estimates = estimate_models(models, &(estimate_plan){0});
  put_field(result, "model", write_model(models, &estimates));
  put_field(result, "panel", Rf_ScalarLogical(models->prepared->data->is_panel));
  mark_missing(result);
  UNPROTECT(1);
  return result;
}

SEXP call_subject_means(job *work, SEXP arguments) {
  SEXP estimate = get_field(arguments, "estimate", REALSXP, ANY_LENGTH);
  const int cells = Rf_nrows(estimate), subjects = Rf_ncols(estimate),
            targets = get_length(arguments, "size") / subjects;
  const subject_table from = {.subjects = subjects,
                              .targets = targets,
                              .block = cells / targets,
                              .estimate = REAL_RO(estimate),
                              .variance = get_reals(arguments, "variance", Rf_xlength(estimate)),
                              .size = get_reals(arguments, "size", ANY_LENGTH)};
  SEXP result = PROTECT(NAMED_LIST("mean", "variance", "spread", "subjects"));
  pool_subjects(work, &from,
                (pooled_effects){.mean = put_reals(result, "mean", cells),
                                 .variance = put_reals(result, "variance", cells),
                                 .spread = put_reals(result, "spread", cells),
                                 .subjects = put_ints(result, "subjects", cells)});
  UNPROTECT(1);
  return result;
}

SEXP call_random_slopes(job *work, SEXP arguments) {
  SEXP values = get_field(arguments, "values", REALSXP, ANY_LENGTH);
  const int rows = Rf_nrows(values), sources = Rf_ncols(values) - 1,
            trials = get_int(arguments, "trials");
  const sloped_rows from = {.rows = rows,
                            .sources = sources,
                            .trials = trials,
                            .values = REAL_RO(values),
                            .trial = get_positions(work, arguments, "trial", rows, trials)};
  const R_xlen_t cells = (R_xlen_t)trials * sources;
  SEXP result = PROTECT(NAMED_LIST("deviation", "variance", "pooling", "spread"));
  fit_random_slopes(work, &from,
                    (trial_slopes){.deviation = put_reals(result, "deviation", cells),
                                   .variance = put_reals(result, "variance", cells),
                                   .pooling = put_reals(result, "pooling", cells),
                                   .spread = put_reals(result, "spread", sources)});
  UNPROTECT(1);
  return result;
}

/* In standard deviations of the measured columns, net of their calendars. A column that never
 * varies within a trial has NA. NULL where the columns cannot share a model. */
SEXP call_baseline_covariance(job *work, SEXP arguments) {
  const table raw = read_table(work, arguments);
  const preparation clock = read_preparation(work, arguments);
  const series *data = prepare_series(work, &raw, get_int(arguments, "tau"), &clock)->data;
  const int measured = raw.variables + raw.covariates;
  SEXP result = PROTECT(Rf_allocMatrix(REALSXP, measured, measured));
  for (R_xlen_t cell = 0; cell < Rf_xlength(result); cell++) REAL(result)[cell] = NA_REAL;
  const bool is_known = covary_baselines(
      work, data, (grouping){.level = raw.trial, .n_levels = data->trials}, REAL(result));
  UNPROTECT(1);
  return is_known ? result : R_NilValue;
}

/* A handle on an environment. serialize() writes it once, however many objects hold it. It has no
 * address, so unlike the environment it stays identical() to its copies. */
SEXP call_handle(job *work, SEXP arguments) {
  (void)work;
  return R_MakeExternalPtr(NULL, R_NilValue, get_field(arguments, "store", ENVSXP, ANY_LENGTH));
}

SEXP call_handled(job *work, SEXP arguments) {
  (void)work;
  return R_ExternalPtrProtected(get_field(arguments, "handle", EXTPTRSXP, ANY_LENGTH));
}

SEXP call_most_drivers(job *work, SEXP arguments) {
  (void)work;
  return Rf_ScalarInteger(most_drivers(get_int(arguments, "variables")));
}
