/* Fits one equation with a list of changes, and dates a further one. */
#ifndef CITS_DATING_H
#define CITS_DATING_H

#include "changes.h"
#include "design/criterion.h"

/* The windows that a change needs on either side. */
enum { SHORTEST_SPAN = 2 * FEWEST_EVENTS };

/* One thread's equation in hand. */
typedef struct {
  job *work;
  const change_request *request;
  const scanned_equation *equation;
  double **basis; /* orthonormal, on the weighted rows */
  int size;
  reading_kind reading;
  double *residual, *gain;   /* per row */
  double *column, *variance; /* scratch, as is `row` */
  int *row;
} dating;

dating dating_new(job *work, const change_request *request);

/* The last of the dates with the largest gain. */
int best_date(const double *gain, int begin, int end);

/* Spans the dates whose gain is within `margin` of the change's. */
void set_date_interval(change *found, const double *gain, int begin, int end, double margin);

/* The column whose weight changes. For a turn, that is the clock. */
const double *candidate_values(const dating *own, int candidate);

/* Adds a column, from row `first` on, to the fitted equation. The clock starts there from 0. */
void add_to_basis(dating *own, const double *values, int first, int length);

/* Fits the equation with the listed changes, less one of those, or less one `whole` column. */
void refit_changed(dating *own, const change_list *list, int skipped, const double *whole);

/* Each date's fall in the sum of squares, where the candidate's weight changes there. */
void fill_date_gains(const dating *own, const double *values);

/* The best further change of one candidate. `after` is its size, and `*score` its squared score. */
change date_candidate(dating *own, const change_list *list, int skipped, int candidate,
                      double *score);

/* Dates each change again given the others, and drops those that then fail at a level. */
void settle_changes(dating *own, change_list *list, double level);

/* Turns the changes' sizes into the weights before and after them. */
void add_up_sizes(dating *own, change_list *list);

#endif
