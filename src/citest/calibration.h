/* The one calibration of every test's score. Under its null the target's residuals have mean zero
 * given the source's, and are independent between stretches of rows. Their spread may follow the
 * source's, and they may have any shape. docs/method.md gives the formulas. */
#ifndef CITS_CALIBRATION_H
#define CITS_CALIBRATION_H

#include "design/regression.h"
#include "linalg/fourier.h"

/* The score's contributions are source * target: two residuals on the conditioning set, which are
 * zero outside the windows, and scaled by the roots of the rows' weights. */
typedef struct {
  const sample *windows;
  const double *source, *target;
} contributions;

typedef struct {
  double score;     /* normal under the null, and signed */
  double inflation; /* of the slope's variance, over what independent, equal shocks give */
  double
      allowance; /* the factor on the score's variance for swings that a chance slope would hide */
} calibrated;

typedef struct {
  double *source, *target;
  bool has_independent_rows;
  fourier_plan plan;
  split_complex spectrum;
  const int *opposite; /* per place in the spectrum: that of the negative frequency */
} calibrator;

calibrator calibrator_new(job *work, const series *data, bool has_independent_rows);

/* `score` is the plain test's, signed. On well-behaved data it comes back unchanged. */
calibrated calibrate(calibrator *self, const contributions *pair, double score);

/* How much more the sums of some values vary between stretches than independent rows allow. */
double stretch_ratio(const sample *windows, const double *values);

#endif
