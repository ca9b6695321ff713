/* Where a movement came from. Each of these reads a linear system. */
#ifndef CITS_SOURCES_H
#define CITS_SOURCES_H

#include "paths.h"
#include "perturbation.h"

/* Sources run side by side, in blocks of equal width that fit the cache. */
enum { MOST_BLOCK_LANES = 128 };
static inline int block_count(int sources) {
  return (sources + MOST_BLOCK_LANES - 1) / MOST_BLOCK_LANES;
}
static inline int block_lanes(int sources) {
  return padded((sources + block_count(sources) - 1) / block_count(sources));
}

static inline double step_operations(const dynamic_system *system, int lanes) {
  return (double)system->variables * system->widest * lanes;
}

/* The shocks of the variables and then of the drivers are each an own part plus shared factors. */
typedef struct {
  const double *own;    /* standard deviations */
  const double *shared; /* [shock, factor] */
  int factors, steps, n_targets;
  const int *target;
} share_request;

/* Shares of the forecast error's variance, as [step, target, source]. The sources are the shocks,
 * and then any factors as one. */
void variance_shares(job *work, const dynamic_system *system, const share_request *request,
                     error_plan plan, double *estimate, double *error);

typedef struct {
  const recording *data;
  const double *own_part;  /* NULL, or [shock, variable]: the weights that give its own part */
  const double *nonlinear; /* NULL, or [row, variable]: what the linear equations leave out */
  int n_inputs, n_targets;
  const int *input; /* per covariate: the input that it belongs to */
  const double *covariate_mean;
  const int *target;
} history_request;

/* The variables, the drivers, any shared and nonlinear parts, the inputs, the baseline and the
 * start. */
int history_sources(const history_request *request);

/* Contributions as [row, target, source]. */
void decompose_history(job *work, const history_request *request, error_plan plan, double *estimate,
                       double *error);

/* R's `spectral_measures` has the same order. */
typedef enum { GRANGER, PARTIAL_COHERENCE, TRANSFER_FUNCTION } spectral_measure;

typedef struct {
  spectral_measure measure;
  int bands;
  const int *first;        /* band b is the mean over frequencies first[b]..first[b + 1] */
  const double *frequency; /* in cycles per step */
} spectrum_request;

/* As [target, band, source]. Returns false where the past does not give the shocks, because a
 * moving average cannot be inverted. */
bool spectral_measures(job *work, const dynamic_system *system, const spectrum_request *request,
                       error_plan plan, double *estimate, double *error);

/* The rows `begin` to `end` in which a variable's shocks are least like the usual ones. */
typedef struct {
  double log_p;
  int begin, end;
} incident;

/* The shocks are [row, variable], and NaN where unknown. */
typedef struct {
  const recording *data;
  const double *recent; /* of `data` */
  const double *scale;  /* what each of those was divided by */
  const double *beyond; /* per row: the steps since the fit's data ended, or 0 */
  const double *usual;
  int usual_rows;
} incident_request;

void find_incidents(job *work, const incident_request *request, error_plan plan, incident *out);

#endif
