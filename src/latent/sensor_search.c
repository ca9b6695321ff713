#include "sensor_search.h"

#include <math.h>
#include <string.h>

#include "design/criterion.h"
#include "linalg/dense.h"
#include "linalg/vectors.h"

/* It keeps the inverse finite where a shock and a noise cannot be told apart. */
static const double RIDGE = 1e-8;
/* A shock keeps some variance, so that no innovation is without. */
static const double LEAST_SHOCK = 1e-6;
/* In deviance. */
static const double LEAST_GAIN = 0.01;
enum { MOST_STEPS = 30, MOST_HALVINGS = 8 };

struct sensor_search {
  sensor_scorer *scorer;
  sensor_offer *offers;
  int count;
  sensor_fit fit, trial;
  sensor_parameter *all; /* the free ones, then the others */
  int *all_offers;
  double *score, *information;
  dense_room room;
};

sensor_search *sensor_search_new(job *work, const sensor_readings *data, sensor_offer *offers,
                                 int count) {
  sensor_search *self = NEW(work, sensor_search, 1);
  self->scorer = sensor_scorer_new(work, data, larger(count, MOST_FREE));
  self->offers = offers;
  self->count = count;
  self->all = NEW(work, sensor_parameter, count);
  self->all_offers = NEW(work, int, count);
  const size_t most = larger(count, MOST_FREE);
  self->score = NEW(work, double, most);
  self->information = NEW(work, double, most *most);
  self->room = dense_room_new(work, MOST_FREE);
  return self;
}

static double least_value(sensor_parameter what) {
  if (what.kind == NOISE_VARIANCE) return 0;
  return what.kind == SHOCK_COVARIANCE && what.from == what.to ? LEAST_SHOCK : -INFINITY;
}

/* With `stops`, a variance that presses on its bound stays there. */
static void invert_information(const sensor_search *self, const sensor_fit *fit, bool stops,
                               double *out) {
  const int count = fit->count;
  memcpy(out, self->information, (size_t)count * count * sizeof(double));
  for (int k = 0; k < count; k++) {
    const bool stays =
        stops && fit->free[k].value <= least_value(fit->free[k]) && self->score[k] <= 0;
    out[k * count + k] += (stays ? 1 / RIDGE : RIDGE) * (1 + out[k * count + k]);
  }
  invert_definite(out, count, self->room);
}

/* Halves a step until the deviance falls. */
static bool take_step(const sensor_search *self, sensor_fit *fit, const double *step) {
  sensor_parameter tried[MOST_FREE];
  for (int halving = 0; halving <= MOST_HALVINGS; halving++) {
    for (int k = 0; k < fit->count; k++) {
      tried[k] = fit->free[k];
      tried[k].value = fmax(tried[k].value + ldexp(step[k], -halving), least_value(tried[k]));
    }
    if (!(sensor_deviance(self->scorer, tried, fit->count) < fit->deviance)) continue;
    memcpy(fit->free, tried, fit->count * sizeof *tried);
    return true;
  }
  return false;
}

static bool maximise(const sensor_search *self, sensor_fit *fit) {
  for (int steps = 0;; steps++) {
    fit->deviance =
        score_sensors(self->scorer, fit->free, fit->count, self->score, self->information);
    if (!isfinite(fit->deviance)) return false;
    double step[MOST_FREE];
    invert_information(self, fit, true, fit->covariance);
    multiply_vector(fit->covariance, self->score, fit->count, step);
    if (steps == MOST_STEPS || !(dot_product(step, self->score, fit->count) > LEAST_GAIN) ||
        !take_step(self, fit, step))
      break;
  }
  invert_information(self, fit, false, fit->covariance);
  return true;
}

static int place_of(const sensor_fit *fit, int offer) {
  for (int k = 0; k < fit->count; k++)
    if (fit->offer[k] == offer) return k;
  return -1;
}

static void set_free(const sensor_search *self, sensor_fit *fit, int place, int offer,
                     double value) {
  fit->offer[place] = offer;
  fit->free[place] = self->offers[offer].what;
  fit->free[place].value = value;
  fit->count = larger(fit->count, place + 1);
}

/* An offer that is not free gets the estimate of one scoring step. */
static void test_offers(const sensor_search *self) {
  const sensor_fit *fit = &self->fit;
  const int inside = fit->count;
  int count = inside;
  memcpy(self->all, fit->free, inside * sizeof *self->all);
  for (int i = 0; i < self->count; i++) {
    sensor_offer *next = &self->offers[i];
    const int k = place_of(fit, i);
    if (k >= 0) {
      next->estimate = fit->free[k].value;
      next->std_error = sqrt(fit->covariance[k * inside + k]);
    } else {
      self->all[count] = next->what;
      self->all[count].value = 0;
      self->all_offers[count++] = i;
    }
  }
  score_sensors(self->scorer, self->all, count, self->score, self->information);
  for (int k = inside; k < count; k++) {
    const double *shared = self->information + (size_t)k * count;
    double slope[MOST_FREE];
    multiply_vector(fit->covariance, shared, inside, slope);
    const double left =
        fmax(shared[k] - dot_product(shared, slope, inside), RIDGE * (1 + shared[k]));
    sensor_offer *next = &self->offers[self->all_offers[k]];
    next->estimate = (self->score[k] - dot_product(self->score, slope, inside)) / left;
    next->std_error = sqrt(1 / left);
  }
}

static bool fit_start(sensor_search *self) {
  sensor_fit *fit = &self->fit;
  fit->count = 0;
  for (int i = 0; i < self->count; i++) {
    if (self->offers[i].role < AT_START) continue;
    if (fit->count == MOST_FREE) return false;
    set_free(self, fit, fit->count, i, self->offers[i].what.value);
  }
  return maximise(self, fit);
}

const sensor_fit *fit_sensors(sensor_search *self) {
  if (!fit_start(self)) return NULL;
  test_offers(self);
  return &self->fit;
}

/* Whether any noise is over so many of its standard errors, squared. */
static bool shows_noise(const sensor_fit *fit, double least) {
  for (int k = 0; k < fit->count; k++)
    if (fit->free[k].kind == NOISE_VARIANCE &&
        pow(fit->free[k].value, 2) > least * fit->covariance[k * fit->count + k])
      return true;
  return false;
}

static bool is_near(sensor_parameter a, sensor_parameter b) {
  return a.kind == LAGGED_WEIGHT && b.kind == LAGGED_WEIGHT && a.from != a.to && a.from == b.from &&
         a.to == b.to && (a.lag == b.lag + 1 || b.lag == a.lag + 1);
}

/* A slow source's neighbouring lags stand in for each other, so neither gains beside the other.
 * Only a neighbour that would take a good share of the weight is tried in its place. */
static bool move_a_lag(sensor_search *self) {
  const sensor_fit *fit = &self->fit;
  for (int k = 0; k < fit->count; k++)
    for (int i = 0; self->offers[fit->offer[k]].role != ALWAYS_FREE && i < self->count; i++) {
      const sensor_offer *other = &self->offers[i];
      if (other->role == ONLY_TESTED || !is_near(other->what, fit->free[k]) ||
          place_of(fit, i) >= 0 || !(other->estimate / fit->free[k].value > 0.25))
        continue;
      self->trial = *fit;
      set_free(self, &self->trial, k, i, fit->free[k].value);
      if (!maximise(self, &self->trial) || !(self->trial.deviance < fit->deviance)) continue;
      self->offers[fit->offer[k]].role = ONLY_TESTED;
      self->fit = self->trial;
      return true;
    }
  return false;
}

/* What the last tests say of the next step. */
typedef struct {
  leader best,
      weakest; /* by what adding an offer, or dropping a free place, saves beyond the price */
  double link, total;
  bool has_noise;
} prospects;

static prospects weigh_offers(const sensor_search *self, double price) {
  prospects found = {.best = {.size = 0, .index = -1}, .weakest = {.size = 0, .index = -1}};
  for (int i = 0; i < self->count; i++) {
    const sensor_offer *next = &self->offers[i];
    const int place = place_of(&self->fit, i);
    const bool is_noise = next->what.kind == NOISE_VARIANCE;
    const double surplus = pow(next->estimate / next->std_error, 2) - price;
    if (place >= 0) {
      found.has_noise |= is_noise;
      if (next->role == ALWAYS_FREE || !(surplus < 0)) continue;
      keep_leader(&found.weakest, 1, (leader){.size = -surplus, .index = place});
      found.total -= surplus;
    } else if (next->what.kind == SHOCK_COVARIANCE) {
      found.link = fmax(found.link, surplus);
    } else if (next->role != ONLY_TESTED && surplus > 0 && !(is_noise && next->estimate < 0)) {
      keep_leader(&found.best, 1, (leader){.size = surplus, .index = i});
      found.total += surplus;
    }
  }
  return found;
}

/* The deviance that the sources' readings save, beside their true values or in their place, less
 * Akaike's price. */
static double reading_gain(sensor_search *self, bool are_added) {
  const sensor_fit *fit = &self->fit;
  sensor_fit *rival = &self->trial;
  *rival = *fit;
  for (int k = 0; k < fit->count && rival->count < MOST_FREE; k++) {
    if (fit->free[k].kind != LAGGED_WEIGHT || fit->free[k].from == fit->free[k].to) continue;
    sensor_parameter *next = &rival->free[are_added ? rival->count++ : k];
    *next = fit->free[k];
    next->kind = READING_WEIGHT;
    if (are_added) next->value = 0;
  }
  return maximise(self, rival) ? fit->deviance - rival->deviance - 2 * (rival->count - fit->count)
                               : -INFINITY;
}

/* A variable may only look like a state with noise. If that noise acts on the others, it is real.
 */
static bool beats_readings(sensor_search *self) {
  return reading_gain(self, false) < -DECISIVE_GAIN && reading_gain(self, true) < DECISIVE_GAIN;
}

const sensor_fit *search_sensors(sensor_search *self, double price, double to_beat) {
  sensor_fit *fit = &self->fit;
  /* Testing the offers is most of the work, and a noise far below its price would be dropped. */
  if (!fit_start(self) || !shows_noise(fit, price / 4)) return NULL;
  for (;;) {
    test_offers(self);
    const prospects next = weigh_offers(self, price);
    if (!next.has_noise || (isfinite(to_beat) && next.link > next.best.size) ||
        fit->deviance + price * fit->count - next.total >= to_beat)
      return NULL;
    if (next.weakest.index >= 0) {
      self->offers[fit->offer[next.weakest.index]].role = ONLY_TESTED;
      const int last = fit->count - 1;
      set_free(self, fit, next.weakest.index, fit->offer[last], fit->free[last].value);
      fit->count = last;
    } else if (!move_a_lag(self)) {
      if (next.best.index < 0) return !isfinite(to_beat) || beats_readings(self) ? fit : NULL;
      if (fit->count == MOST_FREE) return NULL;
      set_free(self, fit, fit->count, next.best.index, 0);
    }
    if (!maximise(self, fit)) return NULL;
  }
}
