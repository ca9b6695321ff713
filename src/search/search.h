/* The state that the steps of a stepwise search share: one model per variable. */
#ifndef CITS_SEARCH_H
#define CITS_SEARCH_H

#include "design/criterion.h"
#include "design/prepare.h"
#include "request.h"
#include "stepwise.h"

typedef struct {
  int *members, n_members; /* nodes; the covariates' are among them */
  shock_list shocks;
  term *terms;
  int n_terms;
  int depth;               /* how far back its windows reach */
  double deviance, prices; /* their sum is its score */
  bool is_full;            /* it stopped growing for want of room */
} target_model;

typedef struct {
  boundary set;
  term_cache cache;
  term terms[MAX_TERMS];
  int n_terms;
  control controls[MAX_TERMS];
  evidence *known; /* per candidate */
} search_worker;

/* A same-step parent needs a p-value this many times smaller than a lagged one. A pair is tried in
 * both directions, and a slow source's present value is a close rival of its last one. */
#define SAME_STEP_ODDS 4.0

/* It chooses the model, so it is not the user's `alpha`, on which no p-value may depend. */
#define MODEL_DISCOVERY_RATE 0.05

/* The strengths that a candidate needs to be in a model. */
typedef struct {
  double cross, same_step, own, strict;
} search_bars;

typedef struct {
  job *work;
  const search_request *request;
  prepared_series *prepared; /* NULL for an oracle */
  const ci_test *test;
  problem task;
  search_worker *workers;
  search_bars bars;

  double edge_price, own_price; /* in deviance, where two models are compared */
  int n_active;
  const int *active;   /* the targets that this test searches */
  target_model *model; /* per variable */
  double **residual;   /* NULL, or per variable where search_parents() leaves its residual */
  int *place;          /* per variable: its place in the order within a step */
  const bool *is_due;  /* NULL, or per variable whether the next tasks concern it */
} search;

/* `earlier` is NULL, or a search by another test, whose models this one shares. It then searches
 * the requested targets only. */
search *search_new(job *work, const search_request *request, prepared_series *prepared,
                   const ci_test *test, const search *earlier);

target_model *models_new(const search *self, int count);
void copy_model(target_model *to, const target_model *from);
void drop_member(target_model *model, int candidate);
/* A candidate that has left the model is a value again. */
void forget_unused_shocks(target_model *model);
void copy_models(const search *self, target_model *to, const target_model *from);

/* Runs a task per active target. `rounds` is about how often it tests every candidate. */
void for_targets(const search *self, const char *stage, double rounds, task_function run,
                 void *context);

/* Which same-step candidates are on offer. Held ones stay as a model has them, and are not tested.
 */
typedef enum { NO_SAME_STEP, ALL_SAME_STEP, EARLIER_IN_ORDER, HELD_SAME_STEP } same_step_offers;

offer make_offer(const search *self, int target, int candidate, same_step_offers which);

/* Gives a worker a target's offers, with the terms and members of `from`, and applies them. */
search_worker *load_model(const search *self, int worker, int target, const target_model *from,
                          same_step_offers which);

/* Makes the worker's terms its controls. The condition is not applied. */
void refresh_controls(const search *self, search_worker *own);

void save_model(const search *self, const search_worker *own, target_model *to);

/* The count that puts every model of the series on one scale, whatever windows each has. */
double reference_windows(const search *self, int target);

/* What the members of a set that are not fixed cost. */
double member_prices(const search *self, const boundary *set, double edge_price);

static inline bool holds_member(const target_model *model, int candidate) {
  const condition given = {.members = model->members, .n_members = model->n_members};
  return member_position(&given, candidate) >= 0;
}

static inline condition condition_of(const target_model *model, int target, const control *controls,
                                     int n_controls) {
  return (condition){{target, 0},    model->depth,     controls,     n_controls,
                     model->members, model->n_members, model->shocks};
}

/* Whether a node is another variable than the target, and no covariate. */
static inline bool is_source(const search *self, int target, int candidate) {
  return candidate < candidate_count(self->request) && self->task.nodes[candidate].column != target;
}

static inline int vectors_needed(const target_model *model) {
  int count = 0;
  for (int i = 0; i < model->n_terms; i++) count += needs_vector(model->terms[i]);
  return count;
}

static inline double score_of(const target_model *model) { return model->deviance + model->prices; }

/* Continues each active target's search, with its terms as they are. */
void search_parents(const search *self, same_step_offers which);

#endif
