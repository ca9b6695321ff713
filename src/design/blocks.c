#include "blocks.h"

#include <string.h>

#include "regression.h"

typedef struct {
  sample recorded;
  ranking order;
  double *means;
} block_worker;

typedef struct {
  const term_source *source;
  const family *families;
  const bool *has_levels;
  source_block *blocks;
  block_worker *workers;
} blocking;

/* Knots lie halfway between quantiles and even steps, so the bulk and the tails both get some. */
static void fill_bends(const series *data, int variable, block_worker *own, source_block *block) {
  const double *z = block->centred, *mask = own->recorded.mask,
               scale = data->column[variable].scale;
  const int rows = data->raw.rows, count = own->recorded.count;
  rank_rows(&own->order, z, mask, rows);
  const double low = z[own->order.entry[0].row], high = z[own->order.entry[count - 1].row];
  for (int k = 0; k < BENDS; k++) {
    const double share = (k + 0.5) / BENDS, place = share * (count - 1);
    const double quantile =
        (z[own->order.entry[(int)floor(place)].row] + z[own->order.entry[(int)ceil(place)].row]) /
        2;
    const double knot = (quantile + low + share * (high - low)) / 2;
    double *bend = block->column[k];
    for (int t = 0; t < rows; t++) bend[t] = z[t] > knot ? mask[t] * (z[t] - knot) : 0;
    const double centre = kernels.dot(bend, mask, data->length) / count,
                 slope = kernels.dot(bend, z, data->length) / count;
    kernels.combine((columns){(const double *[]){bend, mask, z}, 3},
                    (const double[]){1, -centre, -slope}, NULL, data->length, bend);
    block->terms[k] = (equation_term){
        {BEND, variable, .at = knot * scale}, .centre = centre * scale, .slope = slope};
  }
}

static void block_task(void *context, int variable, int worker) {
  const blocking *self = context;
  const series *data = self->source->data;
  const series_column *column = &data->column[variable];
  const double *raw = data->raw.column[variable];
  block_worker *own = &self->workers[worker];
  source_block *block = &self->blocks[variable];
  sample_reset(&own->recorded, -1);
  sample_require(&own->recorded, (node){variable, 0});
  for (int t = 0; t < data->raw.rows; t++)
    block->centred[t] = isnan(raw[t]) ? 0 : (raw[t] - column->centre) / column->scale;
  if (block->count > 0 && !self->has_levels[variable]) fill_bends(data, variable, own, block);
  for (int k = 0; k < block->count; k++) {
    if (self->has_levels[variable]) {
      block->terms[k].what = (term){LEVEL, variable, .at = self->families[variable].level[k + 1]};
      for (int t = 0; t < data->raw.rows; t++)
        block->column[k][t] = raw[t] == block->terms[k].what.at;
    }
    absorb_column(self->source, own->recorded.mask, block->column[k], own->means);
  }
  const columns all = {(const double *const *)block->column, block->count};
  cross_windows(&own->recorded, all, all, block->factor.entry, block->factor.stride);
  for (int k = 0; k < block->count; k++) cholesky_row(block->factor, k);
}

const source_block *source_blocks(job *work, const term_source *source, const family *families,
                                  const bool *has_levels) {
  const series *data = source->data;
  const int variables = data->raw.variables;
  blocking self = {source, families, has_levels, NEW(work, source_block, variables),
                   NEW(work, block_worker, work->threads)};
  for (int j = 0; j < variables; j++) {
    const int count = has_levels[j]               ? families[j].n_levels - 1
                      : families[j].n_levels == 2 ? 0
                                                  : BENDS;
    self.blocks[j] =
        (source_block){count, NEW(work, equation_term, count), series_vectors(work, data, count),
                       series_vector(work, data), triangle_new(work, count)};
  }
  for (int i = 0; i < work->threads; i++)
    self.workers[i] =
        (block_worker){unweighted_sample_new(work, data), ranking_new(work, data->raw.rows),
                       NEW(work, double, 2 * source->absorbed.most_levels)};
  job_run(work, "Curves", variables, 200.0 * variables * data->length, block_task, &self);
  return self.blocks;
}
