/* The power method: in the end a disturbance grows or fades by the largest root. */
#include "sources.h"

/* It is followed for so many steps, or until its size has changed by this factor. */
enum { FIRST_STRETCH = 8, MOST_STEPS = 8192 };
static const double DECISIVE_CHANGE = 1e12;

double largest_root(job *work, const dynamic_system *system) {
  paths *ahead = paths_new(work, system, DEVIATIONS, VECTOR_PADDING);
  const double *spread = system->model->spread;
  start_paths(ahead, NULL, NULL);
  for (int j = 0; j < system->variables; j++) set_next(ahead, j)[0] = spread[j] * sin(j + 1);
  /* Each stretch is twice as long as the last. Its peak is at its start if the disturbance fades.
   */
  double before = 0;
  for (int steps = FIRST_STRETCH + 2 * system->depth;; steps *= 2) {
    double peak = 0;
    for (int t = 0; t < steps && !job_stopped(work); t++) {
      step_paths(ahead, &(step_plan){0});
      for (int j = 0; j < system->variables; j++)
        peak = fmax(peak, fabs(path_values(ahead, (node){j, 0})[0]) / spread[j]);
    }
    if (peak == 0 || peak > DECISIVE_CHANGE) return pow(peak, 1.0 / steps);
    if (before > 0 && (peak < 1 / DECISIVE_CHANGE || 2 * steps > MOST_STEPS))
      return pow(peak / before, (peak < before ? 2.0 : 1.0) / steps);
    before = peak;
  }
}
