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

/* A driver that is fitted without a strong same-step link would settle on its two ends. */
link_list list_lone_links(const chooser *self) {
  if (!self->is_lone) return (link_list){NULL, 0};
  const link_list all = list_links(self->linear);
  link_list lone = {all.link, 0};
  for (const same_step_link *next = all.link; next < all.link + all.count; next++)
    if (self->is_lone[(size_t)next->from * self->linear->request->variables + next->to])
      lone.link[lone.count++] = *next;
  return lone;
}

static void hold_lone_links(const chooser *self) {
  for (int i = 0; i < self->lone_links.count; i++) {
    target_model *model = &self->linear->model[self->lone_links.link[i].to];
    if (model->n_members < self->linear->task.max_members)
      model->members[model->n_members++] = self->lone_links.link[i].from;
  }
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

/* The first fit has no cross edges, since those found so far stand in for the missing driver. */
structure fit_structure(chooser *self, driver_fit *fit) {
  const search *linear = self->linear;
  structure found = {fit, .score = 0};
  const int drivers = count_of(found.fit);
  strip_models(linear);
  for (int round = 0; round < MAX_ALTERNATIONS; round++) {
    copy_models(linear, self->before, linear->model);
    hold_lone_links(self);
    found.score = refit_and_score(self, found.fit);
    search_with_known_terms(self->terms, drivers);
    if (has_same_members(self)) break;
  }
  take_hint(self, self->terms->residual, drivers);

  found.is_rough = search_order(linear, true).is_rough;
  /* A search needs drivers that were fitted in its own order. With a link the other way round,
   * their part in a variable would hold that variable's value. */
  bool is_stale = self->lone_links.count > 0 || !has_same_members(self);
  for (int round = 1; is_stale; round++) {
    copy_models(linear, self->before, linear->model);
    found.score = refit_and_score(self, found.fit);
    resume_with_terms(self->terms, EARLIER_IN_ORDER);
    if (found.is_rough || round == MAX_ALTERNATIONS) break;
    if (cross_edges(linear, NULL, 0) > 0) search_order(linear, false);
    is_stale = !has_same_members(self);
  }
  return found;
}

void restore_structure(const chooser *self, structure to) {
  copy_models(self->linear, self->linear->model, to.model);
  memcpy(self->linear->place, to.place, self->linear->request->variables * sizeof(int));
  publish_drivers(self, to.fit);
  refresh_shocks(self->linear, NULL);
}

/* A lone link may be a driver's doing too, so the first driver is fitted both ways. Later ones go
 * the better way. */
structure add_first_driver(chooser *self, structure none) {
  const link_list lone = self->lone_links;
  double *guess = memcpy(series_vector(self->linear->work, self->linear->task.data), self->guess,
                         self->linear->task.data->length * sizeof(double));
  self->lone_links.count = 0;
  const structure plain =
      remember_structure(self, fit_structure(self, start_drivers(self, one_more(self, NULL), 0)));
  if (lone.count == 0) return plain;
  const chooser after_plain = *self;
  restore_structure(self, none);
  self->lone_links = lone;
  self->guess = guess;
  const structure linked = fit_structure(self, start_drivers(self, one_more(self, NULL), 1));
  if (linked.score < plain.score) return linked;
  *self = after_plain;
  restore_structure(self, plain);
  return plain;
}

int free_space(const chooser *self, structure best) {
  return best.fit && best.fit->shocks.shock == self->shocks[0];
}
