#include "shocks.h"

#include <string.h>

#include "citest/fisher_z.h"
#include "linalg/gram.h"

/* A chain of shocks settles one link a round. */
enum { MAX_ROUNDS = 12 };
/* A source is slow where its shock is under this share of its variance. */
static const double SLOW_SHARE = 0.25;

/* Whether a target's shock is computed from that of one of its members. */
static bool reads_shock(const search *linear, const target_model *model, int member) {
  const node at = linear->task.nodes[member];
  return at.column < linear->request->variables &&
         (at.lag == 0 || is_shock(&model->shocks, member));
}

enum { UNSEEN, VISITING };

/* Leaves VISITING plus the length of its longest chain of shocks in each variable's `level`, and in
 * that of all whose shocks it reads. */
static int level_of(const search *linear, int variable, int *level) {
  if (level[variable] != UNSEEN) return level[variable];
  const target_model *model = &linear->model[variable];
  int found = level[variable] = VISITING;
  for (int i = 0; i < model->n_members; i++)
    if (reads_shock(linear, model, model->members[i]))
      found =
          larger(found, 1 + level_of(linear, linear->task.nodes[model->members[i]].column, level));
  return level[variable] = found;
}

/* A same-step parent's shock stays in, and so does the drivers' part. */
static void shock_task(void *context, int target, int worker) {
  const search *linear = context;
  const series *data = linear->task.data;
  search_worker *own = load_model(linear, worker, target, &linear->model[target], HELD_SAME_STEP);
  linear_model *fit = fisher_model(own->set.worker);
  double *out = data->shock[target];
  const int size = fit->products.size;
  for (int j = 0; j < size; j++) {
    const int member = j < own->n_terms ? -1 : own->set.members[j - own->n_terms];
    const bool stays = member < 0 ? is_driver_term(own->terms[j])
                                  : linear->task.nodes[member].lag == 0 &&
                                        is_shock(&own->set.given.shocks, member);
    fit->parts[j] = fit->view[j];
    fit->weights[j] = stays ? 0 : -fit->products.coefficient[j];
  }
  fit->parts[size] = series_view(data, (node){target, 0});
  fit->weights[size] = 1;
  kernels.combine((columns){fit->parts, size + 1}, fit->weights, fit->windows.mask, data->length,
                  out);
  for (int j = own->n_terms; j < size; j++)
    if (fit->at[j].lag == 0 && fit->at[j].column >= 0 && fit->at[j].column < data->raw.variables)
      kernels.combine((columns){(const double *[]){out, data->shock[fit->at[j].column]}, 2},
                      (const double[]){1, fit->products.coefficient[j]}, fit->windows.mask,
                      data->length, out);
}

void refresh_shocks(const search *linear, const bool *wanted) {
  job *work = linear->work;
  series *data = linear->prepared->data;
  const int variables = data->raw.variables;
  int *level = NEW(work, int, variables), deepest = 0;
  for (int j = 0; j < variables; j++) {
    const shock_list *read = &linear->model[j].shocks;
    if (wanted && wanted[j]) deepest = larger(deepest, level_of(linear, j, level));
    for (int i = 0; i < read->count; i++)
      deepest =
          larger(deepest, level_of(linear, linear->task.nodes[read->candidate[i]].column, level));
  }
  for (int j = 0; j < variables; j++)
    if (level[j] != UNSEEN && !data->shock[j]) data->shock[j] = series_vector(work, data);
  search due = *linear;
  bool *is_due = NEW(work, bool, variables);
  due.is_due = is_due;
  for (int now = VISITING; now <= deepest; now++) {
    for (int j = 0; j < variables; j++) is_due[j] = level[j] == now;
    for_targets(&due, "Shocks", 0.2, shock_task, &due);
    data->revision++;
  }
}

typedef struct {
  const search *linear;
  double *const *residual;
  shock_list *proposed; /* per target */
  target_model *trial;  /* per worker */
  int *best;            /* per target: the candidate to read as a shock, or -1 */
  double *squares;      /* per variable, of its residual */
  int *slow, n_slow;    /* the lagged candidates of slow sources */
  const double **slow_view;
  double *cross; /* [target, slow]: of their residuals */
} shock_search;

/* A value that stands in for a shock needs the source's own parents, one step further back. */
static bool holds_ancestor(const search *linear, const target_model *model, node source) {
  const target_model *above = &linear->model[source.column];
  for (int i = 0; i < above->n_members; i++) {
    const node parent = linear->task.nodes[above->members[i]];
    const int candidate =
        parent.column < linear->request->variables && parent.lag > 0
            ? candidate_at(linear->request, (node){parent.column, parent.lag + source.lag})
            : -1;
    if (candidate >= 0 && holds_member(model, candidate)) return true;
  }
  return false;
}

/* The squared score of a source's residual in the target's. `overlap` is the share of it that the
 * target's model has accounted for. */
static double shock_score(const shock_search *self, int target, int source, double cross,
                          double overlap) {
  const double left = self->squares[source] * (1 - overlap) * self->squares[target];
  return left > 0 ? self->linear->task.data->raw.rows * cross * cross / left : 0;
}

/* The value of a slow source hardly shows its shock, so its lags are all looked at. */
static void propose_outsiders(const shock_search *self, int target) {
  const search *linear = self->linear;
  const target_model *model = &linear->model[target];
  const double *cross = self->cross + (size_t)target * self->n_slow;

  for (int i = 0; i < self->n_slow; i++) {
    const int c = self->slow[i];
    if (is_source(linear, target, c) && !holds_member(model, c) &&
        rule_for(linear->request, target, c) == 0 &&
        shock_score(self, target, linear->task.nodes[c].column, cross[i], 0) >
            pow(linear->bars.strict, 2))
      add_shock(&self->proposed[target], c);
  }
}

static void propose_task(void *context, int target, int worker) {
  (void)worker;
  const shock_search *self = context;
  const search *linear = self->linear;
  const series *data = linear->task.data;
  const target_model *model = &linear->model[target];
  self->proposed[target].count = 0;
  if (model->shocks.count == MAX_SHOCKS || model->n_members >= linear->task.max_members) return;
  for (int i = 0; i < model->n_members; i++) {
    const int member = model->members[i];
    const node at = linear->task.nodes[member];
    if (!is_source(linear, target, member) || at.lag == 0 || is_shock(&model->shocks, member) ||
        rule_for(linear->request, target, member) != 0)
      continue;
    const double cross =
        kernels.dot(self->residual[target], self->residual[at.column] - at.lag, data->length);
    if (holds_ancestor(linear, model, at) ||
        beats(2 * log(data->raw.variables), shock_score(self, target, at.column, cross,
                                                        self->squares[at.column] / data->raw.rows)))
      add_shock(&self->proposed[target], member);
  }
  propose_outsiders(self, target);
}

static void list_slow(shock_search *self) {
  const search *linear = self->linear;
  const series *data = linear->task.data;
  for (int j = 0; j < data->raw.variables; j++)
    self->squares[j] = kernels.dot(self->residual[j], self->residual[j], data->length);
  self->n_slow = 0;
  for (int c = 0; c < candidate_count(linear->request); c++) {
    const node at = linear->task.nodes[c];
    if (at.lag == 0 || self->squares[at.column] > SLOW_SHARE * data->raw.rows) continue;
    self->slow_view[self->n_slow] = self->residual[at.column] - at.lag;
    self->slow[self->n_slow++] = c;
  }
  self->cross = NEW(linear->work, double, (size_t)data->raw.variables * self->n_slow);
  if (self->n_slow > 0)
    gram_run(linear->work, "Shocks",
             (product){{(const double *const *)self->residual, data->raw.variables},
                       {self->slow_view, self->n_slow},
                       .end = data->length,
                       .out = self->cross,
                       .stride = self->n_slow});
}

static void read_as_shock(target_model *model, int candidate) {
  if (!holds_member(model, candidate)) model->members[model->n_members++] = candidate;
  add_shock(&model->shocks, candidate);
}

static double score_with(const search *linear, int worker, int target, target_model *model) {
  search_worker *own = load_model(linear, worker, target, model, HELD_SAME_STEP);
  shrink(&own->set);
  save_model(linear, own, model);
  return score_of(model);
}

static void trial_task(void *context, int target, int worker) {
  const shock_search *self = context;
  const search *linear = self->linear;
  target_model *trial = &self->trial[worker];
  self->best[target] = -1;
  if (self->proposed[target].count == 0) return;
  copy_model(trial, &linear->model[target]);
  double least = score_with(linear, worker, target, trial) - DECISIVE_GAIN;
  for (int i = 0; i < self->proposed[target].count && !job_stopped(linear->work); i++) {
    const int candidate = self->proposed[target].candidate[i];
    copy_model(trial, &linear->model[target]);
    read_as_shock(trial, candidate);
    if (!(score_with(linear, worker, target, trial) < least) || !holds_member(trial, candidate))
      continue;
    least = score_of(trial);
    self->best[target] = candidate;
  }
}

/* Whether one variable's shock is computed from another's. */
static bool depends_on(const search *linear, int variable, int other, int *level) {
  memset(level, 0, linear->request->variables * sizeof(int));
  level_of(linear, variable, level);
  return level[other] != UNSEEN;
}

/* The targets take their turns by rank, so that the columns' order cannot decide a cycle. */
static bool adopt_shocks(const shock_search *self, const int *by_rank, int *level, bool *is_due) {
  const search *linear = self->linear;
  bool has_any = false;
  for (int k = 0; k < linear->request->variables; k++) {
    const int j = by_rank[k], best = self->best[j];
    is_due[j] = best >= 0 && !depends_on(linear, linear->task.nodes[best].column, j, level);
    if (is_due[j]) read_as_shock(&linear->model[j], best);
    has_any |= is_due[j];
  }
  return has_any;
}

void try_lagged_shocks(const search *linear, nuisance_search *terms, bool *has_changed) {
  job *work = linear->work;
  const int variables = linear->request->variables;
  shock_search self = {linear,
                       terms->residual,
                       NEW(work, shock_list, variables),
                       models_new(linear, work->threads),
                       NEW(work, int, variables),
                       NEW(work, double, variables),
                       NEW(work, int, linear->task.n_nodes),
                       0,
                       NEW(work, const double *, linear->task.n_nodes),
                       NULL};
  bool *wanted = NEW(work, bool, variables), *is_due = NEW(work, bool, variables);
  int *by_rank = NEW(work, int, variables), *level = NEW(work, int, variables);
  for (int j = 0; j < variables; j++) by_rank[linear->request->rank[j]] = j;
  for (int round = 0; round < MAX_ROUNDS; round++) {
    list_slow(&self);
    job_run(work, "Shocks", variables, 10.0 * variables * linear->task.data->length, propose_task,
            &self);
    memset(wanted, 0, variables * sizeof(bool));
    for (int j = 0; j < variables; j++)
      for (int i = 0; i < self.proposed[j].count; i++)
        wanted[linear->task.nodes[self.proposed[j].candidate[i]].column] = true;
    refresh_shocks(linear, wanted);
    for_targets(linear, "Shocks", 0.2, trial_task, &self);
    if (!adopt_shocks(&self, by_rank, level, is_due)) return;
    /* The new shocks change those that read them. */
    for (int pass = 0; pass < 2; pass++) {
      resume_some(terms, HELD_SAME_STEP, is_due);
      for (int j = 0; j < variables; j++) {
        forget_unused_shocks(&linear->model[j]);
        has_changed[j] |= is_due[j];
        is_due[j] = linear->model[j].shocks.count > 0;
      }
      refresh_shocks(linear, NULL);
    }
  }
}
