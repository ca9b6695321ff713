#include "calls.h"
#include "design/panel.h"
#include "model/random_effects.h"
#include "model/random_slopes.h"
#include "model/refit.h"
#include "results.h"
#include "search/hidden.h"

/* `terms` and `members` are sorted by target, and `n_terms` and `n_members` count each one's. */
static target_model *read_models(job *work, SEXP arguments, const search_request *request) {
  const int variables = request->variables,
            nodes = candidate_count(request) + request->covariates * (request->tau + 1);
  const int *n_terms = get_ints(arguments, "n_terms", variables),
            *n_members = get_ints(arguments, "n_members", variables),
            *depth = get_ints(arguments, "depth", variables);
  term *terms =
      read_terms_table(work, get_list(arguments, "terms"), variables + request->covariates);
  int *members = get_positions(work, arguments, "members", ANY_LENGTH, nodes);
  target_model *model = NEW(work, target_model, variables);
  for (int j = 0; j < variables; j++) {
    if (n_terms[j] < 1 || n_terms[j] > MAX_TERMS || depth[j] > larger(request->tau, MAX_MEMORY))
      Rf_error("cits internal error: a model is out of range");
    model[j] = (target_model){members, n_members[j], .terms = terms, .n_terms = n_terms[j],
                              .depth = depth[j]};
    members += n_members[j];
    terms += n_terms[j];
  }
  return model;
}

static preparation read_decisions(job *work, SEXP arguments) {
  preparation clock = read_preparation(work, arguments);
  clock.is_decided = true;
  clock.span = get_real(arguments, "span");
  clock.is_absorbed = LOGICAL(get_field(arguments, "absorbed", LGLSXP, clock.seasons.count + 1));
  return clock;
}

/* Every candidate's estimate and standard error, on joining its target's given model. */
SEXP call_refit(job *work, SEXP arguments) {
  const table raw = read_table(work, arguments);
  search_request request = read_candidates(arguments, &raw);
  request.covariates = raw.covariates;
  SEXP result = PROTECT(NAMED_LIST("estimate", "std_error", "model", "panel"));
  const R_xlen_t cells = (R_xlen_t)result_index(&request, raw.variables, 0);
  request.estimate = put_reals(result, "estimate", cells);
  request.std_error = put_reals(result, "std_error", cells);
  for (R_xlen_t cell = 0; cell < cells; cell++) request.std_error[cell] = 1;

  const preparation clock = read_decisions(work, arguments);
  const target_model *model = read_models(work, arguments, &request);
  prepared_series prepared = prepare_for_models(work, &request, &clock, model);
  const int drivers = get_length(arguments, "courses") / larger(raw.rows, 1);
  if (drivers > 0)
    refit_drivers(work, &request, &prepared, model, get_reals(arguments, "courses", ANY_LENGTH),
                  smaller(drivers, MAX_DRIVERS));
  if (get_flag(arguments, "calibrate")) calibrate_errors(work, &request, &prepared, model);
  put_field(result, "model",
            estimate_with_edges(work, &request, &prepared, model, &(estimate_plan){0},
                                get_list(arguments, "edges")));
  put_field(result, "panel", Rf_ScalarLogical(prepared.data->is_panel));
  UNPROTECT(1);
  return result;
}

SEXP call_subject_means(job *work, SEXP arguments) {
  SEXP estimate = get_field(arguments, "estimate", REALSXP, ANY_LENGTH);
  const int cells = Rf_nrows(estimate), subjects = Rf_ncols(estimate),
            targets = get_length(arguments, "size") / subjects;
  const subject_table from = {subjects,
                              targets,
                              cells / targets,
                              REAL_RO(estimate),
                              get_reals(arguments, "variance", Rf_xlength(estimate)),
                              get_reals(arguments, "size", ANY_LENGTH)};
  SEXP result = PROTECT(NAMED_LIST("mean", "variance", "spread", "subjects"));
  pool_subjects(
      work, &from,
      (pooled_effects){put_reals(result, "mean", cells), put_reals(result, "variance", cells),
                       put_reals(result, "spread", cells), put_ints(result, "subjects", cells)});
  UNPROTECT(1);
  return result;
}

SEXP call_random_slopes(job *work, SEXP arguments) {
  SEXP values = get_field(arguments, "values", REALSXP, ANY_LENGTH);
  const int rows = Rf_nrows(values), sources = Rf_ncols(values) - 1,
            trials = get_int(arguments, "trials");
  const sloped_rows from = {rows, sources, trials, REAL_RO(values),
                            get_positions(work, arguments, "trial", rows, trials)};
  const R_xlen_t cells = (R_xlen_t)trials * sources;
  SEXP result = PROTECT(NAMED_LIST("deviation", "variance", "pooling", "spread"));
  fit_random_slopes(
      work, &from,
      (trial_slopes){put_reals(result, "deviation", cells), put_reals(result, "variance", cells),
                     put_reals(result, "pooling", cells), put_reals(result, "spread", sources)});
  UNPROTECT(1);
  return result;
}

/* In standard deviations of the measured columns, net of the absorbed seasons. A column that never
 * varies within a trial has NA. NULL where the columns cannot share a model. */
SEXP call_baseline_covariance(job *work, SEXP arguments) {
  const table raw = read_table(work, arguments);
  const preparation clock = read_decisions(work, arguments);
  series *data = series_new(work, &raw, get_int(arguments, "tau"));
  absorb_clock(work, data, &clock);
  const int measured = raw.variables + raw.covariates;
  SEXP result = PROTECT(Rf_allocMatrix(REALSXP, measured, measured));
  for (R_xlen_t cell = 0; cell < Rf_xlength(result); cell++) REAL(result)[cell] = NA_REAL;
  const bool is_known =
      covary_baselines(work, data, (grouping){raw.trial, data->trials}, REAL(result));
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
