#include "shapes.h"

#include <math.h>

#include "linalg/distributions.h"

/* The chance sources that an equation may expect. Admitting each at 5% would overfit wide data. */
static const double CHANCE_SOURCES = 0.3, LARGEST_LEVEL = 0.05;
/* The shares before any pair is seen, and how many pairs they count as. */
static const double KIND_SHARE[SHAPE_KINDS] = {0.55, 0.12, 0.1, 0.04, 0.1, 0.03, 0.06},
                    PRIOR_PAIRS = 6, LAG_FADING = -1.5;
/* Same-step edges are a family of their own, so this share only sets their bar. */
static const double SAME_STEP_SHARE = 0.5;
static const double FADING_RATE[FADING_RATES] = {0.6, 0.9}, CHANGE_WEIGHTS[] = {1, -1};

bool is_on_offer(const shape_prior *self, shape_kind kind, int layer) {
  const int lag = self->request->lags[layer];
  switch (kind) {
  case AS_LINE:
    return true;
  case AS_CHANGE:
    return lag > 0 && lag < self->short_lags;
  case AS_FADING:
    return lag > 0 && lag <= EARLY_LAGS && lag + 2 <= self->short_lags;
  case AS_SHOCK:
    return lag > 0 && lag <= EARLY_LAGS;
  case AS_CURVE:
    return self->request->has_curves;
  default:
    return lag > 0 && self->request->has_curves;
  }
}

double share_at_lag(const shape_prior *self, shape what) {
  const int variants[SHAPE_KINDS] = {
      1, 1, FADING_RATES, 1, CURVES_PER_SOURCE, self->request->variables, SPREAD_CURVES};
  double total = 0;
  for (shape_kind kind = 0; kind < SHAPE_KINDS; kind++)
    total += is_on_offer(self, kind, what.layer) * self->kind[kind];
  return self->kind[what.kind] / total / variants[what.kind];
}

static void share_lags(const shape_prior *self, const shape_counts *taught) {
  const search_request *request = self->request;
  const int first = has_same_step(request);
  for (int is_taught = 0; is_taught < 2; is_taught++) {
    double total = 0;
    for (int layer = first; layer < request->n_lags; layer++)
      total += self->layer[layer] =
          is_taught ? PRIOR_PAIRS * self->layer[layer] + (taught ? taught->layer[layer] : 0)
                    : pow(request->lags[layer], request->lags_fade * LAG_FADING);
    for (int layer = first; layer < request->n_lags; layer++) self->layer[layer] /= total;
  }
  if (first) self->layer[0] = SAME_STEP_SHARE;
}

shape_prior shape_prior_new(job *work, const search_request *request, const shape_counts *taught) {
  shape_prior self = {.request = request,
                      .short_lags = short_lags(request),
                      .level =
                          fmin(LARGEST_LEVEL, CHANCE_SOURCES / larger(request->variables - 1, 1)),
                      .layer = NEW(work, double, request->n_lags),
                      .bar = job_allocate(work, request->n_lags, sizeof *self.bar)};
  for (shape_kind kind = 0; kind < SHAPE_KINDS; kind++)
    self.kind[kind] = PRIOR_PAIRS * KIND_SHARE[kind] + (taught ? taught->kind[kind] : 0);
  share_lags(&self, taught);
  for (int layer = 0; layer < request->n_lags; layer++)
    for (shape_kind kind = 0; kind < SHAPE_KINDS; kind++)
      self.bar[layer][kind] = pow(
          normal_score_at(log(self.level * share_of(&self, (shape){.kind = kind, .layer = layer}))),
          2);
  for (int k = 0; k < FADING_RATES; k++) {
    self.fading[k] = NEW(work, double, self.short_lags);
    for (int lag = 0; lag < self.short_lags; lag++) self.fading[k][lag] = pow(FADING_RATE[k], lag);
  }
  return self;
}

int lag_weights(const shape_prior *self, shape what, const double **weight) {
  *weight = what.kind == AS_CHANGE   ? CHANGE_WEIGHTS
            : what.kind == AS_FADING ? self->fading[what.which]
                                     : NULL;
  if (what.kind == AS_FADING) return self->short_lags - self->request->lags[what.layer] + 1;
  return what.kind == AS_CHANGE ? 2 : 1;
}
