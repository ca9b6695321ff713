/* Where weights differ between trials, the fit is about their mean over trials. A long trial then
 * says little more than a short one, so its rows count less: generalised least squares for random
 * slopes, with one variance for all equations. */
#ifndef CITS_TRIAL_WEIGHTS_H
#define CITS_TRIAL_WEIGHTS_H

#include "search.h"

/* Multiplies the windows' weights by their trials', unless those are nearly equal. */
void weigh_trials(model_search *self);

#endif
