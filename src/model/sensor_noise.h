/* Noise on a slow cause makes its effects predict it, and shrinks its weights. So each small linked
 * group is offered a measurement equation, and the criterion accepts or refuses it. */
#ifndef CITS_SENSOR_NOISE_H
#define CITS_SENSOR_NOISE_H

#include "sensor_problem.h"

typedef struct {
  int count;
  sensor_problem **group;
} noisy_groups;

/* Gives the accepted groups the tests between their true values. A resample keeps the decision of
 * its fit, and says which variable `is_noisy`; otherwise that is NULL. */
noisy_groups test_through_sensors(const model_search *self, const int *is_noisy);

/* Fits them again with the edges that were chosen, and writes those weights. */
void estimate_through_sensors(const model_search *self, noisy_groups *groups, cell_list edges);

#endif
