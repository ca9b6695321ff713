/* The nuisance terms that a target is offered, and the price that each must pay. */
#ifndef CITS_OFFERS_H
#define CITS_OFFERS_H

#include "scan.h"
#include "search.h"

/* A linear search's worker, with what it needs to look for terms. */
typedef struct {
  const search *owner;
  nuisance_kinds allowed;
  search_worker *own;
  scanner scan;
  double barren_squares; /* the last sum of squares at which no sinusoid was found */
} term_worker;

/* Each returns whether the worker's model changed. */
bool admit_clock_term(term_worker *self);
bool admit_own_past(term_worker *self);
bool admit_driver_lag(term_worker *self, int drivers);
bool drop_terms(term_worker *self);

/* The fall in deviance that the term at `first` brings, with its followers. */
double term_gain(const search_worker *own, int first);

/* The fall in deviance that one more term would bring, by its calibrated score. */
double calibrated_gain(term_worker *self, term what);

/* What a term pays that other targets have shown already. */
double shared_price(int width);

#endif
