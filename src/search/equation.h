/* One target's model in a worker: its background and its shapes on offer, as cross-products. A
 * model keeps none of those, so each stage loads what it needs. */
#ifndef CITS_EQUATION_H
#define CITS_EQUATION_H

#include "citest/calibration.h"
#include "citest/gram.h"
#include "search.h"
#include "stepwise.h"

/* The layer of the own first lag, which need not be one that is searched, and of a pattern on
 * trial. */
enum { NO_LAYER = -1 };
enum { MAX_PRODUCTS = 24, MAX_TRIALS = 16 };

typedef struct equation_worker {
  const model_search *owner;
  int target;
  target_model *model;
  const double *weight; /* the model's, or those of its spread's own equation */
  background background;
  mixed fit;
  int *origin; /* per loaded column of the background: its place in the list */

  shape *shape; /* per offer, as is `blend` */
  blend *blend;
  int own_lag;     /* its offer, or -1 */
  int *first_line; /* per variable: the column of its first lagged line, or 0 */
  int most_columns;
  gram_model *gram;
  boundary set;
  offer *spare_offers;

  double **product, **on_trial;
  int n_products;
  blend *member_blend;
  int *held; /* scratch, for a list of members */
  double *coefficient, *fitted, *level_room, *level_effect;
  double *vector[3]; /* scratch, on the timeline */
  double *by_row[2];
  sample windows;
  calibrator calibration;
} equation_worker;

/* One per thread, with room for so many lines beside the other shapes. */
equation_worker *equation_workers(const model_search *owner, int lines);

/* Sets the rows' weights and loads the background. With `screens`, the model's residual may first
 * call for more of it. */
equation_worker *start_equation(equation_worker *workers, int worker, int target, bool screens);
/* The same for another response, under the worker's present background. */
void restart_equation(equation_worker *own, const double *response, const double *weight,
                      double rows);

/* Returns the offer. One without a layer, or for a link, is left out of the search. */
int offer_column(equation_worker *own, shape what, const double *values);
/* -1 if there is none. */
int find_offer(const equation_worker *own, shape what);
/* Finds its offer, or adds one. Returns -1 for a shape that cannot be had. */
int offer_shape(equation_worker *own, shape what);
/* Offers the members, and with `all` the shortlist. Then it reads the data, and holds the members.
 */
void offer_model(equation_worker *own, bool all);

/* Learns the variances beside some offers, and returns the deviance. */
double learn_beside(const equation_worker *own, block_variances *variances, const int *members,
                    int count, int rounds);
/* Takes the background out, under these variances, and applies the members. */
void reduce_equation(equation_worker *own, const block_variances *variances);
/* Learns the variances beside the members, and reduces. */
void fit_background(equation_worker *own);
/* Learns the variances and searches the offers in turn, until they agree. */
void settle_equation(equation_worker *own);
/* Writes the members, the residual and the price into the model. */
void save_equation(equation_worker *own);

/* The calibrated gain of an offer outside the condition that the cross-products have now. */
calibrated calibrate_offer(equation_worker *own, int offer, double gain);

/* The same for two residuals on the timeline. */
calibrated calibrate_columns(equation_worker *own, const double *source, const double *target,
                             double gain);

/* The part of a saved model's fit that comes from its members, or from some of its background. */
void sum_members(equation_worker *own, double *out);
void sum_background(equation_worker *own, bool (*is_wanted)(const recipe *), double *out);

static inline int offer_count(const equation_worker *own) { return own->set.n_offers; }

#endif
