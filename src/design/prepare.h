/* The first stage of a fit: each variable without its glitches, its calendar and its trials'
 * baselines. Both ends of a pair must then be misfitted for a season to pass as an edge. */
#ifndef CITS_PREPARE_H
#define CITS_PREPARE_H

#include "calendar.h"
#include "periods.h"

/* The deepest own lag, apart from those a period back. */
enum { MAX_MEMORY = 32 };

/* The parts of the background that a fit may use. */
typedef struct {
  bool trend, cycles, steps, baselines, memory;
} nuisance_kinds;

static inline bool has_background(nuisance_kinds of) {
  return of.trend || of.cycles || of.steps || of.baselines || of.memory;
}

typedef struct {
  nuisance_kinds allowed;
  grouping_list cycles;
  bool seeks_period; /* otherwise the cycles are all that there are */

} preparation;

typedef struct {
  series *data; /* with the columns net, and 0 where missing */
  timeline line;
  nuisance_kinds allowed;
  bool is_net; /* some column has lost a calendar or a baseline */
  int memory;  /* the deepest own lag */
  found_cycles found;
  const calendar *clock; /* a period that was found is its last cycle */
  double **table;        /* per variable: its calendar, or NULL */
  double **trust;        /* per measured column and row, or NULL where all are 1 */
} prepared_series;

/* No source is read further back than `tau`. */
prepared_series *prepare_series(job *work, const table *raw, int tau, const preparation *plan);

#endif
