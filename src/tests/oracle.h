/* The setting of the oracle test: a time-invariant graph. */
#ifndef CITS_ORACLE_H
#define CITS_ORACLE_H

typedef struct {
  int variables, n_edges;
  const int *from, *to, *lag; /* variables count from 0 */
  int depth;                  /* the graph is unrolled over lags 0 to depth */
} oracle_graph;

#endif
