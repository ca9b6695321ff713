#include "robust.h"

#include <math.h>
#include <string.h>

/* An error is the sum of the shocks times these values. */
static const double *influence_of(equation_worker *own, const posterior *fit,
                                  const error_table *found, const double *direction) {
  const mixed *model = &own->fit;
  double *influence = own->vector[0];
  own->coefficient[0] = 0;
  for (int i = 0; i < fit->size; i++)
    own->coefficient[i + 1] = kernels.dot(found->of_planned[i], direction, found->errors);
  mixed_leftover(model, own->coefficient, influence, NULL, NULL);
  mixed_add_whitened(model, direction + fit->size, sqrt(fit->noise), influence);
  return influence;
}

/* Returns false if it has no length beside `whole`. */
static bool normalise(double *direction, int length, double whole) {
  const double squares = kernels.dot(direction, direction, length);
  if (!(squares > COLLINEAR_SHARE * whole)) return false;
  for (int e = 0; e < length; e++) direction[e] /= sqrt(squares);
  return true;
}

void widen_errors(equation_worker *own, const posterior *fit, const double *residual, int column,
                  const error_table *found) {
  const int errors = found->errors;
  double *clearest = found->direction[0],
         *total = memset(found->direction[1], 0, errors * sizeof(double));
  leader best = {.size = 0, .index = -1};
  for (int i = 0; i < found->count; i++) {
    const term what = found->terms[i].what;
    if (what.index != column || (what.kind != MEASURED && what.kind != WEAK && what.kind != SHOCK))
      continue;
    const double variance = kernels.dot(found->of_term[i], found->of_term[i], errors);
    /* A weight that is shrunk to within its error claims nothing. */
    if (variance > 0 && (what.kind != WEAK || pow(found->estimate[i], 2) > variance))
      keep_leader(&best, 1,
                  (leader){.size = found->estimate[i] * found->estimate[i] / variance, .index = i});
    add_scaled(found->of_term[i], 1, errors, total);
  }
  if (best.index < 0) return;
  normalise(memcpy(clearest, found->of_term[best.index], errors * sizeof(double)), errors, 0);
  const double whole = kernels.dot(total, total, errors);
  add_scaled(clearest, -kernels.dot(total, clearest, errors), errors, total);
  /* A variable's own lag shares its chance autocorrelations, which would pass for dependence. */
  own->calibration.has_independent_rows = column == own->target;
  for (int k = 0, count = 1 + normalise(total, errors, whole); k < count; k++) {
    const double *along = found->direction[k];
    const double *influence = influence_of(own, fit, found, along);
    /* The rest of the error is a prior's. */
    const double of_data =
                     fmin(kernels.weighted_dot(influence, influence, own->weight, own->fit.length) /
                              fit->noise,
                          1),
                 inflation =
                     1 + of_data * (calibrate_columns(own, influence, residual, 0).inflation - 1);
    for (int i = 0; inflation > 1 && i < found->count; i++)
      add_scaled(along, (sqrt(inflation) - 1) * kernels.dot(found->of_term[i], along, errors),
                 errors, found->of_term[i]);
  }
  own->calibration.has_independent_rows = false;
}
