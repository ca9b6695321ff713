/* The data of an impact study, and the regression that it poses for any one of its columns. */
#ifndef CITS_STUDY_H
#define CITS_STUDY_H

#include "design/prepare.h"

typedef struct {
  table raw;       /* the target, then the controls with the likeliest first, then the covariates */
  const int *lead; /* per row: the steps since the start, which are negative before it */
  grouping dates;
  preparation clock;
  const term *patterns; /* the target's sinusoids and steps */
  int n_patterns;
  const node *parents; /* the controls that the graph links to the target */
  int n_parents;
  bool has_curves; /* of the parents. The covariates always have them. */
  int covariate_lags;
  bool is_parallel; /* the first control is the mean of like trials, and has the weight 1 */
} study_request;

enum { AS_RECORDED, IN_LOGS, SCALES };

/* A recorded value, or its logarithm, is centre + unit * value. */
typedef struct {
  double *values; /* by rows, and 0 where missing */
  double centre, unit;
  bool is_logged;
  double usual; /* the mean of the recorded values before the start */
} scaled_column;

typedef struct {
  study_request request;
  int length; /* of every vector */
  scaled_column *column[SCALES];
  bool **is_recorded; /* per column and row */
  double **gap_error; /* per column: NULL, or the standard error of each value that was estimated */
  block_list background;
} study;

study *study_new(job *work, const study_request *request);

/* Gives a missing value of a column its estimate, on every scale. */
void set_estimate(const study *self, int column, int row, double value, double error);

enum { MEAN_OF_CONTROLS = -1, NO_SOURCE = -2 };

/* The response has lost the controls' mean, so that is where their weights start from. */
typedef struct {
  const scaled_column *of; /* all the study's columns, on this scale */
  int target;
  double *response;
  double *in_mean; /* per column of the study: its weight in that mean */
  block_column *column;
  int *source; /* per column: the study's column whose line it is, or one of the two above */
  int count;
  double **room;
} design;

design design_new(job *work, const study *from);

/* Column 0 is read only as a target. With `is_brief`, the controls come only by their mean. */
void fill_design(design *self, const study *from, int scale, int target, bool is_brief);

/* The most columns of a design. */
int design_width(const study *from);

#endif
