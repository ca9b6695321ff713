/* Draws new recordings from a system. */
#ifndef CITS_DRAWS_H
#define CITS_DRAWS_H

#include "paths.h"

/* How some weights differ from trial to trial. */
typedef struct {
  int count;
  const int *term;     /* among the model's, in equations without a link */
  const double *shift; /* [term, trial] */
} trial_shifts;

typedef struct {
  const recording *like;
  const noise_source *noise;
  trial_shifts varied;
  uint64_t seed;
  int count;
} draw_request;

/* As [row, variable, draw]. Each trial starts from its first rows. */
void draw_recordings(job *work, const draw_request *request, double *out);

#endif
