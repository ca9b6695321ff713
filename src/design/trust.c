#include "trust.h"

#include <math.h>
#include <stdlib.h>

#include "criterion.h"
#include "family.h"
#include "linalg/cholesky.h"

/* A glitch stands out from both its neighbours, by over this many times what FEWEST_EVENTS rows do.
 */
static const double GLITCH_RATIO = 2;
/* The chance that another column confirms a glitch by accident, from so many rows earlier to one
 * later. Nothing confirms a value that passes the bar by the last factor. */
enum { CONFIRMING_LAGS = 2 };
static const double CONFIRMING_LEVEL = 0.02, BEYOND_BELIEF = 5;

/* A hold is sought where under this share of the values is repeated, and has this chance. */
static const double SELDOM_REPEATED = 0.05, HOLD_LEVEL = 1e-3;

typedef struct {
  double mean, memory;
} first_order;

/* Without `trust`, each value that is recorded counts in full. */
static double trust_at(const double *trust, const double *values, int row) {
  return trust ? trust[row] : !isnan(values[row]);
}

static first_order fit_first_order(const table *raw, const double *trust, const double *values) {
  double count = 0, sum = 0, cross = 0, squares = 0;
  for (int t = 0; t < raw->rows; t++) {
    const double weight = trust_at(trust, values, t);
    count += weight;
    sum += weight > 0 ? weight * values[t] : 0;
  }
  const double mean = sum / fmax(count, 1);
  for (int t = 1; t < raw->rows; t++) {
    const double both = trust_at(trust, values, t) * trust_at(trust, values, t - 1),
                 now = values[t] - mean, before = values[t - 1] - mean;
    if (both == 0 || raw->age[t] == 0) continue;
    cross += both * now * before;
    squares += both * (now * now + before * before) / 2;
  }
  return (first_order){.mean = mean, .memory = squares > 0 ? cross / squares : 0};
}

/* From the nearest recorded value on one `side`, or without any, from the mean. */
static double jump(const table *raw, const double *values, first_order line, int row, int side) {
  enum { FARTHEST = 8 };
  double expected = 0, kept = line.memory;
  for (int t = row + side; t >= 0 && t < raw->rows && abs(t - row) <= FARTHEST; t += side) {
    if (!isnan(values[t])) {
      expected = kept * (values[t] - line.mean);
      break;
    }
    kept *= line.memory;
  }
  return fabs(values[row] - line.mean - expected);
}

/* From the row after. The two end rows lack a second neighbour, and must outdo the jump beside
 * theirs. */
static double second_jump(const table *raw, const double *values, first_order line, int row) {
  if (row > 0 && row < raw->rows - 1) return jump(raw, values, line, row, 1);
  const int inward = row == 0 ? 1 : -1;
  return jump(raw, values, line, row, inward) -
         fmax(jump(raw, values, line, row + inward, inward), 0);
}

/* The values that stand out most from both neighbours. Those over the bar may be glitches. */
typedef struct {
  first_order line;
  leader top[FEWEST_EVENTS];
  double bar;
} suspects;

/* A step, or a shock that lasts, stands out from one neighbour only. */
static suspects find_suspects(const table *raw, const double *values) {
  suspects found = {.line = fit_first_order(raw, NULL, values)};
  leader *top = found.top;
  double total = 0, count = 0;
  for (int t = 0; t < raw->rows; t++) {
    if (isnan(values[t])) continue;
    const double size = jump(raw, values, found.line, t, t > 0 ? -1 : 1);
    total += size;
    count++;
    if (size > top[FEWEST_EVENTS - 1].size)
      keep_leader(
          top, FEWEST_EVENTS,
          (leader){.size = fmin(size, second_jump(raw, values, found.line, t)), .index = t});
  }
  for (int k = 0; k < FEWEST_EVENTS; k++) total -= top[k].size;
  /* Nor could normal shocks have made it. Their variance is pi / 2 times their mean size, squared.
   */
  const double usual = top[FEWEST_EVENTS - 1].size;
  found.bar = usual > 0 ? fmax(GLITCH_RATIO * usual,
                               total / count * sqrt(acos(0) * choice_price(count, count)))
                        : INFINITY;
  return found;
}

/* The next row stays on the same side of where the row before would have led, and rarely far. */
static bool goes_on(const table *raw, const double *values, const suspects *found, int row) {
  if (row == 0 || row + 1 == raw->rows || raw->age[row + 1] < 2) return false;
  const first_order line = found->line;
  const double before = line.memory * (values[row - 1] - line.mean),
               next = values[row + 1] - line.mean - line.memory * before;
  return next * copysign(1, values[row] - line.mean - before) >
         found->bar / GLITCH_RATIO * sqrt(1 + line.memory * line.memory);
}

/* Whether at most so many values, itself among them, are as high or as low. */
static bool is_extreme(const double *values, int rows, int row, double most) {
  int above = 0, below = 0;
  for (int t = 0; t < rows && smaller(above, below) <= most; t++) {
    above += values[t] >= values[row];
    below += values[t] <= values[row];
  }
  return !isnan(values[row]) && smaller(above, below) <= most;
}

/* An artefact hits several sensors at once, so a suspect confirms nothing in its own row. */
static bool is_suspect(const table *raw, int column, int row) {
  const suspects found = find_suspects(raw, raw->column[column]);
  for (const leader *next = found.top; next->size > found.bar; next++)
    if (next->index == row) return true;
  return false;
}

static bool is_seen_elsewhere(const table *raw, int column, int row) {
  const int others = raw->variables + raw->covariates - 1;
  const double most =
      CONFIRMING_LEVEL * raw->rows / (2 * (CONFIRMING_LAGS + 2) * larger(others, 1));
  for (int j = 0; j <= others && most >= 1; j++)
    for (int t = row - smaller(CONFIRMING_LAGS, raw->age[row]);
         j != column && t <= smaller(row + 1, raw->rows - 1); t++)
      if (is_extreme(raw->column[j], raw->rows, t, most) && (t != row || !is_suspect(raw, j, t)))
        return true;
  return false;
}

/* The trust falls with the fourth power of the size, so a gross glitch has less say than a mild
 * one. A value that the next row or another column confirms is data. */
static bool distrust_glitches(const table *raw, const double *values, int column, double *trust) {
  const suspects found = find_suspects(raw, values);
  bool has_any = false;
  for (const leader *next = found.top; next->size > found.bar; next++) {
    if (next->size < BEYOND_BELIEF * found.bar &&
        (goes_on(raw, values, &found, next->index) || is_seen_elsewhere(raw, column, next->index)))
      continue;
    trust[next->index] = fmax(pow(found.bar / next->size, 4), COLLINEAR_SHARE * COLLINEAR_SHARE);
    has_any = true;
  }
  return has_any;
}

bool weigh_values(const table *raw, const double *values, int column, double *trust) {
  bool has_gaps = false;
  for (int t = 0; t < raw->rows; t++) {
    trust[t] = !isnan(values[t]);
    has_gaps |= trust[t] == 0;
  }
  /* The events of a sparse count are no glitches. */
  const bool may_have = column != NO_GLITCHES && !raw->is_believed &&
                        raw->rows > 2 * FEWEST_EVENTS && !is_mostly_constant(values, raw->rows);
  return (may_have && distrust_glitches(raw, values, column, trust)) || has_gaps;
}

/* The row after those that repeat the value in `first`. */
static int plateau_end(const table *raw, const double *values, int first) {
  int end = first + 1;
  while (end < raw->rows && raw->age[end] > 0 && values[end] == values[first]) end++;
  return end;
}

bool find_holds(const table *raw, const double *values, double *is_free) {
  double plateaus = 0, readings = 0, lowest = INFINITY, highest = -INFINITY;
  for (int t = 0, end; t < raw->rows; t = end) {
    end = plateau_end(raw, values, t);
    plateaus += end > t + 1;
    readings += !isnan(values[t]);
    if (values[t] < lowest) lowest = values[t];
    if (values[t] > highest) highest = values[t];
  }
  const double repeating = (plateaus + 1) / (readings + 1);
  if (plateaus == 0 || repeating > SELDOM_REPEATED) return false;
  bool has_any = false;
  for (int t = 0; t < raw->rows; t++) is_free[t] = 1;
  for (int t = 0, end; t < raw->rows; t = end) {
    end = plateau_end(raw, values, t);
    /* Its causes can keep a variable at rest or at a limit. */
    if (values[t] == 0 || values[t] == lowest || values[t] == highest ||
        readings * pow(repeating, end - t - 1) > HOLD_LEVEL)
      continue;
    for (int held = t + 1; held <= smaller(end, raw->rows - 1); held++) is_free[held] = 0;
    has_any = true;
  }
  return has_any;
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
