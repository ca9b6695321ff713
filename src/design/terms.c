#include "terms.h"

#include <math.h>
#include <string.h>

#include "linalg/distributions.h"
#include "linalg/fourier.h"
#include "memory.h"

/* A polynomial says nothing beyond the data, so there only the straight part goes on. */
static double legendre(int degree, double u) {
  if (degree == 1) return u;
  u = fmin(fmax(u, -1), 1);
  return degree == 2 ? 1.5 * u * u - 0.5 : (2.5 * u * u - 1.5) * u;
}

/* Rotates a short table through each run of consecutive times. */
static void fill_wave(const table *raw, double frequency, double phase, double *out) {
  enum { RUN = 128 };
  double re[RUN], im[RUN];
  fill_sinusoid(frequency, RUN, (split_complex){re, im});
  for (int t = 0; t < raw->rows;) {
    const double start = raw->time[t], angle = FULL_TURN * (fmod(frequency * start, 1) + phase);
    const double across = cos(angle), up = sin(angle);
    for (int k = 0; k < RUN && t < raw->rows && raw->time[t] == start + k; k++)
      out[t++] = across * re[k] - up * im[k];
  }
}

void fill_clock_term(const table *raw, term what, double *out) {
  if (what.kind == COSINE || what.kind == SINE) {
    fill_wave(raw, what.at, what.kind == SINE ? -0.25 : 0, out);
  } else if (what.kind == CURVE) {
    const double slope = 2 / fmax(what.at, 1);
    for (int t = 0; t < raw->rows; t++) out[t] = legendre(what.index, slope * raw->time[t] - 1);
  } else {
    const int row = (int)what.at + what.lag;
    for (int t = 0; t < raw->rows; t++)
      out[t] = what.kind == STEP ? row_origin(raw, t) >= row : row_origin(raw, t) == row;
  }
}

void absorb_column(const term_source *source, const double *mask, double *values, double *means) {
  for (int i = 0; i < source->absorbed.count; i++)
    subtract_group_means(source->absorbed.group[i], mask, source->data->raw.rows, values, means);
}

term_cache term_cache_new(job *work, const term_source *source, int vectors) {
  return (term_cache){.source = source,
                      .n_vectors = vectors,
                      .vector = series_vectors(work, source->data, vectors),
                      .means = NEW(work, double, 2 * source->absorbed.most_levels)};
}

bool terms_fit(const term_cache *self, const term *list, int count) {
  int vectors = 0;
  for (int i = 0; i < count; i++) vectors += needs_vector(list[i]);
  return vectors <= self->n_vectors && count - vectors <= MAX_TERMS - self->n_vectors;
}

static double standardised(const series *data, int variable, int row) {
  const double value = row >= 0 ? data->raw.column[variable][row] : NAN;
  return isnan(value) ? 0 : (value - data->column[variable].centre) / data->column[variable].scale;
}

static const double *fill_vector(const term_cache *self, term what, double *out) {
  const series *data = self->source->data;
  const table *raw = &data->raw;
  if (what.kind == RUNNING_MEAN) {
    const double *values = data->column[what.index].values;
    for (int t = 0; t < raw->rows; t++)
      out[t] = isnan(raw->column[what.index][t]) ? NAN : values[t];
    running_mean(raw, out, NULL, out);
    return out - 1;
  }
  if (what.kind == PRODUCT)
    for (int t = 0; t < raw->rows; t++)
      out[t] = standardised(data, what.index, t - what.lag) *
               standardised(data, second_factor(what).column, t - what.lag);
  else
    fill_clock_term(raw, what, out);
  absorb_column(self->source, series_view(data, series_intercept(data)), out, self->means);
  return out;
}

static node node_of(const series *data, term what) {
  switch (what.kind) {
  case INTERCEPT:
    return series_intercept(data);
  case MEASURED:
    return (node){what.index, what.lag};
  case CURVE:
    return series_curve(data, what.index);
  case DRIVER:
    return series_driver(data, what.index, what.lag);
  default:
    return NO_NODE;
  }
}

static void fill_slot(term_cache *self, term what, int slot) {
  const series *data = self->source->data;
  const node at = node_of(data, what);
  const double *view = at.column >= 0        ? series_view(data, at)
                       : what.kind == DRIVEN ? self->source->driven[what.index]
                                             : fill_vector(self, what, self->vector[slot]);
  self->held[slot] = what;
  self->column[slot] = (control){view, at, slot, ++self->stamps, false, what.kind == DRIVEN};
}

void list_controls(term_cache *self, const term *list, int count, int target, control *out) {
  bool is_taken[MAX_TERMS] = {false};
  if (self->revision != self->source->revision) memset(self->column, 0, sizeof self->column);
  self->revision = self->source->revision;
  for (int i = 0; i < count; i++) {
    int slot = needs_vector(list[i]) ? 0 : self->n_vectors;
    while (slot < MAX_TERMS &&
           (is_taken[slot] || !self->column[slot].view || !same_term(self->held[slot], list[i])))
      slot++;
    out[i].slot = slot;
    if (slot < MAX_TERMS) is_taken[slot] = true;
  }
  for (int i = 0; i < count; i++) {
    int slot = out[i].slot;
    if (slot == MAX_TERMS) {
      for (slot = needs_vector(list[i]) ? 0 : self->n_vectors; is_taken[slot];) slot++;
      is_taken[slot] = true;
      fill_slot(self, list[i], slot);
    }
    out[i] = self->column[slot];
    out[i].is_own_past =
        list[i].index == target && (list[i].kind == MEASURED || list[i].kind == RUNNING_MEAN);
  }
}
