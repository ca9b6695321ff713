/* Generators on R's random stream. The caller brackets them with GetRNGstate and PutRNGstate. */
#ifndef CITS_STRUCTURAL_H
#define CITS_STRUCTURAL_H

#include "runtime/job.h"

/* In the order of `simulation_links` and `simulation_responses` in R/simulate-models.R. */
typedef enum { IDENTITY, SINE, LOG_SIZE, TANH, SQUARE, ANY_SPIKE, NOISE_SCALE } link_kind;
typedef enum { GAUSSIAN, UNIFORM, POISSON, ULAM_MAP } response_kind;

/* A variable's drive is its intercept plus weight * link(parent) over its terms. Noise is added to
 * it, or it is a log rate, or it goes through the Ulam map. Terms at lag 0 come last, causes before
 * their effects, and add to the value itself. */
typedef struct {
  int variables, terms;
  const int *from, *to, *lag, *link;
  const double *weight;
  const double *intercept, *noise, *start; /* per variable */
  response_kind response;
  int burn_in, every; /* steps before the first row, and per row */
} structural_model;

/* `out` is rows x variables. */
void simulate_structural(job *work, const structural_model *model, int rows, double *out);

#endif
