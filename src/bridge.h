/* What the entry points share: reading R's lists, and a job that cleans up after any exit. */
#ifndef CITS_BRIDGE_H
#define CITS_BRIDGE_H

#define R_NO_REMAP
#include <Rinternals.h>

#include "guards/cycles.h"

/* R_NilValue where the list has no such name. */
SEXP field(SEXP list, const char *name);

/* Allocates element i of a protected list. */
SEXP new_element(SEXP list, int i, SEXPTYPE type, R_xlen_t length);

/* A copy of R's indices that counts from 0. */
int *zero_based(job *work, SEXP indices);

/* Reads a series made by as_series(). */
table read_table(job *work, SEXP input);

/* The arguments `series` and `tau`, standardised. */
series *read_series(job *work, SEXP arguments);

cycle *read_cycles(job *work, SEXP groups);

/* Runs `body`, and frees its memory even on an error or an interrupt.
 * `control` holds the thread count, and functions for progress and for a lack of memory. */
SEXP with_job(SEXP (*body)(job *work, SEXP arguments), SEXP arguments, SEXP control);

#endif
