#include "changes.h"

#include <string.h>

#include "linalg/vectors.h"
#include "spread_changes.h"
#include "trend_changes.h"

/* The screen tries the ends of so many blocks of rows, for a batch of targets at a time. */
enum { BLOCKS = 32, BATCH = 8, SHORTLISTED = 3 };
/* A block's end misses the best date, so the screen asks for this share of the squared score. */
static const double SCREEN_SHARE = 0.6;

typedef struct {
  dating dates;
  double *batch[BATCH]; /* the weighted residuals */
  double *sums;         /* [block, target of the batch, candidate] */
} change_worker;

typedef struct {
  job *work;
  change_request request;
  int blocks, block_rows;
  double *share, *precision; /* [block, candidate]: its squares up to there, and 1 / the variance */
  double screen_bar;
  change_worker *workers;
  change_list *list;
} scanning;

/* The running sums of each vector's products with every candidate, up to each block's end. */
static void sum_blocks(const scanning *self, columns of, double *sums) {
  const residual_scan *scan = self->request.scan;
  const size_t stride = scan->candidates.count, layer = BATCH * stride;
  for (int b = 0; b < self->blocks; b++) {
    double *out = sums + b * layer;
    if (b == 0)
      memset(out, 0, of.count * stride * sizeof(double));
    else
      memcpy(out, out - layer, of.count * stride * sizeof(double));
    kernels.cross_products(&(product){.a = of,
                                      .b = scan->candidates,
                                      .begin = b * self->block_rows,
                                      .end = smaller((b + 1) * self->block_rows, scan->length),
                                      .out = out,
                                      .stride = stride});
  }
}

/* The candidates whose plain scores stand out. */
static void screen(const scanning *self, const dating *own, const double *sums,
                   const double *weighted, leader found[SHORTLISTED]) {
  const residual_scan *scan = self->request.scan;
  const size_t count = scan->candidates.count, layer = BATCH * count;
  const double *total = sums + (self->blocks - 1) * layer;
  const double bar = self->screen_bar * kernels.dot(weighted, weighted, scan->length) / scan->rows;

  for (size_t c = 0; c < count; c++) {
    double best = 0;
    for (int b = 0; b < self->blocks - 1; b++) {
      const double bridge = sums[b * layer + c] - self->share[b * count + c] * total[c],
                   score = bridge * bridge * self->precision[b * count + c];
      if (score > best) best = score;
    }
    if (best > bar && c != LEVEL_CANDIDATE && own->equation->is_open[c])
      keep_leader(found, SHORTLISTED, (leader){.size = best, .index = (int)c});
  }
}

/* Adds the strongest change that passes. The level is always tried, since a trend hides it from the
 * screen, and so is a weight that has changed before. */
static bool add_change(const scanning *self, dating *own, const double *sums,
                       const double *weighted, change_list *list) {
  int tried[1 + SHORTLISTED + MOST_CHANGES] = {LEVEL_CANDIDATE}, count = 1;
  leader screened[SHORTLISTED] = {{0}};
  screen(self, own, sums, weighted, screened);
  for (int i = 0; i < SHORTLISTED && screened[i].size > 0; i++) tried[count++] = screened[i].index;
  for (int i = 0; i < list->count; i++) {
    int place = 0;
    while (place < count && tried[place] != list->found[i].candidate) place++;
    if (place == count) tried[count++] = list->found[i].candidate;
  }
  double best = 0;
  for (int i = 0; i < count; i++) {
    double score;
    const change found = date_candidate(own, list, -1, tried[i], &score);
    if (!(found.p_value <= self->request.alpha && score > best)) continue;
    best = score;
    list->found[list->count] = found;
  }
  list->count += best > 0;
  return best > 0;
}

static void batch_task(void *context, int task, int worker) {
  const scanning *self = context;
  const residual_scan *scan = self->request.scan;
  dating *own = &self->workers[worker].dates;
  double **batch = self->workers[worker].batch, *all_sums = self->workers[worker].sums;
  const int first = task * BATCH, count = smaller(BATCH, scan->targets - first);
  for (int i = 0; i < count; i++) {
    const scanned_equation *equation = &scan->equation[first + i];
    kernels.multiply(equation->residual, equation->root, scan->length, batch[i]);
    kernels.multiply(batch[i], equation->root, scan->length, batch[i]);
  }
  sum_blocks(self, (columns){.column = (const double *const *)batch, .count = count}, all_sums);
  for (int i = 0; i < count && !job_stopped(self->work); i++) {
    change_list *list = &self->list[first + i];
    double *sums = all_sums + (size_t)i * scan->candidates.count;
    own->equation = &scan->equation[first + i];
    own->reading = AS_FITTED;
    while (list->count < MOST_CHANGES && !job_stopped(self->work) &&
           add_change(self, own, sums, batch[i], list)) {
      refit_changed(own, list, -1, NULL);
      kernels.multiply(own->residual, own->equation->root, scan->length, batch[i]);
      sum_blocks(self, (columns){.column = (const double *const *)batch + i, .count = 1}, sums);
    }
    settle_changes(own, list, self->request.alpha);
    reread_trend(own, list);
    add_up_sizes(own, list);
    add_spread_changes(own, list);
  }
}

static void prepare_screen(scanning *self) {
  const residual_scan *scan = self->request.scan;
  const size_t count = scan->candidates.count;
  self->block_rows = padded(larger((scan->length + BLOCKS - 1) / BLOCKS, SHORTEST_SPAN));
  self->blocks = (scan->length + self->block_rows - 1) / self->block_rows;
  self->share = NEW(self->work, double, self->blocks *count);
  self->precision = NEW(self->work, double, self->blocks *count);
  for (size_t c = 0; c < count; c++) {
    double total = 0;
    for (int b = 0, t = 0; b < self->blocks; b++, t += self->block_rows) {
      const double *values = scan->candidates.column[c] + t;
      total += dot_product(values, values, smaller(self->block_rows, scan->rows - t));
      self->share[b * count + c] = total;
    }
    for (int b = 0; b < self->blocks && total > 0; b++) {
      const double share = self->share[b * count + c] /= total;
      if (share > 0 && share < 1)
        self->precision[b * count + c] = 1 / (total * share * (1 - share));
    }
  }
  double bar = 2;
  while (best_date_tail(bar, scan->rows) * self->request.weight_tests > self->request.alpha) bar++;
  self->screen_bar = SCREEN_SHARE * bar;
}

const change_list *find_changes(job *work, const change_request *request) {
  const residual_scan *scan = request->scan;
  const int tasks = (scan->targets + BATCH - 1) / BATCH, held = most_held(scan);
  scanning self = {.work = work,
                   .request = *request,
                   .workers = NEW(work, change_worker, work->threads),
                   .list = NEW(work, change_list, scan->targets)};
  prepare_screen(&self);
  for (change_worker *own = self.workers; own < self.workers + work->threads; own++) {
    own->dates = dating_new(work, request);
    for (int i = 0; i < smaller(BATCH, scan->targets); i++)
      own->batch[i] = NEW(work, double, scan->length);
    own->sums = NEW(work, double, (size_t)self.blocks *BATCH * scan->candidates.count);
  }
  job_run(work, "Change points", tasks,
          (double)scan->length * scan->targets * (scan->candidates.count + 4.0 * held * held + 50),
          batch_task, &self);
  return self.list;
}
