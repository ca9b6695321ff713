#include "block_screen.h"

#include <math.h>
#include <string.h>

/* In standard errors. A block with a lower score for its variance would gain about 1 in deviance.
 */
static const double LEAST_SCORE = 2.5;
/* A curve that came by chance would make every answer a simulation, so it must be clear. */
static const double LEAST_CURVE_SCORE = 8;
/* A column whose prior allows it fewer degrees of freedom waits for a later pass. */
static const double LEAST_DF = 0.01;

/* The score for a variance at 0, and its information. */
typedef struct {
  double score, information;
} variance_score;

static void add_score(variance_score *to, double profile, double squared_score, double squares) {
  to->score += profile * (squared_score - squares);
  to->information += profile * profile * squares * squares;
}

static double moment_estimate(variance_score of, double least) {
  return of.score > least * sqrt(2 * of.information) ? of.score / of.information : 0;
}

static bool screen_levels(level_block levels, const screened_residual *left, double noise,
                          block_state *state) {
  double *sum = memset(left->level_room, 0, (size_t)2 * levels.count * sizeof(double)),
         *size = sum + levels.count;
  for (int t = 0; t < left->length; t++) {
    sum[levels.level[t]] += left->weight[t] * left->residual[t];
    size[levels.level[t]] += left->weight[t];
  }
  variance_score found = {0};
  for (int g = 0; g < levels.count; g++) add_score(&found, 1, sum[g] * sum[g] / noise, size[g]);
  state->variances.of[LEVELS_BLOCK][0] = moment_estimate(found, LEAST_SCORE);
  return state->has_levels = state->variances.of[LEVELS_BLOCK][0] > 0;
}

static bool is_waiting(const block_list *all, const block_state *state, int k) {
  return all->column[k].values && all->column[k].block != FLAT_BLOCK && !state->is_loaded[k];
}

bool screen_blocks(const block_list *all, const screened_residual *left, block_state *state) {
  enum { ONES, OWN_LAG, RESIDUAL, GIVEN };
  const double *view[MAX_BACKGROUND + GIVEN] = {
      left->ones, left->own_lag ? left->own_lag : left->ones, left->residual};
  int count = GIVEN;
  for (int k = 0; k < all->count; k++)
    if (is_waiting(all, state, k)) view[count++] = all->column[k].values;
  double cross[GIVEN][MAX_BACKGROUND + GIVEN], squares[MAX_BACKGROUND];
  fill_cross_products(&(product){.a = {.column = view, .count = GIVEN},
                                 .b = {.column = view, .count = count},
                                 .weight = left->weight,
                                 .end = left->length,
                                 .out = cross[0],
                                 .stride = MAX_BACKGROUND + GIVEN});
  const double noise = cross[RESIDUAL][RESIDUAL] / left->rows, total = cross[ONES][ONES];
  if (!(noise > COLLINEAR_SHARE)) return false;
  const double mean = cross[ONES][OWN_LAG] / total,
               varying = cross[OWN_LAG][OWN_LAG] - mean * mean * total;

  variance_score score[MAX_BLOCKS][PROFILES] = {{{0}}};
  for (int k = 0, at = GIVEN; k < all->count; k++) {
    if (!is_waiting(all, state, k)) continue;
    const block_column *column = &all->column[k];
    const double shared = cross[OWN_LAG][at] - mean * cross[ONES][at];
    squares[k] = fmax(kernels.weighted_dot(view[at], view[at], left->weight, left->length) -
                          cross[ONES][at] * cross[ONES][at] / total -
                          (varying > COLLINEAR_SHARE * total ? shared * shared / varying : 0),
                      0);
    for (int h = 0; h < PROFILES; h++)
      add_score(&score[column->block][h], column->profile[h],
                cross[RESIDUAL][at] * cross[RESIDUAL][at] / noise, squares[k]);
    at++;
  }
  for (int b = 0; b < MAX_BLOCKS; b++) {
    double *variance = state->variances.of[b];
    const bool is_new_curve = b >= MAX_BLOCKS - all->n_curved && variance[0] + variance[1] == 0;
    for (int h = 0; h < PROFILES; h++)
      variance[h] = fmax(variance[h], moment_estimate(score[b][h], is_new_curve ? LEAST_CURVE_SCORE
                                                                                : LEAST_SCORE));
  }

  bool has_grown =
      all->levels.level && !state->has_levels && screen_levels(all->levels, left, noise, state);
  for (int k = 0; k < all->count; k++)
    if (is_waiting(all, state, k) &&
        prior_variance(&state->variances, &all->column[k]) * squares[k] > LEAST_DF)
      has_grown = state->is_loaded[k] = true;
  return has_grown;
}

void load_blocks(const block_list *all, const block_state *state, mixed *model, int *origin) {
  if (state->has_levels && all->levels.level) mixed_add_levels(model, all->levels);
  for (int k = 0; k < all->count; k++)
    if (all->column[k].values && !is_waiting(all, state, k))
      origin[mixed_add_background(model, all->column[k])] = k;
}

bool fit_blocks(const block_list *all, const double *response, const screened_residual *left,
                block_state *state, const block_fit *out) {
  enum { PASSES = 2, ROUNDS = 8 };
  screened_residual now = *left;
  bool has_any = false;
  for (int pass = 0; pass < PASSES && screen_blocks(all, &now, state); pass++) {
    has_any = true;
    refit_blocks(all, response, left, ROUNDS, state, out);
    now.residual = out->residual;
  }
  return has_any;
}

void refit_blocks(const block_list *all, const double *response, const screened_residual *left,
                  int rounds, block_state *state, const block_fit *out) {
  mixed_start(out->model, response, left->weight, left->rows);
  load_blocks(all, state, out->model, out->origin);
  mixed_cross(out->model);
  mixed_learn(out->model, &state->variances, NULL, 0, rounds);
  mixed_reduce(out->model, &state->variances);
  mixed_leftover(out->model, &(double){1}, out->residual, out->fitted, out->level_effect);
}
