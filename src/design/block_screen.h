/* Most blocks of most equations are not needed. One pass over the data shows which are, and the
 * others never enter the cross-products. */
#ifndef CITS_BLOCK_SCREEN_H
#define CITS_BLOCK_SCREEN_H

#include "mixed.h"

enum { MAX_BACKGROUND = 1024 };

/* What a model has learned of its blocks. A column that is loaded stays so. */
typedef struct {
  block_variances variances;
  bool is_loaded[MAX_BACKGROUND], has_levels;
} block_state;

/* Every column that a model may hold. One without values is absent. */
typedef struct {
  block_column *column;
  int count;
  level_block levels;
  int n_curved; /* so many of the last blocks are curves */
} block_list;

typedef struct {
  const double *residual, *weight;
  const double *ones,
      *own_lag; /* the flat columns that a block must add to; the last may be NULL */
  int length;
  double rows;
  double *level_room; /* two entries per level */
} screened_residual;

/* Loads the columns that the residual calls for, and returns whether there are any. */
bool screen_blocks(const block_list *all, const screened_residual *left, block_state *state);

/* Adds the flat and the loaded columns to a model. `origin` gets each one's place in the list. */
void load_blocks(const block_list *all, const block_state *state, mixed *model, int *origin);

/* A model without offered columns, and where mixed_leftover() puts its results. */
typedef struct {
  mixed *model;
  int *origin;
  double *residual, *fitted, *level_effect;
} block_fit;

/* Fits the blocks that are loaded. */
void refit_blocks(const block_list *all, const double *response, const screened_residual *left,
                  int rounds, block_state *state, const block_fit *out);

/* Screens and fits in turn. Returns false, without a fit, if no block is called for. */
bool fit_blocks(const block_list *all, const double *response, const screened_residual *left,
                block_state *state, const block_fit *out);

#endif
