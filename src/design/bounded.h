/* Bounded functions of a centred column, which show its spread and shape whatever its tails are. */
#ifndef CITS_BOUNDED_H
#define CITS_BOUNDED_H

/* A mean absolute value that outliers cannot move much. The weights are 0 or 1. */
double typical_size(const double *values, const double *weight, int rows);

/* `even` is near a Gaussian kernel's first feature, and roughly centred, so that a row without
 * weight reads as an ordinary one. `bounded` is the column times it; it may be NULL. */
void fill_bounded_curves(const double *values, const double *weight, int rows, double *even,
                         double *bounded);

#endif
