#include "episodes.h"

#include <math.h>

/* An episode lies within two neighbouring parts: about 4% of the rows. */
enum { PARTS = 48, MAX_EPISODES = 3, LEAST_ROWS = 192 };
static const double DOMINANT_SHARE = 0.25, EXTREME = 2.5;

typedef struct {
  int begin, end;
} span;

/* From the first extreme value to the last in the heaviest two parts, if they dominate. */
static span find_episode(const series *data, const double *values) {
  const int part = padded(data->raw.rows / PARTS);
  double previous = 0, heaviest = 0, total = 0;
  span found = {0, 0};
  for (int begin = 0; begin < data->length; begin += part) {
    const int length = smaller(part, data->length - begin);
    const double squares = kernels.dot(values + begin, values + begin, length);
    if (previous + squares > heaviest) {
      heaviest = previous + squares;
      found = (span){larger(begin - part, 0), begin + length};
    }
    previous = squares;
    total += squares;
  }
  if (heaviest <= DOMINANT_SHARE * total) return (span){0, 0};
  while (found.begin < found.end && fabs(values[found.begin]) < EXTREME) found.begin++;
  while (found.begin < found.end && fabs(values[found.end - 1]) < EXTREME) found.end--;
  return found;
}

/* Rare spikes on a flat line are the signal itself. */
static bool is_mostly_flat(const double *raw, int rows) {
  int changes = 0;
  for (int t = 1; t < rows; t++) changes += raw[t] != raw[t - 1];
  return changes < rows / 2;
}

static int mask(job *work, series *data, series_column *column, span episode) {
  int *missing = NEW(work, int, column->n_missing + episode.end - episode.begin), count = 0;
  for (int i = 0; i < column->n_missing && column->missing[i] < episode.begin; i++)
    missing[count++] = column->missing[i];
  for (int t = episode.begin; t < episode.end; t++) missing[count++] = t;
  for (int i = 0; i < column->n_missing; i++)
    if (column->missing[i] >= episode.end) missing[count++] = column->missing[i];
  const int added = count - column->n_missing;
  column->missing = missing;
  column->n_missing = count;
  series_standardise(data, column);
  return added;
}

const int *mask_episodes(job *work, series *data) {
  int *masked = NEW(work, int, data->raw.variables);
  for (int j = 0; j < data->raw.variables; j++) {
    series_column *column = &data->column[j];
    /* Gaps would make the rest of a column look dominant. */
    if (data->raw.rows < LEAST_ROWS || column->n_missing > data->raw.rows / 2) continue;
    for (int round = 0; round < MAX_EPISODES; round++) {
      const span episode = find_episode(data, column->values);
      if (episode.begin == episode.end || is_mostly_flat(data->raw.column[j], data->raw.rows))
        break;
      masked[j] += mask(work, data, column, episode);
    }
  }
  return masked;
}
