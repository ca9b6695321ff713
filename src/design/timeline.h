/* The rows, laid out so that any lag is a shifted view. Short gaps in time get places of their own,
 * and each run of rows has a margin before it. A place without a row repeats the row before it, or
 * in a margin the run's first. So a deep lag costs no rows. */
#ifndef CITS_TIMELINE_H
#define CITS_TIMELINE_H

#include "series.h"

typedef struct {
  int length, margin;
  int longest;  /* the most steps that a run lasts */
  double usual; /* the steps that the run of a typical row lasts */
  int rows;
  int *place;  /* per row */
  int *row_at; /* per place, from -margin */
  int *since;  /* per place: the steps since its run began, or 0 in a margin */
} timeline;

timeline timeline_new(job *work, const table *raw, int margin);

/* Zeros, with room for lags up to the margin. */
double *timeline_vector(job *work, const timeline *self);
double **timeline_vectors(job *work, const timeline *self, int count);

void lay_out(const timeline *self, const double *by_row, double *out);
/* The same, with zeros where there is no row. */
void lay_out_exactly(const timeline *self, const double *by_row, double *out);
void gather_rows(const timeline *self, const double *laid_out, double *out);

static inline int earlier_place(const timeline *self, int place, int lag) {
  return place - smaller(lag, self->since[place]);
}

static inline int earlier_row(const timeline *self, int row, int lag) {
  return self->row_at[earlier_place(self, self->place[row], lag)];
}

#endif
