#include "mixed.h"

#include <math.h>
#include <string.h>

#include "linalg/vectors.h"

/* A column whose prior allows it fewer degrees of freedom than this stays out of the solution. */
static const double LEAST_DF = 2e-3;
/* Learning ends once a round gains less than this in deviance. */
static const double LEAST_GAIN = 0.05;
/* A prior variance times its column's sum of squares. Beyond it, a prior is flat to rounding. */
static const double WIDEST_PRIOR = 1e13;

/* The normal equations of the active background, some blends and the response, each row followed by
 * one of the identity matrix. Elimination turns that into the inverse of the factor. */
typedef struct {
  int n_active, size;
  int *active;
  triangle rows;
  double *level_scale; /* per level: 1 over its weight plus its penalty; NULL without levels */
} normal_equations;

typedef struct mixed_scratch {
  double *entries, *level_scale, *negative_scale, *level_part, *coefficient, *weights, *variance;
  double **blend_sum;
  const double **views, **level_views;
  int *active;
  blend *blends;
} mixed_scratch;

static size_t equation_cells(int size) { return (size_t)size * padded(2 * size); }

mixed mixed_new(job *work, mixed_room most) {
  const int all = most.background + most.offered, learned = most.background + most.members + 1,
            levels = padded(most.levels);
  mixed self = {.length = most.length,
                .values = NEW(work, const double *, all),
                .background = NEW(work, block_column, most.background),
                .background_at = NEW(work, int, most.background),
                .offered_at = NEW(work, int, most.offered),
                .cross = triangle_new(work, all),
                .level_weight = NEW(work, double, levels),
                .level_sum = vectors_new(work, 0, levels, all),
                .reduced.entry = NEW(work, double, (size_t)most.offered *padded(most.offered)),
                .active = NEW(work, int, most.background),
                .solved.entry = NEW(work, double, equation_cells(all)),
                .level_scale = NEW(work, double, levels),
                .scratch = NEW(work, mixed_scratch, 1)};
  const int widest = larger(all, learned) + 1;
  *self.scratch = (mixed_scratch){.entries = NEW(work, double, equation_cells(learned)),
                                  .level_scale = NEW(work, double, levels),
                                  .negative_scale = NEW(work, double, levels),
                                  .level_part = NEW(work, double, levels),
                                  .coefficient = NEW(work, double, widest),
                                  .weights = NEW(work, double, widest),
                                  .variance = NEW(work, double, padded(widest)),
                                  .blend_sum = vectors_new(work, 0, levels, most.members + 1),
                                  .views = NEW(work, const double *, widest),
                                  .level_views = NEW(work, const double *, widest),
                                  .active = NEW(work, int, most.background),
                                  .blends = NEW(work, blend, widest)};
  return self;
}

void mixed_start(mixed *self, const double *response, const double *weight, double rows) {
  self->weight = weight;
  self->rows = rows;
  self->knows_noise = false;
  self->levels = (level_block){.level = NULL, .count = 0};
  self->size = self->crossed = self->n_background = self->n_offered = 0;
  mixed_offer(self, response);
}

static void sum_by_level(const mixed *self, const double *values, double *out) {
  memset(out, 0, padded(self->levels.count) * sizeof(double));
  for (int t = 0; t < self->length; t++)
    out[self->levels.level[t]] += self->weight[t] * (values ? values[t] : 1);
}

void mixed_add_levels(mixed *self, level_block levels) {
  self->levels = levels;
  sum_by_level(self, NULL, self->level_weight);
}

int mixed_add_background(mixed *self, block_column column) {
  self->background[self->n_background] = column;
  self->values[self->background_at[self->n_background] = self->size++] = column.values;
  return self->n_background++;
}

int mixed_offer(mixed *self, const double *values) {
  self->values[self->offered_at[self->n_offered] = self->size++] = values;
  return self->n_offered++;
}

bool has_blocks(const mixed *self) {
  for (int k = 0; k < self->n_background; k++)
    if (self->background[k].block != FLAT_BLOCK) return true;
  return self->levels.level;
}

void mixed_cross(mixed *self) {
  const int known = self->crossed, count = self->size - known;
  for (int i = known; self->levels.level && i < self->size; i++)
    sum_by_level(self, self->values[i], self->level_sum[i]);
  fill_cross_products(&(product){.a = {.column = self->values + known, .count = count},
                                 .b = {.column = self->values, .count = self->size},
                                 .weight = self->weight,
                                 .end = self->length,
                                 .lower_only = true,
                                 .out = triangle_row(self->cross, known),
                                 .stride = self->cross.stride});
  for (int i = known; i < self->size; i++)
    for (int j = 0; j < i; j++) triangle_row(self->cross, j)[i] = triangle_row(self->cross, i)[j];
  self->crossed = self->size;
}

void mixed_save(const mixed *self, double *out) {
  for (int i = 0; i < self->size; i++)
    memcpy(out + (size_t)i * self->size, triangle_row(self->cross, i), self->size * sizeof(double));
}

void mixed_restore(mixed *self, const double *saved) {
  for (int i = 0; i < self->size; i++) {
    memcpy(triangle_row(self->cross, i), saved + (size_t)i * self->size,
           self->size * sizeof(double));
    if (self->levels.level) sum_by_level(self, self->values[i], self->level_sum[i]);
  }
  self->crossed = self->size;
}

static double blend_weight(blend of, int k) { return of.weight ? of.weight[k] : 1; }

double blend_cross(triangle cross, blend one, blend other) {
  double sum = 0;
  for (int a = 0; a < one.count; a++) {
    const double *row = triangle_row(cross, one.first + a) + other.first;
    sum += blend_weight(one, a) * (other.weight ? small_dot(row, other.weight, other.count) : *row);
  }
  return sum;
}

void add_blend(blend part, double times, double *coefficient) {
  for (int k = 0; k < part.count; k++) coefficient[part.first + k] += times * blend_weight(part, k);
}

static double own_squares(const mixed *self, int background) {
  return triangle_row(self->cross,
                      self->background_at[background])[self->background_at[background]];
}

/* 0 for a flat prior. */
static double penalty(const mixed *self, const block_variances *variances, int background) {
  const block_column *column = &self->background[background];
  if (column->block == FLAT_BLOCK) return 0;
  return fmax(1 / prior_variance(variances, column), own_squares(self, background) / WIDEST_PRIOR);
}

static double level_squares(const mixed *self) { return self->rows / self->levels.count; }

/* The levels are eliminated first, by their diagonal. */
static void take_out_levels(const mixed *self, const normal_equations *system, double variance) {
  const mixed_scratch *room = self->scratch;
  const int width = padded(self->levels.count);
  for (int g = 0; g < width; g++)
    room->negative_scale[g] =
        -(system->level_scale[g] = 1 / (self->level_weight[g] + 1 / variance));
  for (int i = 0, blended = 0; i < system->size; i++) {
    const blend own = room->blends[i];
    room->level_views[i] = self->level_sum[own.first];
    if (!own.weight) continue;
    kernels.combine(
        (columns){.column = (const double **)self->level_sum + own.first, .count = own.count},
        own.weight, NULL, width, room->blend_sum[blended]);
    room->level_views[i] = room->blend_sum[blended++];
  }
  const columns all = {.column = room->level_views, .count = system->size};
  kernels.cross_products(&(product){.a = all,
                                    .b = all,
                                    .weight = room->negative_scale,
                                    .end = width,
                                    .lower_only = true,
                                    .out = system->rows.entry,
                                    .stride = system->rows.stride});
}

/* `offered` is NULL for each of the first `count` offered columns. Otherwise the response follows.
 */
static void fill_equations(const mixed *self, const block_variances *variances,
                           const blend *offered, int count, normal_equations *system) {
  blend *all = self->scratch->blends;
  int size = 0;
  for (int k = 0; k < self->n_background; k++) {
    if (!(own_squares(self, k) > LEAST_DF * penalty(self, variances, k))) continue;
    system->active[size] = k;
    all[size++] = (blend){.first = self->background_at[k], .count = 1, .weight = NULL};
  }
  system->n_active = size;
  for (int i = 0; i < count + (offered != NULL); i++) {
    all[size] = !offered    ? (blend){.first = i, .count = 1, .weight = NULL}
                : i < count ? offered[i]
                            : RESPONSE;
    all[size].first = self->offered_at[all[size].first];
    size++;
  }
  system->size = size;
  system->rows.stride = padded(2 * size);
  memset(system->rows.entry, 0, size * system->rows.stride * sizeof(double));
  const double variance = variances->of[LEVELS_BLOCK][0];
  if (self->levels.level && variance * self->rows > LEAST_DF)
    take_out_levels(self, system, fmin(variance, WIDEST_PRIOR / level_squares(self)));
  else
    system->level_scale = NULL;
  /* The levels leave the lower triangle, and elimination reads the upper. */
  for (int i = 0; i < size; i++) {
    double *row = triangle_row(system->rows, i);
    const double *cross = triangle_row(self->cross, all[i].first);
    const int plain = i < system->n_active ? system->n_active : i;
    for (int j = i + 1; system->level_scale && j < size; j++)
      row[j] = triangle_row(system->rows, j)[i];
    for (int j = i; j < plain; j++) row[j] += cross[all[j].first];
    for (int j = plain; j < size; j++)
      row[j] += all[i].weight || all[j].weight ? blend_cross(self->cross, all[i], all[j])
                                               : cross[all[j].first];
    if (i < system->n_active) row[i] += penalty(self, variances, system->active[i]);
  }
}

/* Gauss's elimination of the first `pivots` rows, each scaled as in Cholesky's factor. A collinear
 * one becomes zeros. */
static void eliminate(const mixed *self, const normal_equations *system, int pivots) {
  const mixed_scratch *room = self->scratch;
  for (int i = 0; i < system->size; i++) {
    double *row = triangle_row(system->rows, i), left = row[i];
    const int above = smaller(i, pivots), begin = i - i % VECTOR_PADDING;
    for (int k = 0; k < above; k++) {
      const double *pivot = triangle_row(system->rows, k);
      room->views[k] = pivot + begin;
      room->weights[k] = -pivot[i];
      left -= pivot[i] * pivot[i];
    }
    room->views[above] = row + begin;
    room->weights[above] = 1;
    if (i < pivots) {
      const double whole = blend_cross(self->cross, room->blends[i], room->blends[i]),
                   scale = left > COLLINEAR_SHARE * whole ? 1 / sqrt(left) : 0;
      for (int k = 0; k <= above; k++) room->weights[k] *= scale;
      row[system->size + i] = 1;
    }
    kernels.combine((columns){.column = room->views, .count = above + 1}, room->weights, NULL,
                    padded(system->size + smaller(i + 1, pivots)) - begin, row + begin);
  }
}

static const double *inverse_row(const normal_equations *system, int i) {
  return triangle_row(system->rows, i) + system->size;
}

/* The diagonal of the inverse of the first `pivots` rows. */
static const double *posterior_variances(const mixed *self, const normal_equations *system,
                                         int pivots) {
  double *variance = memset(self->scratch->variance, 0, pivots * sizeof(double));
  for (int i = 0; i < pivots; i++) {
    const double *row = inverse_row(system, i);
    for (int k = 0; k <= i; k++) variance[k] += row[k] * row[k];
  }
  return variance;
}

/* The levels' degrees of freedom, if they were alone. */
static double lone_level_df(const mixed *self, const normal_equations *system) {
  return kernels.dot(self->level_weight, system->level_scale, padded(self->levels.count));
}

static double level_df(const mixed *self, const normal_equations *system, int pivots,
                       double variance) {
  const mixed_scratch *room = self->scratch;
  const int width = padded(self->levels.count);
  double df = lone_level_df(self, system);
  for (int i = 0; i < pivots; i++) {
    kernels.combine((columns){.column = room->level_views, .count = i + 1}, inverse_row(system, i),
                    system->level_scale, width, room->level_part);
    df -= kernels.dot(room->level_part, room->level_part, width) / variance;
  }
  return df;
}

/* The rows, less the flat columns that are not collinear. */
static double noise_df(const mixed *self, const normal_equations *system) {
  double df = self->rows;
  for (int i = 0; i < system->n_active; i++)
    df -= self->background[system->active[i]].block == FLAT_BLOCK &&
          triangle_row(system->rows, i)[i] > 0;
  return df;
}

static double penalised_squares(const mixed *self, const normal_equations *system) {
  return fmax(triangle_row(system->rows, system->size - 1)[system->size - 1],
              COLLINEAR_SHARE * self->cross.entry[0]);
}

/* The flat columns' part makes the likelihood the restricted one. It is no price. */
static double occam_term(const mixed *self, const block_variances *variances,
                         const normal_equations *system, bool is_restricted) {
  double sum = 0;
  for (int i = 0; i < system->n_active; i++) {
    const double pivot = triangle_row(system->rows, i)[i],
                 prior = penalty(self, variances, system->active[i]);
    if (pivot > 0 && (prior > 0 || is_restricted))
      sum += log(pivot * pivot / (prior > 0 ? prior : 1));
  }
  for (int g = 0; system->level_scale && g < self->levels.count; g++)
    sum -= log1p(-self->level_weight[g] * system->level_scale[g]);
  return sum;
}

static double deviance_of(const mixed *self, const block_variances *variances,
                          const normal_equations *system) {
  const double squares = penalised_squares(self, system);
  return (self->knows_noise ? squares : noise_df(self, system) * log(squares)) +
         occam_term(self, variances, system, true);
}

/* MacKay's update: a block's squared weights over its effective degrees of freedom. A column counts
 * for each profile by that one's share of its variance. The share of their degrees of freedom that
 * the levels keep beside the columns is costly and hardly moves, so it is computed where it is NaN.
 */
static void update_variances(const mixed *self, const normal_equations *system,
                             block_variances *variances, double *level_share) {
  const int pivots = system->size - 1;
  const double *posterior = posterior_variances(self, system, pivots),
               *minus_weight = inverse_row(system, pivots);
  const double df = noise_df(self, system) - (pivots - system->n_active),
               noise = self->knows_noise ? 1 : penalised_squares(self, system) / fmax(df, 1);
  block_variances squares = {{{0}}}, used = {{{0}}};
  for (int i = 0; i < system->n_active; i++) {
    const block_column *column = &self->background[system->active[i]];
    const double precision = penalty(self, variances, system->active[i]);
    for (int h = 0; precision > 0 && posterior[i] > 0 && h < PROFILES; h++) {
      const double share = variances->of[column->block][h] * column->profile[h] * precision;
      squares.of[column->block][h] += share * minus_weight[i] * minus_weight[i] * precision;
      used.of[column->block][h] += share * (1 - posterior[i] * precision);
    }
  }
  if (system->level_scale) {
    const mixed_scratch *room = self->scratch;
    const int width = padded(self->levels.count);
    const double variance = variances->of[LEVELS_BLOCK][0];
    if (isnan(*level_share))
      *level_share = level_df(self, system, pivots, variance) / lone_level_df(self, system);
    used.of[LEVELS_BLOCK][0] = *level_share * lone_level_df(self, system);
    memcpy(room->weights, minus_weight, pivots * sizeof(double));
    room->weights[pivots] = 1;
    kernels.combine((columns){.column = room->level_views, .count = pivots + 1}, room->weights,
                    system->level_scale, width, room->level_part);
    squares.of[LEVELS_BLOCK][0] = kernels.dot(room->level_part, room->level_part, width) / variance;
  }
  for (int b = 0; b < MAX_BLOCKS; b++)
    for (int h = 0; h < PROFILES; h++)
      variances->of[b][h] *= used.of[b][h] > 0 ? squares.of[b][h] / noise / used.of[b][h] : 0;
}

/* An update is a factor, so a variance near 0 is first raised to about one degree of freedom. */
static bool revive_blocks(const mixed *self, block_variances *variances) {
  block_variances size = {{{0}}};
  for (int k = 0; k < self->n_background; k++)
    for (int h = 0; self->background[k].block != FLAT_BLOCK && h < PROFILES; h++)
      size.of[self->background[k].block][h] +=
          self->background[k].profile[h] * own_squares(self, k);
  if (self->levels.level) size.of[LEVELS_BLOCK][0] = self->rows;
  bool has_changed = false;
  for (int b = 0; b < MAX_BLOCKS; b++)
    for (int h = 0; h < PROFILES; h++) {
      if (!(size.of[b][h] > 0 && variances->of[b][h] * size.of[b][h] < 1)) continue;
      variances->of[b][h] = 1 / size.of[b][h];
      has_changed = true;
    }
  return has_changed;
}

double mixed_learn(const mixed *self, block_variances *variances, const blend *members, int count,
                   int rounds) {
  const mixed_scratch *room = self->scratch;
  block_variances next = *variances;
  double least = INFINITY, last = INFINITY, level_share = NAN;
  for (int round = 0; round <= rounds; round++) {
    normal_equations system = {
        .active = room->active, .rows.entry = room->entries, .level_scale = room->level_scale};
    fill_equations(self, &next, members ? members : &RESPONSE, count, &system);
    eliminate(self, &system, system.size - 1);
    const double deviance = deviance_of(self, &next, &system);
    if (deviance < least) *variances = next;
    least = fmin(least, deviance);
    if (round == rounds || (round > 1 && !(deviance < last - LEAST_GAIN))) break;
    const block_variances before = next;
    update_variances(self, &system, &next, &level_share);
    last = round == 0 && revive_blocks(self, &next) ? INFINITY : deviance;
    bool has_moved = false;
    for (int block = 0; block < MAX_BLOCKS; block++)
      for (int k = 0; k < PROFILES; k++) has_moved |= before.of[block][k] != next.of[block][k];
    if (!has_moved) break;
  }
  return least;
}

void mixed_reduce(mixed *self, const block_variances *variances) {
  normal_equations system = {
      .active = self->active, .rows = self->solved, .level_scale = self->level_scale};
  memset(self->level_scale, 0, self->levels.count * sizeof(double));
  fill_equations(self, variances, NULL, self->n_offered, &system);
  const int pivots = self->n_active = system.n_active;
  eliminate(self, &system, pivots);
  self->solved = system.rows;
  self->df = noise_df(self, &system);
  self->occam = occam_term(self, variances, &system, false);
  self->reduced.stride = padded(self->n_offered);
  for (int i = 0; i < self->n_offered; i++)
    for (int j = i; j < self->n_offered; j++)
      triangle_row(self->reduced, i)[j] = triangle_row(self->reduced, j)[i] =
          triangle_row(system.rows, pivots + i)[pivots + j];

  const double *posterior = posterior_variances(self, &system, pivots);
  self->used = 0;
  for (int i = 0; i < pivots; i++)
    if (posterior[i] > 0)
      self->used += 1 - posterior[i] * penalty(self, variances, self->active[i]);
  if (system.level_scale)
    self->used += level_df(self, &system, pivots, variances->of[LEVELS_BLOCK][0]);
}

void mixed_leftover(const mixed *self, const double *coefficient, double *out, double *fitted,
                    double *level_effect) {
  const mixed_scratch *room = self->scratch;
  double *weights = memset(room->weights, 0, self->n_active * sizeof(double));
  int count = self->n_active;
  for (int i = 0; i < self->n_offered; i++) {
    if (coefficient[i] == 0) continue;
    const double *slope = mixed_slopes(self, i);
    for (int k = 0; k < self->n_active; k++) weights[k] += coefficient[i] * slope[k];
    room->views[count] = self->values[self->offered_at[i]];
    room->level_views[count] = self->level_sum[self->offered_at[i]];
    weights[count++] = coefficient[i];
  }
  if (fitted) memset(fitted, 0, self->n_background * sizeof(double));
  for (int k = 0; k < self->n_active; k++) {
    room->views[k] = self->values[self->background_at[self->active[k]]];
    room->level_views[k] = self->level_sum[self->background_at[self->active[k]]];
    if (fitted) fitted[self->active[k]] = -weights[k];
  }
  kernels.combine((columns){.column = room->views, .count = count}, weights, NULL, self->length,
                  out);
  if (self->levels.level) {
    kernels.combine((columns){.column = room->level_views, .count = count}, weights,
                    self->level_scale, padded(self->levels.count), room->level_part);
    for (int t = 0; t < self->length; t++) out[t] -= room->level_part[self->levels.level[t]];
    if (level_effect) memcpy(level_effect, room->level_part, self->levels.count * sizeof(double));
  }
  for (int t = 0; t < self->length; t++) out[t] = self->weight[t] > 0 ? out[t] : 0;
}

void mixed_add_whitened(const mixed *self, const double *coordinate, double times, double *out) {
  const mixed_scratch *room = self->scratch;
  for (int a = 0; a < self->n_active; a++) {
    room->views[a] = self->values[self->background_at[self->active[a]]];
    room->weights[a] = 0;
    for (int k = a; k < self->n_active; k++)
      room->weights[a] += times * mixed_inverse_factor(self, k)[a] * coordinate[k];
  }
  room->views[self->n_active] = out;
  room->weights[self->n_active] = 1;
  kernels.combine((columns){.column = room->views, .count = self->n_active + 1}, room->weights,
                  NULL, self->length, out);
}
