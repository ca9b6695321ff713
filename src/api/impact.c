#include "impact/impact.h"
#include "calls.h"
#include "design/trust.h"
#include "stored.h"

static study_request read_study(job *work, SEXP arguments) {
  const table raw = read_table(work, arguments);
  SEXP parents = get_list(arguments, "parents"), patterns = get_list(arguments, "patterns");
  const int count = get_length(parents, "lag"), *lag = get_ints(parents, "lag", count),
            *from = get_positions(work, parents, "from", count, raw.variables);
  node *list = NEW(work, node, count);
  for (int i = 0; i < count; i++) list[i] = (node){.column = from[i], .lag = lag[i]};
  return (study_request){.raw = raw,
                         .lead = get_ints(arguments, "lead", raw.rows),
                         .dates =
                             read_groupings(work, get_list(arguments, "dates"), raw.rows).group[0],
                         .clock = read_preparation(work, arguments),
                         .patterns = read_terms_table(work, patterns, 1),
                         .n_patterns = get_length(patterns, "kind"),
                         .parents = list,
                         .n_parents = count,
                         .covariate_lags = get_int(arguments, "covariate_lags"),
                         .has_curves = get_flag(arguments, "has_curves"),
                         .is_parallel = get_flag(arguments, "is_parallel")};
}

static SEXP sums_table(const course *found, int first, int count) {
  SEXP result = PROTECT(NAMED_LIST("mean", "variance"));
  put_copy(result, "mean", found->mean + first, count);
  put_copy(result, "variance", found->variance + first, count);
  UNPROTECT(1);
  return result;
}

SEXP call_impact(job *work, SEXP arguments) {
  const study_request request = read_study(work, arguments);
  SEXP asked = get_list(arguments, "placebos");
  const int count = get_length(asked, "steps"), rows = request.raw.rows,
            *target = get_positions(work, asked, "target", count, request.raw.variables),
            *earlier = get_ints(asked, "earlier", count), *steps = get_ints(asked, "steps", count);
  placebo *placebos = NEW(work, placebo, count);
  for (int i = 0; i < count; i++)
    placebos[i] = (placebo){.target = target[i], .earlier = earlier[i], .steps = steps[i]};
  const impact found = find_impact(work, &request, placebos, count);

  SEXP result = PROTECT(NAMED_LIST("total", "rows", "running", "by_step", "is_summed", "weights",
                                   "df", "effects", "errors"));
  put_field(result, "total", sums_table(found.course, TOTAL, 1));
  put_field(result, "rows", sums_table(found.course, FIRST_ROW, rows));
  put_field(result, "running", sums_table(found.course, first_running(&found.sums), rows));
  put_field(result, "by_step", sums_table(found.course, first_step(&found.sums), found.sums.steps));
  int *is_summed = put_flags(result, "is_summed", rows);
  for (int t = 0; t < rows; t++) is_summed[t] = found.sums.is_summed[t];
  put_copy(result, "weights", found.course->weight + 1,
           request.raw.variables + request.raw.covariates - 1);
  put_field(result, "df", Rf_ScalarReal(found.course->df));
  double *effect = put_reals(result, "effects", count), *error = put_reals(result, "errors", count);
  for (int i = 0; i < count; i++) {
    effect[i] = placebos[i].effect;
    error[i] = placebos[i].std_error;
  }
  UNPROTECT(1);
  return result;
}

/* How far each value of the series' variables is believed, as [row, variable]. */
SEXP call_trust(job *work, SEXP arguments) {
  const table raw = read_table(work, arguments);
  SEXP result = Rf_allocMatrix(REALSXP, raw.rows, raw.variables);
  for (int j = 0; j < raw.variables; j++)
    weigh_values(&raw, raw.column[j], j, REAL(result) + (size_t)j * raw.rows);
  return result;
}
