/* The normal approximation to one equation's posterior, by expectation propagation. It
 * reads the cross-products alone, and draws nothing. */
#ifndef CITS_POSTERIOR_H
#define CITS_POSTERIOR_H

#include "linalg/cholesky.h"
#include "linalg/mixture.h"

typedef enum {
  FLAT_PRIOR,
  MIXED_PRIOR, /* the mixture of a `group`, in some `unit` */
  CURVE_PRIOR  /* one normal for the neighbours of a `group`, whose variance is learned from them */
} prior_kind;

/* The prior stands in the solution as the normal factor of this precision, and precision times
 * mean. */
typedef struct {
  prior_kind kind;
  int group;
  double unit, precision, shift;
  double least_variance; /* as a share of that of the data alone */
  normal cavity;         /* what the data and the other weights' priors say, in the unit */
} weight_prior;

typedef struct {
  int size;
  triangle cross;       /* the columns, then the response */
  double rows, windows; /* the second lacks the flat columns that were taken out */
  double noise, df;
  bool knows_noise;
  weight_prior *prior;
  mixture_datum *data; /* per weight */
  double *mean, *variance;
  double change; /* of a mean in the last solution, in standard errors */
} posterior;

/* Room for the factor, and for as many more rows. */
triangle posterior_room(job *work, int size);

/* Solves under the present factors, and fills the cavities and their data. */
void solve_posterior(posterior *self, triangle room);

/* Moves the factors towards those that match the priors. `mixed` may be NULL. */
void match_priors(posterior *self, const mixture *mixed);

/* The covariance of the last solution. */
void posterior_covariance(const posterior *self, triangle room, triangle out);

#endif
