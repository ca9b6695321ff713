/* Proposes a further regime, where the scores of some weight, level or spread come in spells. */
#ifndef CITS_SPLITS_H
#define CITS_SPLITS_H

#include "switching.h"

/* So many of each kind are tried for a further regime. A level here replaces a long memory. */
enum { SPLITS = 3 };
enum { BY_WEIGHT, BY_LEVEL, BY_SPREAD, SPLIT_KINDS };

/* To split a regime by the sign of one weight's scores around each row. */
typedef struct {
  switching_weight by;
  int regime;
  double score;
  bool *is_moved; /* per row */
} regime_split;

/* Lists the best splits over the regimes of the present fit, the strongest first. */
void propose_splits(switching *self, regime_split best[SPLIT_KINDS][SPLITS]);

/* Makes the present fit that of `fewer` regimes, with one of them split. */
void start_from_split(const switching *self, const regime_fit *fewer, const regime_split *split);

#endif
