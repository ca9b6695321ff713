#include "impact.h"

#include <math.h>

/* A placebo starts from the real analysis' best model, and so needs fewer. */
enum { REAL_MODELS = 48, PLACEBO_MODELS = 8, GAP_MODELS = 12 };
/* A row with more of its controls estimated teaches nothing of their weights. */
static const double MOST_ESTIMATED = 0.2;

typedef struct {
  course_worker *fit;
  bool *is_known, *is_summed;
} impact_worker;

typedef struct {
  const study *from;
  impact_worker *workers;
  bool *is_read; /* per row: whether enough of its controls are recorded */
  placebo *placebos;
  model_place best;
} analysing;

/* A control's gap is forecast as the target will be, from its own past and the others' mean. */
static void gap_task(void *context, int column, int worker) {
  const analysing *self = context;
  const impact_worker *own = &self->workers[worker];
  const table *raw = &self->from->request.raw;
  const bool *is_recorded = self->from->is_recorded[column];
  if (!self->from->gap_error[column]) return;
  for (int t = 0; t < raw->rows; t++) own->is_summed[t] = false;
  const course *found =
      find_course(own->fit, &(course_question){.target = column,
                                               .is_brief = true,
                                               .is_known = is_recorded,
                                               .sums = {.raw = raw,
                                                        .is_summed = own->is_summed,
                                                        .lead = self->from->request.lead,
                                                        .steps = 1},
                                               .most_models = GAP_MODELS});
  const scaled_column *plain = &self->from->column[AS_RECORDED][column];
  for (int t = raw->rows - 1, next = -1; t >= 0; t--) {
    if (is_recorded[t]) {
      next = t;
    } else if (found->df >= 1 && isfinite(found->mean[FIRST_ROW + t])) {
      set_estimate(self->from, column, t, found->mean[FIRST_ROW + t],
                   sqrt(found->variance[FIRST_ROW + t]));
    } else {
      const bool has_next = next >= 0 && raw->trial[next] == raw->trial[t];
      set_estimate(self->from, column, t, has_next ? raw->column[column][next] : plain->usual,
                   plain->unit);
    }
  }
}

static bool *rows_to_read(job *work, const study *from) {
  const table *raw = &from->request.raw;
  bool *is_read = NEW(work, bool, raw->rows);
  for (int t = 0; t < raw->rows; t++) {
    int gaps = 0;
    for (int j = 1; j < raw->variables + raw->covariates; j++) gaps += !from->is_recorded[j][t];
    is_read[t] = gaps <= MOST_ESTIMATED * (raw->variables + raw->covariates - 1);
  }
  return is_read;
}

/* A trial counts from its first known row on. */
static course_question pose(const analysing *self, const impact_worker *own, const placebo *what) {
  const study_request *request = &self->from->request;
  const bool *is_recorded = self->from->is_recorded[what->target];
  bool has_begun = false;
  for (int t = 0; t < request->raw.rows; t++) {
    const int lead = request->lead[t] + what->earlier;
    own->is_known[t] = lead < 0 && is_recorded[t] && self->is_read[t];
    has_begun = own->is_known[t] || (has_begun && !starts_trial(&request->raw, t));
    own->is_summed[t] = has_begun && lead >= 0 && lead < what->steps && is_recorded[t];
  }
  return (course_question){
      .target = what->target,
      .is_known = own->is_known,
      .sums = {
          .raw = &request->raw, .is_summed = own->is_summed, .lead = request->lead, .steps = 0}};
}

static void placebo_task(void *context, int task, int worker) {
  const analysing *self = context;
  const table *raw = &self->from->request.raw;
  placebo *what = &self->placebos[task];
  course_question question = pose(self, &self->workers[worker], what);
  question.first = &self->best;
  question.most_models = PLACEBO_MODELS;
  const course *found = find_course(self->workers[worker].fit, &question);
  double observed = 0, rows = 0;
  for (int t = 0; t < raw->rows; t++) {
    observed += question.sums.is_summed[t] ? raw->column[what->target][t] : 0;
    rows += question.sums.is_summed[t];
  }
  const bool is_made = found->df >= 1 && rows > 0;
  what->effect = is_made ? (observed - found->mean[TOTAL]) / rows : NAN;
  what->std_error = is_made ? sqrt(found->variance[TOTAL]) / rows : NAN;
}

static impact_worker worker_new(job *work, const study *from, int sums) {
  const int rows = from->request.raw.rows;
  return (impact_worker){.fit = course_worker_new(work, from, sums),
                         .is_known = NEW(work, bool, rows),
                         .is_summed = NEW(work, bool, rows)};
}

impact find_impact(job *work, const study_request *request, placebo *placebos, int count) {
  const study *from = study_new(work, request);
  const table *raw = &from->request.raw;
  int steps = 1;
  for (int t = 0; t < raw->rows; t++) steps = larger(steps, request->lead[t] + 1);
  const int sums = sum_count(&(sum_layout){.raw = raw, .steps = steps});
  analysing self = {.from = from,
                    .workers = NEW(work, impact_worker, work->threads),
                    .is_read = rows_to_read(work, from),
                    .placebos = placebos};
  for (int i = 0; i < work->threads; i++) self.workers[i] = worker_new(work, from, sums);
  const double cost = 10.0 * pow(design_width(from), 2) * (raw->rows + 10 * design_width(from));
  job_run(work, "Gaps", raw->variables + raw->covariates, cost, gap_task, &self);

  const impact_worker real = worker_new(work, from, sums);
  course_question question = pose(&self, &real, &(placebo){.steps = steps});
  question.sums.steps = steps;
  question.most_models = REAL_MODELS;
  const course *found = find_course(real.fit, &question);
  self.best = found->best;
  job_run(work, "False dates", count, cost * count, placebo_task, &self);
  return (impact){.course = found, .sums = question.sums};
}
