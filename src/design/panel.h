/* Trials with their own baselines. A trial's mean holds its own later shocks, so
 * absorbing it biases every lag (Nickell's bias). The baselines are random effects instead, and
 * each trial keeps the level that its own shocks gave it. */
#ifndef CITS_PANEL_H
#define CITS_PANEL_H

#include "groups.h"

/* Leaves the columns as they would be without their baselines. They must first be found to have
 * some. Returns whether they were removed. */
bool remove_baselines(job *work, series *data, grouping trials);

/* Fills in the baselines' covariance among the measured columns that vary within trials. Returns
 * false if they are too many for one model, or have too few complete windows. */
bool covary_baselines(job *work, const series *data, grouping trials, double *out);

/* The factor on a score's variance for the part of its `source` that lies in the trials' levels.
 * Those were predicted from the rest, so they are no further evidence. */
double level_inflation(const sample *windows, const double *source);

#endif
