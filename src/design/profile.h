/* What the input checks need to know about a raw column. */
#ifndef CITS_PROFILE_H
#define CITS_PROFILE_H

typedef struct {
  int missing, rises, falls, at_lowest, at_highest;
  double lowest, highest;
} column_profile;

column_profile profile_column(const double *values, int rows);

/* Only `missing` and the range. INT_MIN marks a missing value. */
column_profile integer_range(const int *values, int rows);

#endif
