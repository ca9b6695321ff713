#include "fields.h"

#include <limits.h>
#include <math.h>
#include <string.h>

static R_xlen_t place_of(SEXP list, const char *name) {
  SEXP names = TYPEOF(list) == VECSXP ? Rf_getAttrib(list, R_NamesSymbol) : R_NilValue;
  for (R_xlen_t i = 0; i < Rf_xlength(names); i++)
    if (strcmp(CHAR(STRING_ELT(names, i)), name) == 0) return i;
  return -1;
}

static void refuse(const char *name, const char *fault) {
  Rf_error("cits internal error: field '%s' %s", name, fault);
}

static R_xlen_t known_place(SEXP list, const char *name) {
  const R_xlen_t place = place_of(list, name);
  if (place < 0) refuse(name, "is absent");
  return place;
}

bool has_field(SEXP list, const char *name) {
  const R_xlen_t place = place_of(list, name);
  return place >= 0 && !Rf_isNull(VECTOR_ELT(list, place));
}

SEXP get_field(SEXP list, const char *name, SEXPTYPE type, R_xlen_t length) {
  SEXP value = VECTOR_ELT(list, known_place(list, name));
  if (type != ANYSXP && (SEXPTYPE)TYPEOF(value) != type) refuse(name, "has the wrong type");
  if (length != ANY_LENGTH && Rf_xlength(value) != length) refuse(name, "has the wrong length");
  return value;
}

int get_length(SEXP list, const char *name) {
  return Rf_length(get_field(list, name, ANYSXP, ANY_LENGTH));
}

double get_real(SEXP list, const char *name) {
  SEXP value = get_field(list, name, ANYSXP, 1);
  if (TYPEOF(value) != REALSXP && TYPEOF(value) != INTSXP) refuse(name, "is not a number");
  return Rf_asReal(value);
}

int get_int(SEXP list, const char *name) {
  const double value = get_real(list, name);
  if (!(value == floor(value) && fabs(value) <= INT_MAX)) refuse(name, "is not an integer");
  return (int)value;
}

bool get_flag(SEXP list, const char *name) {
  const int value = LOGICAL_ELT(get_field(list, name, LGLSXP, 1), 0);
  if (value == NA_LOGICAL) refuse(name, "is NA");
  return value;
}

const char *get_string(SEXP list, const char *name) {
  return CHAR(STRING_ELT(get_field(list, name, STRSXP, 1), 0));
}

const int *get_ints(SEXP list, const char *name, R_xlen_t length) {
  return INTEGER_RO(get_field(list, name, INTSXP, length));
}

const double *get_reals(SEXP list, const char *name, R_xlen_t length) {
  return REAL_RO(get_field(list, name, REALSXP, length));
}

const int *get_flags(SEXP list, const char *name, R_xlen_t length) {
  return LOGICAL_RO(get_field(list, name, LGLSXP, length));
}

const double *optional_reals(SEXP list, const char *name, R_xlen_t length) {
  return has_field(list, name) ? get_reals(list, name, length) : NULL;
}

SEXP get_list(SEXP list, const char *name) { return get_field(list, name, VECSXP, ANY_LENGTH); }

int *get_positions(job *work, SEXP list, const char *name, R_xlen_t length, int most) {
  const int *from = get_ints(list, name, length), count = get_length(list, name);
  int *copy = NEW(work, int, count);
  for (int i = 0; i < count; i++) {
    if (from[i] < 1 || from[i] > most) refuse(name, "is out of range");
    copy[i] = from[i] - 1;
  }
  return copy;
}

SEXP put_field(SEXP list, const char *name, SEXP value) {
  PROTECT(value);
  SET_VECTOR_ELT(list, known_place(list, name), value);
  UNPROTECT(1);
  return value;
}

int *put_ints(SEXP list, const char *name, R_xlen_t length) {
  return INTEGER(put_field(list, name, Rf_allocVector(INTSXP, length)));
}

int *put_flags(SEXP list, const char *name, R_xlen_t length) {
  return LOGICAL(put_field(list, name, Rf_allocVector(LGLSXP, length)));
}

double *put_reals(SEXP list, const char *name, R_xlen_t length) {
  return REAL(put_field(list, name, Rf_allocVector(REALSXP, length)));
}

double *put_matrix(SEXP list, const char *name, int rows, int count) {
  return REAL(put_field(list, name, Rf_allocMatrix(REALSXP, rows, count)));
}

double *put_copy(SEXP list, const char *name, const double *values, R_xlen_t length) {
  return memcpy(put_reals(list, name, length), values, length * sizeof(double));
}

void put_columns(SEXP list, const char *name, double *const *column, int rows, int count) {
  double *out = put_matrix(list, name, rows, count);
  for (int j = 0; j < count; j++) memcpy(out + (size_t)j * rows, column[j], rows * sizeof(double));
}

void put_positions(SEXP list, const char *name, const int *values, R_xlen_t length) {
  int *out = put_ints(list, name, length);
  for (R_xlen_t i = 0; i < length; i++) out[i] = values[i] + 1;
}
