/* R's series and tests, as the core's structures. */
#ifndef CITS_READERS_H
#define CITS_READERS_H

#include "citest/ci_test.h"
#include "design/prepare.h"
#include "fields.h"

/* The argument `series`, made by as_series(). */
table read_table(job *work, SEXP arguments);

/* The arguments `series` and `tau`, standardised. */
series *read_series(job *work, SEXP arguments);

/* A list whose entries have a `level` per row, and their number of `levels`. */
grouping_list read_groupings(job *work, SEXP list, int rows);

/* The arguments `nuisance`, `cycles` and `seeks_period`. */
preparation read_preparation(job *work, SEXP arguments);

const ci_test *read_test(SEXP arguments, const char *name);
const test_setting *read_test_setting(job *work, SEXP arguments);

#endif
