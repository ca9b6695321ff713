/* Grows and shrinks one target's conditioning set among a list of offers. */
#ifndef CITS_STEPWISE_H
#define CITS_STEPWISE_H

#include "citest/ci_test.h"

/* Bars that no evidence can pass, or fail. */
#define NOT_OFFERED INFINITY
#define FIXED_MEMBER (-1.0)

typedef struct {
  int rank;       /* the lower wins a tie */
  double bar;     /* the strength that it needs to enter, and to stay */
  double surplus; /* of its strength over that */
  int admissions; /* a limit on them ends every cycle */
  bool is_member;
} offer;

typedef struct {
  job *work;
  const ci_test *test;
  void *worker;
  condition given;
  offer *offers;
  int n_offers;
  int *members;
  int room; /* the most members */

  bool is_calibrated; /* an offer must also pass the calibrated test */
  bool is_full;
} boundary;

boundary boundary_new(job *work, const ci_test *test, void *worker, int offers, int room);

/* These three leave it to the caller to apply the condition. The last leaves the fixed members. */
void add_member(boundary *self, int which);
void remove_member(boundary *self, int position);
void clear_members(boundary *self);

void apply_condition(boundary *self);

/* Each returns whether the set changed. */
bool shrink(boundary *self);
bool grow_and_shrink(boundary *self);

/* The sum of the bars of the members that are not fixed. */
double member_prices(const boundary *self);

#endif
