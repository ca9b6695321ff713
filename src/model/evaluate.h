/* A stored model's predictions on a table, from the table's own values. */
#ifndef CITS_EVALUATE_H
#define CITS_EVALUATE_H

#include "design/terms.h"

typedef struct {
  const term *terms;
  const double *coefficient;
  const int *first; /* target j's terms are entries first[j]..first[j + 1] */
  const int *depth; /* per target: rows with a shorter past get NaN */
} stored_model;

/* `out` has a column per variable, and holds at first what is known to add to each. The drivers'
 * terms are left to the caller. `shocks` has that shape too, and gets the shocks that the model
 * reads. */
void evaluate_model(job *work, const table *raw, const stored_model *model, double *out,
                    double *shocks);

#endif
