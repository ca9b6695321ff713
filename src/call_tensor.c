#include <string.h>

#include "calls.h"
#include "tensor/capacity.h"
#include "tensor/product_rule.h"
#include "tensor/scan.h"

/* Factors, logicals and integers are read in place. */
static const symbol_series *read_symbols(job *work, SEXP arguments, timeline *line) {
  SEXP list = field(arguments, "symbols"), age = field(arguments, "age");
  symbol_series *symbols = NEW(work, symbol_series, Rf_length(list));
  for (int j = 0; j < Rf_length(list); j++) symbols[j].code = INTEGER_RO(VECTOR_ELT(list, j));
  *line = (timeline){Rf_length(VECTOR_ELT(list, 0)), Rf_asInteger(field(arguments, "depth")),
                     Rf_isNull(age) ? NULL : INTEGER_RO(age)};
  measure_symbols(work, symbols, Rf_length(list), line->rows);
  return symbols;
}

static term_list read_terms(job *work, SEXP arguments, timeline *line) {
  const symbol_series *symbols = read_symbols(work, arguments, line);
  SEXP lag = field(arguments, "lag");
  const int *which = zero_based(work, field(arguments, "variable"));
  term *terms = NEW(work, term, Rf_length(lag));
  for (int i = 0; i < Rf_length(lag); i++)
    terms[i] = (term){&symbols[which[i]], INTEGER_ELT(lag, i)};
  return (term_list){terms, Rf_length(lag)};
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
  const int n_past = Rf_asInteger(field(arguments, "n_past"));
  SEXP shifts = field(arguments, "shifts");
  const int count = Rf_isNull(shifts) ? 1 : Rf_length(shifts);
  information *found = NEW(work, information, count);
  if (Rf_isNull(shifts))
    *found = conditional_information(work, &line, terms, n_past);
  else
    scan_shifts(work, &line, terms, n_past, INTEGER_RO(shifts), count, found);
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
  const product_rule found =
      test_product_rule(work, &line, terms, Rf_asInteger(field(arguments, "n_past")));
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"statistic", "df", "information", ""}));
  SET_VECTOR_ELT(result, 0, Rf_ScalarReal(found.statistic));
  SET_VECTOR_ELT(result, 1, Rf_ScalarReal(found.df));
  SET_VECTOR_ELT(
      result, 2,
      information_matrix((information[]){found.with_mediator, found.without_mediator}, 2));
  UNPROTECT(1);
  return result;
}

SEXP call_scan_pairs(job *work, SEXP arguments) {
  timeline line;
  const symbol_series *symbols = read_symbols(work, arguments, &line);
  SEXP shifts = field(arguments, "shifts");
  const int *history = INTEGER_RO(field(arguments, "history")),
            variables = Rf_length(field(arguments, "symbols"));
  const pair_request request = {symbols,           variables,
                                line.rows,         line.age,
                                line.depth,        history[0],
                                history[1],        INTEGER_RO(shifts),
                                Rf_length(shifts), Rf_asReal(field(arguments, "alpha"))};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"history", "delay", "bits", "windows",
                                                            "df", "mean", "variance", ""}));
  const R_xlen_t cells = (R_xlen_t)variables * variables;
  scan_pairs(work, &request,
             &(pair_result){INTEGER(new_element(result, 0, INTSXP, variables)),
                            INTEGER(new_element(result, 1, INTSXP, cells)),
                            REAL(new_element(result, 2, REALSXP, cells)),
                            REAL(new_element(result, 3, REALSXP, cells)),
                            REAL(new_element(result, 4, REALSXP, cells)),
                            REAL(new_element(result, 5, REALSXP, cells)),
                            REAL(new_element(result, 6, REALSXP, cells))});
  UNPROTECT(1);
  return result;
}

/* `rows` is an [output, input, channel] array. */
SEXP call_capacity(job *work, SEXP arguments) {
  SEXP rows = field(arguments, "rows");
  const int *size = INTEGER_RO(Rf_getAttrib(rows, R_DimSymbol));
  SEXP result = PROTECT(Rf_allocVector(REALSXP, size[2]));
  channel_capacities(work, REAL_RO(rows), size[2], size[1], size[0], REAL(result));
  UNPROTECT(1);
  return result;
}

SEXP call_quantile_codes(job *work, SEXP arguments) {
  SEXP values = field(arguments, "values");
  const int rows = Rf_length(values);
  SEXP result = PROTECT(Rf_allocVector(INTSXP, rows));
  int *code = INTEGER(result);
  ranking order = ranking_new(work, rows);
  for (int t = 0; t < rows; t++) code[t] = NA_INTEGER;
  rank_rows(&order, REAL_RO(values), NULL, rows);
  ranking_codes(&order, Rf_asInteger(field(arguments, "symbols")), code);
  for (int t = 0; t < rows; t++) code[t] += code[t] != NA_INTEGER;
  UNPROTECT(1);
  return result;
}
