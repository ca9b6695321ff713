#include "stand_ins.h"

typedef struct {
  const search *owner;
  same_step_offers which;
  target_model *trial; /* per thread */
  bool *has_changed;   /* per variable */
} judging;

static bool is_cycle(term what) { return what.kind == COSINE || what.kind == SINE; }

static bool is_product(term what) { return what.kind == PRODUCT; }

static bool is_memory(term what) {
  return what.price > 0 && (what.kind == MEASURED || what.kind == RUNNING_MEAN);
}

static void judge_task(void *context, int target, int worker) {
  const judging *self = context;
  target_model *model = &self->owner->model[target], *trial = &self->trial[worker];
  bool (*const kinds[])(term) = {is_memory, is_cycle, is_product};
  for (int k = 0; k < 3; k++) {
    copy_model(trial, model);
    trial->n_terms = 0;
    for (int i = 0; i < model->n_terms; i++)
      if (!kinds[k](model->terms[i])) trial->terms[trial->n_terms++] = model->terms[i];
    if (trial->n_terms == model->n_terms) continue;
    search_worker *own = load_model(self->owner, worker, target, trial, self->which);
    grow_and_shrink(&own->set);
    save_model(self->owner, own, trial);
    if (!(score_of(trial) < score_of(model))) continue;
    copy_model(model, trial);
    self->has_changed[target] = true;
  }
}

void drop_stand_ins(search *self, same_step_offers which) {
  judging plan = {self, which, models_new(self, self->work->threads),
                  NEW(self->work, bool, self->request->variables)};
  for_targets(self, "Terms", 0.1, judge_task, &plan);
  self->is_due = plan.has_changed;
  search_parents(self, which);
  self->is_due = NULL;
}
