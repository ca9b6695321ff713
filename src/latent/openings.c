#include "openings.h"

#include <string.h>

/* Two lags of a variable give away the drivers' part in the later one. */
enum { MOST_LAGS = 2, OPENINGS_PER_TERM = 3 };

/* Leaves each recording's first window in `openings`, and returns how many lags they all have. */
static int mark_openings(const shock_table *shocks, sample *openings) {
  const table *raw = &shocks->data->raw;
  int lags = MOST_LAGS;
  bool is_due = false;
  for (int t = 0; t < raw->rows; t++) {
    is_due |= starts_recording(raw, t);
    if (!is_due || shocks->first_absent[t + 1] - shocks->first_absent[t] == raw->variables)
      continue;
    is_due = false;
    openings->mask[t] = 1;
    openings->count++;
    lags = smaller(lags, raw->age[t]);
  }
  return lags;
}

opening_fit opening_fit_new(job *work, shock_table *shocks, state_space *model) {
  const series *data = shocks->data;
  const int variables = data->raw.variables, carried = model->drivers * model->lags;
  model->opening = NULL;
  model->opening_price = 0;
  shocks->openings = NULL;
  int recordings = 0;
  for (int t = 0; t < data->raw.rows; t++) recordings += starts_recording(&data->raw, t);
  if (recordings < OPENINGS_PER_TERM * (variables + 1)) return (opening_fit){0};
  sample *openings = NEW(work, sample, 1);
  *openings = sample_new(work, data);
  const int recorded = mark_openings(shocks, openings),
            lags = smaller(recorded, (openings->count / OPENINGS_PER_TERM - 1) / variables);
  if (lags < 1) return (opening_fit){0};
  shocks->openings = openings;
  const opening_fit self = {.fit = NEW(work, regression, 1),
                            .regressors = 1 + lags * variables,
                            .mean = series_vectors(work, data, carried)};
  /* Akaike's price: these weights follow from the dynamics, and are no structure of their own. */
  model->opening_price = 2.0 * self.regressors * carried;
  *self.fit = regression_new(work, self.regressors + carried);
  regression_add(self.fit, series_view(data, series_intercept(data)));
  for (int lag = 1; lag <= lags; lag++)
    for (int j = 0; j < variables; j++)
      regression_add(self.fit, series_view(data, (node){.column = j, .lag = lag}));
  regression_fit(self.fit, openings, 0);
  return self;
}

void update_openings(const opening_fit *self, const state_estimates *states, state_space *model) {
  regression *fit = self->fit;
  if (!fit) return;
  const int first = fit->size = self->regressors, carried = model->drivers * model->lags;
  const double count = fit->windows->count;
  for (int a = 0; a < carried; a++) regression_add(fit, states->smoothed[model->drivers + a]);
  regression_fit(fit, fit->windows, first);
  for (int a = 0; a < carried; a++) {
    const double *row = triangle_row(fit->factor, first + a);
    for (int b = 0; b <= a; b++)
      model->opening_spread[a * carried + b] = model->opening_spread[b * carried + a] =
          (dot_product(row + first, triangle_row(fit->factor, first + b) + first, b + 1) +
           states->in_openings[a * carried + b]) /
          count;
    memcpy(fit->coefficient, row, first * sizeof(double));
    regression_vector(fit, first, self->mean[a]);
  }
  model->opening = self->mean;
}
