#include "sample.h"

#include <math.h>
#include <string.h>

sample sample_new(job *work, const series *data) {
  double *mask = NEW(work, double, data->length);
  return (sample){
      .data = data, .mask = mask, .weight = mask, .dropped = NEW(work, int, data->length)};
}

sample weighted_sample_new(job *work, const series *data) {
  sample self = sample_new(work, data);
  self.room = NEW(work, double, (size_t)2 * data->length);
  return self;
}

void drop_window(sample *self, int row) {
  self->mask[row] = self->weight[row] = 0;
  self->dropped[self->n_dropped++] = row;
  self->count--;
}

void sample_weigh(sample *self, const double *row_weight) {
  double *root = self->room + self->data->length;
  self->weight = self->room;
  self->root = root;
  for (int t = 0; t < self->data->raw.rows; t++) {
    if (self->mask[t] > 0 && row_weight[t] == 0) drop_window(self, t);
    root[t] = sqrt(self->weight[t] = self->mask[t] * row_weight[t]);
  }
}

void sample_reset(sample *self, int depth) {
  const table *raw = &self->data->raw;
  int dropped = 0;
  for (int t = 0; t < raw->rows; t++) {
    const bool usable = raw->age[t] >= depth;
    self->mask[t] = usable;
    if (!usable) self->dropped[dropped++] = t;
  }
  self->count = raw->rows - dropped;
  /* Lagged views run on past the last row, and the moments count what they hold there. */
  for (int t = 0; t < larger(depth, self->data->tau); t++) self->dropped[dropped++] = raw->rows + t;
  self->n_dropped = dropped;
  self->weight = self->mask;
  self->root = NULL;
}

void sample_require(sample *self, node at) {
  const series_column *column = &self->data->column[at.column];
  for (int i = 0; i < column->n_missing; i++) {
    const int t = column->missing[i] + at.lag;
    if (t < self->data->raw.rows && self->mask[t] > 0) drop_window(self, t);
  }
}

void sample_copy(sample *self, const sample *from) {
  memcpy(self->mask, from->mask, from->data->length * sizeof(double));
  memcpy(self->dropped, from->dropped, from->n_dropped * sizeof(int));
  self->n_dropped = from->n_dropped;
  self->count = from->count;
}

int sample_gather(const sample *self, const double *view, double *out) {
  int count = 0;
  for (int t = 0; t < self->data->raw.rows; t++)
    if (self->mask[t] > 0) out[count++] = view[t];
  return count;
}
