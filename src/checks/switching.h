/* The regimes' equations and their chain, fitted for a given list of switching weights. */
#ifndef CITS_SWITCHING_H
#define CITS_SWITCHING_H

#include "linalg/cholesky.h"
#include "regimes.h"

/* A target's regression: its held columns, its switching ones, and last its residual. */
typedef struct {
  int shared, size;
  const double **column;
  double *error[MOST_REGIMES], variance[MOST_REGIMES], freedom;
  /* Without regimes, and as the level's switch reads it; NAN until they are needed. */
  double plain_deviance, bare_deviance;
  bool has_errors, has_spreads;
} switching_equation;

typedef struct {
  job *work;
  regime_request request;
  const residual_scan *scan;
  int most_regimes;
  switching_equation *equation;
  regime_fit *fit;
  double *predicted[MOST_REGIMES], *weight, *scratch, *spare_error, *coefficient;
  triangle cross, normal;
  double evidence[MOST_SWITCHES]; /* the deviance that each switch saves */
  double *strength;               /* [target, candidate] */
  double *sums, *squares;         /* the same, for the scores of further switches */
  double **vector, **squared;     /* per target; per candidate */
} switching;

static inline bool is_active(const switching_equation *own) {
  return own->size > own->shared || own->has_spreads;
}

static inline bool is_switch(const regime_fit *fit, int target, int candidate) {
  for (int s = 0; s < fit->n_switches; s++)
    if (fit->switches[s].target == target && fit->switches[s].candidate == candidate) return true;
  return false;
}

static inline bool is_read_bare(const switching *self, int target) {
  return is_switch(self->fit, target, LEVEL_CANDIDATE) &&
         self->scan->equation[target].reading[WITHOUT_TREND].residual;
}

/* The first regime's weights come first, then each further regime's differences from them. */
static inline int difference_place(const switching_equation *own, int regime, int column) {
  return own->size + (regime - 1) * (own->size - own->shared) + column - own->shared;
}

/* Allocates all but the fit. */
void allocate_switching(switching *self);

/* A switching level takes the place of a trend, of steps and of a long memory. This is the deviance
 * that their loss costs before any level switches. */
double level_handicap(const switching *self, int target);

/* Lists a target's columns for the fit's switches. */
void lay_out_switches(const switching *self, int target);

/* Returns an equation to the residual that the scan gave. */
void forget_estimates(const switching *self, int target);

/* One round of weighted least squares. `chance` is NULL for a single regime. */
void solve_regime_weights(const switching *self, int target, int regimes, double *const *chance);

/* Returns the deviance that a spread per regime would save. */
double solve_regime_spreads(const switching *self, int target, int regimes, double *const *chance);

/* Student's t has the excess kurtosis 6 / (freedom - 4). Returns whether the fit should go on. */
bool solve_freedom(const switching *self, int target, int regimes, double *const *chance);

/* Guesses the chain from the chances alone. */
void start_chain(const switching *self);

/* EM for the present switches. Labelled regimes keep their chances. */
void fit_switching(const switching *self);

/* Leaves in each target's `vector` its residual in one regime, times that regime's chance. Large
 * values are held back, as the t distribution does. */
void fill_influences(const switching *self, int regime);

#endif
