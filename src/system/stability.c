#include "stability.h"

#include "paths.h"

/* A disturbance is followed for so many steps, or until its size has changed by this factor. */
enum { FIRST_STRETCH = 8, MOST_STEPS = 8192 };
static const double DECISIVE_CHANGE = 1e12;
/* A disturbance explodes where it grows so many times, and tenfold in the second half of the steps,
 * which no trend of low degree does. */
static const double EXPLOSIVE_GROWTH = 100, LATE_GROWTH = 10;

double largest_root(job *work, const dynamic_system *system) {
  paths *ahead = paths_new(work, system, DEVIATIONS, VECTOR_PADDING);
  const double *spread = system->model->spread;
  start_paths(ahead, NULL, NULL);
  for (int j = 0; j < system->variables; j++) set_next(ahead, j)[0] = spread[j] * sin(j + 1);
  /* Each stretch is twice as long as the last. If the disturbance fades, it peaks at the start. */
  double before = 0;
  for (int steps = FIRST_STRETCH + 2 * system->depth;; steps *= 2) {
    double peak = 0;
    for (int t = 0; t < steps && !job_stopped(work); t++) {
      step_paths(ahead, &(step_plan){0});
      for (int j = 0; j < system->variables; j++)
        peak = fmax(peak, fabs(path_values(ahead, (node){.column = j, .lag = 0})[0]) / spread[j]);
    }
    if (peak == 0 || (before == 0 && peak > DECISIVE_CHANGE)) return pow(peak, 1.0 / steps);
    if (before > 0 && (fabs(log(peak)) > log(DECISIVE_CHANGE) || 2 * steps > MOST_STEPS))
      return pow(peak / before, (peak < before ? 2.0 : 1.0) / steps);
    before = peak;
  }
}

int explosive_step(job *work, const dynamic_system *system, const int *is_held, int steps,
                   int *variable) {
  paths *ahead = paths_new(work, system, DEVIATIONS, VECTOR_PADDING);
  double *largest = NEW(work, double, steps + 1);
  const int early = smaller(system->depth + 1, steps);
  int first = 0;
  ahead->skips_weak = true;
  start_paths(ahead, NULL, NULL);
  for (int t = 0; t <= steps && !job_stopped(work); t++) {
    for (int j = 0; j < system->variables; j++)
      if (t == 0 || is_held[j])
        set_next(ahead, j)[0] = t == 0 ? system->model->spread[j] * (1 + sin(j + 1) / 2) : 0;
    step_paths(ahead, &(step_plan){0});
    largest[t] = t > 0 ? largest[t - 1] : 0;
    for (int j = 0; j < system->variables; j++) {
      const double size =
          fabs(path_values(ahead, (node){.column = j, .lag = 0})[0]) / system->model->spread[j];
      if (size <= largest[t]) continue;
      largest[t] = isnan(size) ? INFINITY : size;
      if (first == 0) *variable = j;
    }
    const bool explodes = t > early && largest[t] > EXPLOSIVE_GROWTH * largest[early] &&
                          largest[t] >= LATE_GROWTH * largest[t / 2];
    if (explodes && first == 0) first = t;
    if (t == steps && !explodes) first = 0;
  }
  return first;
}
