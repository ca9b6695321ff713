#include "linear.h"

#include <string.h>

#include "design/memory.h"
#include "linalg/distributions.h"

linear_model linear_model_new(const problem *task, const moments *known) {
  job *work = task->work;
  const series *data = task->data;
  const int capacity = task->max_controls + task->max_members, width = padded(task->n_nodes + 1);
  /* Offers of terms, and blocks, extend the regression. */
  const int extended = capacity + larger(task->max_controls, MAX_BLOCK) + 2;
  linear_model self = {
      .task = task,
      .known = known,
      .tracker = tracker_new(task),
      .windows = sample_new(work, data),
      .narrowed = sample_new(work, data),
      .products = partial_new(work, task->n_nodes + 1, capacity),
      .tracked = NEW(work, const double *, width),
      .view = NEW(work, const double *, capacity),
      .at = NEW(work, node, capacity),
      .square = NEW(work, double, width),
      .target_row = NEW(work, double, width),
      .row = NEW(work, double *, capacity),
      .spare_row = NEW(work, double *, capacity),
      .key = NEW(work, long long, capacity),
      .spare_key = NEW(work, long long, capacity),
      .control_cross = job_allocate(work, task->plain ? 1 : MAX_TERMS, sizeof *self.control_cross),
      .kept = {NEW(work, int, data->length), -1, 0},
      .left_out = NEW(work, double, (size_t)most_left_out(data) * width),
      .left_out_row = NEW(work, const double *, most_left_out(data) + 1),
      .left_out_weight = NEW(work, double, most_left_out(data) + 1),
      .residual = series_vector(work, data),
      .weights = NEW(work, double, capacity + 1),
      .parts = NEW(work, const double *, capacity + 1),
      .fit = regression_new(work, extended),
      .fit_at = NEW(work, node, extended),
      .keep = NEW(work, bool, capacity),
      .source_part = series_vector(work, data),
      .target_part = series_vector(work, data),
      .whole_part = series_vector(work, data),
      .sum = series_vector(work, data),
      .calibration = calibrator_new(work, data)};
  double *rows = NEW(work, double, (size_t)capacity *width);
  for (int i = 0; i < capacity; i++) self.row[i] = rows + (size_t)i * width;

  return self;
}

static node target_of(const linear_model *self) { return self->tracker.last.target; }

static const shock_list *shocks_of(const linear_model *self) { return &self->tracker.last.shocks; }

static node node_of(const linear_model *self, int candidate) {
  return is_shock(shocks_of(self), candidate) ? NO_NODE : self->task->nodes[candidate];
}

double linear_cross(const linear_model *self, int one, int other) {
  const node a = node_of(self, one), b = node_of(self, other);
  return a.column < 0 || b.column < 0
             ? sample_dot(&self->windows, self->tracked[one], self->tracked[other])
             : moments_within(self->known, &self->windows, a, b);
}

static bool can_look_up(const linear_model *self, node at) {
  return at.column >= 0 && is_nearly_whole(&self->windows);
}

/* The dropped windows come first, and then the glitches. */
static int left_out_window(const sample *windows, int which) {
  return which < windows->n_dropped ? windows->dropped[which]
                                    : windows->data->rows.glitch[which - windows->n_dropped];
}

/* Copies what the tracked columns hold in the windows that count less than 1. A row of moments then
 * loses them by whole vectors. */
static void gather_left_out(linear_model *self, int first) {
  const int width = padded(self->task->n_nodes + 1), count = left_out_count(&self->windows);
  for (int k = 0; k < count; k++) {
    double *row = self->left_out + (size_t)k * width;
    const int t = left_out_window(&self->windows, k);
    for (int i = first; i <= self->task->n_nodes; i++) row[i] = self->tracked[i][t];
    self->left_out_row[k] = row;
  }
}

static void look_up_row(const linear_model *self, node at, double *out) {
  const problem *task = self->task;
  const sample *windows = &self->windows;
  const double *view = series_view(task->data, at);
  const int count = left_out_count(windows);
  for (int j = 0; j < task->n_nodes; j++) out[j] = moments_total(self->known, at, task->nodes[j]);
  out[task->n_nodes] = moments_total(self->known, at, target_of(self));
  for (int k = 0; k < count; k++) {
    const int t = left_out_window(windows, k);
    self->left_out_weight[k] =
        view[t] * (k < windows->n_dropped ? -1 : windows->weight[t] - windows->mask[t]);
  }
  self->left_out_row[count] = out;
  self->left_out_weight[count] = 1;
  kernels.combine((columns){self->left_out_row, count + 1}, self->left_out_weight, NULL,
                  padded(task->n_nodes + 1), out);
  for (int i = 0; i < shocks_of(self)->count; i++) {
    const int shock = shocks_of(self)->candidate[i];
    out[shock] = sample_dot(&self->windows, series_view(task->data, at), self->tracked[shock]);
  }
}

/* Most targets have the same windows, and the nodes' squares and left-out values with them. */
static bool keeps_nodes(linear_model *self, const condition *given) {
  const sample *windows = &self->windows;
  const size_t bytes = windows->n_dropped * sizeof(int);
  const bool is_same = self->kept.count == windows->n_dropped && given->shocks.count == 0 &&
                       self->kept.revision == windows->data->revision &&
                       memcmp(self->kept.dropped, windows->dropped, bytes) == 0;
  memcpy(self->kept.dropped, windows->dropped, bytes);
  self->kept.count = given->shocks.count == 0 ? windows->n_dropped : -1;
  self->kept.revision = windows->data->revision;
  return is_same;
}

static void start_windows(linear_model *self, const condition *given) {
  const problem *task = self->task;
  const int last = task->n_nodes;
  condition_windows(given, task, &self->windows);
  const int first = keeps_nodes(self, given) ? last : 0;
  self->tracked[last] = series_view(task->data, given->target);
  for (int i = first; i < last; i++) {
    self->tracked[i] = candidate_view(task, &given->shocks, i);
    self->square[i] = linear_cross(self, i, i);
  }
  if (can_look_up(self, given->target)) {
    gather_left_out(self, first);
    look_up_row(self, given->target, self->target_row);
  } else {
    cross_windows(&self->windows, (columns){self->tracked + last, 1},
                  (columns){self->tracked, last + 1}, self->target_row, 0);
  }
  self->square[last] = self->target_row[last];
  memset(self->crossed, 0, sizeof self->crossed);
}

/* Moves the rows that the new basis shares with the old one into place, and marks them in `keep`.
 */
static void reuse_rows(linear_model *self, int first, int old_size, int size) {
  const int end = larger(old_size, size);
  memcpy(self->spare_row + first, self->row + first, (end - first) * sizeof(double *));
  for (int i = first; i < size; i++) {
    int j = first;
    while (j < old_size && self->spare_key[j] != self->key[i]) j++;
    self->keep[i] = j < old_size;
    if (!self->keep[i]) continue;
    self->row[i] = self->spare_row[j];
    self->spare_row[j] = NULL;
  }
  for (int i = first, j = first; i < end; i++) {
    if (i < size && self->keep[i]) continue;
    while (!self->spare_row[j]) j++;
    self->row[i] = self->spare_row[j++];
  }
}

/* The columns that need a pass over the data share it. */
static void fill_rows(linear_model *self, int first, int size) {
  const projection *onto = &self->products.onto;
  const double **batch = self->parts;
  int count = 0;
  for (int i = first; i < size; i++) {
    if (self->keep[i]) continue;
    self->keep[i] = can_look_up(self, self->at[i]);
    if (self->keep[i])
      look_up_row(self, self->at[i], self->row[i]);
    else
      batch[count++] = self->view[i];
  }
  cross_windows(&self->windows, (columns){batch, count},
                (columns){self->tracked, self->task->n_nodes + 1}, onto->loading[first],
                onto->width);
  for (int i = first, done = first; i < size; i++)
    if (!self->keep[i]) memcpy(self->row[i], onto->loading[done++], onto->width * sizeof(double));
}

static void cross_controls(linear_model *self, const condition *given) {
  const control *all = given->controls;
  for (int i = 0; i < given->n_controls; i++) {
    if (self->crossed[all[i].slot] == all[i].stamp) continue;

    for (int j = 0; j < given->n_controls; j++) {
      double *entry = &self->control_cross[all[i].slot][all[j].slot];
      if (all[i].at.column >= 0 && all[j].at.column >= 0) {
        *entry = moments_within(self->known, &self->windows, all[i].at, all[j].at);
      } else {
        *entry = sample_dot(&self->windows, all[i].view, all[j].view);
      }
      self->control_cross[all[j].slot][all[i].slot] = *entry;
    }
  }
  memset(self->crossed, 0, sizeof self->crossed);
  for (int i = 0; i < given->n_controls; i++) self->crossed[all[i].slot] = all[i].stamp;
}

void linear_set_condition(linear_model *self, const condition *given) {
  const problem *task = self->task;
  partial *products = &self->products;
  const condition_overlap kept = track_condition(&self->tracker, task, given);
  const int first = kept.controls + kept.members, controls = given->n_controls;
  const int size = controls + given->n_members;
  const int old_size = kept.has_same_windows ? products->size : 0;
  if (!kept.has_same_windows) start_windows(self, given);
  memcpy(self->spare_key, self->key, old_size * sizeof(long long));
  for (int i = first; i < size; i++) {
    const bool is_control = i < controls;
    self->key[i] = is_control ? -(long long)given->controls[i].stamp : given->members[i - controls];
    self->at[i] = is_control ? given->controls[i].at : node_of(self, (int)self->key[i]);
    self->view[i] = is_control ? given->controls[i].view : self->tracked[self->key[i]];
  }
  reuse_rows(self, first, old_size, size);
  fill_rows(self, first, size);
  if (first < controls) cross_controls(self, given);
  partial_truncate(products, first);
  for (int i = first; i < size; i++) {
    double *crosses =
        partial_push(products, i < controls ? UNTRACKED : (int)self->key[i], self->row[i]);
    for (int j = 0; i < controls && j <= i; j++)
      crosses[j] = self->control_cross[given->controls[i].slot][given->controls[j].slot];
  }
  partial_finish(products, task->n_nodes, self->target_row, self->square,
                 self->windows.count * task->data->df_share);
  self->has_residual = false;
}

const double *linear_residual(linear_model *self) {
  if (self->has_residual) return self->residual;
  const int size = self->products.size;
  const double **parts = self->parts;
  for (int j = 0; j < size; j++) {
    parts[j] = self->view[j];
    self->weights[j] = -self->products.coefficient[j];
  }
  parts[size] = self->tracked[self->task->n_nodes];
  self->weights[size] = 1;
  kernels.combine((columns){parts, size + 1}, self->weights, self->windows.mask,
                  self->task->data->length, self->residual);
  standardise_rows(self->task->data, self->residual);
  self->has_residual = true;
  return self->residual;
}

static bool is_own_past(const linear_model *self, int position) {
  const condition *given = &self->tracker.last;
  return position < given->n_controls ? given->controls[position].is_own_past
                                      : self->at[position].column == given->target.column;
}

double linear_feedback(const linear_model *self, double frequency, double *imaginary) {
  double real = *imaginary = 0;
  for (int j = 0; j < self->products.size; j++) {
    /* The running mean passes slow swings only. */
    if (!is_own_past(self, j) || (self->at[j].column < 0 && frequency > 0)) continue;
    const double angle = FULL_TURN * frequency * self->at[j].lag;
    real += self->products.coefficient[j] * cos(angle);
    *imaginary += self->products.coefficient[j] * sin(angle);
  }
  return real;
}

static bool is_other_variable(const linear_model *self, int position, int source) {
  const int tracked = self->products.tracked[position];
  const int column =
      tracked == UNTRACKED ? self->at[position].column : self->task->nodes[tracked].column;
  return is_own_past(self, position) ||
         (column >= 0 && column < self->task->data->raw.variables && column != source);
}

enum { ANY_VARIABLE = -1 };

/* Starts the scratch regression from the basis, less any of a block's candidates, and less the
 * variables other than `source`. */
static void copy_basis(linear_model *self, const lag_block *left_out, int source) {
  const partial *products = &self->products;
  for (int j = 0; j < products->size; j++)
    self->keep[j] = source == ANY_VARIABLE || !is_other_variable(self, j, source);
  for (int i = 0; i < left_out->count; i++)
    if (products->position[left_out->candidate[i]] > 0)
      self->keep[products->position[left_out->candidate[i]] - 1] = false;
  for (int j = 0, kept = 0; j < products->size; j++)
    if (self->keep[j]) self->fit_at[kept++] = self->at[j];
  regression_subset(&self->fit, (columns){self->view, products->size}, products->onto.factor,
                    self->keep);
  self->fit.windows = &self->windows;
}

/* Adds a tracked column to the scratch regression, whose own rows hold what it needs. */
static double *add_tracked(linear_model *self, int column) {
  regression *fit = &self->fit;
  double *row = triangle_row(fit->factor, fit->size);
  for (int j = 0, kept = 0; j < self->products.size; j++)
    if (self->keep[j]) row[kept++] = self->row[j][column];
  row[fit->size] = self->square[column];
  regression_add(fit, self->tracked[column]);
  return row;
}

/* The same for a block's weighted sum, whose values must be in `sum`. */
static void add_sum(linear_model *self, const lag_block *block) {
  regression *fit = &self->fit;
  double *row = add_tracked(self, block->candidate[0]);
  if (block->count == 1) return;
  const int at = fit->size - 1;
  fit->column[at] = self->sum;
  row[at] = sample_dot(&self->windows, self->sum, self->sum);
  for (int j = 0, kept = 0; j < self->products.size; j++) {
    if (!self->keep[j]) continue;
    row[kept] = 0;
    for (int i = 0; i < block->count; i++)
      row[kept] += block->weight[i] * self->row[j][block->candidate[i]];
    kept++;
  }
}

static bool has_own_gaps(const linear_model *self, const lag_block *block) {
  for (int i = 0; i < block->count; i++)
    if (self->products.position[block->candidate[i]] == 0 &&
        series_has_gaps(self->task->data, self->task->nodes[block->candidate[i]]))
      return true;
  return false;
}

/* The columns are the conditioning set, the block's sum and the target. */
static void fit_pair(linear_model *self, const lag_block *block, bool narrows) {
  regression *fit = &self->fit;
  copy_basis(self, block, ANY_VARIABLE);
  const int source = fit->size;
  add_sum(self, block);
  double *last = add_tracked(self, self->task->n_nodes);
  if (narrows) {
    sample_copy(&self->narrowed, &self->windows);
    for (int i = 0; i < block->count; i++)
      sample_require(&self->narrowed, self->task->nodes[block->candidate[i]]);
    regression_fit(fit, &self->narrowed, 0);
    return;
  }
  last[source] = 0;
  for (int i = 0; i < block->count; i++)
    last[source] += block->weight[i] * self->target_row[block->candidate[i]];
  cholesky_row(fit->factor, source);
  cholesky_row(fit->factor, source + 1);
}

static const double *standardised_residual(linear_model *self, int column, int predictors,
                                           double *out) {
  regression_residual(&self->fit, column, predictors, out);
  standardise_rows(self->task->data, out);
  return out;
}

/* A single candidate's null needs no new pass over the conditioning set. */
static const double *null_residual(linear_model *self, const lag_block *block, bool narrows) {
  const int position = self->products.position[block->candidate[0]] - 1,
            target = self->fit.size - 1;
  if (narrows || block->count > 1)
    return standardised_residual(self, target, target - 1, self->target_part);
  if (position < 0) return linear_residual(self);
  kernels.combine((columns){(const double *[]){linear_residual(self), self->source_part}, 2},
                  (const double[]){1, self->products.coefficient[position]}, NULL,
                  self->task->data->length, self->target_part);
  return self->target_part;
}

/* Near the dominant root of the target's own weights: memory that sits at deep lags fades slowly.
 */
static double null_persistence(linear_model *self) {
  const int conditions = self->fit.size - 2;
  const double *coefficient = regression_coefficients(&self->fit, conditions + 1, conditions);
  double sum = 0, delay = 0;
  for (int j = 0; j < self->products.size; j++) {
    if (!self->keep[j]) continue;
    const double weight = is_own_past(self, j) * *coefficient++;
    sum += weight;
    delay += weight * (self->at[j].column < 0 ? 1 + MEAN_HORIZON : self->at[j].lag);
  }
  return 1 - (1 - sum) / fmax(delay, 1);
}

/* It overwrites the scratch regression. */
static const double *whole_source(linear_model *self, const lag_block *block) {
  copy_basis(self, block, self->task->nodes[block->candidate[0]].column);
  const int source = self->fit.size;
  add_sum(self, block);
  cholesky_row(self->fit.factor, source);
  regression_residual(&self->fit, source, source, self->whole_part);
  return self->whole_part;
}

evidence linear_test_sum(linear_model *self, const lag_block *block) {
  const series *data = self->task->data;
  if (block->count > 1) {
    const double *views[MAX_BLOCK];
    for (int i = 0; i < block->count; i++) views[i] = self->tracked[block->candidate[i]];
    kernels.combine((columns){views, block->count}, block->weight, NULL, data->length, self->sum);
  }
  const bool narrows = has_own_gaps(self, block);
  fit_pair(self, block, narrows);
  regression *fit = &self->fit;
  const int source = fit->size - 2;
  if (triangle_row(fit->factor, source)[source] == 0) return UNTESTABLE;
  const double *last = triangle_row(fit->factor, source + 1);
  const double left = fmax(last[source] * last[source] + last[source + 1] * last[source + 1],
                           COLLINEAR_SHARE * self->square[self->task->n_nodes]);
  const double df = fit->windows->count * data->df_share - cholesky_rank(fit->factor, source);
  const evidence plain = fisher_z((residual_products){last[source], 1, left, df}, 0);
  if (self->task->plain || isnan(plain.strength)) return plain;

  standardised_residual(self, source, source, self->source_part);
  const bool is_own = self->task->nodes[block->candidate[0]].column == target_of(self).column;
  contributions score_of = {.windows = fit->windows,
                            .source = self->source_part,
                            .target = null_residual(self, block, narrows),
                            .persistence = is_own ? NAN : null_persistence(self)};
  if (persistence_matters(score_of.persistence, fit->windows->count))
    score_of.whole_source = whole_source(self, block);
  const calibrated found = calibrate(&self->calibration, &score_of, plain.statistic);
  return (evidence){found.score, fabs(found.score), 0, found.inflation};
}

evidence linear_test(linear_model *self, int candidate) {
  return linear_test_sum(self, &(lag_block){1, &candidate, &(double){1}});
}

block_products linear_block(linear_model *self, const lag_block *block) {
  regression *fit = &self->fit;
  copy_basis(self, block, ANY_VARIABLE);
  const int first = fit->size;
  for (int i = 0; i <= block->count; i++) {
    const bool is_target = i == block->count;
    double *row = add_tracked(self, is_target ? self->task->n_nodes : block->candidate[i]);
    for (int k = 0; k < i; k++)
      row[first + k] = is_target ? self->target_row[block->candidate[k]]
                                 : linear_cross(self, block->candidate[i], block->candidate[k]);
    cholesky_row(fit->factor, first + i);
  }
  return (block_products){{triangle_row(fit->factor, first) + first, fit->factor.stride},
                          self->windows.count * self->task->data->df_share -
                              cholesky_rank(fit->factor, first)};
}

void linear_extend(linear_model *self, const control *extra, int count, double *squares) {
  regression *fit = &self->fit;
  copy_basis(self, &(lag_block){0}, ANY_VARIABLE);
  const int size = fit->size;
  for (int i = 0; i <= count; i++) {
    self->fit_at[fit->size] = i < count ? extra[i].at : target_of(self);
    regression_add(fit, i < count ? extra[i].view : self->tracked[self->task->n_nodes]);
  }
  bool are_nodes = true;
  for (int j = 0; j < fit->size; j++) are_nodes &= self->fit_at[j].column >= 0;
  if (!are_nodes) regression_cross(fit, &self->windows, size);
  for (int i = size; i < fit->size; i++) {
    if (are_nodes)
      moments_row(self->known, &self->windows, self->fit_at[i], self->fit_at, i + 1,
                  triangle_row(fit->factor, i));
    cholesky_row(fit->factor, i);
  }
  const double *last = triangle_row(fit->factor, size + count) + size;
  double left = self->products.squares;
  for (int i = 0; i < count; i++)
    squares[i] = left =
        fmax(left - last[i] * last[i], COLLINEAR_SHARE * self->square[self->task->n_nodes]);
}

int linear_best_extra(linear_model *self, columns extra) {
  const projection *onto = &self->products.onto;
  const int size = self->products.size, target = self->task->n_nodes;
  const triangle rows = self->fit.factor;
  memcpy(self->parts, self->view, size * sizeof(double *));
  self->parts[size] = self->tracked[target];
  cross_windows(&self->windows, extra, (columns){self->parts, size + 1}, rows.entry, rows.stride);
  int best = -1;
  double most = 0;
  for (int i = 0; i < extra.count; i++) {
    double *row = triangle_row(rows, i), cross = row[size];
    cholesky_solve(onto->factor, size, row);
    for (int j = 0; j < size; j++) cross -= row[j] * onto->loading[j][target];
    const double whole = sample_dot(&self->windows, extra.column[i], extra.column[i]),
                 left = whole - dot_product(row, row, size);
    if (!(left > COLLINEAR_SHARE * whole && cross * cross > most * left)) continue;
    most = cross * cross / left;
    best = i;
  }
  return best;
}

double linear_extension_share(linear_model *self, int first) {
  regression *fit = &self->fit;
  const int target = fit->size - 1, given = self->products.size + first;
  const double *last = triangle_row(fit->factor, target);
  const double explained = dot_product(last + given, last + given, target - given);
  const evidence plain =
      fisher_z((residual_products){explained, explained, explained + last[target] * last[target],
                                   self->products.df},
               0);
  if (!(plain.strength > 0)) return 0;
  standardised_residual(self, target, given, self->target_part);
  for (int j = 0; j < target; j++) fit->coefficient[j] = j < given ? 0 : last[j];
  regression_vector(fit, target, self->source_part);
  standardise_rows(self->task->data, self->source_part);
  const contributions score_of = {&self->windows, self->source_part, self->target_part,
                                  .persistence = NAN};
  return fmin(calibrate(&self->calibration, &score_of, plain.strength).score / plain.strength, 1);
}
