/* Checked access to the named lists that R sends, and the lists that go back. A field that is
 * absent, or has the wrong type or length, is an error that names it. */
#ifndef CITS_FIELDS_H
#define CITS_FIELDS_H

#define R_NO_REMAP
#include <Rinternals.h>

#include "runtime/job.h"

enum { ANY_LENGTH = -1 };

/* Whether the list has the field, and it is not NULL. */
bool has_field(SEXP list, const char *name);

SEXP get_field(SEXP list, const char *name, SEXPTYPE type, R_xlen_t length);
int get_length(SEXP list, const char *name);

/* Single values. Integers may come as whole doubles, and only a double may be NA. */
int get_int(SEXP list, const char *name);
double get_real(SEXP list, const char *name);
bool get_flag(SEXP list, const char *name);
const char *get_string(SEXP list, const char *name);

const int *get_ints(SEXP list, const char *name, R_xlen_t length);
const double *get_reals(SEXP list, const char *name, R_xlen_t length);
const int *get_flags(SEXP list, const char *name, R_xlen_t length);
/* NULL where the list lacks it. */
const double *optional_reals(SEXP list, const char *name, R_xlen_t length);
SEXP get_list(SEXP list, const char *name);

/* A copy of R's positions, each from 1 to `most`, that counts from 0. */
int *get_positions(job *work, SEXP list, const char *name, R_xlen_t length, int most);

/* An unprotected list with these names, the last of which is empty. */
#define NAMED_LIST(...) Rf_mkNamed(VECSXP, (const char *[]){__VA_ARGS__, ""})

/* These set a field of a protected list. */
SEXP put_field(SEXP list, const char *name, SEXP value);
int *put_ints(SEXP list, const char *name, R_xlen_t length);
int *put_flags(SEXP list, const char *name, R_xlen_t length);
double *put_reals(SEXP list, const char *name, R_xlen_t length);
double *put_matrix(SEXP list, const char *name, int rows, int count);
double *put_copy(SEXP list, const char *name, const double *values, R_xlen_t length);
/* As R counts them, from 1. */
void put_positions(SEXP list, const char *name, const int *values, R_xlen_t length);
/* A matrix of the first `rows` of so many vectors. */
void put_columns(SEXP list, const char *name, double *const *column, int rows, int count);

#endif
