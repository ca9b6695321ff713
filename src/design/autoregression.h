/* The cross-products of a long autoregression, in time linear in its order. */
#ifndef CITS_AUTOREGRESSION_H
#define CITS_AUTOREGRESSION_H

#include "regression.h"

enum { FIXED_TERMS = 2 };

/* Does what regression_cross() does, for these columns: the fixed terms, lags 1 to `deepest` of
 * the last column, any others, and the last column. */
void cross_own_past(regression *fit, const sample *windows, int deepest);

#endif
