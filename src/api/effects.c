#include <string.h>

#include "calls.h"
#include "stored.h"
#include "system/draws.h"
#include "system/effects.h"
#include "system/forecasts.h"
#include "system/stability.h"

static double *put_zeros(SEXP list, const char *name, R_xlen_t length) {
  return memset(put_reals(list, name, length), 0, length * sizeof(double));
}

SEXP call_fitted(job *work, SEXP arguments) {
  const recording *data = read_driven_recording(work, arguments, read_system(work, arguments));
  SEXP result = PROTECT(Rf_allocMatrix(REALSXP, data->raw->rows, data->raw->variables));
  fill_fitted(work, data, REAL(result));
  UNPROTECT(1);
  return result;
}

static outcome *read_outcomes(job *work, SEXP arguments, const dynamic_system *system, int *count) {
  SEXP outcomes = get_list(arguments, "outcomes");
  const int *variable = get_positions(work, outcomes, "variable",
                                      *count = get_length(outcomes, "level"), system->variables),
            *level = get_ints(outcomes, "level", *count);
  outcome *list = NEW(work, outcome, *count);
  for (int i = 0; i < *count; i++) list[i] = (outcome){.variable = variable[i], .level = level[i]};
  return list;
}

static shared_shocks read_shared(job *work, SEXP arguments, const dynamic_system *system) {
  const R_xlen_t pairs = (R_xlen_t)system->variables * system->variables;
  return read_shared_shocks(
      work, system, has_field(arguments, "free") ? get_flags(arguments, "free", pairs) : NULL,
      get_real(arguments, "windows"));
}

/* With `residuals`, the shocks are drawn from those. */
static noise_source read_noise(job *work, SEXP arguments, const dynamic_system *system) {
  if (!has_field(arguments, "residuals")) return noise_source_new(work, system, NULL, 0);
  return noise_source_new(work, system, get_reals(arguments, "residuals", ANY_LENGTH),
                          get_length(arguments, "residuals") / system->variables);
}

static move *read_moves(job *work, SEXP moves, const stored_model *model, int *count) {
  const int *column = get_positions(work, moves, "column", *count = get_length(moves, "after"),
                                    model->variables + model->covariates);
  const double *before = get_reals(moves, "before", *count),
               *after = get_reals(moves, "after", *count);
  move *list = NEW(work, move, *count);
  for (int i = 0; i < *count; i++)
    list[i] = (move){.column = column[i], .before = before[i], .after = after[i]};
  return list;
}

/* With `residuals`, the effects are averaged over the series. */
SEXP call_effects(job *work, SEXP arguments) {
  const dynamic_system *system = read_system(work, arguments);
  effect_request request = {
      .system = system,
      .shared = read_shared(work, arguments, system),
      .steps = get_int(arguments, "steps"),
      .n_mediators = get_length(arguments, "via"),
      .mediator = get_positions(work, arguments, "via", ANY_LENGTH, system->variables),
      .is_sustained = get_flag(arguments, "sustained"),
      .is_cumulative = get_flag(arguments, "cumulative"),
      .skips_variance = has_field(arguments, "skips_variance"),
      .is_ratio = get_flag(arguments, "ratio")};
  request.moves = read_moves(work, get_list(arguments, "moves"), system->model, &request.n_moves);
  request.outcomes = read_outcomes(work, arguments, system, &request.n_outcomes);
  if (has_field(arguments, "impulse"))
    request.impulse = get_reals(arguments, "impulse", (R_xlen_t)system->variables * request.steps);
  const R_xlen_t cells = (R_xlen_t)request.steps * request.n_outcomes * request.n_moves;
  SEXP result = PROTECT(NAMED_LIST("last", "first", "variance"));
  const effect_table out = {.last = put_zeros(result, "last", cells),
                            .first = put_zeros(result, "first", cells),
                            .variance = put_zeros(result, "variance", cells)};
  const bool is_averaged = has_field(arguments, "residuals");
  factor_covariances(work, system);
  /* The weights that no draw covers add their errors along the mean slopes. */
  if (!is_averaged || !request.is_ratio) linear_effects(work, &request, !is_averaged, out);
  if (is_averaged) {
    const noise_source noise = read_noise(work, arguments, system);
    averaged_effects(work, &request, read_recording(work, arguments, system), &noise, out);
  }
  UNPROTECT(1);
  return result;
}

SEXP call_explosion(job *work, SEXP arguments) {
  const dynamic_system *system = read_system(work, arguments);
  int variable = 0;
  const int step = explosive_step(work, system, get_flags(arguments, "held", system->variables),
                                  get_int(arguments, "steps"), &variable);
  SEXP result = PROTECT(NAMED_LIST("step", "variable"));
  *put_ints(result, "step", 1) = step;
  *put_ints(result, "variable", 1) = variable + 1;
  UNPROTECT(1);
  return result;
}

/* With `residuals`, it is simulated. With `free`, the variables that are set come first. */
SEXP call_run_on(job *work, SEXP arguments) {
  const dynamic_system *system = read_system(work, arguments);
  forecast_request request = {.data = read_recording(work, arguments, system),
                              .start = get_int(arguments, "start"),
                              .known = get_int(arguments, "known"),
                              .slopes = read_shared(work, arguments, system).slope,
                              .level = get_real(arguments, "level")};
  request.outcomes = read_outcomes(work, arguments, system, &request.n_outcomes);
  request.driver_error = smooth_courses(work, request.data, request.known, &request.driver_errors);
  const R_xlen_t cells = (R_xlen_t)(request.data->raw->rows - request.known) * request.n_outcomes;
  SEXP result = PROTECT(NAMED_LIST("mean", "variance", "low", "high"));
  forecast_table out = {.mean = put_zeros(result, "mean", cells),
                        .variance = put_zeros(result, "variance", cells)};
  factor_covariances(work, system);
  if (has_field(arguments, "residuals")) {
    const noise_source noise = read_noise(work, arguments, system);
    out.low = put_reals(result, "low", cells);
    out.high = put_reals(result, "high", cells);
    simulated_forecast(work, &request, &noise, out);
  } else {
    linear_forecast_of(work, &request, out);
  }
  UNPROTECT(1);
  return result;
}

SEXP call_draw(job *work, SEXP arguments) {
  const dynamic_system *system = read_system(work, arguments);
  const recording *data = read_recording(work, arguments, system);
  const noise_source noise = read_noise(work, arguments, system);
  const int varied = get_length(arguments, "varied"),
            trials = data->raw->trial[data->raw->rows - 1];
  const draw_request request = {
      .like = data,
      .noise = &noise,
      .varied = {.count = varied,
                 .term = get_positions(work, arguments, "varied", varied,
                                       system->model->first[system->variables]),
                 .shift = get_reals(arguments, "shifts", (R_xlen_t)varied * trials)},
      .seed = (uint64_t)get_int(arguments, "seed"),
      .count = get_int(arguments, "count")};
  SEXP result =
      PROTECT(Rf_alloc3DArray(REALSXP, data->raw->rows, system->variables, request.count));
  draw_recordings(work, &request, REAL(result));
  UNPROTECT(1);
  return result;
}
