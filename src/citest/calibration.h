/* The one calibration of every test's score. Under its null the target's residuals have mean zero
 * given the source's, and are independent between stretches of rows. Their spread may follow the
 * source's, and they may have any shape. docs/method.md gives the formulas. */
#ifndef CITS_CALIBRATION_H
#define CITS_CALIBRATION_H

#include "design/regression.h"

/* The score's contributions are source * target: two residuals on the conditioning set, which are
 * zero outside the windows, and scaled by the roots of the rows' weights. */
typedef struct {
  const sample *windows;
  const double *source, *target;
  double persistence; /* the share of the target's slow swings that lasts a step; NaN for a self
                         edge */
  bool has_independent_rows;
  /* NULL, or the source before its regression on other variables. Slow series fit each other by
   * chance, which leaves a residual that looks least persistent where its bias is largest. */
  const double *whole_source;
} contributions;

typedef struct {
  double score;     /* normal under the null, and signed */
  double inflation; /* of the slope's variance, over what independent, equal shocks give */
} calibrated;

typedef struct {
  double *source, *target;
} calibrator;

calibrator calibrator_new(job *work, const series *data);

/* `score` is the plain test's, signed. On well-behaved data it comes back unchanged. */
calibrated calibrate(calibrator *self, const contributions *pair, double score);

/* A score's variance between persistent series. `overlap` is the sum over k of the source's
 * autocorrelation at lag k, times the target's persistence to the power k - 1. */
double persistence_ratio(double overlap, double windows);

/* Whether any source could make that ratio differ from 1. False for NaN. */
bool persistence_matters(double persistence, double windows);

/* How much more the sums of some values vary between stretches than independent rows allow. */
double stretch_ratio(const sample *windows, const double *values);

/* Whether the slope of y on x clearly differs between trials, or stretches. */
bool slope_varies(const sample *windows, const double *x, const double *y);

#endif
