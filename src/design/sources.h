/* What an equation can read of a measured column, on the timeline. Lags are shifted views. */
#ifndef CITS_SOURCE_COLUMNS_H
#define CITS_SOURCE_COLUMNS_H

#include "prepare.h"

enum { MAX_CURVES = 8 };

typedef struct {
  const double *whole, *net; /* with its calendar and without, and with its gaps filled */
  const double *trust;       /* 0 where there is no value */
  const double *is_free;     /* NULL, or 0 where the variable was held */
  /* With the mean square 1, and orthogonal to the line and each other. A category has the indicator
   * of its commonest level as its line, and those of the others as its curves. */
  double *const *curve;
  int n_curves;
  const double *bounded;  /* NULL, or the line drawn in at its ends, with the mean square 1 */
  double *autocovariance; /* of `net`, from lag 0 */
  int first_lag;          /* the shortest at which it is recorded too; 0 if there is none */
  bool is_category;       /* of more than two unordered levels */
} source_columns;

/* One per measured column. Autocovariances reach `lags`. */
const source_columns *list_sources(job *work, const prepared_series *prepared, int lags,
                                   bool has_curves);

/* Those of the commonest levels come first, so that their labels cannot matter. */
void fill_indicators(const table *raw, int column, int count, double *const *out);

#endif
