#include "stepwise.h"

#include <string.h>

enum { MAX_ADMISSIONS = 3 };
static const double TIE = 1e-7;

boundary boundary_new(job *work, const ci_test *test, void *worker, int offers, int room) {
  return (boundary){.work = work,
                    .test = test,
                    .worker = worker,
                    .offers = NEW(work, offer, offers),
                    .members = NEW(work, int, room),
                    .room = room,
                    .is_calibrated = test->is_costly};
}

void add_member(boundary *self, int which) {
  offer *chosen = &self->offers[which];
  if (chosen->is_member || self->given.n_members == self->room) return;
  self->members[self->given.n_members++] = which;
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
  for (int i = 0; i < self->n_offers; i++)
    if (self->offers[i].bar == FIXED_MEMBER) add_member(self, i);
}

void apply_condition(boundary *self) { self->test->set_condition(self->worker, &self->given); }

void remove_member(boundary *self, int position) {
  const size_t bytes = (--self->given.n_members - position) * sizeof(int);
  self->offers[self->members[position]].is_member = false;
  memmove(self->members + position, self->members + position + 1, bytes);
}

static bool is_open(const offer *which) {
  return !which->is_member && which->admissions < MAX_ADMISSIONS && which->bar != NOT_OFFERED;
}

/* Takes the offer with the largest surplus off the table, or gives -1. Exact copies tie, and then
 * the rank decides, so that the columns' order cannot. */
static int take_strongest(boundary *self) {
  offer *all = self->offers;
  int best = -1;
  for (int i = 0; i < self->n_offers; i++) {
    if (!(all[i].surplus > 0)) continue;
    if (best < 0 || all[i].surplus > all[best].surplus * (1 + TIE) ||
        (all[i].surplus >= all[best].surplus * (1 - TIE) && all[i].rank < all[best].rank))
      best = i;
  }
  if (best >= 0) all[best].surplus = 0;
  return best;
}

static bool admit_one(boundary *self) {
  for (int i = 0; i < self->n_offers; i++) {
    offer *next = &self->offers[i];
    next->surplus = 0;
    if (!is_open(next)) continue;
    if (!self->test->screen && job_stopped(self->work)) return false;
    next->surplus = screen_with(self->test, self->worker, i, next->bar).strength - next->bar;
  }
  for (int i; (i = take_strongest(self)) >= 0;) {
    if (!self->is_calibrated || !self->test->screen ||
        self->test->test(self->worker, i).strength > self->offers[i].bar) {
      add_member(self, i);
      return true;
    }
    /* It gets one more chance, given a larger set. */
    self->offers[i].admissions += MAX_ADMISSIONS - 1;
    if (job_stopped(self->work)) break;
  }
  return false;
}

static bool grow(boundary *self) {
  const int before = self->given.n_members;
  while (!(self->is_full = self->given.n_members >= self->room) && admit_one(self)) {
    apply_condition(self);
    if (job_stopped(self->work)) break;
  }
  return self->given.n_members > before;
}

static bool drop_weakest(boundary *self) {
  int weakest = -1;
  double least = 0;
  for (int i = 0; i < self->given.n_members; i++) {
    const double bar = self->offers[self->members[i]].bar;
    if (bar == FIXED_MEMBER || (self->test->is_clear_member &&
                                self->test->is_clear_member(self->worker, self->members[i], bar)))
      continue;
    const double surplus =
        screen_with(self->test, self->worker, self->members[i], 0).strength - bar;
    if (surplus >= least) continue;
    weakest = i;
    if (isnan(least = surplus)) break;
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

double member_prices(const boundary *self) {
  double sum = 0;
  for (int i = 0; i < self->given.n_members; i++)
    sum += fmax(self->offers[self->members[i]].bar, 0);
  return sum;
}
