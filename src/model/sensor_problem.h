/* The sensors' model of one group of a search's variables: its readings, inputs and offers. */
#ifndef CITS_SENSOR_PROBLEM_H
#define CITS_SENSOR_PROBLEM_H

#include "latent/sensor_search.h"
#include "search/search.h"
#include "search/selection.h"

/* The filter costs the cube of its state. */
enum { MOST_SENSORS = 6 };

typedef struct {
  int count, variable[MOST_SENSORS], depth;
} sensor_group;

typedef struct {
  sensor_group group;
  sensor_readings data; /* without their calendars, baselines and glitches */
  int windows;
  node source[MAX_SENSOR_INPUTS]; /* per input: a variable outside the group, or NO_NODE */
  sensor_offer *offers;
  int n_offers;
  const sensor_fit *fit;
} sensor_problem;

/* -1 outside the group. */
int place_in_group(const sensor_group *group, int variable);

/* The trend, the patterns and the covariates are inputs, as are the `edges` from outside. The fit
 * starts from the clearest lag of each member, with noise where a variable `is_suspect`. NULL if
 * that is too much work, or too little data. */
sensor_problem *sensor_problem_new(const model_search *self, sensor_group group,
                                   const bool *is_suspect, cell_list edges);

/* The cell of an offer's candidate, or SIZE_MAX if it has none. */
size_t offer_cell(const model_search *self, const sensor_problem *sensors, sensor_parameter what);

#endif
