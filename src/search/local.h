/* A target's best model for a given choice of same-step parents. It is searched among the few
 * candidates that matter to the target and its neighbours. */
#ifndef CITS_LOCAL_H
#define CITS_LOCAL_H

#include <stdint.h>

#include "citest/small_gram.h"
#include "latent/drivers.h"
#include "shape.h"

/* A set of a target's neighbours is a mask of bits. */
enum { MAX_NEIGHBOURS = 32 };

typedef struct {
  int count, variable[MAX_NEIGHBOURS];
} neighbour_list;

/* The place of a variable in the list, or -1. */
int neighbour_bit(const neighbour_list *list, int variable);

/* Does nothing if it is there already, or the list is full. */
void add_neighbour(neighbour_list *list, int variable);

typedef struct {
  offer
      *offers; /* the neighbours' present values first, and in a linear search their shocks last */
  term *terms;
  int n_terms;
  small_gram gram;
  double skew[MAX_NEIGHBOURS]; /* per neighbour: the normal score for its being the cause */
  bool has_shape;              /* its shocks are clearly not Gaussian */
} local_problem;

typedef struct {
  boundary set;
  gram_worker *gram;
  const double **view;
  node *at;
  double *weights, *residual;
  shape_worker shape;
} local_worker;

typedef struct {
  const search *owner;
  const neighbour_list *near; /* per variable */
  local_problem *problem;
  local_worker *workers;
  const driver_fit *drivers; /* NULL, or those whose states are controls */
  bool is_linear, is_provisional;
  double price;
  int depth;
  sample windows;        /* the same for every target, or equivalent orders would not tie */
  const double **filled; /* per measured column: its values, with forecasts in its gaps */
} local_search;

/* A linear search needs the neighbours' shocks, and refreshes them, unless it `is_provisional`.
 * `also` is NULL, or further models whose members are candidates too. */
local_search *local_search_new(const search *owner, const neighbour_list *near,
                               const target_model *also, bool is_provisional);

typedef struct {
  double cost;  /* the Gaussian deviance and the prices */
  double shape; /* what the shape of the shocks takes off that */
} local_score;

/* Sets of neighbours. */
typedef struct {
  uint32_t allowed;
  uint32_t forced; /* parents at no price */
  uint32_t shocks; /* read as their shocks */
} same_step_choice;

/* Leaves the set in the worker's boundary, and where the target has a shape, its residual. */
local_score score_locally(const local_search *self, int worker, int target,
                          same_step_choice choice);

/* Gives the target the members of the worker's last set. */
void adopt_local_set(const local_search *self, int worker, int target);

#endif
