#include "trend_changes.h"

/* A line that turns must fit better than a smooth curve of up to this degree. */
enum { RIVAL_DEGREE = 5 };
/* Own lags can take up most of a zigzag until its second turn is in. */
enum { MOST_IDLE = 2 };

/* Of the equation as it was last fitted. */
static double criterion_of(const dating *own, const change_list *list) {
  const double squares = kernels.dot(own->residual, own->residual, own->request->scan->length),
               windows = own->equation->windows;
  return windows * log(squares) + own->equation->reading[own->reading].price +
         list->count * choice_price(windows, windows);
}

static double refitted_criterion(dating *own, const change_list *list) {
  refit_changed(own, list, -1, NULL);
  return criterion_of(own, list);
}

static change_list weight_changes(const change_list *list) {
  change_list kept = {.count = 0};
  for (int i = 0; i < list->count; i++)
    if (list->found[i].candidate > LEVEL_CANDIDATE) kept.found[kept.count++] = list->found[i];
  return kept;
}

/* The best further change beside the equation as it was last fitted. */
static change best_change(const dating *own, int candidate) {
  fill_date_gains(own, candidate_values(own, candidate));
  return (change){.candidate = candidate, .row = best_date(own->gain, 0, own->request->scan->rows)};
}

static double smooth_curve_criterion(dating *own, const change_list *list) {
  const int length = own->request->scan->length;
  double best = refitted_criterion(own, list), *power = own->variance;
  for (int degree = 2; degree <= RIVAL_DEGREE; degree++) {
    for (int t = 0; t < length; t++)
      power[t] = (2 * own->request->clock[t] - 1) *
                 (degree == 2 ? 2 * own->request->clock[t] - 1 : power[t]);
    add_to_basis(own, power, 0, length);
    best = fmin(best,
                criterion_of(own, list) + (degree - 1) * parameter_price(own->equation->windows));
  }
  return best;
}

/* A change's date depends on those of the others. */
static void redate_changes(dating *own, change_list *list) {
  for (int i = 0; list->count > 1 && i < list->count; i++) {
    if (list->found[i].candidate > LEVEL_CANDIDATE) continue;
    refit_changed(own, list, i, NULL);
    list->found[i] = best_change(own, list->found[i].candidate);
  }
}

/* Adds changes of one kind to `best` while they pay. Returns the criterion. */
static double add_changes(dating *own, change_list *best, int candidate) {
  change_list list = *best;
  double least = refitted_criterion(own, best);
  for (int idle = 0; idle < MOST_IDLE && list.count < MOST_CHANGES && !job_stopped(own->work);
       idle++) {
    list.found[list.count] = best_change(own, candidate);
    list.count++;
    redate_changes(own, &list);
    const double score = refitted_criterion(own, &list);
    if (!(score < least)) continue;
    least = score;
    *best = list;
    idle = -1;
  }
  return least;
}

typedef struct {
  reading_kind reading;
  change_list changes;
  double score;
} trend_choice;

/* Under a long memory a step acts as a turn, so each kind gets to come first. */
static void try_reading(dating *own, reading_kind reading, change_list list, int first,
                        trend_choice *best) {
  const int given = list.count;
  own->reading = reading;
  double score = add_changes(own, &list, first);
  if (list.count > given && first == TURN_CANDIDATE)
    score = add_changes(own, &list, LEVEL_CANDIDATE);
  if (list.count == given || !(score < best->score)) return;
  /* A change that misses alpha is not reported, but without it the clear ones could lose too. */
  settle_changes(own, &list, 1);
  score = refitted_criterion(own, &list);
  if (list.count > given && score < best->score)
    *best = (trend_choice){.reading = reading, .changes = list, .score = score};
}

void reread_trend(dating *own, change_list *list) {
  const equation_reading *reading = own->equation->reading;
  const bool has_line = reading[WITHOUT_TREND].residual && own->request->clock;
  if (!reading[WITHOUT_SLOW].residual && !has_line) return;
  const change_list weights = weight_changes(list);
  own->reading = AS_SHRUNK;
  trend_choice best = {
      .reading = AS_FITTED, .changes = *list, .score = refitted_criterion(own, list)};
  own->reading = WITHOUT_TREND;
  if (has_line) best.score = fmin(best.score, smooth_curve_criterion(own, &weights));
  own->reading = WITHOUT_SLOW;
  if (reading[WITHOUT_SLOW].residual)
    best.score = fmin(best.score, refitted_criterion(own, &weights));
  /* Their p-values take it that the level does not wander, so changes must do better than draw. */
  best.score -= DECISIVE_GAIN;
  if (reading[WITHOUT_SLOW].residual)
    try_reading(own, WITHOUT_SLOW, weights, LEVEL_CANDIDATE, &best);
  if (has_line) try_reading(own, WITHOUT_TREND, weights, LEVEL_CANDIDATE, &best);
  if (has_line) try_reading(own, WITHOUT_TREND, weights, TURN_CANDIDATE, &best);
  own->reading = best.reading;
  *list = best.changes;
}
