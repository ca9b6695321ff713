/* Deep own lags and sinusoids can stand in for a bent effect, which a linear model cannot hold. */
#ifndef CITS_STAND_INS_H
#define CITS_STAND_INS_H

#include "search.h"

/* Drops the terms that no longer pay under this search's test, and searches their targets again. */
void drop_stand_ins(search *self, same_step_offers which);

#endif
