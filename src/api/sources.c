#include "system/sources.h"

#include "calls.h"
#include "stored.h"
#include "system/stability.h"

static const dynamic_system *read_linear_system(job *work, SEXP arguments) {
  const dynamic_system *system = read_system(work, arguments);
  if (!system->is_linear) Rf_error("cits internal error: the model is not linear");
  return system;
}

static error_plan read_error_plan(SEXP arguments) {
  return (error_plan){.draws = get_int(arguments, "draws"),
                      .windows = get_real(arguments, "windows")};
}

SEXP call_variance_shares(job *work, SEXP arguments) {
  const dynamic_system *system = read_linear_system(work, arguments);
  const int shocks = system->variables + system->model->drivers;
  const share_request request = {
      .own = get_reals(arguments, "own", shocks),
      .shared = get_reals(arguments, "shared", ANY_LENGTH),
      .factors = get_length(arguments, "shared") / shocks,
      .steps = get_int(arguments, "steps"),
      .n_targets = get_length(arguments, "targets"),
      .target = get_positions(work, arguments, "targets", ANY_LENGTH, system->variables)};
  const R_xlen_t cells =
      (R_xlen_t)request.steps * request.n_targets * (shocks + (request.factors > 0));
  SEXP result = PROTECT(NAMED_LIST("estimate", "error"));
  double *estimate = put_reals(result, "estimate", cells);
  variance_shares(work, system, &request, read_error_plan(arguments), estimate,
                  put_reals(result, "error", cells));
  UNPROTECT(1);
  return result;
}

SEXP call_history(job *work, SEXP arguments) {
  const recording *data =
      read_driven_recording(work, arguments, read_linear_system(work, arguments));
  const R_xlen_t variables = data->raw->variables, rows = data->raw->rows;
  const int inputs = get_int(arguments, "inputs");
  const history_request request = {
      .data = data,
      .own_part = optional_reals(arguments, "own_part", variables * variables),
      .nonlinear = optional_reals(arguments, "nonlinear", rows * variables),
      .n_inputs = inputs,
      .n_targets = get_length(arguments, "targets"),
      .input = get_positions(work, arguments, "input", data->raw->covariates, inputs),
      .covariate_mean = get_reals(arguments, "covariate_means", data->raw->covariates),
      .target = get_positions(work, arguments, "targets", ANY_LENGTH, data->raw->variables)};
  const error_plan plan = read_error_plan(arguments);
  const R_xlen_t cells = rows * request.n_targets * history_sources(&request);
  SEXP result = PROTECT(NAMED_LIST("estimate", "error"));
  double *estimate = put_reals(result, "estimate", cells);
  decompose_history(work, &request, plan, estimate,
                    put_reals(result, "error", plan.draws > 0 ? cells : 0));
  UNPROTECT(1);
  return result;
}

SEXP call_largest_root(job *work, SEXP arguments) {
  return Rf_ScalarReal(largest_root(work, read_linear_system(work, arguments)));
}

/* NULL where a moving average cannot be inverted. */
SEXP call_spectra(job *work, SEXP arguments) {
  const dynamic_system *system = read_linear_system(work, arguments);
  const int bands = get_length(arguments, "first") - 1,
            *first = get_ints(arguments, "first", ANY_LENGTH);
  const spectrum_request request = {
      .measure = *get_positions(work, arguments, "measure", 1, TRANSFER_FUNCTION + 1),
      .bands = bands,
      .first = first,
      .frequency = get_reals(arguments, "frequencies", first[bands])};
  const R_xlen_t cells = (R_xlen_t)system->variables * system->variables * bands;
  SEXP result = PROTECT(NAMED_LIST("estimate", "error"));
  double *estimate = put_reals(result, "estimate", cells);
  const bool is_found = spectral_measures(work, system, &request, read_error_plan(arguments),
                                          estimate, put_reals(result, "error", cells));
  UNPROTECT(1);
  return is_found ? result : R_NilValue;
}

SEXP call_incidents(job *work, SEXP arguments) {
  const recording *data =
      read_driven_recording(work, arguments, read_linear_system(work, arguments));
  const int variables = data->raw->variables;
  incident *found = NEW(work, incident, variables);
  const R_xlen_t cells = (R_xlen_t)data->raw->rows * variables;
  find_incidents(work,
                 &(incident_request){.data = data,
                                     .recent = get_reals(arguments, "recent", cells),
                                     .scale = get_reals(arguments, "scale", cells),
                                     .beyond = get_reals(arguments, "beyond", data->raw->rows),
                                     .usual = get_reals(arguments, "usual", ANY_LENGTH),
                                     .usual_rows = get_length(arguments, "usual") / variables},
                 read_error_plan(arguments), found);
  SEXP result = PROTECT(NAMED_LIST("log_p", "first", "last"));
  double *log_p = put_reals(result, "log_p", variables);
  int *first = put_ints(result, "first", variables), *last = put_ints(result, "last", variables);
  for (int j = 0; j < variables; j++) {
    const bool is_known = !isnan(found[j].log_p);
    log_p[j] = is_known ? found[j].log_p : NA_REAL;
    first[j] = is_known ? found[j].begin + 1 : NA_INTEGER;
    last[j] = is_known ? found[j].end : NA_INTEGER;
  }
  UNPROTECT(1);
  return result;
}
