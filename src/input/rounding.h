/* The decimal place to which a column was rounded. */
#ifndef CITS_ROUNDING_H
#define CITS_ROUNDING_H

/* A power of ten, or 0 where the values keep more than seven digits of their range. It is read from
 * the larger values, which rounding to significant digits leaves coarsest. */
double rounding_unit(const double *values, int rows);

#endif
