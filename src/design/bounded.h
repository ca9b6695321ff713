/* Bounded functions of a centred column, which show its spread and shape whatever its tails are. */
#ifndef CITS_BOUNDED_H
#define CITS_BOUNDED_H

#include <stdbool.h>

/* A mean absolute value that outliers cannot move much. The weights are 0 or 1. */
double typical_size(const double *values, const double *weight, int rows);

/* `even` is near a Gaussian kernel's first feature, and roughly centred, so that a row without
 * weight reads as an ordinary one. `bounded` is the column times it; it may be NULL. */
void fill_bounded_curves(const double *values, const double *weight, int rows, double *even,
                         double *bounded);

enum { MOST_ORTHONORMAL = 9 };

/* Gives a vector the mean 0 and the mean square 1 on the recorded rows, without its part along some
 * like it. Returns false if nothing is left. */
bool orthonormalise(const double *recorded, int length, double *const *others, int count,
                    double *values);

#endif
