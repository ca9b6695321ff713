/* The ways in which a source may act, and each one's prior share. A pair's test is Bonferroni's
 * with those shares as weights, so no lag order and no test is chosen for the whole fit. */
#ifndef CITS_SHAPES_H
#define CITS_SHAPES_H

#include "request.h"

typedef enum {
  AS_LINE,
  AS_CHANGE, /* from the lag before */
  AS_FADING, /* a sum of this lag and the deeper ones */
  AS_SHOCK,  /* what the past leaves of the source */
  AS_CURVE,
  AS_PRODUCT,
  ON_SPREAD,
  SHAPE_KINDS
} shape_kind;

typedef struct {
  shape_kind kind;
  int source;
  int layer; /* among the request's lags */
  int which; /* the rate of fading, the curve, or a product's other factor */
} shape;

enum { FADING_RATES = 2, SPREAD_CURVES = 2, CURVES_PER_SOURCE = 5 };
/* A fading sum or a shock starts at one of the first few lags. */
enum { EARLY_LAGS = 3 };

typedef struct {
  const search_request *request;
  int short_lags;
  double level;             /* at which a source joins an equation */
  double kind[SHAPE_KINDS]; /* the shares, as in `layer` */
  double *layer;
  double (*bar)[SHAPE_KINDS]; /* per layer: the gain that a shape needs */
  double *fading[FADING_RATES];
} shape_prior;

/* How many clear pairs have shown each kind and each layer. */
typedef struct {
  double kind[SHAPE_KINDS], *layer;
} shape_counts;

/* `taught` may be NULL. */
shape_prior shape_prior_new(job *work, const search_request *request, const shape_counts *taught);

/* Whether a source has shapes of this kind at this layer. */
bool is_on_offer(const shape_prior *self, shape_kind kind, int layer);

/* Among the shapes of its layer. */
double share_at_lag(const shape_prior *self, shape what);

static inline double share_of(const shape_prior *self, shape what) {
  return share_at_lag(self, what) * self->layer[what.layer];
}

static inline bool involves(shape what, int variable) {
  return what.source == variable || (what.kind == AS_PRODUCT && what.which == variable);
}

static inline bool same_shape(shape a, shape b) {
  return a.kind == b.kind && a.source == b.source && a.layer == b.layer && a.which == b.which;
}

/* The weights that a line, a change or a fading sum gives to the source's lags from its own. */
int lag_weights(const shape_prior *self, shape what, const double **weight);

#endif
