/* A model as R stores it: written from an estimate, and read into a system. */
#ifndef CITS_STORED_H
#define CITS_STORED_H

#include "model/estimate.h"
#include "readers.h"
#include "system/record.h"

SEXP write_model(const model_search *search, const model_estimate *found);

/* The columns `kind`, `index`, `lag` and `at`. */
term *read_terms_table(job *work, SEXP terms, int columns_read);

/* The argument `model`. */
dynamic_system *read_system(job *work, SEXP arguments);

/* The arguments `series` and `groups`. */
recording *read_recording(job *work, SEXP arguments, const dynamic_system *system);

/* The same, but without `courses` the hidden drivers are estimated from the series. */
const recording *read_driven_recording(job *work, SEXP arguments, const dynamic_system *system);

#endif
