#include "random_effects.h"

#include <math.h>

typedef struct {
  double estimate, size;
} effect;

typedef struct {
  const subject_table *from;
  pooled_effects out;
  effect *scratch;
} pooling;

typedef struct {
  double mean, squares, weight, squared_weight;
} weighted_sums;

static weighted_sums weigh(const effect *effects, int count, double between) {
  weighted_sums sums = {0};
  for (int i = 0; i < count; i++) {
    const double weight = 1 / (effects[i].size + between);
    sums.mean += weight * effects[i].estimate;
    sums.weight += weight;
    sums.squared_weight += weight * weight;
  }
  sums.mean /= sums.weight;
  for (int i = 0; i < count; i++) {
    const double away = effects[i].estimate - sums.mean;
    sums.squares += away * away / (effects[i].size + between);
  }
  return sums;
}

static void pool_task(void *context, int target, int worker) {
  const pooling *self = context;
  const subject_table *from = self->from;
  effect *effects = self->scratch + (size_t)worker * from->subjects;
  const size_t cells = (size_t)from->targets * from->block, first = (size_t)target * from->block;
  for (size_t cell = first; cell < first + from->block; cell++) {
    int count = 0;
    double scale = 0;
    for (size_t i = 0; i < (size_t)from->subjects; i++) {
      const effect own = {.estimate = from->estimate[i * cells + cell],
                          .size = from->size[i * from->targets + target]};
      if (isnan(own.estimate)) continue;
      effects[count++] = own;
      scale += from->variance[i * cells + cell] / own.size;
    }
    scale /= count;
    /* Variances are in units of `scale` from here on, so that no unit of the data overflows. */
    const double unit = sqrt(scale);
    for (int i = 0; i < count; i++) effects[i].estimate /= unit;
    const weighted_sums fixed = weigh(effects, count, 0);
    const double between = fmax(0, (fixed.squares - (count - 1)) /
                                       (fixed.weight - fixed.squared_weight / fixed.weight));
    const weighted_sums random = weigh(effects, count, between);
    self->out.mean[cell] = unit * random.mean;
    self->out.variance[cell] = scale * fmax(random.squares / (count - 1), 1) / random.weight;
    self->out.spread[cell] = unit * sqrt(between);
    self->out.subjects[cell] = count;
  }
}

void pool_subjects(job *work, const subject_table *from, pooled_effects out) {
  pooling self = {.from = from,
                  .out = out,
                  .scratch = NEW(work, effect, (size_t)work->threads * from->subjects)};
  job_run(work, "Means", from->targets, 40.0 * from->subjects * from->targets * from->block,
          pool_task, &self);
}
