/* Sinusoids and steps. A cheap look proposes them, and they are tried after the causes, so that a
 * cause that follows the clock goes first. Those that pay join the background as blocks. */
#ifndef CITS_PATTERNS_H
#define CITS_PATTERNS_H

#include "equation.h"

/* The offers on trial. A sinusoid has two, and its price stands with the first. */
typedef struct {
  int count, offer[MAX_TRIALS];
  term what[MAX_TRIALS];
  double spike[MAX_TRIALS]; /* the square of a step's first residual, which may be a mere shock */
} pattern_trial;

/* Before the equation reads its data. */
pattern_trial offer_sinusoids(equation_worker *own);
pattern_trial offer_steps(equation_worker *own);

/* Returns whether the model has gained any. The equation must then be started again. */
bool judge_patterns(equation_worker *own, const pattern_trial *trial);

#endif
