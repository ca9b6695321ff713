/* The conditioning sets of one size that PC tries for a pair of nodes. */
#ifndef CITS_SUBSETS_H
#define CITS_SUBSETS_H

#include "design/elimination.h"

typedef struct {
  int one, other;
  const int *pool;
  int n_pool;
  int n_unshared; /* a set that is not empty must hold one of the first so many */
  int size;
  const double *strength; /* the pair's weakest z so far, which a visit may lower */
} subset_list;

/* Passes over the sets under which Fisher's z cannot be the weakest yet. Sets that start alike
 * share their eliminations, so each costs a few multiplications. */
typedef struct {
  job *work;
  const moments *known;
  elimination levels;
  node *nodes;
  unsigned steps;
} subset_screen;

subset_screen subset_screen_new(job *work, const moments *known, int most_pool, int size);

/* True means stop. */
typedef bool (*subset_visitor)(void *context, const int *members);

/* Visits the sets in lexicographic order: all of them if `screen` is NULL. Returns whether it was
 * stopped. */
bool visit_subsets(const subset_list *sets, subset_screen *screen, subset_visitor visit,
                   void *context);

/* A z that the pair exceeds given any subset of the pool, with its sign; 0 if none is known. */
double least_z(const subset_list *sets, subset_screen *screen);

#endif
