/* The linear search, in which nuisance terms compete with parents. */
#ifndef CITS_NUISANCE_H
#define CITS_NUISANCE_H

#include "offers.h"

typedef struct {
  search *owner;
  term_worker *workers;
  target_model *trial; /* per worker */
  double *surplus;     /* per variable and term: its gain over its price, if it may be shared */
  term shared[MAX_TERMS];
  int n_shared, drivers;
  same_step_offers same_step;
  double *late_gain; /* per variable: the largest of its latest driver terms beyond lag 1 */
  double **residual; /* per variable, of its latest model */
} nuisance_search;

nuisance_search *nuisance_new(search *owner, nuisance_kinds allowed, bool scans);

/* Finds each target's terms and lagged parents. A pattern that one target shows clearly is then
 * offered to all, at a lower price. */
void search_with_terms(nuisance_search *self);

/* The same from the clock terms that the models hold, without looking for more, and given so many
 * hidden drivers. */
void search_with_known_terms(nuisance_search *self, int drivers);

/* Continues from the models as they are, without looking for more clock terms. */
void resume_with_terms(nuisance_search *self, same_step_offers which);

/* The same for the targets that are due, which is none if that is NULL. */
void resume_some(nuisance_search *self, same_step_offers which, const bool *is_due);

/* How many of the latest models leave no noise. */
int count_exact(const nuisance_search *self);

/* Drops a model's members, and the terms that only a search among its lags can justify. */
void strip_model(target_model *model);

void add_driver_terms(target_model *model, int target, int drivers);

#endif
