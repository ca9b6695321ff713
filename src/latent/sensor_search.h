/* Fits the sensors' model by Fisher's scoring, and chooses its parameters by the criterion. */
#ifndef CITS_SENSOR_SEARCH_H
#define CITS_SENSOR_SEARCH_H

#include "sensors.h"

enum { MOST_FREE = 64 };

/* One that is only tested may end the search: the model has no same-step links. */
typedef enum { ONLY_TESTED, ON_OFFER, AT_START, ALWAYS_FREE } sensor_role;

typedef struct {
  sensor_parameter what; /* with its starting value */
  sensor_role role;
  double estimate, std_error; /* of the last test: by Wald's if free, and otherwise by Rao's */
} sensor_offer;

typedef struct {
  int count, offer[MOST_FREE];
  sensor_parameter free[MOST_FREE];
  double covariance[MOST_FREE * MOST_FREE], deviance;
} sensor_fit;

typedef struct sensor_search sensor_search;

sensor_search *sensor_search_new(job *work, const sensor_readings *data, sensor_offer *offers,
                                 int count);

/* Fits and tests the offers that are free at the start. NULL if they have no likelihood. */
const sensor_fit *fit_sensors(sensor_search *self);

/* Grows and prunes that fit at a `price`. NULL once no noise is left, once a link would gain most,
 * or once all gains together would not bring the criterion down to `to_beat`; and unless the true
 * values clearly act in place of the readings. An infinite `to_beat` has settled all but the first.
 */
const sensor_fit *search_sensors(sensor_search *self, double price, double to_beat);

#endif
