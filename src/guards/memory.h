/* The guards against long memory: smoothing, measurement noise, drift and random walks.
 * A variable's level is an exponentially weighted mean of its earlier values in the trial. */
#ifndef CITS_MEMORY_H
#define CITS_MEMORY_H

#include "../core/series.h"

typedef struct {
  int order;   /* how many of its own lags predict it; tau or more */
  bool drifts; /* its level predicts it beyond those lags */
  bool slow;   /* it drifts or wanders, so only its departures from its level count as evidence */
  int level;   /* the column that holds a slow variable's level */
} memory;

/* One entry per variable. Appends the level columns to the series. */
memory *measure_memory(job *work, series *data);

enum { MAX_CONTROLS = MAX_MEMORY + 3 };

/* What every test on a target conditions on, besides variables' lags up to tau. */
int memory_controls(const memory *all, const series *data, int target, node *controls);

/* Whether a source is tested less its level, and that level's node. */
static inline bool memory_source_level(const memory *all, node source, int target, node *level) {
  *level = (node){all[source.column].level, source.lag};
  return source.column != target && all[source.column].slow;
}

/* A source, less its level if it has one. Only then is `buffer` used. */
const double *source_view(const series *data, node source, const node *level, double *buffer);

/* The only level in a conditioning set is the target's. */
static inline bool is_own_past(const series *data, node at, node target) {
  return at.column == target.column || at.column > series_trend(data).column;
}

#endif
