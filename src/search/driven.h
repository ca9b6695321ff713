/* Fits hidden drivers to the models of a search, and hands them back to it as terms. */
#ifndef CITS_DRIVEN_H
#define CITS_DRIVEN_H

#include "latent/drivers.h"
#include "latent/factor.h"
#include "nuisance.h"
#include "orient.h"

typedef struct {
  search *linear;
  nuisance_search *terms;
  factor_finder finder;
  common_factor factor; /* of the latest lagged models */
  double *guess;

  term_cache *caches; /* per variable */
  sample *windows;
  double **shocks[2]; /* the best fit's, and those of the one being tried */
  covariance_room room;
  target_model *before;
  double to_beat; /* the best score so far, or INFINITY where a fit is wanted whatever it scores */
} chooser;

static inline int count_of(const driver_fit *fit) { return fit ? fit->model.drivers : 0; }

/* Gives a target's equation and windows in `fit` these terms, and the model's members. */
void fill_equation(const problem *task, term_cache *cache, const target_model *model,
                   const term *terms, int count, int target, driver_fit *fit);

/* Guesses the next driver from a vector per variable. */
void guess_driver(chooser *self, double *const *values, int drivers);

/* One driver more than `fewer`, from the guess. */
driver_start one_more(const chooser *self, const driver_fit *fewer);

/* `space` picks the shocks that it may overwrite. */
driver_fit *start_drivers(chooser *self, driver_start start, int space);

/* Makes the drivers' estimates the values of the terms that stand for them. */
void show_drivers(job *work, prepared_series *prepared, const driver_fit *fit);

/* The same, for the searches to come. */
void publish_drivers(const chooser *self, const driver_fit *fit);

/* Refits the drivers to the present models, and returns the score of the whole. */
double refit_and_score(const chooser *self, driver_fit *fit);

/* Adds drivers to models whose members are settled. */
driver_fit *attach_drivers(search *linear, nuisance_search *terms, int drivers);

/* A model's terms, less those that stand in for the states of `fit`, which may be NULL. Returns how
 * many. */
int terms_beside_states(const target_model *model, const driver_fit *fit, term *out);

#endif
