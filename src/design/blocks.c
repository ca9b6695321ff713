#include "blocks.h"

#include <math.h>

#include "regression.h"
#include "trust.h"

typedef struct {
  sample recorded;
  ranking order;
  double *means, *centred, **column; /* the last two by rows */
} block_worker;

typedef struct {
  const prepared_series *prepared;
  const family *families;
  source_block *blocks;
  block_worker *workers;
} blocking;

static bool has_levels(const blocking *self, int variable) {
  return self->families && self->families[variable].n_levels > 2 &&
         is_nominal(&self->prepared->data->raw, variable);
}

/* Knots lie halfway between quantiles and even steps, so the bulk and the tails both get some. */
static void fill_bends(const series *data, int variable, block_worker *own, source_block *block) {
  const double *z = own->centred, *mask = own->recorded.mask, scale = data->column[variable].scale;
  const int rows = data->raw.rows, count = own->recorded.count;
  rank_rows(&own->order, z, mask, rows);
  const double low = z[own->order.entry[0].row], high = z[own->order.entry[count - 1].row];
  for (int k = 0; k < BENDS; k++) {
    const double share = (k + 0.5) / BENDS, place = share * (count - 1);
    const double quantile =
        (z[own->order.entry[(int)floor(place)].row] + z[own->order.entry[(int)ceil(place)].row]) /
        2;
    const double knot = (quantile + low + share * (high - low)) / 2;
    double *bend = own->column[k];
    for (int t = 0; t < rows; t++) bend[t] = z[t] > knot ? mask[t] * (z[t] - knot) : 0;
    const double centre = kernels.dot(bend, mask, data->length) / count,
                 slope = kernels.dot(bend, z, data->length) / count;
    kernels.combine((columns){.column = (const double *[]){bend, mask, z}, .count = 3},
                    (const double[]){1, -centre, -slope}, NULL, data->length, bend);
    block->terms[k] = (equation_term){.what = {.kind = BEND, .index = variable, .at = knot * scale},
                                      .centre = centre * scale,
                                      .slope = slope};
  }
}

static void block_task(void *context, int variable, int worker) {
  const blocking *self = context;
  const series *data = self->prepared->data;
  const series_column *column = &data->column[variable];
  const double *raw = data->raw.column[variable], *trust = self->prepared->trust[variable];
  block_worker *own = &self->workers[worker];
  source_block *block = &self->blocks[variable];
  if (!block->centred) return;
  sample_reset(&own->recorded, -1);
  /* A glitch would take the knots with it. */
  for (int t = 0; t < data->raw.rows; t++) {
    if (trust && trust[t] < LEAST_TRUST) drop_window(&own->recorded, t);
    own->centred[t] = own->recorded.mask[t] > 0 ? (raw[t] - column->centre) / column->scale : 0;
  }
  lay_out(&self->prepared->line, own->centred, block->centred);
  if (block->count > 0 && !has_levels(self, variable)) fill_bends(data, variable, own, block);
  for (int k = 0; k < block->count; k++) {
    if (has_levels(self, variable)) {
      block->terms[k].what =
          (term){.kind = LEVEL, .index = variable, .at = self->families[variable].level[k + 1]};
      for (int t = 0; t < data->raw.rows; t++)
        own->column[k][t] = raw[t] == block->terms[k].what.at;
    }
    if (data->is_panel)
      subtract_group_means((grouping){.level = data->raw.trial, .n_levels = data->trials},
                           own->recorded.mask, data->raw.rows, own->column[k], own->means);
    lay_out(&self->prepared->line, own->column[k], block->column[k]);
  }
  const columns all = {.column = (const double *const *)own->column, .count = block->count};
  cross_windows(&own->recorded, all, all, block->factor.entry, block->factor.stride);
  cholesky_rows(block->factor, 0, block->count);
}

const source_block *source_blocks(job *work, const prepared_series *prepared,
                                  const family *families, const bool *is_wanted) {
  const series *data = prepared->data;
  const int variables = data->raw.variables + (families ? 0 : data->raw.covariates);
  blocking self = {.prepared = prepared,
                   .families = families,
                   .blocks = NEW(work, source_block, variables),
                   .workers = NEW(work, block_worker, work->threads)};
  int most = 0;
  for (int j = 0; j < variables; j++) {
    if (!is_wanted[j]) continue;
    const int count = has_levels(&self, j)                    ? families[j].n_levels - 1
                      : families && families[j].n_levels == 2 ? 0
                                                              : BENDS;
    self.blocks[j] = (source_block){.count = count,
                                    .terms = NEW(work, equation_term, count),
                                    .column = timeline_vectors(work, &prepared->line, count),
                                    .centred = timeline_vector(work, &prepared->line),
                                    .factor = triangle_new(work, count)};
    most = larger(most, count);
  }
  for (int i = 0; i < work->threads; i++)
    self.workers[i] = (block_worker){.recorded = sample_new(work, data),
                                     .order = ranking_new(work, data->raw.rows),
                                     .means = NEW(work, double, 2 * data->trials),
                                     .centred = series_vector(work, data),
                                     .column = series_vectors(work, data, most)};
  job_run(work, "Curves", variables, 200.0 * variables * data->length, block_task, &self);
  return self.blocks;
}
