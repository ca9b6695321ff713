/* A target's regression on the kernel features of its conditioning set, and the responses made from
 * what that leaves. Building them from the residual matters where the fit is nearly exact. */
#ifndef CITS_KERNEL_MODEL_H
#define CITS_KERNEL_MODEL_H

#include "design/regression.h"
#include "kernel_scores.h"

enum {
  MAX_PRODUCTS = 84,
  MAX_SEARCH_PRODUCTS = 24,
  MAX_MAIN_TERMS = 192,
  MAX_SEARCH_MAIN_TERMS = 96,
  RECENT_SPREADS = 3,
  SPREAD_CONTROLS = RECENT_SPREADS + 1,
  DRIVEN_CURVES = 4
};
enum { MAX_FACTORS = 3, INDEX_TERMS = 8, MAX_BENT_PRODUCTS = 6 };
enum { PRODUCT_COLUMNS = MAX_PRODUCTS + MAX_BENT_PRODUCTS * INDEX_TERMS };

/* A control, a member's feature, or a product of features of several members. */
typedef struct {
  int member[MAX_FACTORS], factors;
  const double *column;
} model_term;

/* Columns: controls, members' terms and index terms (`conditions` in all), the mean response, the
 * spread response's own controls, then the other responses. A test appends the source's features.
 */
typedef struct {
  const problem *task;
  const feature_set *features;
  regression fit, linear;
  int conditions, rank, size;
  int responses, response_column[MAX_RESPONSES]; /* -1 for a response that the target lacks */

  double *response[MAX_RESPONSES], **recent, *row_spread, *scratch, *index[INDEX_TERMS], *driven[2];
  /* Of a full model only. */
  model_term *terms;
  int n_terms;
  double *product[PRODUCT_COLUMNS];
  bool *keep;
  double *inverse;           /* room for one member's columns of the factor's inverse */
  int main_terms, unchanged; /* leading columns that are no products, and as they were last time */
} kernel_model;

kernel_model kernel_model_new(const problem *task, const feature_set *features, bool is_full);

/* The most columns that a model can have. */
int kernel_model_capacity(const problem *task);

/* With the same windows as last time, the terms that still lead the model are not read again. */
void fit_full_model(kernel_model *self, const condition *given, const sample *windows,
                    bool same_windows);

/* The last full model's terms, for another target on the same windows. */
void change_target(kernel_model *self, const condition *given, const sample *windows);

static inline bool has_response(const kernel_model *self, int which) {
  const int column = self->response_column[which];
  return column >= 0 && triangle_row(self->fit.factor, column)[column] > 0;
}

/* The shares of the target that a member's line and its curves explain, given the other terms. */
typedef struct {
  double line, curves;
  int n_curves;
} main_shares;

/* It reads no data. */
main_shares main_term_shares(kernel_model *self, int member);

/* The full model without one member. It borrows the full model's columns. */
void fit_reduced_model(kernel_model *self, kernel_model *full, const condition *given, int member);

#endif
