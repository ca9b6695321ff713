#include "calls.h"
#include "checks/delays.h"
#include "checks/residuals.h"
#include "readers.h"

static void put_finding(double *out, finding found) {
  out[0] = found.source.column + 1;
  out[1] = found.source.lag;
  out[2] = found.score;
}

/* A column per target. R's `finding_names` has the rows. */
SEXP call_check_residuals(job *work, SEXP arguments) {
  enum { FIELDS = 13 };
  table raw = read_table(work, arguments);
  raw.covariates = 0;
  raw.chance = NULL;
  table shocks = raw;
  const double *values = get_reals(arguments, "residuals", (R_xlen_t)raw.rows * raw.variables);
  shocks.column = NEW(work, const double *, raw.variables);
  for (int j = 0; j < raw.variables; j++) shocks.column[j] = values + (size_t)j * raw.rows;

  const int count = get_length(arguments, "lag"), *lag = get_ints(arguments, "lag", count);
  const int *from = get_positions(work, arguments, "from", count, raw.variables),
            *to = get_positions(work, arguments, "to", count, raw.variables);
  node *input = NEW(work, node, count);
  int *first = NEW(work, int, raw.variables + 1);
  for (int i = 0; i < count; i++) {
    input[i] = (node){.column = from[i], .lag = lag[i]};
    first[to[i] + 1]++;
  }
  for (int j = 0; j < raw.variables; j++) first[j + 1] += first[j];

  const int reach = smaller(get_int(arguments, "reach"), MAX_DELAY);
  const residual_request request = {
      .data = series_new(work, &raw, get_int(arguments, "depth")),
      .residuals = series_new(work, &shocks, larger(reach, get_int(arguments, "depth"))),
      .order = get_positions(work, arguments, "order", raw.variables, raw.variables),
      .targets = get_int(arguments, "targets"),
      .scanned = get_int(arguments, "scanned"),
      .input = input,
      .first = first,
      .lags = get_ints(arguments, "lags", ANY_LENGTH),
      .n_lags = get_length(arguments, "lags"),
      .reach = reach,
      .tolerance = get_real(arguments, "tolerance"),
      .leverage = get_reals(arguments, "leverage", raw.variables),
      .driver_memory = get_real(arguments, "driver_memory"),
      .group_share = get_real(arguments, "group_share")};
  const target_findings *found = check_residuals(work, &request);
  SEXP result = Rf_allocMatrix(REALSXP, FIELDS, request.targets);
  for (int i = 0; i < request.targets; i++) {
    double *out = REAL(result) + (size_t)i * FIELDS;
    out[0] = found[i].change_p;
    out[1] = found[i].spread_p;
    out[2] = found[i].spread_ratio;
    out[3] = found[i].roughness;
    put_finding(out + 4, found[i].delay);
    put_finding(out + 7, found[i].curve);
    put_finding(out + 10, found[i].same_step);
  }
  return result;
}
