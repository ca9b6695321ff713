/* One mixed model per variable, and what all their searches share. */
#ifndef CITS_SEARCH_H
#define CITS_SEARCH_H

#include "design/background.h"
#include "design/criterion.h"
#include "shapes.h"

enum { MAX_EXTRAS = 32, MAX_NEIGHBOURS = 32 };

typedef struct {
  int count, variable[MAX_NEIGHBOURS];
} neighbour_list;

/* The place of a variable in the list, or -1. */
int neighbour_bit(const neighbour_list *list, int variable);
/* Does nothing if it is there already, or the list is full. */
void add_neighbour(neighbour_list *list, int variable);

/* What the screens have passed on to a target's exact tests. */
typedef struct {
  int *source, n_sources; /* with all their lines, changes and fading sums */
  shape extra[MAX_EXTRAS];
  int n_extras;
  neighbour_list near; /* whose shocks may go with its own */
} shortlist;

typedef struct {
  shape what;
  double weight, gain;
  int rival; /* -1, or a variable whose present value would explain it away */
} member;

/* Turbulent places of the timeline, and their precision beside the others'. */
typedef struct {
  int first, end;
  double precision;
} spell;

enum { MAX_SPELLS = FEWEST_EVENTS - 1 };

typedef struct {
  member *member; /* besides the own first lag, which is always there */
  int n_members;
  double own_weight;
  int start; /* the steps of each run that are no windows, since their own lags are missed */
  block_state blocks, spread;
  pattern_list patterns;
  spell spell[MAX_SPELLS];
  int n_spells;
  double *fitted; /* per column of the background */
  shortlist listed;
  neighbour_list linked; /* the shocks that its own is regressed on */

  /* On the timeline. */
  double *weight, *residual;
  double *precision; /* of each row, by the model of the spread */
  double *size;      /* what that model leaves of the residual's size; NULL without curves */

  double rows, squares; /* the windows, and the residual's weighted squares */
  double price;         /* of its background and its members, in deviance */
  double used;          /* the background's effective degrees of freedom */
  bool is_fitted, has_spread, is_exact, is_curved;
  bool is_full;      /* it stopped growing for want of room */
  bool shuns_shocks; /* they would lead back to its own */
} target_model;

typedef struct {
  job *work;
  const search_request *request;
  const prepared_series *prepared;
  const source_columns *source;
  const background_plan *background;
  shape_prior prior;
  const int *place; /* per variable, in the order within a step */
  int depth;        /* how far back a window must reach */
  bool weighs_trials;
  double *window;       /* on the timeline: how much each place counts, whatever its noise */
  bool has_own_lag;     /* otherwise the models hold their members alone */
  const bool *has_link; /* NULL, or per variable whether its family has a link, and so no shock */
  int most_members, most_sources;

  target_model *model;
  double **shock, *shock_variance; /* per variable, as of the last round */
  const driver_columns *drivers;   /* NULL without any */
  double *widening; /* [target][source]: the factor on an error, since the variances are learned */
  double *discount; /* the same: what a pair's gain lost to the background and the memory's bias */
  unsigned char *best_kind; /* per candidate: the kind of shape that its test is of */
  double **responses;       /* two per variable, for the screens */
  struct equation_worker *workers;
} model_search;

model_search *search_new(job *work, const search_request *request, const prepared_series *prepared,
                         bool has_own_lag);

target_model *models_new(const model_search *self);
void copy_models(const model_search *self, target_model *to, const target_model *from);

/* Does nothing if the model holds it, or has no room. */
void hold_member(const model_search *self, target_model *model, shape what);
void drop_member(target_model *model, int position);
bool holds_source(const target_model *model, int source);

/* Runs a task for each variable that `is_due`, which may be NULL for all. `cost` is about the
 * operations per row. */
void for_targets(const model_search *self, const char *stage, const bool *is_due, double cost,
                 task_function run, void *context);

/* The size of a rare event, or of a choice between two values, says no more than its mean does. */
bool has_sizes(const model_search *self, int variable);

/* A shock that is read at a lag must be one that the stored system can compute. */
bool may_read_shock(const model_search *self, int target, int source, int layer);

/* Makes the models' shocks those that the others read. The drivers' part stays in them. */
void publish_shocks(const model_search *self);

static inline size_t cell_of(const model_search *self, int target, int source, int layer) {
  return result_index(self->request, target, layer * self->request->variables + source);
}

static inline int lag_of(const model_search *self, shape what) {
  return self->request->lags[what.layer];
}

/* What turns a weight between two standardised columns into the user's units. */
static inline double unit_ratio(const model_search *self, int target, int source) {
  return self->prepared->data->column[target].scale / self->prepared->data->column[source].scale;
}

static inline bool is_linear_shape(shape what) { return what.kind <= AS_FADING; }

#endif
