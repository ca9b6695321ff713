/* Fits the models and a given set of drivers in turn, until they agree. */
#ifndef CITS_STRUCTURE_H
#define CITS_STRUCTURE_H

#include "driven.h"

/* The best models with some number of drivers. */
typedef struct {
  driver_fit *fit;
  target_model *model;
  int *place;
  double score;
  bool is_provisional;
} structure;

/* `among` is NULL for all variables. */
int cross_edges(const search *linear, const bool *among, int deepest);

/* Whether the edges are so many that they may stand in for a driver, and leave no trace of it. A
 * same-step link counts twice. */
bool is_dense(const search *owner);

/* Leaves the fixed members, and the terms that no lag can stand in for. */
void strip_models(const search *linear);

/* These leave the models in the search, where the next fit overwrites them. */
structure fit_structure(chooser *self, driver_fit *fit);
structure add_first_driver(chooser *self, structure none);

/* The space that a fit may use without harm to `best`. */
int free_space(const chooser *self, structure best);

/* Copies the search's models into a structure, and back. */
structure remember_structure(const chooser *self, structure found);
void restore_structure(const chooser *self, structure to);

#endif
