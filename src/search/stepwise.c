#include "stepwise.h"

#include <string.h>

enum { MAX_ADMISSIONS = 3 };
/* Between slow series, a change may take this many steps. */
enum { SLOW_SPAN = 3 };
static const double TIE = 1e-7;

void add_member(boundary *self, int which) {
  offer *chosen = &self->offers[which];
  self->member_offer[self->given.n_members] = which;
  self->members[self->given.n_members++] = chosen->candidate;
  chosen->is_member = true;
  chosen->admissions++;
}

void clear_members(boundary *self) {
  self->given.n_members = 0;
  self->given.members = self->members;
  self->is_full = false;
  for (int i = 0; i < self->n_offers; i++) {
    self->offers[i].is_member = false;
    self->offers[i].admissions = 0;
  }
  for (int i = 0; i < self->n_offers && self->given.n_members < self->room; i++)
    if (self->offers[i].bar == FIXED_MEMBER) add_member(self, i);
}

void apply_condition(boundary *self) { self->test->set_condition(self->worker, &self->given); }

void remove_member(boundary *self, int position) {
  const size_t bytes = (--self->given.n_members - position) * sizeof(int);
  self->offers[self->member_offer[position]].is_member = false;
  memmove(self->members + position, self->members + position + 1, bytes);
  memmove(self->member_offer + position, self->member_offer + position + 1, bytes);
}

static bool is_open(const offer *which) {
  return !which->is_member && which->admissions < MAX_ADMISSIONS && which->bar != NOT_OFFERED;
}

int take_strongest(boundary *self) {
  offer *all = self->offers;
  int best = -1;
  for (int i = 0; i < self->n_offers; i++) {
    if (!(all[i].strength > 0)) continue;
    if (best < 0 || all[i].strength > all[best].strength * (1 + TIE) ||
        (all[i].strength >= all[best].strength * (1 - TIE) && all[i].rank < all[best].rank))
      best = i;
  }
  if (best >= 0) all[best].strength = 0;
  return best;
}

static bool passes_calibration(const boundary *self, int candidate, double bar) {
  return !self->is_calibrated || !self->test->screen ||
         self->test->test(self->worker, candidate).strength > bar;
}

static bool admit_one(boundary *self) {
  for (offer *next = self->offers; next < self->offers + self->n_offers; next++) {
    next->strength = 0;
    if (!is_open(next)) continue;
    if (!self->test->screen && job_stopped(self->work)) return false;
    const double bar = next->bar * next->widening;
    const double strength = screen_with(self->test, self->worker, next->candidate, bar).strength;
    if (strength > bar) next->strength = strength;
  }
  for (int i; (i = take_strongest(self)) >= 0;) {
    if (passes_calibration(self, self->offers[i].candidate, self->offers[i].bar)) {
      add_member(self, i);
      return true;
    }
    /* It gets one more chance, given a larger set. */
    self->offers[i].admissions += MAX_ADMISSIONS - 1;
    if (job_stopped(self->work)) break;
  }
  return false;
}

/* Leaves the strength of its best pair in an offer, and returns the other end. */
static int screen_pairs(const boundary *self, offer *next) {
  int best = -1, older = next->older;
  double bar = fmax(self->pair_bar, next->bar);
  next->strength = 0;
  for (int span = next->widening > 1 ? SLOW_SPAN : 1; span > 0 && older >= 0 && is_open(next);
       span--, older = self->offers[older].older) {
    if (!is_open(&self->offers[older])) continue;
    const double strength =
        self->test->screen_beside(self->worker, next->candidate, self->offers[older].candidate, bar)
            .strength;
    if (!(strength > bar)) continue;
    next->strength = bar = strength;
    best = older;
  }
  return best;
}

/* A target that follows the changes of a slow source hardly correlates with any one lag of it. */
static bool admit_pair(boundary *self) {
  if (!self->test->screen_beside || self->given.n_members + 2 > self->room) return false;
  for (offer *next = self->offers; next < self->offers + self->n_offers; next++)
    next->partner = screen_pairs(self, next);
  for (int i; (i = take_strongest(self)) >= 0 && !job_stopped(self->work);) {
    add_member(self, self->offers[i].partner);
    apply_condition(self);
    if (passes_calibration(self, self->offers[i].candidate, self->pair_bar)) {
      add_member(self, i);
      return true;
    }
    remove_member(self, self->given.n_members - 1);
    apply_condition(self);
  }
  return false;
}

bool grow(boundary *self) {
  const int before = self->given.n_members;
  while (!(self->is_full = self->given.n_members >= self->room) &&
         (admit_one(self) || admit_pair(self))) {
    apply_condition(self);
    if (job_stopped(self->work)) break;
  }
  return self->given.n_members > before;
}

static bool drop_weakest(boundary *self) {
  int weakest = -1;
  double least = INFINITY;
  for (int i = 0; i < self->given.n_members && least > 0; i++) {
    const double bar = self->offers[self->member_offer[i]].bar;
    if (bar == FIXED_MEMBER || (self->test->is_clear_member &&
                                self->test->is_clear_member(self->worker, self->members[i], bar)))
      continue;
    const double strength = screen_with(self->test, self->worker, self->members[i], 0).strength;
    if (strength >= fmin(bar, least)) continue;
    weakest = i;
    least = strength;
  }
  if (weakest < 0) return false;
  remove_member(self, weakest);
  apply_condition(self);
  return true;
}

bool shrink(boundary *self) {
  const int before = self->given.n_members;
  while (drop_weakest(self) && !job_stopped(self->work)) {}
  return self->given.n_members < before;
}

bool grow_and_shrink(boundary *self) {
  bool has_changed = grow(self);
  while (shrink(self)) {
    has_changed = true;
    if (!grow(self)) break;
  }
  return has_changed;
}
