/* A linear mixed model, on cross-products. Its background is blocks of random effects, whose
 * variances are learned by marginal likelihood. Its offered columns are fixed effects, of which a
 * few are members. Nothing here calls R or LAPACK, so it runs in threads. */
#ifndef CITS_MIXED_H
#define CITS_MIXED_H

#include "linalg/cholesky.h"

enum { MAX_BLOCKS = 54, PROFILES = 2, FLAT_BLOCK = -1, LEVELS_BLOCK = 0 };

/* A column's prior variance, over that of the noise, is the sum of its block's two variances times
 * its own two profiles. So a block can learn how fast it fades with the lag or the frequency. */
typedef struct {
  const double *values;
  int block;
  double profile[PROFILES];
} block_column;

typedef struct {
  double of[MAX_BLOCKS][PROFILES];
} block_variances;

/* A weighted sum of `count` neighbouring offered columns. A single one needs no weights. */
typedef struct {
  int first, count;
  const double *weight;
} blend;

/* Offered column 0. */
#define RESPONSE ((blend){0, 1, NULL})

/* A mean per level, from 0. The block can be large, since its cross-products are diagonal. */
typedef struct {
  const int *level;
  int count;
} level_block;

typedef struct {
  int length;
  const double *weight;
  double rows;
  bool knows_noise; /* it is 1, as under a link */
  level_block levels;

  int size, crossed, n_background, n_offered;
  const double **values;
  block_column *background;
  int *background_at, *offered_at; /* among all the columns */
  triangle cross;
  double *level_weight, **level_sum;

  /* What mixed_reduce() leaves. */
  triangle reduced; /* the offered columns' cross-products, net of the background */
  double df;        /* of the noise, before any member */
  double occam;     /* what the blocks add to the deviance, beyond the penalised squares */
  double used;      /* the background's effective degrees of freedom */
  int n_active, *active;
  triangle solved;
  double *level_scale;

  struct mixed_scratch *scratch;
} mixed;

typedef struct {
  int length, background, offered, members, levels;
} mixed_room;

mixed mixed_new(job *work, mixed_room most);

/* Starts afresh, without levels. `rows` counts the rows with a weight. */
void mixed_start(mixed *self, const double *response, const double *weight, double rows);
void mixed_add_levels(mixed *self, level_block levels);
/* These return the column's place among its kind. */
int mixed_add_background(mixed *self, block_column column);
int mixed_offer(mixed *self, const double *values);
/* Reads the data for the columns that were added since the last call. */
void mixed_cross(mixed *self);

/* Copies all the cross-products out; or in again for the same columns, in place of reading them. */
void mixed_save(const mixed *self, double *out);
void mixed_restore(mixed *self, const double *saved);

bool has_blocks(const mixed *self);

static inline double prior_variance(const block_variances *variances, const block_column *of) {
  return variances->of[of->block][0] * of->profile[0] +
         variances->of[of->block][1] * of->profile[1];
}

/* Moves the variances towards their best, in up to so many rounds, and returns the deviance: minus
 * twice the log marginal likelihood, less a constant. */
double mixed_learn(const mixed *self, block_variances *variances, const blend *members, int count,
                   int rounds);

/* Takes the background out of the offered columns. The rest needs this. */
void mixed_reduce(mixed *self, const block_variances *variances);

/* Of two blends, in a symmetric matrix. */
double blend_cross(triangle cross, blend one, blend other);
/* Adds `times` a blend to a coefficient per offered column. */
void add_blend(blend part, double times, double *coefficient);

/* Per active background column: minus its coefficient in the regression of an offered one. */
static inline const double *mixed_slopes(const mixed *self, int offered) {
  return triangle_row(self->solved, self->n_active + offered) + self->n_active + self->n_offered;
}

/* A row of the inverse of the active background's Cholesky factor. */
static inline const double *mixed_inverse_factor(const mixed *self, int row) {
  return triangle_row(self->solved, row) + self->n_active + self->n_offered;
}

/* Adds to `out` a combination of the active background, in which the coordinates are those of its
 * Cholesky factor. */
void mixed_add_whitened(const mixed *self, const double *coordinate, double times, double *out);

/* What the background leaves of a sum of the offered columns, on the rows with a weight. `fitted`
 * gets each background column's coefficient, and `level_effect` each level's. Both may be NULL. */
void mixed_leftover(const mixed *self, const double *coefficient, double *out, double *fitted,
                    double *level_effect);

#endif
