#include "profile.h"

#include <limits.h>
#include <math.h>
#include <stdbool.h>

column_profile profile_column(const double *values, int rows) {
  column_profile self = {.lowest = INFINITY, .highest = -INFINITY};
  double previous = NAN;
  for (int t = 0; t < rows; t++) {
    const double value = values[t];
    if (isnan(value)) {
      self.missing++;
      continue;
    }
    self.rises += value > previous;
    self.falls += value < previous;
    if (value < self.lowest) {
      self.lowest = value;
      self.at_lowest = 0;
    }
    if (value > self.highest) {
      self.highest = value;
      self.at_highest = 0;
    }
    self.at_lowest += value == self.lowest;
    self.at_highest += value == self.highest;
    previous = value;
  }
  return self;
}

static inline void widen(const int *values, int count, int *lowest, int *highest) {
  int low = *lowest, high = *highest;
  for (int t = 0; t < count; t++) {
    low = values[t] < low ? values[t] : low;
    high = values[t] > high ? values[t] : high;
  }
  *lowest = low;
  *highest = high;
}

/* Quicker than widen(), since no step waits for the last. */
static inline bool is_within(const int *values, int count, int lowest, int highest) {
  int outside = 0;
  for (int t = 0; t < count; t++) outside |= -(values[t] < lowest) | -(values[t] > highest);
  return !outside;
}

column_profile integer_range(const int *values, int rows) {
  /* Loops of a fixed length are the ones that compilers vectorise by default. */
  enum { BLOCK = 256 };
  int lowest = INT_MAX, highest = INT_MIN, missing = 0, t = 0;
  for (; t + BLOCK <= rows; t += BLOCK)
    if (!is_within(values + t, BLOCK, lowest, highest)) widen(values + t, BLOCK, &lowest, &highest);
  widen(values + t, rows - t, &lowest, &highest);
  if (lowest == INT_MIN) {
    lowest = highest;
    for (t = 0; t < rows; t++) {
      missing += values[t] == INT_MIN;
      if (values[t] != INT_MIN && values[t] < lowest) lowest = values[t];
    }
  }
  const bool is_empty = missing == rows;
  return (column_profile){.missing = missing,
                          .lowest = is_empty ? INFINITY : (double)lowest,
                          .highest = is_empty ? -INFINITY : (double)highest};
}
