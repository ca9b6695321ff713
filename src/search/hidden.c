#include "hidden.h"

#include <limits.h>

#include "order.h"
#include "pairs.h"
#include "rival.h"
#include "shocks.h"
#include "structure.h"

enum { MAX_LOSSES = 3, LONGEST_DELAY = 3 };
/* Drivers that no residual shows are tried on data of up to this many values. */
static const double CHEAP_CELLS = 2e5;

/* In standard errors. A smaller lead either way is a draw. */
static const double CLEAR_LEAD = 2;

/* The true drivers of simulated networks stay under 0.5, and those of the finance data under 0.7.
 */
static const double COPY_LEVERAGE = 0.8;

static bool is_cheap(const search *linear) {
  return (double)linear->task.data->length * linear->request->variables <= CHEAP_CELLS;
}

/* A driver pays for a loading on each of its variables, so it must replace more edges than that. On
 * large data its shocks alone give half as many links again as a tree has. */
static bool is_worth_a_driver(const chooser *self) {
  const search *linear = self->linear;
  if (is_cheap(linear) || !has_same_step(linear->request))
    return cross_edges(linear, self->factor.is_loaded, INT_MAX) >= self->factor.loaded;
  return 2 * cross_edges(linear, self->factor.is_loaded, 0) >= 3 * self->factor.loaded;
}

/* A wandering driver has hardly any innovation to share. It leaves its variables slow terms. */
static bool suggests_slow_driver(chooser *self) {
  const search *linear = self->linear;
  const series *data = linear->task.data;
  const int variables = data->raw.variables;
  bool *is_slow = NEW(linear->work, bool, variables);
  double **values = NEW(linear->work, double *, variables);
  int slow = 0;
  for (int j = 0; j < variables; j++) {
    for (int i = 0; i < linear->model[j].n_terms; i++)
      is_slow[j] |= linear->model[j].terms[i].kind == RUNNING_MEAN ||
                    is_clock_term(linear->model[j].terms[i]);
    slow += is_slow[j];
    values[j] = data->column[j].values;
  }
  if (slow <= FEWEST_LOADED || cross_edges(linear, is_slow, INT_MAX) < slow / 2.0) return false;
  guess_driver(self, values, 0);
  for (int t = data->raw.rows - 1; t > 0; t--)
    self->guess[t] -= STARTING_MEMORY * self->guess[t - 1];
  return true;
}

/* Variables that a driver reaches late hold it at a deep lag. Those that it reaches early seem to
 * cause many others. */
static bool shows_delays(const chooser *self) {
  const search *linear = self->linear;
  const int variables = linear->request->variables;
  int *children = NEW(linear->work, int, variables), late = 0, most = 0;
  for (int j = 0; j < variables; j++) {
    late += self->terms->late_gain[j] > 2 * linear->edge_price;
    for (int i = 0; i < linear->model[j].n_members; i++) {
      const int source = linear->task.nodes[linear->model[j].members[i]].column;
      if (source != j && source < variables) most = larger(most, ++children[source]);
    }
  }
  return late >= 2 || most > FEWEST_LOADED + variables / 10;
}

static bool wants_another(chooser *self, int drivers, bool has_won) {
  const int variables = self->linear->request->variables;
  /* On so few, a driver can only cast doubt on the edges. */
  if (most_drivers(variables) == 0)
    return drivers == 0 && is_cheap(self->linear) && cross_edges(self->linear, NULL, 0) > 0 &&
           cross_edges(self->linear, NULL, INT_MAX) > cross_edges(self->linear, NULL, 0);
  if (drivers >= most_drivers(variables)) return false;
  if (self->factor.loaded >= FEWEST_LOADED && is_worth_a_driver(self)) return true;
  /* Edges explain that direction, but may leave another. */
  if (self->factor.loaded > 0) guess_driver(self, self->terms->residual, drivers);
  if (self->factor.loaded >= FEWEST_LOADED) return true;
  const search *linear = self->linear;
  if (drivers == 0) return is_cheap(linear) && (suggests_slow_driver(self) || is_dense(linear));
  /* A second state lets a driver oscillate, or act after a longer delay. It shows in no residual,
   * and the first may not pay without it. */
  if (!has_won && drivers > 1) return false;
  return is_cheap(linear) ? cross_edges(linear, NULL, INT_MAX) >= 2 : shows_delays(self);
}

static double total_score(const chooser *self) {
  const target_model *model = self->linear->model;
  double score = 0;
  for (int j = 0; j < self->linear->request->variables; j++) score += score_of(&model[j]);
  return score;
}

/* A driver that copies a recorded variable is that variable. */
static bool is_better(structure tried, structure best) {
  return tried.score < best.score && largest_leverage(tried.fit) < COPY_LEVERAGE;
}

static bool wants_more(chooser *self, int wanted, const driver_fit *fit, bool has_won) {
  return wanted < 0 ? wants_another(self, count_of(fit), has_won) : count_of(fit) < wanted;
}

/* A driver first settles on its largest group, so its course is tried earlier too. Each try is one
 * fit without edges. */
static driver_fit *best_lead(chooser *self, const driver_fit *from, int lags, int space) {
  driver_start start = {lags, count_of(from), from->states.smoothed, 0, NULL}, best = start;
  driver_fit *fit = start_drivers(self, start, space);
  strip_models(self->linear);
  for (double least = INFINITY; start.lead < lags; start.lead++) {
    restart_drivers(fit, &start);
    const double score = refit_and_score(self, fit);
    if (!(score < least)) continue;
    least = score;
    best = start;
  }
  restart_drivers(fit, &best);
  return fit;
}

/* A driver that acts after long delays leaves edges, or needs lagged copies of itself. So deeper
 * states are tried, with fewer drivers first.
 * `fits` has one per number of drivers. */
static structure try_delays(chooser *self, structure best, const driver_fit *const *fits,
                            bool keeps_count) {
  const search *linear = self->linear;
  const int count = count_of(best.fit);
  if (cross_edges(linear, NULL, INT_MAX) < 2) return best;
  best = remember_structure(self, best);
  for (int lags = 2; lags <= smaller(larger(linear->request->tau, 2), LONGEST_DELAY); lags++) {
    const int most = smaller(count_of(best.fit), MAX_STATE / (lags + 1));
    for (int k = keeps_count ? count : (count + lags - 1) / lags; k <= most; k++) {
      self->to_beat = best.score;
      const structure tried =
          fit_structure(self, best_lead(self, fits[k], lags, free_space(self, best)));
      const bool has_won = is_better(tried, best);
      if (has_won) best = remember_structure(self, tried);
      restore_structure(self, best);
      if (has_won) break;
    }
  }
  return best;
}

/* Edges can explain the other drivers while too few are in, so a step that loses is not the end. */
static structure choose_drivers(chooser *self, structure best, int wanted) {
  const search *linear = self->linear;

  structure last = best;
  int losses = 0;
  bool may_be_delayed = false;
  const driver_fit *fits[MAX_DRIVERS + 1] = {NULL};
  do {
    if (losses == 0) best = remember_structure(self, best);
    if (wanted < 0) self->to_beat = best.score;
    const int edges = cross_edges(linear, NULL, INT_MAX);
    last = last.fit ? fit_structure(self, start_drivers(self, one_more(self, last.fit),
                                                        free_space(self, best)))
                    : add_first_driver(self, best);
    fits[count_of(last.fit)] = last.fit;
    losses = wanted > 0 || is_better(last, best) ? 0 : losses + 1;
    if (losses == 0) best = last;
    if (losses == 0) may_be_delayed = is_cheap(linear) || shows_delays(self);
    if (losses > 0 && !is_cheap(linear) && cross_edges(linear, NULL, INT_MAX) >= edges) break;
  } while (losses < MAX_LOSSES && wants_more(self, wanted, last.fit, losses == 0));
  if (last.fit != best.fit) restore_structure(self, best);
  return may_be_delayed ? try_delays(self, best, fits, wanted > 0) : best;
}

static bool add_same_step(const chooser *self, bool may_be_provisional) {
  const order_result found = search_order(self->linear, may_be_provisional);
  resume_some(self->terms, EARLIER_IN_ORDER, found.is_linked);
  return found.is_provisional;
}

/* The variance of the difference between two deviances, from their parts on each row (Vuong
 * 1989). Models that predict unlike each other can differ much by chance. */
static double deviance_variance(int rows, const double *one, const double *other) {
  const int stretch = (int)cbrt(rows);
  double total = 0, squares = 0, stretches = 0;
  for (int begin = 0; begin < rows; begin += stretch, stretches++) {
    double sum = 0;
    for (int t = begin; t < smaller(begin + stretch, rows); t++) sum += one[t] - other[t];
    total += sum;
    squares += sum * sum;
  }
  return squares - total * total / stretches;
}

/* What the models without drivers gain once they may read lagged shocks. A driver can mimic those.
 */
static double shock_surplus(const chooser *self, structure none) {
  const search *linear = self->linear;
  resume_with_terms(self->terms, HELD_SAME_STEP);
  const double before = total_score(self);
  try_lagged_shocks(linear, self->terms, NEW(linear->work, bool, linear->request->variables));
  const double surplus = before - total_score(self);
  restore_structure(self, none);
  return surplus;
}

/* A driver's deep lags come cheaply into a model, to keep false edges out. Against edges they cost
 * what an edge does. */
static double delay_surcharge(const search *linear, const driver_fit *fit) {
  int count = 0;
  for (const target_model *model = linear->model;
       model < linear->model + linear->request->variables; model++)
    for (int i = 0; i < model->n_terms; i++)
      count += model->terms[i].kind == DRIVER && model->terms[i].lag > fit->model.lags;
  return count * (linear->edge_price - linear->own_price);
}

/* A chance member would pass from one variable's equation to all, through the drivers. So meanwhile
 * each must pay its full price. */
static structure hold_contest(chooser *self, structure none, int wanted, structure_choice *choice) {
  search *linear = self->linear;
  const search_bars usual = linear->bars;
  linear->bars.cross = fmax(usual.cross, sqrt(linear->edge_price));
  linear->bars.same_step = fmax(usual.same_step, linear->bars.cross);
  if (!none.is_provisional) resume_with_terms(self->terms, EARLIER_IN_ORDER);
  none.score = total_score(self);
  none = remember_structure(self, none);
  structure best = choose_drivers(self, none, wanted);
  if (best.fit && wanted < 0) {
    best = remember_structure(self, best);
    best.score += delay_surcharge(linear, best.fit) - block_surplus(linear);
    restore_structure(self, none);
    none.score -= block_surplus(linear);
    const double sparse = none.score;
    const full_model rival = fit_full_rival(linear, none.model);
    if (is_cheap(linear) && best.score < fmin(rival.score, none.score))
      none.score -= shock_surplus(self, none);
    /* The rows are those of the sparse models. What the rival gains on them is no disagreement with
     * the drivers, and had added 4 times as much variance. The shocks' free correlations always
     * leave some. */
    const double variance = fmax(deviance_variance(linear->task.data->raw.rows, rival.row_deviance,
                                                   best.fit->states.row_deviance) -
                                     4 * fmax(sparse - rival.score, 0),
                                 pow(linear->request->variables, 2));
    const double lead = (fmin(rival.score, none.score) - best.score) / sqrt(variance);

    const bool has_won =
        lead > CLEAR_LEAD && count_of(best.fit) <= most_drivers(linear->request->variables);
    if (!has_won && lead > -CLEAR_LEAD) *choice = (structure_choice){NULL, best.model, best.fit};
    if (has_won)
      restore_structure(self, best);
    else
      best = none;
  }

  linear->bars = usual;
  self->to_beat = INFINITY;
  if (!best.is_provisional) resume_with_terms(self->terms, EARLIER_IN_ORDER);
  return best;
}

structure_choice search_structure(search *linear, nuisance_search *terms, int wanted) {
  chooser self = {.linear = linear, .terms = terms, .to_beat = INFINITY};
  const int variables = linear->request->variables;
  const bool may_have_drivers = wanted > 0 || (wanted < 0 && variables > 1);

  if (may_have_drivers) {
    self.finder = factor_finder_new(linear->work, linear->task.data);
    guess_driver(&self, terms->residual, 0);
  }
  structure_choice choice = {0};
  structure best = {.is_provisional = add_same_step(&self, may_have_drivers)};
  if (may_have_drivers && wants_more(&self, wanted, NULL, true))
    best = hold_contest(&self, best, wanted, &choice);
  choice.drivers = best.fit;
  if (!best.is_provisional) return choice;
  resume_with_terms(terms, NO_SAME_STEP);
  if (best.fit) {
    search_order(linear, false);
    refit_and_score(&self, best.fit);
    resume_with_terms(terms, EARLIER_IN_ORDER);
  } else {
    add_same_step(&self, false);
  }
  return choice;
}
