/* A stepwise fit up to its tests and directions: prepare, search, orient. */
#ifndef CITS_FIT_H
#define CITS_FIT_H

#include "search/hidden.h"
#include "search/orient.h"

typedef struct {
  preparation clock;
  int drivers;   /* or CHOOSE_DRIVERS */
  bool is_quick; /* no driver's course is fitted, and no source is read as its shock */
  /* Where the clock is decided: each target's clock terms, in the order of the targets. */
  const term *terms;
  const int *term_target;
  int n_terms;
  /* A quick search of groups that will be fitted apart. Their differences look like curves, which
   * are followed up only where they could bring a deeper lag. */
  bool is_pooled;
} fit_plan;

typedef struct {
  prepared_series *prepared; /* NULL for an oracle */
  const search *found;
  structure_choice structure;
  int screened_rows; /* that the choice of a test looked at */
  link_list links;
  const target_model *linked; /* the models that the same-step candidates were tested in */
  bool is_counted;
} fit_result;

fit_result fit_stepwise(job *work, const search_request *request, const fit_plan *plan);

/* After a draw between drivers and edges: makes the drivers the values of their terms, and gives
 * their models, with the same-step members of the fit's own. */
const target_model *show_drawn_drivers(job *work, const fit_result *fit);

#endif
