#include "switching.h"

#include <string.h>

#include "design/criterion.h"
#include "linalg/distributions.h"

/* The shocks follow Student's t, so that no single row decides a regime. Its degrees of freedom
 * start at the first of these, and then follow the kurtosis, up to the second. */
static const double FIRST_FREEDOM = 7, MOST_FREEDOM = 100;
/* EM stops where a round gains less than this in deviance. */
static const double LEAST_GAIN = 0.2;
enum { MOST_ROUNDS = 200 };
/* With known chances only the rows' t weights move, and a few rounds settle those. */
enum { PLAIN_ROUNDS = 6, LABELLED_ROUNDS = 4 };

/* A held column that switches is no longer shared. */
static void lay_out(const switching *self, int target, const equation_reading *reading,
                    int n_switches) {
  const scanned_equation *given = &self->scan->equation[target];
  const switching_weight *switches = self->fit->switches;
  switching_equation *own = &self->equation[target];
  const double *switched[MOST_SWITCHES];
  int count = 0;
  own->has_spreads = false;
  for (int s = 0; s < n_switches; s++) {
    if (switches[s].target != target) continue;
    if (switches[s].candidate == SPREAD_CANDIDATE)
      own->has_spreads = true;
    else
      switched[count++] = self->scan->candidates.column[switches[s].candidate];
  }
  own->size = 0;
  for (int i = 0; i < reading->held; i++) {
    bool switches_too = false;
    for (int s = 0; s < count; s++) switches_too |= switched[s] == given->held.column[i];
    if (!switches_too) own->column[own->size++] = given->held.column[i];
  }
  own->shared = own->size;
  for (int s = 0; s < count; s++) own->column[own->size++] = switched[s];
  own->column[own->size] = reading->residual;
}

void lay_out_switches(const switching *self, int target) {
  const scanned_equation *given = &self->scan->equation[target];
  lay_out(self, target, &given->reading[is_read_bare(self, target) ? WITHOUT_TREND : AS_SHRUNK],
          self->fit->n_switches);
}

static double t_weight(const switching_equation *own, int regime, double error) {
  return (own->freedom + 1) / (own->freedom * own->variance[regime] + error * error);
}

/* The rows of the normal equations that a column enters in a regime. Returns how many. */
static int places_of(const switching_equation *own, int regime, int column, int last,
                     int place[2]) {
  place[0] = column < own->size ? column : last;
  place[1] = difference_place(own, regime, column);
  return 1 + (regime > 0 && column >= own->shared && column < own->size);
}

/* Adds a regime's cross-products to the normal equations, whose `last` row is the residual's. */
static void add_regime(const switching *self, const switching_equation *own, int regime, int last) {
  for (int a = 0; a <= own->size; a++)
    for (int b = 0; b <= own->size; b++) {
      const double value = triangle_row(self->cross, larger(a, b))[smaller(a, b)];
      int row[2], column[2];
      const int n_rows = places_of(own, regime, a, last, row),
                n_columns = places_of(own, regime, b, last, column);
      for (int i = 0; i < n_rows; i++)
        for (int k = 0; k < n_columns; k++)
          if (column[k] <= row[i]) triangle_row(self->normal, row[i])[column[k]] += value;
    }
}

void solve_regime_weights(const switching *self, int target, int regimes, double *const *chance) {
  const residual_scan *scan = self->scan;
  const double *root = scan->equation[target].root;
  switching_equation *own = &self->equation[target];
  const int last = difference_place(own, regimes, own->shared);
  const columns all = {.column = own->column, .count = own->size + 1};
  for (int i = 0; i <= last; i++)
    memset(triangle_row(self->normal, i), 0, (i + 1) * sizeof(double));
  for (int k = 0; k < regimes; k++) {
    const double *error = own->has_errors ? own->error[k] : scan->equation[target].residual;
    for (int t = 0; t < scan->rows; t++)
      self->weight[t] = root[t] > 0 ? (chance ? chance[k][t] : 1) * t_weight(own, k, error[t]) : 0;
    fill_cross_products(&(product){.a = all,
                                   .b = all,
                                   .weight = self->weight,
                                   .end = scan->length,
                                   .lower_only = true,
                                   .out = self->cross.entry,
                                   .stride = self->cross.stride});
    add_regime(self, own, k, last);
  }
  cholesky_rows(self->normal, 0, last + 1);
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

double solve_regime_spreads(const switching *self, int target, int regimes, double *const *chance) {
  const scanned_equation *given = &self->scan->equation[target];
  switching_equation *own = &self->equation[target];
  double squares[MOST_REGIMES] = {0}, count[MOST_REGIMES] = {0}, total = 0, gain = 0;
  for (int k = 0; k < regimes; k++) {
    for (int t = 0; t < self->scan->rows; t++) {
      const double share = given->root[t] > 0 ? (chance ? chance[k][t] : 1) : 0,
                   error = own->has_errors ? own->error[k][t] : given->residual[t];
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

bool solve_freedom(const switching *self, int target, int regimes, double *const *chance) {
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

void forget_estimates(const switching *self, int target) {
  const scanned_equation *given = &self->scan->equation[target];
  switching_equation *own = &self->equation[target];
  own->has_errors = false;
  own->freedom = FIRST_FREEDOM;
  for (int k = 0; k < MOST_REGIMES; k++)
    own->variance[k] =
        kernels.dot(given->residual, given->residual, self->scan->length) / given->windows;
}

/* With the price of the trend. The equation's estimates stay as they were. */
static double deviance_without_regimes(const switching *self, int target,
                                       const equation_reading *reading) {
  switching_equation *own = &self->equation[target];
  const switching_equation kept = *own;
  own->error[0] = self->spare_error;
  lay_out(self, target, reading, 0);
  forget_estimates(self, target);
  for (int round = 0; round < PLAIN_ROUNDS; round++) {
    solve_regime_weights(self, target, 1, NULL);
    solve_regime_spreads(self, target, 1, NULL);
    if (round == 0) solve_freedom(self, target, 1, NULL);
  }
  memset(self->scratch, 0, self->scan->length * sizeof(double));
  add_log_density(self, target, 0, self->scratch);
  double deviance = reading->price;
  for (int t = 0; t < self->scan->rows; t++) deviance -= 2 * self->scratch[t];
  *own = kept;
  lay_out_switches(self, target);
  return deviance;
}

static double plain_deviance(const switching *self, int target) {
  double *known = &self->equation[target].plain_deviance;
  if (isnan(*known))
    *known =
        deviance_without_regimes(self, target, &self->scan->equation[target].reading[AS_SHRUNK]);
  return *known;
}

double level_handicap(const switching *self, int target) {
  const equation_reading *bare = &self->scan->equation[target].reading[WITHOUT_TREND];
  double *known = &self->equation[target].bare_deviance;
  if (!bare->residual) return 0;
  if (isnan(*known)) *known = deviance_without_regimes(self, target, bare);
  return fmax(*known - plain_deviance(self, target), 0);
}

/* What an active equation's deviance is measured from. */
static double baseline_deviance(const switching *self, int target) {
  const scanned_equation *given = &self->scan->equation[target];
  if (!is_read_bare(self, target))
    return plain_deviance(self, target) - given->reading[AS_SHRUNK].price;
  const double handicap = level_handicap(self, target);
  return self->equation[target].bare_deviance - given->reading[WITHOUT_TREND].price - handicap;
}

static void lay_out_all(const switching *self) {
  for (int j = 0; j < self->scan->targets; j++) {
    lay_out_switches(self, j);
    if (!is_active(&self->equation[j])) forget_estimates(self, j);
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

void start_chain(const switching *self) {
  double moves[MOST_REGIMES][MOST_REGIMES] = {{0}}, *const *chance = self->fit->chance;
  for (int from = 0; from < self->fit->chain.regimes; from++)
    for (int k = 0; k < self->fit->chain.regimes; k++)
      for (int t = 1; t < self->scan->rows; t++)
        if (!self->request.starts[t]) moves[from][k] += chance[from][t - 1] * chance[k][t];
  set_chain(self, moves);
}

static void solve_equations(const switching *self) {
  const regime_fit *fit = self->fit;
  for (int j = 0; j < self->scan->targets && !job_stopped(self->work); j++) {
    if (!is_active(&self->equation[j])) continue;
    solve_regime_weights(self, j, fit->chain.regimes, fit->chance);
    solve_regime_spreads(self, j, fit->chain.regimes, fit->chance);
  }
}

/* Updates the chances and the chain. Returns the deviance, less that without regimes. */
static double smooth_regimes(const switching *self) {
  regime_fit *fit = self->fit;
  double plain = 0, moves[MOST_REGIMES][MOST_REGIMES];
  for (int k = 0; k < fit->chain.regimes; k++)
    memset(fit->chance[k], 0, self->scan->length * sizeof(double));
  for (int j = 0; j < self->scan->targets; j++) {
    if (!is_active(&self->equation[j])) continue;
    plain += baseline_deviance(self, j);
    for (int k = 0; k < fit->chain.regimes; k++) add_log_density(self, j, k, fit->chance[k]);
  }
  const double likelihood = smooth_chain(&fit->chain, self->scan->rows, self->request.starts,
                                         fit->chance, self->predicted, moves);
  set_chain(self, moves);
  return -2 * likelihood - plain;
}

void fit_switching(const switching *self) {
  lay_out_all(self);
  for (int round = 0; round < (self->request.label ? LABELLED_ROUNDS : MOST_ROUNDS); round++) {
    solve_equations(self);
    if (self->request.label) continue;
    const double before = self->fit->deviance;
    self->fit->deviance = smooth_regimes(self);
    if (round > 0 && !(before - self->fit->deviance > LEAST_GAIN)) break;
  }
}

void fill_influences(const switching *self, int regime) {
  for (int j = 0; j < self->scan->targets; j++) {
    const scanned_equation *given = &self->scan->equation[j];
    const switching_equation *own = &self->equation[j];
    const double *error = own->has_errors ? own->error[regime] : given->residual;
    for (int t = 0; t < self->scan->rows; t++)
      self->vector[j][t] = given->root[t] > 0 ? error[t] * t_weight(own, regime, error[t]) *
                                                    self->fit->chance[regime][t]
                                              : 0;
  }
}

void allocate_switching(switching *self) {
  job *work = self->work;
  const residual_scan *scan = self->scan;
  const size_t cells = (size_t)scan->targets * scan->candidates.count;
  const int switches = smaller(MOST_SWITCHES, scan->candidates.count),
            widest = most_held(scan) + switches + 1,
            unknowns = widest + (self->most_regimes - 1) * switches;
  self->equation = NEW(work, switching_equation, scan->targets);
  self->vector = NEW(work, double *, scan->targets);
  for (int j = 0; j < scan->targets; j++) {
    self->equation[j] = (switching_equation){
        .column = NEW(work, const double *, widest), .plain_deviance = NAN, .bare_deviance = NAN};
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
  self->spare_error = NEW(work, double, scan->length);
  self->coefficient = NEW(work, double, (size_t)unknowns *MOST_REGIMES);
  self->cross = triangle_new(work, widest);
  self->normal = triangle_new(work, unknowns);
  self->strength = NEW(work, double, cells);
  self->sums = NEW(work, double, 2 * cells);
  self->squares = NEW(work, double, 2 * cells);
}
