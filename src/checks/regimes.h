/* Weights, levels and spreads that switch with a hidden Markov chain. docs/answers.md gives the
 * model and the search.
 */
#ifndef CITS_REGIMES_H
#define CITS_REGIMES_H

#include "markov.h"
#include "runtime/job.h"
#include "scan.h"

enum { MOST_SWITCHES = 64 };

typedef struct {
  int target, candidate;
} switching_weight;

typedef struct {
  markov_chain chain;
  double *chance[MOST_REGIMES];
  switching_weight switches[MOST_SWITCHES];
  int n_switches;
  double deviance; /* less that of the same equations without regimes */
  double price;    /* of its parameters, by the criterion */
  /* [row, target], from the earlier rows alone: of the residual, and of its log variance. */
  double *forecast, *spread_forecast;
} regime_fit;

typedef struct {
  const residual_scan *scan;
  const int *starts;            /* per row: whether the chain starts anew */
  const double *least_variance; /* per target: what rounding to its values adds */
  const int *is_normal;         /* per target: otherwise its spread follows its mean */
  const int *present;           /* per target: the candidate that is its own value */
  int regimes;                  /* or 0, for the criterion's choice */
  const int *label;             /* NULL, or each row's known regime */
} regime_request;

const regime_fit *fit_regimes(job *work, const regime_request *request);

#endif
