#include "changes.h"

#include <string.h>

#include "citest/calibration.h"
#include "design/criterion.h"
#include "linalg/cholesky.h"
#include "linalg/distributions.h"

/* The windows that a change needs on either side. */
enum { SHORTEST = 2 * FEWEST_EVENTS };
/* The screen tries the ends of so many blocks of rows, for a batch of targets at a time, and hands
 * on each target's strongest candidates. */
enum { BLOCKS = 32, BATCH = 8, PROPOSALS = 3 };
/* A block's end misses the best date, so the screen asks for this share of the squared score. */
static const double SCREEN_SHARE = 0.6;
/* So many of the slowest cosines show how far a spread wanders by itself. */
enum { COSINES = 12 };

typedef struct {
  const scanned_equation *equation;
  double **basis; /* orthonormal, on the weighted rows */
  int size;
  bool drops_slow; /* the equation is read without its slow terms */
  double *residual, *column, *gain, *variance, *batch[BATCH];
  double *sums; /* [block, target of the batch, candidate] */
  int *row;
} dating;

typedef struct {
  job *work;
  change_request request;
  int blocks, block_rows;
  double *share, *precision; /* [block, candidate]: its squares up to there, and 1 / the variance */
  double screen_bar;
  dating *worker;
  change_list *list;
} scanning;

/* Miller and Siegmund's approximation for the largest of a Brownian bridge's standardised values.
 */
double best_date_tail(double squared_score, int windows) {
  if (!(squared_score > 2)) return 1;
  const double z = sqrt(squared_score),
               span = 2 * log(fmax((double)(windows - SHORTEST) / SHORTEST, 1));
  return fmin(exp(-squared_score / 2) / sqrt(FULL_TURN) * ((z - 1 / z) * span + 4 / z), 1);
}

/* The squared normal score with the tail of a squared t (Wallace's approximation). */
static double as_normal(double squared_t, double freedom) {
  return freedom > 1 ? (freedom - 0.5) * log1p(squared_t / freedom) : 0;
}

static void subtract(double *values, double size, const double *along, int length) {
  kernels.combine((columns){(const double *[]){values, along}, 2}, (double[]){1, -size}, NULL,
                  length, values);
}

/* Leaves what the basis does not explain of a column from row `first` on, and gives its squares. */
static double fill_beyond_basis(const dating *own, const double *values, int first, int length,
                                double *out) {
  kernels.multiply(values, own->equation->root, length, out);
  memset(out, 0, first * sizeof(double));
  const double whole = kernels.dot(out, out, length);
  for (int i = 0; i < own->size; i++)
    subtract(out, kernels.dot(out, own->basis[i], length), own->basis[i], length);
  const double left = kernels.dot(out, out, length);
  return left > 1e3 * COLLINEAR_SHARE * whole ? left : 0;
}

static void extend_basis(dating *own, const double *values, int first, int length) {
  double *next = own->basis[own->size];
  const double squares = fill_beyond_basis(own, values, first, length, next);
  if (squares == 0) return;
  kernels.combine((columns){(const double *[]){next}, 1}, &(double){1 / sqrt(squares)}, NULL,
                  length, next);
  subtract(own->residual, kernels.dot(own->residual, next, length), next, length);
  own->size++;
}

/* Fits the equation with the listed changes, less one of those, or less one `whole` column. */
static void refit(const scanning *self, dating *own, const change_list *list, int skipped,
                  const double *whole) {
  const residual_scan *scan = self->request.scan;
  const columns held = own->equation->held;
  own->size = 0;
  kernels.combine((columns){(const double *[]){own->equation->residual, own->equation->slow_course},
                            1 + own->drops_slow},
                  (double[]){1, 1}, own->equation->root, scan->length, own->residual);
  for (int i = 0; i < held.count - own->drops_slow * own->equation->n_slow; i++)
    if (held.column[i] != whole) extend_basis(own, held.column[i], 0, scan->length);
  for (int i = 0; i < list->count; i++) {
    const double *values = scan->candidates.column[list->found[i].candidate];
    if (values != whole) extend_basis(own, values, 0, scan->length);
    if (i != skipped) extend_basis(own, values, list->found[i].row, scan->length);
  }
}

/* Each date's fall in the sum of squares, where the candidate's weight changes there. */
static void fill_gains(const scanning *self, const dating *own, const double *values) {
  const int rows = self->request.scan->rows;
  double *x = own->column, sum = 0, squares = 0;
  kernels.multiply(values, own->equation->root, self->request.scan->length, x);
  memset(own->variance, 0, rows * sizeof(double));
  for (int i = 0; i < own->size; i++) {
    double along = 0;
    for (int t = rows - 1; t >= 0; t--) {
      along += x[t] * own->basis[i][t];
      own->variance[t] -= along * along;
    }
  }
  for (int t = rows - 1, later = 0; t >= 0; t--) {
    sum += x[t] * own->residual[t];
    squares += x[t] * x[t];
    later += own->equation->root[t] > 0;
    const double variance = own->variance[t] + squares;
    const bool is_date = self->request.may_start[t] && later >= SHORTEST &&
                         own->equation->windows - later >= SHORTEST &&
                         variance > 1e3 * COLLINEAR_SHARE * squares;
    own->gain[t] = is_date ? sum * sum / variance : 0;
  }
}

static int best_of(const double *gain, int begin, int end) {
  int best = begin;
  for (int t = begin; t < end; t++)
    if (gain[t] >= gain[best]) best = t;
  return best;
}

static void set_interval(change *found, const double *gain, int begin, int end, double margin) {
  const double least = fmax(gain[found->row] - margin, 0);
  found->low = found->high = found->row;
  for (int t = begin; t < end; t++) {
    if (!(gain[t] > least)) continue;
    found->low = smaller(found->low, t);
    found->high = larger(found->high, t);
  }
}

/* The best further change of one candidate. `after` is its size, and `*score` its squared score. */
static change date_candidate(const scanning *self, dating *own, const change_list *list,
                             int skipped, int candidate, double *score) {
  const residual_scan *scan = self->request.scan;
  const double *values = scan->candidates.column[candidate];
  refit(self, own, list, skipped, NULL);
  extend_basis(own, values, 0, scan->length);
  fill_gains(self, own, values);
  for (int i = 0; i < list->count; i++) {
    if (i == skipped || list->found[i].candidate != candidate) continue;
    const int row = list->found[i].row;
    for (int t = larger(row - SHORTEST + 1, 0); t < smaller(row + SHORTEST, scan->rows); t++)
      own->gain[t] = 0;
  }
  change found = {candidate, best_of(own->gain, 0, scan->rows), .p_value = INFINITY};
  const double gain = own->gain[found.row], freedom = own->equation->windows - own->size - 1;
  const double squares = fill_beyond_basis(own, values, found.row, scan->length, own->column);
  *score = 0;
  if (!(gain > 0 && squares > 0 && freedom > 1)) return found;
  found.after = kernels.dot(own->column, own->residual, scan->length) / squares;
  /* A few large products can carry a weight's score, so they stay in its sandwich variance. */
  if (candidate == LEVEL_CANDIDATE) subtract(own->residual, found.after, own->column, scan->length);
  const double left = kernels.dot(own->residual, own->residual, scan->length) -
                      (candidate == LEVEL_CANDIDATE ? 0 : gain);
  kernels.multiply(own->column, own->residual, scan->length, own->column);
  const double noise =
      fmax(fmax(left / freedom, kernels.dot(own->column, own->column, scan->length) / squares),
           COLLINEAR_SHARE * gain);
  *score = as_normal(gain / noise, freedom);
  /* Near a unit root, a series drifts to new levels by itself. */
  if (candidate == LEVEL_CANDIDATE)
    *score /= persistence_ratio(1 / (1 - own->equation->memory), own->equation->windows);
  found.p_value =
      best_date_tail(*score, own->equation->windows) *
      (candidate == LEVEL_CANDIDATE ? self->request.target_tests : self->request.weight_tests);
  set_interval(&found, own->gain, 0, scan->rows, self->request.date_margin * noise);
  return found;
}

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
    kernels.cross_products(&(product){of, scan->candidates, .begin = b * self->block_rows,
                                      .end = smaller((b + 1) * self->block_rows, scan->length),
                                      .out = out, .stride = stride});
  }
}

/* Lists the candidates whose plain scores stand out, the strongest first, and gives how many. */
static int screen(const scanning *self, const dating *own, const double *sums,
                  const double *weighted, int proposed[PROPOSALS]) {
  const residual_scan *scan = self->request.scan;
  const size_t count = scan->candidates.count, layer = BATCH * count;
  const double *total = sums + (self->blocks - 1) * layer;
  const double bar = self->screen_bar * kernels.dot(weighted, weighted, scan->length) / scan->rows;
  double strength[PROPOSALS + 1];
  int listed[PROPOSALS + 1], found = 0;
  for (size_t c = 0; c < count; c++) {
    double best = 0;
    for (int b = 0; b < self->blocks - 1; b++) {
      const double bridge = sums[b * layer + c] - self->share[b * count + c] * total[c],
                   score = bridge * bridge * self->precision[b * count + c];
      if (score > best) best = score;
    }
    if (!(best > bar) || c == LEVEL_CANDIDATE || !own->equation->is_open[c]) continue;
    int place = found;
    for (; place > 0 && strength[place - 1] < best; place--) {
      strength[place] = strength[place - 1];
      listed[place] = listed[place - 1];
    }
    strength[place] = best;
    listed[place] = (int)c;
    found = smaller(found + 1, PROPOSALS);
  }
  memcpy(proposed, listed, found * sizeof(int));
  return found;
}

/* Adds the strongest change that passes. The level is always tried, since a trend hides it from the
 * screen, and so is a weight that has changed before. */
static bool add_change(const scanning *self, dating *own, const double *sums,
                       const double *weighted, change_list *list) {
  int tried[1 + PROPOSALS + MOST_CHANGES] = {LEVEL_CANDIDATE};
  int count = 1 + screen(self, own, sums, weighted, tried + 1);
  for (int i = 0; i < list->count; i++) {
    int place = 0;
    while (place < count && tried[place] != list->found[i].candidate) place++;
    if (place == count) tried[count++] = list->found[i].candidate;
  }
  double best = 0;
  for (int i = 0; i < count; i++) {
    double score;
    const change found = date_candidate(self, own, list, -1, tried[i], &score);
    if (!(found.p_value <= self->request.alpha && score > best)) continue;
    best = score;
    list->found[list->count] = found;
  }
  list->count += best > 0;
  return best > 0;
}

/* Dates each change again given the others, and drops those that then fail. */
static void settle_changes(const scanning *self, dating *own, change_list *list) {
  for (int round = 0; round < smaller(list->count, 2); round++)
    for (int i = 0; i < list->count && !job_stopped(self->work); i++) {
      list->found[i] = date_candidate(self, own, list, i, list->found[i].candidate, &(double){0});
      if (list->found[i].p_value <= self->request.alpha) continue;
      list->found[i] = list->found[--list->count];
      i = -1;
    }
}

static double change_price(const dating *own) {
  return choice_price(own->equation->windows, own->equation->windows);
}

/* Of the equation as it was last fitted. */
static double criterion_of(const scanning *self, const dating *own, const change_list *list) {
  const double squares = kernels.dot(own->residual, own->residual, self->request.scan->length);
  return own->equation->windows * log(squares) + list->count * change_price(own) +
         (own->drops_slow ? 0 : own->equation->slow_price);
}

/* A trend or a slow cycle may stand in for a few changes of level, and then hides them. So those
 * are also looked for in its place, and the criterion chooses between the two readings. */
static void try_without_slow_terms(const scanning *self, dating *own, change_list *list) {
  const residual_scan *scan = self->request.scan;
  const double *ones = scan->candidates.column[LEVEL_CANDIDATE];
  refit(self, own, list, -1, NULL);
  const double smooth = criterion_of(self, own, list);
  change_list steps = {.count = 0};
  for (int i = 0; i < list->count; i++)
    if (list->found[i].candidate != LEVEL_CANDIDATE) steps.found[steps.count++] = list->found[i];
  own->drops_slow = true;
  refit(self, own, &steps, -1, NULL);
  double score = criterion_of(self, own, &steps);
  while (steps.count < MOST_CHANGES) {
    fill_gains(self, own, ones);
    const int row = best_of(own->gain, 0, scan->rows);
    extend_basis(own, ones, row, scan->length);
    const double next = criterion_of(self, own, &steps) + change_price(own);
    if (!(next < score)) break;
    steps.found[steps.count++] = (change){LEVEL_CANDIDATE, .row = row};
    score = next;
  }
  /* Better dates may still save about one step. */
  if (score < smooth + change_price(own)) {
    settle_changes(self, own, &steps);
    refit(self, own, &steps, -1, NULL);
    score = criterion_of(self, own, &steps);
  }
  own->drops_slow = score < smooth;
  if (own->drops_slow) *list = steps;
}

/* Turns the changes' sizes into the weights before and after them. */
static void add_up_sizes(const scanning *self, dating *own, change_list *list) {
  const residual_scan *scan = self->request.scan;
  const change_list sizes = *list;
  for (int i = 0; i < list->count; i++) {
    change *found = &list->found[i];
    const double *values = scan->candidates.column[found->candidate];
    refit(self, own, list, -1, values);
    const double squares = fill_beyond_basis(own, values, 0, scan->length, own->column);
    double before =
        squares > 0 ? kernels.dot(own->column, own->residual, scan->length) / squares : 0;
    for (int k = 0; k < list->count; k++)
      if (sizes.found[k].candidate == found->candidate && sizes.found[k].row < found->row)
        before += sizes.found[k].after;
    found->before = before / scan->scale[found->candidate];
    found->after = (before + found->after) / scan->scale[found->candidate];
  }
}

/* The variance of a long sum of the sizes about their two means, per row. */
static double long_run_variance(const double *size, int count, int cut, const double mean[2]) {
  double along[COSINES] = {0};
  for (int t = 0; t < count; t++) {
    const double first = cos(FULL_TURN / 2 * (t + 0.5) / count), excess = size[t] - mean[t >= cut];
    double earlier = 1, wave = first;
    for (int k = 0; k < COSINES; k++) {
      along[k] += wave * excess;
      const double next = 2 * first * wave - earlier;
      earlier = wave;
      wave = next;
    }
  }
  return 2 * dot_product(along, along, COSINES) / count / (COSINES - 1);
}

/* Binary segmentation of the windows from `begin` to `end`, by the roots of the residuals' sizes.
 */
static void split_spread(const scanning *self, const dating *own, int begin, int end, int most,
                         change_list *list) {
  const int count = end - begin;
  if (count < 4 * COSINES || list->count == most) return;
  const double *size = own->column + begin;
  double total = 0, sum = 0, *gain = own->gain;
  for (int t = 0; t < count; t++) total += size[t];
  for (int t = 0; t < count; sum += size[t++]) {
    const double bridge = sum - total * t / count;
    const bool is_date =
        t >= SHORTEST && count - t >= SHORTEST && self->request.may_start[own->row[begin + t]];
    gain[t] = is_date ? bridge * bridge * count / t / (count - t) : 0;
  }
  change found = {SPREAD_CANDIDATE, .row = best_of(gain, 0, count)};
  const int cut = found.row;
  const double best = gain[cut],
               plain =
                   (dot_product(size, size, count) - total * total / count - best) / (count - 2);
  if (!(best_date_tail(best / plain, count) * self->request.target_tests <= self->request.alpha))
    return;
  double mean[2] = {0};
  for (int t = 0; t < count; t++) mean[t >= cut] += size[t] / (t >= cut ? count - cut : cut);
  const double noise = fmax(plain, long_run_variance(size, count, cut, mean));
  found.p_value =
      best_date_tail(as_normal(best / noise, COSINES - 1), count) * self->request.target_tests;
  if (!(found.p_value <= self->request.alpha)) return;
  set_interval(&found, gain, 0, count, self->request.date_margin * noise);
  found.row += begin;
  found.low += begin;
  found.high += begin;
  list->found[list->count++] = found;
  split_spread(self, own, begin, begin + cut, most, list);
  split_spread(self, own, begin + cut, end, most, list);
}

static double root_mean_square(const double *values, int begin, int end) {
  return sqrt(dot_product(values + begin, values + begin, end - begin) / (end - begin));
}

/* Reads the residuals that the other changes leave, without the rows' weights. */
static void add_spread_changes(const scanning *self, dating *own, change_list *list) {
  const double *root = own->equation->root;
  const int first = list->count;
  double *residual = own->variance;
  int count = 0;
  if (first > 0) refit(self, own, list, -1, NULL);
  for (int t = 0; t < self->request.scan->rows; t++) {
    if (!(root[t] > 0)) continue;
    residual[count] = first > 0 ? own->residual[t] / root[t] : own->equation->residual[t];
    own->column[count] = sqrt(fabs(residual[count]));
    own->row[count++] = t;
  }
  split_spread(self, own, 0, count, first + MOST_CHANGES, list);
  const change_list cuts = *list;
  for (int i = first; i < list->count; i++) {
    change *found = &list->found[i];
    int begin = 0, end = count;
    for (int k = first; k < list->count; k++) {
      if (cuts.found[k].row < found->row) begin = larger(begin, cuts.found[k].row);
      if (cuts.found[k].row > found->row) end = smaller(end, cuts.found[k].row);
    }
    found->before = root_mean_square(residual, begin, found->row);
    found->after = root_mean_square(residual, found->row, end);
    found->row = own->row[found->row];
    found->low = own->row[found->low];
    found->high = own->row[found->high];
  }
}

static void batch_task(void *context, int task, int worker) {
  const scanning *self = context;
  const residual_scan *scan = self->request.scan;
  dating *own = &self->worker[worker];
  const int first = task * BATCH, count = smaller(BATCH, scan->targets - first);
  for (int i = 0; i < count; i++) {
    const scanned_equation *equation = &scan->equation[first + i];
    kernels.multiply(equation->residual, equation->root, scan->length, own->batch[i]);
    kernels.multiply(own->batch[i], equation->root, scan->length, own->batch[i]);
  }
  sum_blocks(self, (columns){(const double *const *)own->batch, count}, own->sums);
  for (int i = 0; i < count && !job_stopped(self->work); i++) {
    change_list *list = &self->list[first + i];
    double *sums = own->sums + (size_t)i * scan->candidates.count;
    own->equation = &scan->equation[first + i];
    own->drops_slow = false;
    while (list->count < MOST_CHANGES && !job_stopped(self->work) &&
           add_change(self, own, sums, own->batch[i], list)) {
      refit(self, own, list, -1, NULL);
      kernels.multiply(own->residual, own->equation->root, scan->length, own->batch[i]);
      sum_blocks(self, (columns){(const double *const *)own->batch + i, 1}, sums);
    }
    settle_changes(self, own, list);
    if (own->equation->n_slow > 0) try_without_slow_terms(self, own, list);
    add_up_sizes(self, own, list);
    add_spread_changes(self, own, list);
  }
}

static void prepare_screen(scanning *self) {
  const residual_scan *scan = self->request.scan;
  const size_t count = scan->candidates.count;
  self->block_rows = padded(larger((scan->length + BLOCKS - 1) / BLOCKS, SHORTEST));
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
  const int tasks = (scan->targets + BATCH - 1) / BATCH, held = most_held(scan),
            widest = held + 2 * MOST_CHANGES + 2;
  scanning self = {work, *request, .worker = NEW(work, dating, work->threads),
                   .list = NEW(work, change_list, scan->targets)};
  prepare_screen(&self);
  for (int w = 0; w < work->threads; w++) {
    dating *own = &self.worker[w];
    own->basis = NEW(work, double *, widest);
    for (int i = 0; i < widest; i++) own->basis[i] = NEW(work, double, scan->length);
    for (int i = 0; i < smaller(BATCH, scan->targets); i++)
      own->batch[i] = NEW(work, double, scan->length);
    own->residual = NEW(work, double, scan->length);
    own->column = NEW(work, double, scan->length);
    own->gain = NEW(work, double, scan->length);
    own->variance = NEW(work, double, scan->length);
    own->sums = NEW(work, double, (size_t)self.blocks *BATCH * scan->candidates.count);
    own->row = NEW(work, int, scan->rows);
  }
  job_run(work, "Change points", tasks,
          (double)scan->length * scan->targets * (scan->candidates.count + 4.0 * held * held + 50),
          batch_task, &self);
  return self.list;
}
