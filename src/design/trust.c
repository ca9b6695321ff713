#include "trust.h"

#include <math.h>

#include "criterion.h"
#include "family.h"
#include "linalg/cholesky.h"

/* A glitch stands out from both its neighbours, by over this many times what FEWEST_EVENTS rows do.
 */
static const double GLITCH_RATIO = 2;

typedef struct {
  double mean, memory;
} first_order;

static first_order fit_first_order(const table *raw, const double *trust, const double *values) {
  double count = 0, sum = 0, cross = 0, squares = 0;
  for (int t = 0; t < raw->rows; t++) {
    count += trust[t];
    sum += trust[t] > 0 ? trust[t] * values[t] : 0;
  }
  const double mean = sum / fmax(count, 1);
  for (int t = 1; t < raw->rows; t++) {
    const double both = trust[t] * trust[t - 1], now = values[t] - mean,
                 before = values[t - 1] - mean;
    if (both == 0 || raw->age[t] == 0) continue;
    cross += both * now * before;
    squares += both * (now * now + before * before) / 2;
  }
  return (first_order){mean, squares > 0 ? cross / squares : 0};
}

static double jump(const double *values, first_order line, int row, int neighbour) {
  const double other = isnan(values[neighbour]) ? line.mean : values[neighbour];
  return fabs(values[row] - line.mean - line.memory * (other - line.mean));
}

/* From the row after. The two end rows lack a second neighbour, and must outdo the jump beside
 * theirs. */
static double second_jump(const double *values, first_order line, int row, int rows) {
  if (row > 0 && row < rows - 1) return jump(values, line, row, row + 1);
  const int inward = row == 0 ? 1 : -1;
  return jump(values, line, row, row + inward) -
         fmax(jump(values, line, row + inward, row + 2 * inward), 0);
}

/* A step, or a shock that lasts, stands out from one neighbour only. The trust falls with the
 * fourth power of the size, so a gross glitch has less say than a mild one. */
static bool distrust_glitches(const table *raw, const double *values, double *trust) {
  const first_order line = fit_first_order(raw, trust, values);
  leader top[FEWEST_EVENTS] = {{0}};
  double total = 0, count = 0;
  for (int t = 0; t < raw->rows; t++) {
    if (trust[t] == 0) continue;
    const double size = jump(values, line, t, t > 0 ? t - 1 : 1);
    total += size;
    count++;
    if (size > top[FEWEST_EVENTS - 1].size)
      keep_leader(top, FEWEST_EVENTS,
                  (leader){fmin(size, second_jump(values, line, t, raw->rows)), t});
  }
  for (int k = 0; k < FEWEST_EVENTS; k++) total -= top[k].size;
  /* Nor could normal shocks have made it. Their variance is pi / 2 times their mean size, squared.
   */
  const double usual = top[FEWEST_EVENTS - 1].size,
               bar = fmax(GLITCH_RATIO * usual,
                          total / count * sqrt(acos(0) * choice_price(count, count)));
  if (!(usual > 0 && top[0].size > bar)) return false;
  for (const leader *next = top; next->size > bar; next++)
    trust[next->index] = fmax(pow(bar / next->size, 4), COLLINEAR_SHARE * COLLINEAR_SHARE);
  return true;
}

bool weigh_values(const table *raw, const double *values, bool seeks_glitches, double *trust) {
  bool has_gaps = false;
  for (int t = 0; t < raw->rows; t++) {
    trust[t] = !isnan(values[t]);
    has_gaps |= trust[t] == 0;
  }
  /* The events of a sparse count are no glitches. */
  const bool may_have =
      seeks_glitches && raw->rows > 2 * FEWEST_EVENTS && !is_mostly_constant(values, raw->rows);
  return (may_have && distrust_glitches(raw, values, trust)) || has_gaps;
}

void mend_values(const table *raw, const double *trust, double *values) {
  const first_order line = fit_first_order(raw, trust, values);
  for (int t = 0; t < raw->rows; t++) {
    if (trust[t] == 1) continue;
    const double forecast =
        line.mean + (starts_trial(raw, t) ? 0 : line.memory * (values[t - 1] - line.mean));
    values[t] = forecast + (trust[t] > 0 ? sqrt(trust[t]) * (values[t] - forecast) : 0);
  }
}
