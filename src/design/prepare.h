/* The first stage of a fit: the series less any group means, and each variable's own memory. */
#ifndef CITS_PREPARE_H
#define CITS_PREPARE_H

#include "memory.h"
#include "moments.h"
#include "terms.h"

/* The kinds of nuisance term that a fit may use. */
typedef struct {
  bool trend, cycles, steps, baselines, memory;
} nuisance_kinds;

typedef struct {
  nuisance_kinds allowed;
  grouping_list seasons; /* on offer */
  /* Per season, then for the trials' baselines: whether it is absorbed. */
  int *is_absorbed;
  bool is_decided; /* `is_absorbed` and `span` come from an earlier fit */
  double span;
} preparation;

typedef struct {
  series *data;
  term_source terms;
  const memory *own_past; /* per variable */
  moments *known;
  const struct driver_fit *drivers; /* NULL, or those that the terms show */
} prepared_series;

/* Adds the curves' columns, and absorbs the groupings that the data shows. */
term_source absorb_clock(job *work, series *data, const preparation *plan);

prepared_series prepare_series(job *work, const table *raw, int tau, const preparation *plan);

#endif
