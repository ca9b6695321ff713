/* Sparse counts, such as spikes, under a hidden drive. The drive multiplies their rates, and acts
 * on many time scales, so it is left free at each lag: a pair's expected coincidences are a factor
 * of the source times a factor of the target. */
#ifndef CITS_COINCIDENCES_H
#define CITS_COINCIDENCES_H

#include "moments.h"

/* The sum over time of a source's count times a target's, some steps later. */
typedef struct {
  double observed;
  double driven; /* what the rates and the drive give */
  double excess; /* over that and any group means */
} coincidence;

typedef struct coincidence_table {
  int variables;
  coincidence *cell; /* by lag, then source, then target */
  double
      *dispersion; /* per variable: its mean square over its mean, which is 1 for single events */
  double *scale;   /* per lag: the root of the quasi-Poisson dispersion, from the median pair */
  const moments *net; /* of the columns as they are */
  bool has_drive;     /* otherwise nothing is put down to one */
} coincidence_table;

/* NULL unless the variables are sparse counts, most of whose pairs coincide. */
const coincidence_table *find_coincidences(job *work, const series *data, bool is_net);

static inline coincidence *coincidence_at(const coincidence_table *self, node source, int target) {
  return self->cell + ((size_t)source.lag * self->variables + source.column) * self->variables +
         target;
}

/* The normal score of a pair's coincidences, if they are `excess` above what is expected. */
double coincidence_score(const coincidence_table *self, node source, int target, double excess);

#endif
