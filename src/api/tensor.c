#include <string.h>

#include "calls.h"
#include "tensor/capacity.h"
#include "tensor/product_rule.h"
#include "tensor/quantiles.h"
#include "tensor/scan.h"

/* Factors, logicals and integers are read in place. */
static const symbol_series *read_symbols(job *work, SEXP arguments, timeline *line) {
  SEXP list = get_list(arguments, "symbols");
  const int rows = Rf_length(VECTOR_ELT(list, 0));
  symbol_series *symbols = NEW(work, symbol_series, Rf_length(list));
  for (int j = 0; j < Rf_length(list); j++) symbols[j].code = INTEGER_RO(VECTOR_ELT(list, j));
  *line = (timeline){.rows = rows,
                     .depth = get_int(arguments, "depth"),
                     .age = has_field(arguments, "age") ? get_ints(arguments, "age", rows) : NULL};
  measure_symbols(work, symbols, Rf_length(list), line->rows);
  return symbols;
}

static term_list read_terms(job *work, SEXP arguments, timeline *line) {
  const symbol_series *symbols = read_symbols(work, arguments, line);
  const int count = get_length(arguments, "lag"), *lag = get_ints(arguments, "lag", count);
  const int *which =
      get_positions(work, arguments, "variable", count, get_length(arguments, "symbols"));
  term *terms = NEW(work, term, count);
  for (int i = 0; i < count; i++) terms[i] = (term){.series = &symbols[which[i]], .lag = lag[i]};
  return (term_list){.item = terms, .count = count};
}

/* A column each: bits, windows and degrees of freedom. */
static SEXP information_matrix(const information *found, int count) {
  SEXP result = Rf_allocMatrix(REALSXP, 3, count);
  for (int i = 0; i < count; i++)
    memcpy(REAL(result) + (size_t)3 * i, (double[]){found[i].bits, found[i].windows, found[i].df},
           3 * sizeof(double));
  return result;
}

SEXP call_information(job *work, SEXP arguments) {
  timeline line;
  const term_list terms = read_terms(work, arguments, &line);
  const int n_past = get_int(arguments, "n_past");
  const bool is_scan = has_field(arguments, "shifts");
  const int count = is_scan ? get_length(arguments, "shifts") : 1;
  information *found = NEW(work, information, count);
  if (!is_scan)
    *found = conditional_information(work, &line, terms, n_past);
  else
    scan_shifts(work, &line, terms, n_past, get_ints(arguments, "shifts", count), count, found);
  return information_matrix(found, count);
}

SEXP call_word_counts(job *work, SEXP arguments) {
  timeline line;
  const term_list terms = read_terms(work, arguments, &line);
  SEXP result = PROTECT(Rf_allocVector(INTSXP, (R_xlen_t)word_count(terms)));
  memset(INTEGER(result), 0, Rf_xlength(result) * sizeof(int));
  count_words(work, &line, terms, INTEGER(result));
  UNPROTECT(1);
  return result;
}

SEXP call_product_rule(job *work, SEXP arguments) {
  timeline line;
  const term_list terms = read_terms(work, arguments, &line);
  const product_rule found = test_product_rule(work, &line, terms, get_int(arguments, "n_past"));
  SEXP result = PROTECT(NAMED_LIST("statistic", "df", "information"));
  put_field(result, "statistic", Rf_ScalarReal(found.statistic));
  put_field(result, "df", Rf_ScalarReal(found.df));
  put_field(result, "information",
            information_matrix((information[]){found.with_mediator, found.without_mediator}, 2));
  UNPROTECT(1);
  return result;
}

SEXP call_scan_pairs(job *work, SEXP arguments) {
  timeline line;
  const symbol_series *symbols = read_symbols(work, arguments, &line);
  const int *history = get_ints(arguments, "history", 2),
            variables = get_length(arguments, "symbols");
  const pair_request request = {.series = symbols,
                                .variables = variables,
                                .rows = line.rows,
                                .age = line.age,
                                .max_delay = line.depth,
                                .least_history = history[0],
                                .most_history = history[1],
                                .shift = get_ints(arguments, "shifts", ANY_LENGTH),
                                .n_shifts = get_length(arguments, "shifts"),
                                .alpha = get_real(arguments, "alpha")};
  SEXP result = PROTECT(
      NAMED_LIST("history", "delay", "bits", "windows", "df", "mean", "variance", "shifts"));
  const R_xlen_t cells = (R_xlen_t)variables * variables;
  scan_pairs(work, &request,
             &(pair_result){.history = put_ints(result, "history", variables),
                            .delay = put_ints(result, "delay", cells),
                            .bits = put_reals(result, "bits", cells),
                            .windows = put_reals(result, "windows", cells),
                            .df = put_reals(result, "df", cells),
                            .surrogate_mean = put_reals(result, "mean", cells),
                            .surrogate_variance = put_reals(result, "variance", cells),
                            .n_shifts = put_ints(result, "shifts", cells)});
  UNPROTECT(1);
  return result;
}

/* `rows` is an [output, input, channel] array. */
SEXP call_capacity(job *work, SEXP arguments) {
  SEXP rows = get_field(arguments, "rows", REALSXP, ANY_LENGTH);
  const int *size = INTEGER_RO(Rf_getAttrib(rows, R_DimSymbol));
  SEXP result = PROTECT(Rf_allocVector(REALSXP, size[2]));
  channel_capacities(work, REAL_RO(rows), size[2], size[1], size[0], REAL(result));
  UNPROTECT(1);
  return result;
}

SEXP call_quantile_codes(job *work, SEXP arguments) {
  SEXP values = get_field(arguments, "values", REALSXP, ANY_LENGTH);
  const int rows = Rf_length(values);
  SEXP result = PROTECT(Rf_allocVector(INTSXP, rows));
  quantile_codes(work, REAL_RO(values), rows, get_int(arguments, "symbols"), INTEGER(result));
  UNPROTECT(1);
  return result;
}
