#include "regimes.h"

#include <string.h>

#include "design/criterion.h"
#include "linalg/cholesky.h"
#include "linalg/distributions.h"
#include "linalg/gram.h"

/* The shocks follow Student's t, so that no single row decides a regime. Its degrees of freedom
 * start at the first of these, and then follow the kurtosis, up to the second. */
static const double FIRST_FREEDOM = 7, MOST_FREEDOM = 100;
/* EM stops where a round gains less than this in deviance. */
static const double LEAST_GAIN = 0.2;
enum { MOST_ROUNDS = 200, MOST_REVISIONS = 6, PROPOSALS = 3, MOST_CHOSEN = 6 };
/* A proposal looks for spells of about so many steps. */
static const double SHORT_SPELL = 8, LONG_SPELL = 64;

/* A target's regression: its held columns, its switching ones, and last its residual. */
typedef struct {
  int shared, size;
  const double **column;
  double *error[MOST_REGIMES], variance[MOST_REGIMES], freedom;
  double plain_deviance; /* without regimes; NAN until it is needed */
  bool has_errors, has_spreads;
} switching_equation;

typedef struct {
  job *work;
  regime_request request;
  const residual_scan *scan;
  int most_regimes;
  switching_equation *equation;
  regime_fit *fit;
  double *predicted[MOST_REGIMES], *weight, *scratch, *coefficient;
  triangle cross, normal;
  double evidence[MOST_SWITCHES]; /* the deviance that each switch saves */
  double *strength;               /* [target, candidate] */
  double *sums, *squares;         /* the same, for the scores of further switches */
  double **vector, **squared;     /* per target; per candidate */
  bool has_converged;
} switching;

static double switch_price(const switching *self) {
  const residual_scan *scan = self->scan;
  return choice_price(scan->rows, (double)scan->targets * scan->candidates.count) +
         (self->fit->chain.regimes - 2) * parameter_price(scan->rows);
}

static bool is_active(const switching_equation *own) { return own->size > own->shared; }

/* Lists a target's columns. A held column that switches is no longer shared. */
static void lay_out(const switching *self, int target, int n_switches) {
  const scanned_equation *given = &self->scan->equation[target];
  const switching_weight *switches = self->fit->switches;
  const double *const *candidate = self->scan->candidates.column;
  switching_equation *own = &self->equation[target];
  own->size = 0;
  for (int i = 0; i < given->held.count; i++) {
    bool switches_too = false;
    for (int s = 0; s < n_switches; s++)
      switches_too |=
          switches[s].target == target && candidate[switches[s].candidate] == given->held.column[i];
    if (!switches_too) own->column[own->size++] = given->held.column[i];
  }
  own->shared = own->size;
  for (int s = 0; s < n_switches; s++)
    if (switches[s].target == target) own->column[own->size++] = candidate[switches[s].candidate];
  own->column[own->size] = given->residual;
}

static double t_weight(const switching_equation *own, int regime, double error) {
  return (own->freedom + 1) / (own->freedom * own->variance[regime] + error * error);
}

/* The first regime's weights come first, then each further regime's differences from them. */
static int difference_place(const switching_equation *own, int regime, int column) {
  return own->size + (regime - 1) * (own->size - own->shared) + column - own->shared;
}

static void add_regime(const switching *self, const switching_equation *own, int regime, int last) {
  for (int a = 0; a <= own->size; a++)
    for (int b = 0; b <= own->size; b++) {
      const double value = triangle_row(self->cross, larger(a, b))[smaller(a, b)];
      const bool differs[] = {regime > 0 && a >= own->shared && a<own->size, regime> 0 &&
                              b >= own->shared && b < own->size};
      for (int i = 0; i <= differs[0]; i++)
        for (int k = 0; k <= differs[1]; k++) {
          const int row = i               ? difference_place(own, regime, a)
                          : a < own->size ? a
                                          : last,
                    column = k               ? difference_place(own, regime, b)
                             : b < own->size ? b
                                             : last;
          if (column <= row) triangle_row(self->normal, row)[column] += value;
        }
    }
}

/* One round of weighted least squares. `chance` is NULL for a single regime. */
static void solve_weights(const switching *self, int target, int regimes, double *const *chance) {
  const residual_scan *scan = self->scan;
  const double *root = scan->equation[target].root;
  switching_equation *own = &self->equation[target];
  const int last = difference_place(own, regimes, own->shared);
  const columns all = {own->column, own->size + 1};
  for (int i = 0; i <= last; i++)
    memset(triangle_row(self->normal, i), 0, (i + 1) * sizeof(double));
  for (int k = 0; k < regimes; k++) {
    const double *error = own->has_errors ? own->error[k] : scan->equation[target].residual;
    for (int t = 0; t < scan->rows; t++)
      self->weight[t] = root[t] > 0 ? (chance ? chance[k][t] : 1) * t_weight(own, k, error[t]) : 0;
    for (int i = 0; i < all.count; i++)
      memset(triangle_row(self->cross, i), 0, all.count * sizeof(double));
    kernels.cross_products(&(product){all, all, self->weight, .end = scan->length,
                                      .lower_only = true, .out = self->cross.entry,
                                      .stride = self->cross.stride});
    add_regime(self, own, k, last);
  }
  for (int i = 0; i <= last; i++) cholesky_row(self->normal, i);
  double *solution = triangle_row(self->normal, last);
  cholesky_coefficients(self->normal, last, solution);
  for (int k = 0; k < regimes; k++) {
    for (int i = 0; i < own->size; i++)
      self->coefficient[i] =
          -solution[i] - (k > 0 && i >= own->shared ? solution[difference_place(own, k, i)] : 0);
    self->coefficient[own->size] = 1;
    if (!own->error[k]) own->error[k] = NEW(self->work, double, scan->length);
    kernels.combine(all, self->coefficient, NULL, scan->length, own->error[k]);
  }
  own->has_errors = true;
}

/* Returns the deviance that a spread per regime would save. */
static double solve_spreads(const switching *self, int target, int regimes, double *const *chance) {
  const scanned_equation *given = &self->scan->equation[target];
  switching_equation *own = &self->equation[target];
  double squares[MOST_REGIMES] = {0}, count[MOST_REGIMES] = {0}, total = 0, gain = 0;
  for (int k = 0; k < regimes; k++) {
    for (int t = 0; t < self->scan->rows; t++) {
      const double share = given->root[t] > 0 ? (chance ? chance[k][t] : 1) : 0,
                   error = own->error[k][t];
      squares[k] += share * t_weight(own, k, error) * error * error;
      count[k] += share;
    }
    total += squares[k] *= own->variance[k];
  }
  const double least = self->request.least_variance[target],
               common = fmax(total / given->windows, least);
  for (int k = 0; k < regimes; k++) {
    /* A few rows at the common spread keep a small regime's from collapsing. */
    const double apart =
        fmax((squares[k] + FEWEST_EVENTS * common) / (count[k] + FEWEST_EVENTS), least);
    gain += count[k] * (log(common / apart) + apart / common - 1);
    own->variance[k] = own->has_spreads ? apart : common;
  }
  return gain;
}

/* Student's t has the excess kurtosis 6 / (freedom - 4). Returns whether the fit should go on. */
static bool solve_freedom(const switching *self, int target, int regimes, double *const *chance) {
  const scanned_equation *given = &self->scan->equation[target];
  switching_equation *own = &self->equation[target];
  double second = 0, fourth = 0;
  for (int k = 0; k < regimes; k++)
    for (int t = 0; t < self->scan->rows; t++) {
      if (!(given->root[t] > 0)) continue;
      const double share = chance ? chance[k][t] : 1,
                   square = own->error[k][t] * own->error[k][t] / own->variance[k];
      second += share * square;
      fourth += share * square * square;
    }
  const double excess = given->windows * fourth / (second * second) - 3,
               freedom = excess > 0 ? fmin(4 + 6 / excess, MOST_FREEDOM) : MOST_FREEDOM;
  if (fabs(1 / freedom - 1 / own->freedom) < 1 / MOST_FREEDOM) return false;
  own->freedom = freedom;
  return true;
}

static void add_log_density(const switching *self, int target, int regime, double *out) {
  const switching_equation *own = &self->equation[target];
  const double *root = self->scan->equation[target].root, *error = own->error[regime];
  const double unit = 1 / (own->freedom * own->variance[regime]), power = (own->freedom + 1) / 2,
               offset = log_gamma(own->freedom / 2) - log_gamma(power) - log(unit) / 2;
  for (int t = 0; t < self->scan->rows; t++)
    if (root[t] > 0) out[t] -= offset + power * log(1 + unit * error[t] * error[t]);
}

static void forget_estimates(const switching *self, int target) {
  const scanned_equation *given = &self->scan->equation[target];
  switching_equation *own = &self->equation[target];
  own->has_errors = own->has_spreads = false;
  own->freedom = FIRST_FREEDOM;
  for (int k = 0; k < MOST_REGIMES; k++)
    own->variance[k] =
        kernels.dot(given->residual, given->residual, self->scan->length) / given->windows;
}

static void fit_without_regimes(const switching *self, int target) {
  enum { ROUNDS = 6 };
  lay_out(self, target, 0);
  forget_estimates(self, target);
  for (int round = 0; round < ROUNDS; round++) {
    solve_weights(self, target, 1, NULL);
    solve_spreads(self, target, 1, NULL);
    if (round == 0) solve_freedom(self, target, 1, NULL);
  }
  memset(self->scratch, 0, self->scan->length * sizeof(double));
  add_log_density(self, target, 0, self->scratch);
  double sum = 0;
  for (int t = 0; t < self->scan->rows; t++) sum += self->scratch[t];
  self->equation[target].plain_deviance = -2 * sum;
  forget_estimates(self, target);
}

static void lay_out_all(const switching *self) {
  for (int j = 0; j < self->scan->targets; j++) {
    switching_equation *own = &self->equation[j];
    lay_out(self, j, self->fit->n_switches);
    if (!is_active(own)) {
      forget_estimates(self, j);
    } else if (isnan(own->plain_deviance)) {
      fit_without_regimes(self, j);
      lay_out(self, j, self->fit->n_switches);
    }
  }
}

/* Every move counts half a time more, so that none is ruled out. */
static void set_chain(const switching *self, double moves[MOST_REGIMES][MOST_REGIMES]) {
  markov_chain *chain = &self->fit->chain;
  for (int from = 0; from < chain->regimes; from++) {
    double total = 0, rows = 0.5;
    for (int k = 0; k < chain->regimes; k++) total += moves[from][k] + 0.5;
    for (int k = 0; k < chain->regimes; k++)
      chain->transition[from][k] = (moves[from][k] + 0.5) / total;
    for (int t = 0; t < self->scan->rows; t++) rows += self->fit->chance[from][t];
    chain->start[from] = rows / (self->scan->rows + 0.5 * chain->regimes);
  }
}

static void count_moves(const switching *self) {
  double moves[MOST_REGIMES][MOST_REGIMES] = {{0}}, *const *chance = self->fit->chance;
  for (int from = 0; from < self->fit->chain.regimes; from++)
    for (int k = 0; k < self->fit->chain.regimes; k++)
      for (int t = 1; t < self->scan->rows; t++)
        if (!self->request.starts[t]) moves[from][k] += chance[from][t - 1] * chance[k][t];
  set_chain(self, moves);
}

static void round_task(void *context, int round, int worker) {
  (void)worker;
  switching *self = context;
  if (self->has_converged) return;
  regime_fit *fit = self->fit;
  const int regimes = fit->chain.regimes;
  double plain = 0, moves[MOST_REGIMES][MOST_REGIMES];
  for (int j = 0; j < self->scan->targets; j++) {
    if (!is_active(&self->equation[j])) continue;
    solve_weights(self, j, regimes, fit->chance);
    solve_spreads(self, j, regimes, fit->chance);
    plain += self->equation[j].plain_deviance;
  }
  if (self->request.label) {
    self->has_converged = round > 2;
    return;
  }
  for (int k = 0; k < regimes; k++) {
    memset(fit->chance[k], 0, self->scan->length * sizeof(double));
    for (int j = 0; j < self->scan->targets; j++)
      if (is_active(&self->equation[j])) add_log_density(self, j, k, fit->chance[k]);
  }
  const double deviance = -2 * smooth_chain(&fit->chain, self->scan->rows, self->request.starts,
                                            fit->chance, self->predicted, moves) -
                          plain;
  set_chain(self, moves);
  self->has_converged = round > 0 && !(fit->deviance - deviance > LEAST_GAIN);
  fit->deviance = deviance;
}

static void run_em(switching *self) {
  lay_out_all(self);
  self->has_converged = false;
  /* No operations are declared, so the rounds run in order on the main thread. */
  job_run(self->work, "Regimes", MOST_ROUNDS, 0, round_task, self);
}

/* Each switch's Wald statistic: its differences, weighed by the inverse of their covariance. */
static void weigh_switches(switching *self, int target) {
  const regime_fit *fit = self->fit;
  const switching_equation *own = &self->equation[target];
  const int regimes = fit->chain.regimes, last = difference_place(own, regimes, own->shared);
  solve_weights(self, target, regimes, fit->chance);
  for (int s = 0, column = own->shared; s < fit->n_switches; s++) {
    if (fit->switches[s].target != target) continue;
    double difference[MOST_REGIMES], *inverse = self->coefficient;
    memset(inverse, 0, (size_t)(regimes - 1) * last * sizeof(double));
    for (int k = 0; k < regimes - 1; k++) {
      const int place = difference_place(own, k + 1, column);
      difference[k] = triangle_row(self->normal, last)[place];
      cholesky_inverse_column(self->normal, last, place, inverse + (size_t)k * last);
      for (int i = 0; i <= k; i++)
        triangle_row(self->cross, k)[i] =
            dot_product(inverse + (size_t)k * last, inverse + (size_t)i * last, last);
      cholesky_row(self->cross, k);
    }
    cholesky_solve(self->cross, regimes - 1, difference);
    self->evidence[s] = dot_product(difference, difference, regimes - 1);
    column++;
  }
}

static bool is_switch(const regime_fit *fit, int target, int candidate) {
  for (int s = 0; s < fit->n_switches; s++)
    if (fit->switches[s].target == target && fit->switches[s].candidate == candidate) return true;
  return false;
}

/* A residual in one regime, with large values held back as the t distribution does. */
static void fill_influence(const switching *self, int target, int regime, double *out) {
  const scanned_equation *given = &self->scan->equation[target];
  const switching_equation *own = &self->equation[target];
  const double *error = own->has_errors ? own->error[regime] : given->residual;
  for (int t = 0; t < self->scan->rows; t++)
    out[t] = given->root[t] > 0 ? error[t] * t_weight(own, regime, error[t]) : 0;
}

static void cross_targets(const switching *self, double *const *with, double *out) {
  const residual_scan *scan = self->scan;
  const int count = scan->candidates.count;
  gram_run(self->work, "Regimes",
           (product){{(const double *const *)self->vector, scan->targets},
                     {(const double *const *)with, count},
                     .end = scan->length,
                     .out = out,
                     .stride = count});
}

/* Every weight's score test for a difference between the regimes, with a sandwich variance. */
static void score_switches(const switching *self) {
  const residual_scan *scan = self->scan;
  const size_t cells = (size_t)scan->targets * scan->candidates.count;
  double *sum = self->sums + cells, *variance = self->squares + cells;
  memset(self->strength, 0, cells * sizeof(double));
  memset(sum, 0, cells * sizeof(double));
  memset(variance, 0, cells * sizeof(double));
  for (int k = 0; k < self->fit->chain.regimes; k++) {
    for (int j = 0; j < scan->targets; j++) {
      fill_influence(self, j, k, self->vector[j]);
      kernels.multiply(self->vector[j], self->fit->chance[k], scan->length, self->vector[j]);
    }
    cross_targets(self, (double *const *)scan->candidates.column, self->sums);
    for (int j = 0; j < scan->targets; j++)
      kernels.multiply(self->vector[j], self->vector[j], scan->length, self->vector[j]);
    cross_targets(self, self->squared, self->squares);
    for (size_t cell = 0; cell < cells; cell++) {
      if (!(self->squares[cell] > 0)) continue;
      self->strength[cell] += self->sums[cell] * self->sums[cell] / self->squares[cell];
      sum[cell] += self->sums[cell];
      variance[cell] += self->squares[cell];
    }
  }
  for (size_t cell = 0; cell < cells; cell++)
    if (variance[cell] > 0) self->strength[cell] -= sum[cell] * sum[cell] / variance[cell];
}

/* Each target takes its strongest further switch, or gives up its weakest, by the criterion.
 * Returns whether anything changed. */
static bool revise_switches(switching *self) {
  regime_fit *fit = self->fit;
  const int count = self->scan->candidates.count, regimes = fit->chain.regimes;
  const double price = switch_price(self);
  bool has_changed = false;
  score_switches(self);
  for (int j = 0; j < self->scan->targets; j++) {
    switching_equation *own = &self->equation[j];
    int weakest = -1, best = -1;
    if (is_active(own)) {
      weigh_switches(self, j);
      const bool differs =
          solve_spreads(self, j, regimes, fit->chance) > (regimes - 1) * price && !own->has_spreads;
      own->has_spreads |= differs;
      has_changed |= differs;
      has_changed |= solve_freedom(self, j, regimes, fit->chance);
    }
    for (int s = 0; s < fit->n_switches; s++)
      if (fit->switches[s].target == j &&
          self->evidence[s] < (weakest < 0 ? price : self->evidence[weakest]))
        weakest = s;
    const double *strength = self->strength + (size_t)j * count;
    for (int c = 0; c < count; c++)
      if (self->scan->equation[j].is_open[c] && strength[c] > (best < 0 ? price : strength[best]) &&
          !is_switch(fit, j, c))
        best = c;
    /* Hidden regimes need one switch to be told apart by. */
    if (weakest >= 0 && (self->request.label || fit->n_switches > 1 || best >= 0)) {
      fit->switches[weakest] = fit->switches[--fit->n_switches];
      has_changed = true;
    }
    if (best >= 0 && fit->n_switches < MOST_SWITCHES) {
      fit->switches[fit->n_switches++] = (switching_weight){j, best};
      has_changed = true;
    }
  }
  return has_changed;
}

static void settle_regimes(switching *self) {
  regime_fit *fit = self->fit;
  const int regimes = fit->chain.regimes;
  for (int j = 0; j < self->scan->targets; j++) forget_estimates(self, j);
  count_moves(self);
  run_em(self);
  for (int turn = 0; turn < MOST_REVISIONS && revise_switches(self); turn++) run_em(self);
  int parameters = regimes * (regimes - 1);
  for (int j = 0; j < self->scan->targets; j++)
    parameters += self->equation[j].has_spreads * (regimes - 1);
  fit->price =
      fit->n_switches * switch_price(self) + parameters * parameter_price(self->scan->rows);
}

static void record_forecasts(const switching *self) {
  const residual_scan *scan = self->scan;
  for (int j = 0; j < scan->targets; j++) {
    double *forecast = self->fit->forecast + (size_t)j * scan->length;
    const scanned_equation *given = &scan->equation[j];
    memset(forecast, 0, scan->length * sizeof(double));
    for (int k = 0; is_active(&self->equation[j]) && k < self->fit->chain.regimes; k++)
      for (int t = 0; t < scan->rows; t++)
        if (given->root[t] > 0)
          forecast[t] +=
              self->predicted[k][t] * (given->residual[t] - self->equation[j].error[k][t]);
  }
}

/* Regimes can mimic heavy tails or a changing spread, and raise the likelihood by that alone. Only
 * a change of weights makes the next row's mean more predictable. This is the squared score of that
 * gain, which holds under any spread. */
static double forecast_gain(const switching *self, const regime_fit *rival) {
  const residual_scan *scan = self->scan;
  double sum = 0, variance = 0;
  for (int j = 0; j < scan->targets; j++) {
    if (!is_active(&self->equation[j])) continue;
    const double *own = self->fit->forecast + (size_t)j * scan->length,
                 *other = rival->forecast + (size_t)j * scan->length;
    for (int t = 0; t < scan->rows; t++) {
      const double error = scan->equation[j].residual[t] - other[t],
                   score = (own[t] - other[t]) * error / self->equation[j].variance[0];
      sum += score;
      variance += score * score;
    }
  }
  return sum > 0 ? sum * sum / variance : 0;
}

/* How clearly a weight's scores come in spells, for the better of the two lengths. */
static double spell_score(const double *x, const double *influence, int rows, double *spell) {
  double recent[2] = {0}, sum[2] = {0}, variance[2] = {0};
  const double fading[] = {1 - 1 / SHORT_SPELL, 1 - 1 / LONG_SPELL};
  for (int t = 0; t < rows; t++)
    for (int i = 0; i < 2; i++) {
      const double score = x[t] * influence[t], both = score * recent[i];
      sum[i] += both;
      variance[i] += both * both;
      recent[i] = fading[i] * recent[i] + score;
    }
  for (int i = 0; i < 2; i++) sum[i] = variance[i] > 0 ? sum[i] / sqrt(variance[i]) : -INFINITY;
  *spell = sum[0] > sum[1] ? SHORT_SPELL : LONG_SPELL;
  return fmax(sum[0], sum[1]);
}

static void spells_task(void *context, int target, int worker) {
  (void)worker;
  const switching *self = context;
  const residual_scan *scan = self->scan;
  const size_t first = (size_t)target * scan->candidates.count;
  for (int c = 0; c < scan->candidates.count && !job_stopped(self->work); c++)
    self->strength[first + c] = scan->equation[target].is_open[c]
                                    ? spell_score(scan->candidates.column[c], self->vector[target],
                                                  scan->rows, &self->sums[first + c])
                                    : -INFINITY;
}

/* To split a regime by the sign of one weight's scores around each row. */
typedef struct {
  switching_weight by;
  int regime;
  double score;
  bool *is_moved; /* per row */
} proposal;

static void fill_proposal(const switching *self, size_t cell, int regime, proposal *out) {
  const int count = self->scan->candidates.count, rows = self->scan->rows;
  *out = (proposal){
      {(int)(cell / count), (int)(cell % count)}, regime, self->strength[cell], out->is_moved};
  const double *x = self->scan->candidates.column[out->by.candidate],
               *influence = self->vector[out->by.target], fading = 1 - 1 / self->sums[cell];
  double sum = 0;
  for (int t = 0; t < rows; t++) self->scratch[t] = sum = fading * sum + x[t] * influence[t];
  sum = 0;
  for (int t = rows - 1; t >= 0; t--) {
    out->is_moved[t] = self->scratch[t] + sum > 0;
    sum = fading * (sum + x[t] * influence[t]);
  }
}

/* Lists the best proposals over the regimes of the present fit, the strongest first. */
static void propose(switching *self, proposal best[PROPOSALS]) {
  const residual_scan *scan = self->scan;
  const size_t cells = (size_t)scan->targets * scan->candidates.count;
  for (int i = 0; i < PROPOSALS; i++) best[i].score = -INFINITY;
  for (int k = 0; k < self->fit->chain.regimes; k++) {
    for (int j = 0; j < scan->targets; j++) {
      fill_influence(self, j, k, self->vector[j]);
      kernels.multiply(self->vector[j], self->fit->chance[k], scan->length, self->vector[j]);
    }
    job_run(self->work, "Regimes", scan->targets, 10.0 * (double)cells * scan->rows, spells_task,
            self);
    for (size_t cell = 0; cell < cells; cell++) {
      proposal *weakest = best;
      for (int i = 1; i < PROPOSALS; i++)
        if (best[i].score < weakest->score) weakest = &best[i];
      if (self->strength[cell] > weakest->score) fill_proposal(self, cell, k, weakest);
    }
  }
  for (int i = 1; i < PROPOSALS; i++)
    for (int k = i; k > 0 && best[k].score > best[k - 1].score; k--) {
      const proposal weaker = best[k - 1];
      best[k - 1] = best[k];
      best[k] = weaker;
    }
}

static void start_from(const switching *self, const regime_fit *fewer, const proposal *split) {
  regime_fit *fit = self->fit;
  const int last = fewer->chain.regimes;
  fit->chain.regimes = last + 1;
  fit->n_switches = fewer->n_switches;
  memcpy(fit->switches, fewer->switches, sizeof fit->switches);
  if (!is_switch(fit, split->by.target, split->by.candidate) && fit->n_switches < MOST_SWITCHES)
    fit->switches[fit->n_switches++] = split->by;
  for (int k = 0; k < last; k++)
    memcpy(fit->chance[k], fewer->chance[k], self->scan->length * sizeof(double));
  for (int t = 0; t < self->scan->rows; t++) {
    fit->chance[last][t] = split->is_moved[t] ? fit->chance[split->regime][t] : 0;
    fit->chance[split->regime][t] -= fit->chance[last][t];
  }
}

static regime_fit *regime_fit_new(const switching *self) {
  regime_fit *fit = NEW(self->work, regime_fit, 1);
  for (int k = 0; k < self->most_regimes; k++)
    fit->chance[k] = NEW(self->work, double, self->scan->length);
  fit->forecast = NEW(self->work, double, (size_t)self->scan->targets * self->scan->length);
  return fit;
}

static double criterion_of(const regime_fit *fit) { return fit->deviance + fit->price; }

static void swap_fits(regime_fit **one, regime_fit **other) {
  regime_fit *const kept = *one;
  *one = *other;
  *other = kept;
}

static const regime_fit *add_regimes(switching *self) {
  const bool is_asked = self->request.regimes > 0;
  const double cells = (double)self->scan->targets * self->scan->candidates.count;
  regime_fit *chosen = self->fit, *best = regime_fit_new(self), *trial = regime_fit_new(self);
  proposal splits[PROPOSALS];
  for (int i = 0; i < PROPOSALS; i++) splits[i].is_moved = NEW(self->work, bool, self->scan->rows);
  while (chosen->chain.regimes < self->most_regimes) {
    self->fit = chosen;
    if (chosen->chain.regimes > 1) settle_regimes(self);
    propose(self, splits);
    bool is_found = false;
    for (int i = 0; i < PROPOSALS; i++) {
      /* The largest of so many scores is about this by chance. */
      const bool stands_out = splits[i].score > sqrt(2 * log(cells));
      if (!stands_out && !(is_asked && i == 0 && isfinite(splits[i].score))) break;
      /* A weight that the best first split has taken up would lead to that split again. */
      if (is_found && chosen->chain.regimes == 1 &&
          is_switch(best, splits[i].by.target, splits[i].by.candidate))
        continue;
      self->fit = trial;
      start_from(self, chosen, &splits[i]);
      settle_regimes(self);
      record_forecasts(self);
      const bool pays = beats(criterion_of(trial), criterion_of(chosen)) &&
                        forecast_gain(self, chosen) > choice_price(self->scan->rows, cells);
      if (!(is_asked || pays) || (is_found && criterion_of(trial) >= criterion_of(best))) continue;
      swap_fits(&trial, &best);
      is_found = true;
    }
    if (!is_found) break;
    swap_fits(&chosen, &best);
  }
  return chosen;
}

static void allocate_room(switching *self) {
  job *work = self->work;
  const residual_scan *scan = self->scan;
  const size_t cells = (size_t)scan->targets * scan->candidates.count;
  const int switches = smaller(MOST_SWITCHES, scan->candidates.count),
            widest = most_held(scan) + switches + 1,
            unknowns = widest + (self->most_regimes - 1) * switches;
  self->equation = NEW(work, switching_equation, scan->targets);
  self->vector = NEW(work, double *, scan->targets);
  for (int j = 0; j < scan->targets; j++) {
    self->equation[j] =
        (switching_equation){.column = NEW(work, const double *, widest), .plain_deviance = NAN};
    self->vector[j] = NEW(work, double, scan->length);
    forget_estimates(self, j);
  }
  self->squared = NEW(work, double *, scan->candidates.count);
  for (int c = 0; c < scan->candidates.count; c++)
    kernels.multiply(scan->candidates.column[c], scan->candidates.column[c], scan->length,
                     self->squared[c] = NEW(work, double, scan->length));
  for (int k = 0; k < self->most_regimes; k++) self->predicted[k] = NEW(work, double, scan->length);
  self->weight = NEW(work, double, scan->length);
  self->scratch = NEW(work, double, scan->length);
  self->coefficient = NEW(work, double, (size_t)unknowns *MOST_REGIMES);
  self->cross = triangle_new(work, larger(widest, MOST_REGIMES));
  self->normal = triangle_new(work, unknowns);
  self->strength = NEW(work, double, cells);
  self->sums = NEW(work, double, 2 * cells);
  self->squares = NEW(work, double, 2 * cells);
}

const regime_fit *fit_regimes(job *work, const regime_request *request) {
  switching self = {work, *request, request->scan,
                    .most_regimes = request->regimes > 0 ? request->regimes : MOST_CHOSEN};
  allocate_room(&self);
  regime_fit *fit = self.fit = regime_fit_new(&self);
  fit->chain = (markov_chain){request->label ? request->regimes : 1, {1}, {{1}}};
  for (int t = 0; t < self.scan->rows; t++)
    fit->chance[request->label ? request->label[t] : 0][t] = 1;
  if (!request->label) return add_regimes(&self);
  settle_regimes(&self);
  return fit;
}
