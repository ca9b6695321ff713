#include "timeline.h"

#include <string.h>

/* A longer gap in time starts a new run, which bounds the places without a row. */
enum { LONGEST_STEP = 8 };

/* The steps from the row before, or 0 where a run begins. */
static int step_to(const table *raw, int row) {
  if (starts_trial(raw, row)) return 0;
  const double step = raw->time[row] - raw->time[row - 1];
  const bool is_reset = step == 1 && raw->age[row] == 0 && raw->age[row - 1] >= 0;
  return step >= 1 && step <= LONGEST_STEP && !is_reset ? (int)step : 0;
}

timeline timeline_new(job *work, const table *raw, int margin) {
  timeline self = {.margin = margin, .rows = raw->rows, .place = NEW(work, int, raw->rows)};
  for (int t = 1; t < raw->rows; t++) {
    const int step = step_to(raw, t);
    self.place[t] = self.place[t - 1] + (step > 0 ? step : margin + 1);
  }
  self.length = padded(self.place[raw->rows - 1] + 1);
  self.row_at = NEW(work, int, margin + self.length) + margin;
  self.since = NEW(work, int, self.length);
  for (int t = 0, start = 0; t < raw->rows; t++) {
    const bool is_last = t == raw->rows - 1, ends_run = is_last || step_to(raw, t + 1) == 0;
    for (int at = self.place[t]; at < (is_last ? self.length : self.place[t + 1]); at++) {
      const bool is_margin = ends_run && !is_last && at > self.place[t];
      self.row_at[at] = t + is_margin;
      self.since[at] = is_margin ? 0 : at - start;
    }
    self.longest = larger(self.longest, self.place[t] - start + 1);
    self.usual += (2.0 * (self.place[t] - start) + 1) / raw->rows;
    if (ends_run && !is_last) start = self.place[t + 1];
  }
  return self;
}

double **timeline_vectors(job *work, const timeline *self, int count) {
  return vectors_new(work, self->margin, self->length, count);
}

double *timeline_vector(job *work, const timeline *self) {
  return timeline_vectors(work, self, 1)[0];
}

void lay_out(const timeline *self, const double *by_row, double *out) {
  for (int at = -self->margin; at < self->length; at++) out[at] = by_row[self->row_at[at]];
}

void lay_out_exactly(const timeline *self, const double *by_row, double *out) {
  for (int at = 0; at < self->length; at++)
    out[at] = self->place[self->row_at[at]] == at ? by_row[self->row_at[at]] : 0;
}

void gather_rows(const timeline *self, const double *laid_out, double *out) {
  for (int t = 0; t < self->rows; t++) out[t] = laid_out[self->place[t]];
}
