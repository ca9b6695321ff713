/* The one criterion of every structural choice: a model's deviance, plus a price for each thing
 * that it holds. The lower score is the better model. docs/method.md lists the prices. */
#ifndef CITS_CRITERION_H
#define CITS_CRITERION_H

#include <math.h>
#include <stdbool.h>

/* One reading of the data displaces another only where it is 12 times as likely. */
#define DECISIVE_GAIN 5.0

/* What fewer rows show is a glitch: no edge, and no level of its own. */
enum { FEWEST_EVENTS = 5 };

/* Fewer trials say nothing of how weights vary between them. */
enum { FEWEST_TRIALS = 3 };

/* Schwarz's price. */
static inline double parameter_price(double rows) { return log(fmax(rows, 2)); }

/* Of a parameter that was picked among so many: Chen and Chen's extended BIC. */
static inline double choice_price(double rows, double choices) {
  return parameter_price(rows) + 2 * log(choices);
}

static inline bool beats(double score, double rival) { return score + DECISIVE_GAIN < rival; }

#endif
