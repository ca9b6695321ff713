/* From an equation's columns to its stored terms. A column is a weighted sum of terms, such as the
 * change between two own lags, and the terms are in the data's units. */
#ifndef CITS_UNFOLD_H
#define CITS_UNFOLD_H

#include "plan.h"

typedef struct unfolder unfolder;

/* The most terms that one equation of a target can have. */
int most_stored_terms(const estimating *self, int target);

/* The planned columns, and the background's. */
int most_columns(const estimating *self, int target);

/* Room for so many terms, from so many planned columns. */
unfolder *unfolder_new(const estimating *self, int terms, int planned);

/* Writes one equation's terms, their covariance and its calendar into the estimate, and its
 * candidates' weights into the request. The worker must hold the equation, with the posterior's
 * residual taken. */
void unfold_equation(const estimating *self, unfolder *room, equation_worker *own, int level,
                     triangle covariance, const double *residual);

#endif
