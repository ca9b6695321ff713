/* The test of a pair over all its lags. Its effect may have one of three shapes: a single lag, an
 * equal weight on the first few, or a weight of its own on each of them. */
#ifndef CITS_PAIRS_H
#define CITS_PAIRS_H

#include "citest/linear.h"
#include "search.h"

typedef enum { SINGLE_LAG, EQUAL_WEIGHTS, FREE_WEIGHTS, SHAPES } lag_shape;

/* A block is a source's lags from 1 to its length. The lengths halve from the longest. */
typedef struct {
  const search *owner;
  int n_lengths, length[MAX_BLOCK];
  double price[SHAPES][MAX_BLOCK]; /* in deviance, per length */
  double *p_value[SHAPES];         /* per pair, for the shapes of a block */
} pair_search;

pair_search pair_search_new(const search *owner);

/* Sets the prices to match the bar that a single lag must pass. Main thread only. */
void price_blocks(pair_search *self, double bar);

/* Makes fixed members of the blocks that beat their sources' single lags. Returns their total
 * surplus over those. */
double admit_blocks(const pair_search *self, search_worker *own);

/* What blocks would take off the score of all the models, which stay as they are. */
double block_surplus(const search *linear);

/* Tests the target's blocks, after its candidates. Those that could reach `level` are calibrated.
 */
void test_blocks(const pair_search *self, search_worker *own, double level);

/* Joins each pair's shapes in the request's `pair_p`, under shares that the clear pairs teach. */
void join_shapes(const pair_search *self);

#endif
