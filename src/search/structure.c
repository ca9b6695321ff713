#include "structure.h"

#include <limits.h>
#include <string.h>

#include "order.h"
#include "shocks.h"

enum { MAX_ALTERNATIONS = 5, DENSE_EDGES = 3 };

int cross_edges(const search *linear, const bool *among, int deepest) {
  int edges = 0;
  for (int j = 0; j < linear->request->variables; j++)
    for (int i = 0; (!among || among[j]) && i < linear->model[j].n_members; i++) {
      const node at = linear->task.nodes[linear->model[j].members[i]];
      const int source = at.column;
      edges += at.lag <= deepest && source != j && source < linear->request->variables &&
               (!among || among[source]);
    }
  return edges;
}

bool is_dense(const search *owner) {
  return cross_edges(owner, NULL, INT_MAX) + cross_edges(owner, NULL, 0) >=
         DENSE_EDGES * owner->request->variables;
}

static bool has_same_members(const chooser *self) {
  for (int j = 0; j < self->linear->request->variables; j++) {
    const target_model *now = &self->linear->model[j], *before = &self->before[j];
    if (now->n_members != before->n_members) return false;
    for (int i = 0; i < now->n_members; i++)
      if (!holds_member(before, now->members[i])) return false;
  }
  return true;
}

structure remember_structure(const chooser *self, structure found) {
  const search *linear = self->linear;
  const int variables = linear->request->variables;
  found.model = models_new(linear, variables);
  found.place = memcpy(NEW(linear->work, int, variables), linear->place, variables * sizeof(int));
  copy_models(linear, found.model, linear->model);
  return found;
}

void strip_models(const search *linear) {
  for (int j = 0; j < linear->request->variables; j++) {
    target_model *model = &linear->model[j];
    const int members = model->n_members;
    strip_model(model);
    for (int i = 0; i < members; i++)
      if (make_offer(linear, j, model->members[i], NO_SAME_STEP).bar == FIXED_MEMBER)
        model->members[model->n_members++] = model->members[i];
  }
}

/* Members can swap places for ever, without gain. */
static bool has_stalled(const chooser *self, double before, double after) {
  return before - after < fmax(DECISIVE_GAIN, (after - self->to_beat) / MAX_ALTERNATIONS);
}

/* A search needs drivers that were fitted in its own order. With a link the other way round, their
 * part in a variable would hold that variable's value. */
static structure alternate(chooser *self, structure found) {
  const search *linear = self->linear;
  for (int round = 1;; round++) {
    copy_models(linear, self->before, linear->model);
    const double before = round > 1 ? found.score : INFINITY;
    found.score = refit_and_score(self, found.fit);
    resume_with_terms(self->terms, EARLIER_IN_ORDER);
    if (found.is_provisional || round == MAX_ALTERNATIONS || has_stalled(self, before, found.score))
      return found;
    if (cross_edges(linear, NULL, 0) > 0) search_order(linear, false);
    if (has_same_members(self)) return found;
  }
}

/* The first fit has no cross edges, since those found so far stand in for the missing driver. */
structure fit_structure(chooser *self, driver_fit *fit) {
  const search *linear = self->linear;
  structure found = {fit, .score = INFINITY};
  const int drivers = count_of(found.fit);
  strip_models(linear);
  for (int round = 0; round < MAX_ALTERNATIONS; round++) {
    copy_models(linear, self->before, linear->model);
    const double before = found.score;
    found.score = refit_and_score(self, found.fit);
    search_with_known_terms(self->terms, drivers);
    if (has_same_members(self) || has_stalled(self, before, found.score)) break;
  }
  guess_driver(self, self->terms->residual, drivers);

  found.is_provisional = search_order(linear, true).is_provisional;
  return has_same_members(self) ? found : alternate(self, found);
}

void restore_structure(const chooser *self, structure to) {
  copy_models(self->linear, self->linear->model, to.model);
  memcpy(self->linear->place, to.place, self->linear->request->variables * sizeof(int));
  publish_drivers(self, to.fit);
  refresh_shocks(self->linear, NULL);
}

/* A driver that is fitted without edges settles on the strongest of them, and keeps them out. So
 * the first is also fitted beside all the edges of `none`, which are then thinned. */
structure add_first_driver(chooser *self, structure none) {
  const structure from_empty =
      remember_structure(self, fit_structure(self, start_drivers(self, one_more(self, NULL), 0)));
  if (none.is_provisional) return from_empty;
  restore_structure(self, none);
  const driver_start start = {1, 1, from_empty.fit->states.smoothed, 0, NULL};
  for (int j = 0; j < self->linear->request->variables; j++)
    add_driver_terms(&self->linear->model[j], j, 1);
  const structure from_full = alternate(self, (structure){.fit = start_drivers(self, start, 1)});
  if (from_full.score < from_empty.score) {
    guess_driver(self, self->terms->residual, 1);
    return from_full;
  }
  restore_structure(self, from_empty);
  return from_empty;
}

int free_space(const chooser *self, structure best) {
  return best.fit && best.fit->shocks.shock == self->shocks[0];
}
