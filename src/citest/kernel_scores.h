/* The kernel test's components: blocks of the normalised conditional cross-covariance between
 * responses of the target and features of the source. Under independence each is chi-squared. */
#ifndef CITS_KERNEL_SCORES_H
#define CITS_KERNEL_SCORES_H

#include "ci_test.h"
#include "kernel_features.h"

/* Responses: the target's residual, its size, its bounded value, and its products with members.
 * Those of a category are its indicators. */
enum { MEAN_RESPONSE, SPREAD_RESPONSE, BOUNDED_RESPONSE, FIRST_INTERPLAY, MAX_INTERPLAY = 13 };
enum { MAX_RESPONSES = FIRST_INTERPLAY + MAX_INTERPLAY };
enum { LINEAR, NONLINEAR, SPREAD, SHAPE, INTERPLAY, COMPONENTS };

typedef struct {
  int features, responses;
  /* The residual features' cross-products, and then their factor. */
  double gram[MAX_FEATURES][2 * VECTOR_PADDING];
  /* Their coordinates on the orthonormalised responses, and then their correlations with those. */
  double cross[MAX_RESPONSES][MAX_FEATURES];
  bool has_response[MAX_RESPONSES];
  bool is_source_nominal, is_target_nominal;
  double least;   /* a smaller sum of squares counts as zero */
  double freedom; /* the windows, less the conditioning set's rank */
} kernel_cross;

typedef struct {
  int first_response, end_response, first_feature, end_feature;
  int df; /* 0 for a component that the data does not have */
  double statistic;
} component;

/* Returns false when the conditioning set leaves nothing of the source. */
bool score_components(kernel_cross *pair, component *parts);

/* The combinations of orthonormal responses, and of features, that correlate most. Returns their
 * share of the component. */
double strongest_direction(const kernel_cross *pair, const component *part, double *response,
                           double *feature);

/* Cauchy's combination of the components. The statistic is their sum. */
evidence combine_components(const component *parts);

/* The same for the two directions of a pair. */
evidence combine_directions(evidence one, evidence other);

#endif
