#include "clock.h"

#include <limits.h>
#include <math.h>

#include "linalg/distributions.h"

/* A difference within JITTER of a whole number of steps is jitter, and within ROUNDING is exact.
 * ODD_SHARE of them may be further off: that admits stamps that are off by up to a quarter of a
 * step, and refuses random times. */
static const double JITTER = 1.0 / 3, ODD_SHARE = 0.15, ROUNDING = 0.01;

/* A recording that pauses for PAUSE steps need not resume on its old grid. */
enum { PAUSE = 3, DRIFT_ROWS = 50, NEIGHBOURS = 10 };

/* The mean of the differences near `step`, or NaN if time stands still or runs back. */
static double refine_step(clock_times times, double step) {
  double sum = 0;
  int count = 0;
  for (int t = 0; t < times.rows - 1; t++) {
    const double difference = times.time[t + 1] - times.time[t];
    if (!times.inside[t]) continue;
    if (!(difference > 0) || isinf(difference)) return NAN;
    if (fabs(difference - step) >= step / 2) continue;
    sum += difference;
    count++;
  }
  return count ? sum / count : step;
}

static double nearest(double value) {
  return value >= 0 && value < INT_MAX ? (int)(value + 0.5) : round(value);
}

/* Jitter cancels over a stretch of rows. A change of rate does not. */
static clock_kind round_steps(clock_times times, double step, double *steps, double *worst) {
  double recent[DRIFT_ROWS] = {0}, drift = 0;
  int count = 0, odd = 0, joined = 0;
  for (int t = 0; t < times.rows - 1; t++) {
    if (!times.inside[t]) continue;
    const double ratio = (times.time[t + 1] - times.time[t]) / step, whole = nearest(ratio);
    const double error = ratio - whole, size = whole > 0 ? fabs(error) : 1;
    steps[count++] = whole;
    odd += fabs(error) > JITTER;
    if (whole >= PAUSE) continue;
    if (size > *worst) *worst = size;
    drift += error - recent[joined % DRIFT_ROWS];
    recent[joined++ % DRIFT_ROWS] = error;
    if (joined > DRIFT_ROWS && fabs(drift) > DRIFT_ROWS * JITTER / 3) return UNEVEN;
  }
  return odd > ODD_SHARE * count ? UNEVEN : *worst < ROUNDING ? EXACT : JITTERED;
}

/* Moves the rows from `begin` to `end` onto the grid of their neighbours, which follows a clock
 * that drifts. `re` and `im` have room for running sums. */
static void snap_stretch(double *position, int begin, int end, double *re, double *im) {
  re[begin] = im[begin] = 0;
  for (int t = begin; t < end; t++) {
    const double angle = FULL_TURN * (position[t] - nearest(position[t]));
    re[t + 1] = re[t] + cos(angle);
    im[t + 1] = im[t] + sin(angle);
  }
  for (int t = begin; t < end; t++) {
    const int first = t - NEIGHBOURS > begin ? t - NEIGHBOURS : begin,
              last = t + NEIGHBOURS < end ? t + NEIGHBOURS + 1 : end;
    const double phase = atan2(im[last] - im[first], re[last] - re[first]) / FULL_TURN;
    position[t] = phase + nearest(position[t] - phase);
  }
}

static void snap_steps(job *work, clock_times times, double step, double *steps) {
  const int rows = times.rows;
  double *position = NEW(work, double, rows), *re = NEW(work, double, rows + 1),
         *im = NEW(work, double, rows + 1);
  for (int t = 0; t < rows; t++) position[t] = (times.time[t] - times.time[0]) / step;
  for (int t = 0, begin = 0, at = 0; t < rows; t++) {
    if (t < rows - 1 && times.inside[t] && steps[at++] < PAUSE) continue;
    snap_stretch(position, begin, t + 1, re, im);
    begin = t + 1;
  }
  for (int t = 0, at = 0; t < rows - 1; t++)
    if (times.inside[t]) steps[at++] = nearest(position[t + 1] - position[t]);
}

/* A stamp so late or early that it meets its neighbour belongs to the empty step on its other side.
 * Returns whether every row then has a step of its own. */
static bool fill_vacant_steps(clock_times times, double *steps) {
  for (int t = 0, at = 0; t < times.rows - 1; at += times.inside[t++]) {
    if (!times.inside[t] || steps[at] > 0) continue;
    const bool is_late = t > 0 && times.inside[t - 1] && steps[at - 1] == 2,
               is_early = t < times.rows - 2 && times.inside[t + 1] && steps[at + 1] == 2;
    if (steps[at] < 0 || !(is_late || is_early)) return false;
    steps[at] = steps[is_late ? at - 1 : at + 1] = 1;
  }
  return true;
}

clock_kind count_steps(job *work, clock_times times, double *step, double *steps) {
  double worst = 0;
  *step = refine_step(times, *step);
  if (isnan(*step)) return UNEVEN;
  const clock_kind kind = round_steps(times, *step, steps, &worst);
  if (kind != JITTERED || worst < JITTER) return kind;
  snap_steps(work, times, *step, steps);
  return fill_vacant_steps(times, steps) ? JITTERED : UNEVEN;
}

void lay_out_rows(const int *trial, const int *group, const double *steps, int rows,
                  double *elapsed, int *age) {
  for (int t = 0; t < rows; t++) {
    if (t == 0 || trial[t] != trial[t - 1]) {
      elapsed[t] = age[t] = 0;
      continue;
    }
    const double step = steps ? *steps++ : 1;
    const bool changes_group = group && (group[t] != group[t - 1] || group[t] == INT_MIN);
    elapsed[t] = elapsed[t - 1] + step;
    age[t] = step == 1 && !changes_group ? age[t - 1] + 1 : 0;
  }
}
