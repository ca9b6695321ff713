#include "hidden.h"

#include <math.h>
#include <string.h>

#include "design/criterion.h"
#include "equation.h"
#include "latent/factor.h"
#include "linalg/gram.h"
#include "parents.h"
#include "spread.h"

/* EM stops where a round gains less than this, or than this much per shock. */
static const double LEAST_GAIN = 0.3, LEAST_GAIN_PER_SHOCK = 1e-5;
/* A driver that takes up more of a variable's noise is that variable. */
static const double COPY_LEVERAGE = 0.6;
/* Among so many variables, a driver may win together with the next, if it leaves at most this share
 * of their dependence. */
enum { FEWEST_FOR_SEVERAL = 10 };
static const double LEFT_FOR_THE_NEXT = 0.75;
/* A driver must spare the graph so many edges, or one per variable. */
enum { CLEAR_SAVING = 10 };
/* With less, a driver is a shared shock. It must then win by the links that it saves. */
static const double LEAST_MEMORY = 0.5;

/* In standard deviations, so that no single event makes a driver. */
static const double LARGEST_SHOCK = 4;
/* Akaike's, for a driver in an equation. Noise below the second share of a variable is rounding. */
static const double LOADING_PRICE = 2, DENSE_LINK_PRICE = 2.5, LEAST_NOISE = 1e-4;
enum { MOST_ALTERNATIONS = 4 };
/* They end where one adds less than this share to the gain. */
static const double SETTLED_SHARE = 0.02;
/* In standard errors of a pair's correlation. */
static const double LEFT_BY_GO_BETWEEN = 2;

/* EM scales a few parts of each equation. The searches between its runs set their shapes. */
enum { OWN_PART, FIXED_PART, SOURCES_PART, SLOW_PART, PARTS, TARGET = PARTS, PART_VECTORS };

typedef struct {
  model_search *owner;
  factor_finder finder;
  double **part, **standardised; /* by rows */
  double *guess;
  sample *windows;
  covariance_room room;
  driver_fit *fit;
  target_model *rival, *forecasts; /* the forecasts to beat, and those with one more driver */
  int parts;                       /* those that EM reads */
} seeking;

/* On the windows that the other model has too. Returns how many. */
static int standardise(const seeking *self, const target_model *model, const target_model *other,
                       double *out) {
  const timeline *line = &self->owner->prepared->line;
  int total = 0;
  for (int t = 0; t < line->rows; t++) {
    const int at = line->place[t];
    const double weight =
        model->is_exact || other->is_exact ? 0 : sqrt(model->weight[at] * other->weight[at]);
    out[t] = model->residual[at] * sqrt(weight);
    total += weight > 0;
  }
  const int length = self->owner->prepared->data->length;
  kernels.clamp(out, LARGEST_SHOCK * sqrt(kernels.dot(out, out, length) / larger(total, 1)), length,
                out);
  return total;
}

/* Edges stand in for a driver, so it shows best in what the backgrounds alone leave. */
static void without_members_task(void *context, int target, int worker) {
  const seeking *self = context;
  const timeline *line = &self->owner->prepared->line;
  equation_worker *own = start_equation(self->owner->workers, worker, target, false);
  sum_members(own, own->vector[0]);
  for (int t = 0; t < line->rows && !own->model->is_exact; t++)
    self->standardised[target][t] +=
        own->vector[0][line->place[t]] * sqrt(own->model->weight[line->place[t]]);
}

static common_factor find_factor(const seeking *self, int drivers) {
  const series *data = self->owner->prepared->data;
  const common_factor found =
      leading_factor(self->owner->work, &self->finder, self->standardised, drivers);
  kernels.combine(
      (columns){.column = (const double *const *)self->standardised, .count = data->raw.variables},
      found.weight, NULL, data->length, self->guess);
  return found;
}

/* Guesses the next driver, and returns how many variables show it. The first must show in the
 * residuals. Once there is one, edges are likely to stand in for another. */
static int guess_driver(seeking *self, int drivers) {
  const series *data = self->owner->prepared->data;
  for (int j = 0; j < data->raw.variables; j++)
    standardise(self, &self->owner->model[j], &self->owner->model[j], self->standardised[j]);
  const int loaded = find_factor(self, drivers).loaded;
  const bool is_shown = loaded >= FEWEST_LOADED;
  if (drivers == 0 ? !is_shown : is_shown) return loaded;
  for_targets(self->owner, "Shocks", NULL, 20, without_members_task, self);
  return larger(loaded, find_factor(self, drivers).loaded);
}

static seeking seeking_new(model_search *owner) {
  const series *data = owner->prepared->data;
  return (seeking){.owner = owner,
                   .finder = factor_finder_new(owner->work, data),
                   .standardised = series_vectors(owner->work, data, data->raw.variables),
                   .guess = series_vector(owner->work, data)};
}

static bool is_slow_part(const recipe *how) {
  return how->part == MEMORY_PART || (how->part == CLOCK_PART && how->has_term);
}

static bool is_driver_part(const recipe *how) { return how->part == DRIVER_PART; }

static void parts_task(void *context, int target, int worker) {
  const seeking *self = context;
  const timeline *line = &self->owner->prepared->line;
  const source_columns *source = &self->owner->source[target];
  const double *trust = self->owner->prepared->trust[target];
  double *const *part = self->part + (size_t)target * PART_VECTORS;
  sample *windows = &self->windows[target];
  sample_reset(windows, 0);
  for (int t = 0; t < line->rows; t++)
    if (windows->mask[t] > 0 &&
        (self->owner->model[target].weight[line->place[t]] == 0 || (trust && trust[t] < 1)))
      drop_window(windows, t);

  equation_worker *own = start_equation(self->owner->workers, worker, target, false);
  double *sum = own->vector[0],
         *rest = memcpy(own->vector[1], source->whole, line->length * sizeof(double));
  add_scaled(own->model->residual, -1, line->length, rest);
  add_scaled(source->whole - source->first_lag, -own->model->own_weight, line->length, rest);
  sum_background(own, is_driver_part, sum);
  add_scaled(sum, -1, line->length, rest);
  for (int k = SOURCES_PART; k <= SLOW_PART; k++) {
    if (k == SOURCES_PART)
      sum_members(own, sum);
    else
      sum_background(own, is_slow_part, sum);
    add_scaled(sum, -1, line->length, rest);
    gather_rows(line, sum, part[k]);
  }
  gather_rows(line, rest, part[FIXED_PART]);
  gather_rows(line, source->whole, part[TARGET]);
  if (source->first_lag > 0) gather_rows(line, source->whole - source->first_lag, part[OWN_PART]);

  const series *data = self->owner->prepared->data;
  regression *equation = &self->fit->equation[target];
  equation->size = 0;
  regression_add(equation, series_view(data, series_intercept(data)));
  for (int k = 0; k < self->parts; k++)
    if (kernels.weighted_dot(part[k], part[k], windows->mask, data->length) >
        1e3 * COLLINEAR_SHARE * windows->count)
      regression_add(equation, part[k]);
  self->fit->target[target] = part[TARGET];
}

static void start_drivers(seeking *self, const driver_start *start) {
  job *work = self->owner->work;
  const series *data = self->owner->prepared->data;
  const int variables = data->raw.variables;
  if (!self->part) {
    self->part = series_vectors(work, data, PART_VECTORS * variables);
    self->windows = NEW(work, sample, variables);
    for (int j = 0; j < variables; j++) self->windows[j] = sample_new(work, data);
  }
  const shock_table shocks = {
      .data = data, .shock = series_vectors(work, data, variables), .windows = self->windows};
  self->fit = driver_fit_new(work, shocks, start, &self->room);

  for (int j = 0; j < variables; j++)
    self->fit->equation[j] = regression_new(work, PARTS + state_size(&self->fit->model) + 2);
}

static driver_start one_more(const seeking *self, const driver_fit *fewer) {
  return (driver_start){.lags = 1,
                        .known = fewer ? fewer->model.drivers : 0,
                        .course = fewer ? fewer->states.smoothed : NULL,
                        .guess = self->guess};
}

static void driven_task(void *context, int target, int worker) {
  (void)worker;
  const seeking *self = context;
  leave_one_out(&self->fit->model, &self->fit->shocks, &self->fit->states, target);
  lay_out_exactly(&self->owner->prepared->line, self->fit->shocks.shock[target],
                  self->owner->drivers->driven[target]);
}

static const driver_columns *driver_columns_new(const model_search *owner, int count) {
  driver_columns *self = NEW(owner->work, driver_columns, 1);
  *self = (driver_columns){
      .count = count,
      .known = timeline_vectors(owner->work, &owner->prepared->line, count),
      .driven = timeline_vectors(owner->work, &owner->prepared->line, owner->request->variables)};
  return self;
}

/* Runs EM on so many parts of the equations, and makes the drivers columns of theirs. */
static void run_drivers(seeking *self, int parts, const driver_columns *room) {
  model_search *owner = self->owner;
  const series *data = owner->prepared->data;
  self->parts = parts;
  for_targets(owner, "Hidden drivers", NULL, 100, parts_task, self);
  fit_drivers(owner->work, self->fit,
              fmax(LEAST_GAIN, LEAST_GAIN_PER_SHOCK * data->raw.rows * data->raw.variables));

  owner->drivers = room;
  for_targets(owner, "Hidden drivers", NULL, 20, driven_task, self);
  for (int a = 0; a < room->count; a++) {
    for (int t = 0; t < data->raw.rows; t++)
      self->guess[t] = starts_recording(&data->raw, t) ? 0 : self->fit->states.filtered[a][t - 1];
    lay_out_exactly(&owner->prepared->line, self->guess, room->known[a]);
  }
}

/* The deviance of the models' residuals, whose correlations are free, and the models' prices. The
 * ridge keeps it finite where the variables are many. */
static double score_models(const seeking *self, const target_model *models,
                           const target_model *others) {
  job *work = self->owner->work;
  const series *data = self->owner->prepared->data;
  const int variables = data->raw.variables;
  const triangle cross = triangle_new(work, variables);
  const columns all = {.column = (const double *const *)self->standardised, .count = variables};
  int *windows = NEW(work, int, variables);
  for (int j = 0; j < variables; j++)
    windows[j] = standardise(self, &models[j], &others[j], self->standardised[j]);
  gram_run(work, "Shocks",
           (product){.a = all,
                     .b = all,
                     .end = data->length,
                     .lower_only = true,
                     .out = cross.entry,
                     .stride = cross.stride});
  double score = 0;
  for (int j = 0; j < variables && !job_stopped(work); j++) {
    double *diagonal = triangle_row(cross, j) + j;
    *diagonal *= 1 + (double)variables / data->raw.rows;
    cholesky_row(cross, j);
    if (windows[j] > 0)
      score += windows[j] * data->df_share * log(*diagonal * *diagonal / windows[j] + LEAST_NOISE) +
               models[j].price;
  }
  return score;
}

/* The drivers' innovations have the variance 1. */
static bool has_memory(const state_space *model) {
  double variance = 0;
  for (int a = 0; a < model->drivers; a++)
    variance += model->prior[a * (model->drivers + 1)] / model->drivers;
  return 1 - 1 / variance > LEAST_MEMORY * LEAST_MEMORY;
}

typedef struct {
  double price, squares; /* as links; the sum of their squared scores */
  double edges;          /* the clear links among them, and the pairs with a lagged member */
} dependence;

/* In a tree of links, a third shock between the two explains a pair. No one shock explains what a
 * driver does. `score` is [to][from], and `rows` turns it into a correlation. */
static bool has_go_between(const double *score, int variables, int one, int other, double rows) {
  const double *first = score + (size_t)one * variables,
               *second = score + (size_t)other * variables, own = first[other];
  for (int k = 0; k < variables; k++)
    if (fabs(first[k]) > fabs(own) && fabs(second[k]) > fabs(own) &&
        fabs(own - first[k] * second[k] / sqrt(rows)) < LEFT_BY_GO_BETWEEN)
      return true;
  return false;
}

/* Of the pairs of shocks that still go together. */
static dependence shock_dependence(const model_search *owner) {
  const double price = 2 * parameter_price(owner->request->raw->rows);
  const int variables = owner->request->variables, length = owner->prepared->line.length;

  double *cross = NEW(owner->work, double, (size_t)variables *variables);
  dependence sum = {0};
  for (int j = 0; j < variables; j++)
    kernels.multiply(owner->model[j].residual, owner->model[j].weight, length, owner->responses[j]);
  gram_run(owner->work, "Shocks",
           (product){.a = {.column = (const double *const *)owner->responses, .count = variables},
                     .b = {.column = (const double *const *)owner->shock, .count = variables},
                     .end = length,
                     .out = cross,
                     .stride = variables});
  for (int j = 0; j < variables; j++)
    for (int i = 0; i < variables; i++)
      cross[(size_t)j * variables + i] *=
          i == j || owner->shock_variance[i] == 0 || owner->model[j].is_exact
              ? 0
              : 1 / sqrt(owner->shock_variance[i] * owner->model[j].squares);
  for (int j = 0; j < variables && !job_stopped(owner->work); j++)
    for (int i = 0; i < variables; i++) {
      if (i == j) continue;
      double square = pow(cross[(size_t)j * variables + i], 2);
      if (square > price && has_go_between(cross, variables, j, i, owner->model[j].rows))
        square = 0;
      sum.price += fmin(square, price) / 2;
      sum.squares += square / 2;
      sum.edges += (square > price) / 2.0 + holds_source(&owner->model[j], i);
    }
  return sum;
}

/* What the models' forecasts gain over the rival's. They know the drivers' past alone, so a driver
 * cannot win by explaining why shocks go together, which open links do as well. */
static double forecast_gain(seeking *self) {
  model_search *owner = self->owner;
  target_model *whole = owner->model;
  const driver_columns *drivers = owner->drivers;
  copy_models(owner, owner->model = self->forecasts, whole);
  owner->drivers =
      &(driver_columns){.count = drivers->count, .known = drivers->known, .driven = NULL};
  fit_backgrounds(owner);
  owner->model = whole;
  owner->drivers = drivers;
  return score_models(self, self->rival, self->forecasts) -
         score_models(self, self->forecasts, self->rival) -
         LOADING_PRICE * owner->request->variables;
}

/* The members and the slow blocks so far stand in for the missing driver, so it starts without
 * them. Returns its forecasts' gain. It is given up, as NaN, where the first search leaves over
 * `most_edges`, it copies a variable, or the gain is below the `least`. Without a memory, no gain
 * counts. */
static double add_driver(seeking *self, double most_edges, double least) {
  model_search *owner = self->owner;
  const driver_start start = one_more(self, self->fit);
  const driver_columns *room = driver_columns_new(owner, start.known + 1);
  start_drivers(self, &start);
  run_drivers(self, SOURCES_PART, room);
  if (least > 0 && !has_memory(&self->fit->model)) return NAN;
  for (int j = 0; j < owner->request->variables; j++) {
    owner->model[j].n_members = 0;
    load_drivers(owner->background, room->count, &owner->model[j].blocks);
  }
  fit_backgrounds(owner);
  double gain = -INFINITY;
  for (int round = 1; round <= MOST_ALTERNATIONS; round++) {
    resume_parents(owner);
    if (round == 1 && shock_dependence(owner).edges > most_edges) return NAN;
    run_drivers(self, PARTS, room);
    if (round > 1 && isfinite(most_edges) && largest_leverage(self->fit) > COPY_LEVERAGE)
      return NAN;
    const double before = gain;
    gain = forecast_gain(self);
    /* It has settled, or another such step would still leave it short. */
    if (gain - before < fmax(DECISIVE_GAIN, SETTLED_SHARE * gain) ||
        gain + (gain - before) < fmax(least, 0))
      break;
  }
  if (gain < least) return NAN;
  resume_parents(owner);
  return gain;
}

/* The models with the drivers that have won so far. */
typedef struct {
  target_model *models;
  const driver_fit *fit;
  const driver_columns *columns;
  double link_price, edges;
} holder;

const driver_fit *seek_drivers(model_search *owner, int wanted) {
  const int variables = owner->request->variables,
            most = wanted == CHOOSE_DRIVERS ? most_drivers(variables) : wanted;
  if (most == 0) return NULL;
  seeking self = seeking_new(owner);
  /* No model is true, so a wrong one's lead grows with the rows. */
  const double margin =
      3 * DECISIVE_GAIN + 2 * sqrt(owner->request->raw->rows / 16.0 + variables * variables);
  const int least_saving = smaller(variables, CLEAR_SAVING);
  holder best = {0};
  double gain = 0;
  for (int count = 0; count < most; count++) {
    if (guess_driver(&self, count) < FEWEST_LOADED && wanted == CHOOSE_DRIVERS) break;
    const dependence before = shock_dependence(owner);
    if (wanted == CHOOSE_DRIVERS && best.fit == self.fit && before.edges < least_saving) break;
    if (count == 0) {
      best.models = models_new(owner);
      self.rival = models_new(owner);
      self.forecasts = models_new(owner);
    }
    if (best.fit == self.fit) {
      copy_models(owner, best.models, owner->model);
      /* Links that are everywhere need not be picked, so each costs less. */
      best.link_price = fmin(before.price, DENSE_LINK_PRICE * variables * (variables - 1) / 2);
      best.edges = before.edges;
      gain = 0;
    }
    copy_models(owner, self.rival, count == 0 ? owner->model : self.forecasts);
    /* Among few variables it must win alone, even if it saved every link. */
    const double lacking = margin - gain - best.link_price;
    const double own_gain =
        wanted != CHOOSE_DRIVERS
            ? add_driver(&self, INFINITY, -INFINITY)
            : add_driver(&self, best.edges - least_saving / 2.0,
                         variables < FEWEST_FOR_SEVERAL && lacking > 0 ? lacking : -INFINITY);
    if (isnan(own_gain)) break;
    const dependence after = shock_dependence(owner);
    /* Beside a driver, a further one also pays for what it spoils of the forecasts. */
    gain += has_memory(&self.fit->model) ? fmax(own_gain, best.fit ? -INFINITY : 0) : 0;

    if (wanted != CHOOSE_DRIVERS || (best.edges - after.edges >= least_saving &&
                                     gain + fmax(best.link_price - after.price, 0) > margin)) {
      best.fit = self.fit;
      best.columns = owner->drivers;
    } else if (variables < FEWEST_FOR_SEVERAL ||
               after.squares > LEFT_FOR_THE_NEXT * before.squares) {
      break;
    }
  }
  if (best.fit != self.fit) {
    copy_models(owner, owner->model, best.models);
    owner->drivers = best.columns;
    publish_shocks(owner);
  }
  /* A spread may follow the level, of which a driver is now a part. */
  if (best.fit) fit_spreads(owner, NULL);
  return best.fit;
}

const driver_fit *attach_drivers(model_search *owner, int count, const double *courses) {
  if (count == 0) return NULL;
  seeking self = seeking_new(owner);
  double *course[MAX_DRIVERS];
  for (int a = 0; courses && a < count; a++)
    course[a] = (double *)courses + (size_t)a * owner->request->raw->rows;
  for (int known = courses ? count : 1; known <= count; known++) {
    if (!courses) guess_driver(&self, known - 1);
    const driver_start start = courses ? (driver_start){.lags = 1, .known = count, .course = course}
                                       : one_more(&self, self.fit);
    const driver_columns *room = driver_columns_new(owner, known);
    start_drivers(&self, &start);
    for (int parts = SOURCES_PART; parts <= PARTS; parts += PARTS - SOURCES_PART) {
      run_drivers(&self, parts, room);
      fit_backgrounds(owner);
    }
  }
  return self.fit;
}
