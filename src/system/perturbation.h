/* Standard errors for anything that is read from a system, by reading it again with its weights
 * perturbed. A perturbation has the posterior's covariance, and is made of random signs: these
 * estimate a variance from fewer draws than normal numbers do. */
#ifndef CITS_PERTURBATION_H
#define CITS_PERTURBATION_H

#include "linalg/random.h"
#include "system.h"

typedef struct {
  int draws;
  double windows; /* sets the errors that the model does not store: of loadings and of variances */
} error_plan;

/* -1 or 1, and 0 without a stream. */
static inline double next_sign(stream *random) {
  return random ? 2 * (double)(next_bits(random) >> 63) - 1 : 0;
}

/* A factor on a shock's standard deviation. */
static inline double deviation_error(stream *random, double windows) {
  return exp(next_sign(random) / sqrt(2 * windows));
}

/* An error for each weight of a variable's equation, which needs factor_covariances(). */
void draw_weight_errors(const dynamic_system *system, int variable, double windows, stream *random,
                        double *out);

typedef struct {
  /* Fills every cell. `random` is NULL for the estimate. */
  void (*read)(void *context, stream *random, double *out);
  void *context;
  size_t cells;
  /* A square has no slope at 0, so its error is that of its root, under whole perturbations. Other
   * results get the delta method's, from small ones. */
  bool is_square;
} system_reading;

/* The system has one equation per variable, and keeps the last draw's weights. */
void read_with_errors(job *work, const dynamic_system *system, system_reading reading,
                      error_plan plan, double *estimate, double *error);

#endif
