#include "offers.h"

#include <string.h>

#include "citest/fisher_z.h"
#include "linalg/distributions.h"

/* The chance that noise earns a target a term of one kind, or keeps one that others have shown. */
static const double FRESH_LEVEL = 0.001, SHARED_LEVEL = 0.1;
/* Smaller shifts abound in long recordings, and the calibration's stretches absorb them. */
static const double LEAST_STEP_SHARE = 0.005;
/* The periodogram's gain is rough, so it is followed up from this share of the price. */
static const double FOLLOWED_SHARE = 0.8;
/* A sinusoid is looked for again once the variance has fallen to this share. */
static const double RESCAN_SHARE = 0.9;
/* A wave that does not come round again is a curve. */
static const double FEWEST_PERIODS = 1.5;
enum { MAX_IMPULSES = 3, MAX_STEPS = 6, MAX_SINUSOIDS = 12, WINDOWS_PER_TERM = 6 };

typedef struct {
  term column[MAX_MEMORY + 1];
  int count;
  double surplus; /* its gain less its price */
} term_offer;

static linear_model *model_of(const search_worker *own) { return fisher_model(own->set.worker); }

static double deviance_fall(const linear_model *model, double before, double after) {
  return fmax(model->products.df, 0) * log(before / after);
}

double shared_price(int width) { return chi_squared_quantile(SHARED_LEVEL, width); }

static double fresh_price(const term_worker *self, int width, double choices, double frequency) {
  const linear_model *model = model_of(self->own);
  double imaginary;
  const double real = linear_feedback(model, frequency, &imaginary);
  /* Near a unit root a term's gain follows Dickey and Fuller's law, whose tail is farther out. */
  const double widening = persistence_ratio(1 / hypot(1 - real, imaginary), model->windows.count);
  return chi_squared_quantile(FRESH_LEVEL / choices, width) * widening;
}

/* The sums of squares after each of the columns. False if the model has no room for them. */
static bool try_columns(term_worker *self, const term *column, int count, double *squares) {
  search_worker *own = self->own;
  linear_model *model = model_of(own);
  const int held = own->n_terms;
  if (held + count > MAX_TERMS || WINDOWS_PER_TERM * (held + count - 1) > model->windows.count)
    return false;
  memcpy(own->terms + held, column, count * sizeof(term));
  if (!terms_fit(&own->cache, own->terms, held + count)) return false;
  list_controls(&own->cache, own->terms, held + count, own->set.given.target.column, own->controls);
  linear_extend(model, own->controls + held, count, squares);
  return true;
}

static bool holds_term(const search_worker *own, term what) {
  for (int i = 0; i < own->n_terms; i++)
    if (same_term(own->terms[i], what)) return true;
  return false;
}

static int count_kind(const search_worker *own, term_kind kind) {
  int count = 0;
  for (int i = 0; i < own->n_terms; i++) count += own->terms[i].kind == kind;
  return count;
}

static void add_column(const term_worker *self, term_offer *to, term what) {
  if (!holds_term(self->own, what)) to->column[to->count++] = what;
}

/* Keeps as many leading columns as leave the largest surplus. */
static void keep_best_prefix(term_worker *self, term_offer *nested) {
  const linear_model *model = model_of(self->own);
  double squares[MAX_MEMORY + 1], price = 0;
  int count = nested->count;
  while (count > 0 && !try_columns(self, nested->column, count, squares)) count--;
  for (int i = nested->count = 0; i < count; i++) {
    price += nested->column[i].price;
    const double surplus = deviance_fall(model, model->products.squares, squares[i]) - price;
    if (!(surplus > nested->surplus)) continue;
    nested->surplus = surplus;
    nested->count = i + 1;
  }
}

/* Judges the columns after the first `given` by the calibrated score, at their prices. */
static double calibrated_surplus(term_worker *self, const term *column, int count, int given) {
  linear_model *model = model_of(self->own);
  double squares[MAX_MEMORY + 1], price = 0;
  if (count == 0 || !try_columns(self, column, count, squares)) return 0;
  for (int i = 0; i < count; i++) price += column[i].price;
  const double gain = deviance_fall(model, given ? squares[given - 1] : model->products.squares,
                                    squares[count - 1]);
  if (!(gain > price)) return 0;
  const double share = linear_extension_share(model, given);
  return gain * share * share > price ? gain - price : 0;
}

double calibrated_gain(term_worker *self, term what) {
  linear_model *model = model_of(self->own);
  double squares;
  if (holds_term(self->own, what) || linear_is_exact(model) ||
      !try_columns(self, &what, 1, &squares))
    return 0;
  /* A term that leaves no noise has nothing to be calibrated by. */
  const double least = COLLINEAR_SHARE * model->products.squares;
  return deviance_fall(model, model->products.squares, fmax(squares, least)) *
         (squares > least ? pow(fmin(linear_extension_share(model, 0), 1), 2) : 1);
}

static term_offer offer_curve(term_worker *self) {
  term_offer curve = {.count = 0};
  const double price = fresh_price(self, 1, CURVE_DEGREE, 0);
  for (int degree = 1; degree <= CURVE_DEGREE; degree++)
    add_column(self, &curve, (term){CURVE, degree, 0, self->owner->task.data->span, price});
  keep_best_prefix(self, &curve);
  curve.surplus = calibrated_surplus(self, curve.column, curve.count, 0);
  return curve;
}

static double sinusoid_squares(term_worker *self, double frequency) {
  const term pair[] = {{COSINE, .at = frequency}, {SINE, .at = frequency}};
  double squares[2];
  return try_columns(self, pair, 2, squares) ? squares[1] : INFINITY;
}

/* Parabolas through ever closer triples. */
static double refine_frequency(term_worker *self, double frequency, double spacing) {
  for (int round = 0; round < 3; round++) {
    const double step = spacing * (round == 0 ? 0.4 : round == 1 ? 0.1 : 0.01);
    const double low = sinusoid_squares(self, frequency - step),
                 middle = sinusoid_squares(self, frequency),
                 high = sinusoid_squares(self, frequency + step), bend = low + high - 2 * middle;
    const double move = bend > 0 ? (low - high) / (2 * bend) : copysign(1, low - high);
    if (isfinite(move)) frequency += step * fmax(-2, fmin(2, move));
  }
  return fmin(fmax(frequency, spacing), 0.5);
}

static term_offer offer_sinusoid(term_worker *self) {
  linear_model *model = model_of(self->own);
  term_offer wave = {.count = 2};
  if (model->products.squares > RESCAN_SHARE * self->barren_squares ||
      count_kind(self->own, COSINE) >= MAX_SINUSOIDS)
    return wave;
  const spectral_peak peak = scan_frequencies(&self->scan, model);
  const double times = fmin(self->owner->task.data->span + 1, self->scan.plan->size);
  const double price = fresh_price(self, 2, times, peak.frequency);
  if (peak.gain > FOLLOWED_SHARE * price) {
    const double frequency = refine_frequency(self, peak.frequency, 1 / times);
    wave.column[0] = (term){COSINE, .at = frequency, .price = price};
    wave.column[1] = (term){SINE, .at = frequency};
    if (frequency * times >= FEWEST_PERIODS)
      wave.surplus = calibrated_surplus(self, wave.column, 2, 0);
  }
  if (wave.surplus == 0) self->barren_squares = model->products.squares;
  return wave;
}

/* The impulses come first in the test, so that an outlier cannot pay for a step beside it. */
static term_offer offer_shift(term_worker *self, level_shift shift, int steps, double price) {
  const series *data = self->owner->task.data;
  const int impulses = smaller(data->tau, MAX_IMPULSES);
  term_offer all = {.count = 0}, tested = {.count = steps * (impulses + 1)};
  for (int k = 0; k < steps; k++) {
    const double row = row_origin(&data->raw, k == 0 ? shift.begin : shift.end);
    all.column[all.count++] = tested.column[steps * impulses + k] =
        (term){STEP, .at = row, .price = price / steps};
    for (int lag = 0; lag < impulses; lag++)
      all.column[all.count++] = tested.column[k * impulses + lag] =
          (term){IMPULSE, .lag = lag, .at = row};
  }
  all.surplus = calibrated_surplus(self, tested.column, tested.count, steps * impulses);
  return all;
}

static term_offer offer_steps(term_worker *self) {
  linear_model *model = model_of(self->own);
  const double windows = model->windows.count, least = LEAST_STEP_SHARE * windows;
  const double price[] = {fmax(fresh_price(self, 1, windows, 0), least),
                          fmax(fresh_price(self, 2, windows * windows / 2, 0), 2 * least)};
  term_offer best = {.count = 0};
  if (count_kind(self->own, STEP) >= MAX_STEPS) return best;
  level_shift shift[2];
  scan_steps(&self->scan, model, price[0], shift);
  for (int k = 0; k < 2; k++) {
    if (!(shift[k].gain > FOLLOWED_SHARE * price[k])) continue;
    const term_offer found = offer_shift(self, shift[k], k + 1, price[k]);
    if (found.surplus > best.surplus) best = found;
  }
  return best;
}

static bool admit(term_worker *self, const term_offer *chosen) {
  if (!(chosen->surplus > 0)) return false;
  search_worker *own = self->own;
  memcpy(own->terms + own->n_terms, chosen->column, chosen->count * sizeof(term));
  own->n_terms += chosen->count;
  refresh_controls(self->owner, own);
  apply_condition(&own->set);
  return true;
}

bool admit_clock_term(term_worker *self) {
  if (linear_is_exact(model_of(self->own))) return false;
  term_offer (*const make[])(term_worker *) = {offer_curve, offer_sinusoid, offer_steps};
  const bool is_allowed[] = {self->allowed.trend, self->allowed.cycles, self->allowed.steps};
  term_offer best = {.count = 0};
  for (int kind = 0; kind < 3; kind++) {
    if (!is_allowed[kind]) continue;
    const term_offer found = make[kind](self);
    if (found.surplus > best.surplus) best = found;
  }
  return admit(self, &best);
}

bool admit_own_past(term_worker *self) {
  const search *owner = self->owner;
  const int target = self->own->set.given.target.column;
  const memory own_past = owner->prepared->own_past[target];
  const double price = own_lag_price(owner->task.data, model_of(self->own)->windows.count);
  term_offer lags = {.count = 0}, mean = {.count = 0};
  for (int lag = 2; self->allowed.memory && lag <= smaller(own_past.order, MAX_MEMORY); lag++)
    if (own_past.first_lag == 1 && candidate_at(owner->request, (node){target, lag}) < 0)
      add_column(self, &lags, (term){MEASURED, target, lag, 0, price});
  keep_best_prefix(self, &lags);
  if (own_past.drifts)
    add_column(self, &mean,
               (term){RUNNING_MEAN, target, 0, 0,
                      fmax(price, parameter_price(owner->task.data->raw.rows))});
  keep_best_prefix(self, &mean);
  return admit(self, mean.surplus > lags.surplus ? &mean : &lags);
}

bool admit_driver_lag(term_worker *self, int drivers) {
  const search_request *request = self->owner->request;
  term listed[MAX_TERMS];
  const double *view[MAX_TERMS];
  int count = 0;
  for (int lag = 2; drivers > 0 && lag <= request->tau + 1; lag++) {
    if (candidate_at(request, (node){0, lag}) < 0 && candidate_at(request, (node){0, lag - 1}) < 0)
      continue;
    for (int driver = 0; driver < drivers && count < MAX_TERMS; driver++) {
      const series *data = self->owner->task.data;
      listed[count] = (term){DRIVER, driver, lag, 0, self->owner->own_price};
      view[count] = series_view(data, series_driver(data, driver, lag));
      count += !holds_term(self->own, listed[count]);
    }
  }
  const int best = linear_best_extra(model_of(self->own), (columns){view, count});
  if (best < 0) return false;
  term_offer one = {{listed[best]}, 1, 0};
  keep_best_prefix(self, &one);
  return admit(self, &one);
}

double term_gain(const search_worker *own, int first) {
  linear_model *model = model_of(own);
  /* A step that no other target has shown must pay without its impulses, which may hold a glitch.
   */
  const int width = term_width(own->terms, own->n_terms, first);
  const bool is_alone =
      own->terms[first].kind == STEP && own->terms[first].price > shared_price(width);
  const double loss = partial_loss(&model->products, first, is_alone ? 1 : width);
  return deviance_fall(model, model->products.squares + loss, model->products.squares);
}

bool drop_terms(term_worker *self) {
  search_worker *own = self->own;
  for (bool has_changed = false;; has_changed = true) {
    int weakest = -1;
    double least = 0;
    for (int i = 0; i < own->n_terms; i++) {
      if (own->terms[i].price == 0) continue;
      const double surplus = term_gain(own, i) - own->terms[i].price;
      if (surplus >= least) continue;
      weakest = i;
      least = surplus;
    }
    if (weakest < 0 || job_stopped(self->owner->work)) return has_changed;
    const int width = term_width(own->terms, own->n_terms, weakest);
    own->n_terms -= width;
    memmove(own->terms + weakest, own->terms + weakest + width,
            (own->n_terms - weakest) * sizeof(term));
    refresh_controls(self->owner, own);
    apply_condition(&own->set);
  }
}
