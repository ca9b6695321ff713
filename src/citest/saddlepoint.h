/* The tail of a sum of products x_t y_t, where the x_t are fixed and the y_t are drawn from their
 * own empirical distribution: the saddlepoint approximation, in its r* form. */
#ifndef CITS_SADDLEPOINT_H
#define CITS_SADDLEPOINT_H

#include "design/sample.h"

/* The normal score of a sum that lies `score` standard deviations from 0. The sum has `ratio` times
 * the variance that independent draws give, as if there were that many times the rows. */
double saddlepoint_score(const sample *windows, const double *x, const double *y, double score,
                         double ratio);

#endif
