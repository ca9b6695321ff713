/* Grows and shrinks one target's conditioning set among a list of offers. */
#ifndef CITS_STEPWISE_H
#define CITS_STEPWISE_H

#include "citest/ci_test.h"

/* Bars that no evidence can pass, or fail. */
#define NOT_OFFERED INFINITY
#define FIXED_MEMBER (-1.0)

typedef struct {
  int candidate;
  int older;       /* the offer of the same source at the next older lag; -1 for none */
  int rank;        /* the lower wins a tie */
  double bar;      /* the strength that it needs to enter, and to stay */
  double widening; /* of that bar, for the screen that admits it */
  double strength;
  int partner;    /* the older offer that it has that strength beside */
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
  int *members, *member_offer;
  int room;           /* the most members */
  double pair_bar;    /* for two lags that enter together */
  bool is_calibrated; /* an offer must also pass the calibrated test */
  bool is_full;
} boundary;

/* These three leave it to the caller to apply the condition. */
void add_member(boundary *self, int which);
void remove_member(boundary *self, int position);
void clear_members(boundary *self);

void apply_condition(boundary *self);

/* Takes the offer with the largest positive strength off the table, or gives -1. Exact copies tie,
 * and then the rank decides, so that the columns' order cannot. */
int take_strongest(boundary *self);

/* Each returns whether the set changed. */
bool grow(boundary *self);
bool shrink(boundary *self);
bool grow_and_shrink(boundary *self);

#endif
