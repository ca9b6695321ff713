#include "products.h"

#include <string.h>

#include "citest/fisher_z.h"
#include "design/family.h"
#include "linalg/distributions.h"

/* The rows times the products times the targets. Beyond it the deeper lags are left out. */
static const double BUDGET = 1e9;
/* The screen leaves out what the model explains of a product, so a few get the whole test. */
enum { MOST_ROUNDS = 8, SHORTLIST = 4 };

typedef struct {
  nuisance_search *terms;
  int layers;
  double price;
  bool *may_multiply, *is_due, *has_grown; /* per variable */
  const double ***view;                    /* per worker, as is `cross` */
  triangle *cross;
} multiplying;

typedef struct {
  double size;
  term what;
} listed_product;

static void shortlist(listed_product *best, listed_product next) {
  for (int i = 0; i < SHORTLIST; i++) {
    if (!(next.size > best[i].size)) continue;
    const listed_product held = best[i];
    best[i] = next;
    next = held;
  }
}

/* The products that correlate most with the residual. */
static void screen_products(const multiplying *self, int worker, int target, listed_product *best) {
  const search *linear = self->terms->owner;
  const search_request *request = linear->request;
  const int variables = request->variables;
  const triangle cross = self->cross[worker];
  const double **view = self->view[worker], *residual = self->terms->residual[target];
  const double least =
      sqrt(self->price / 3 * kernels.dot(residual, residual, linear->task.data->length));

  for (int layer = has_same_step(request); layer < has_same_step(request) + self->layers; layer++) {
    for (int j = 0; j < variables; j++)
      view[j] = series_view(linear->task.data, (node){j, request->lags[layer]});
    memset(cross.entry, 0, variables * cross.stride * sizeof(double));
    kernels.cross_products(&(product){{view, variables},
                                      {view, variables},
                                      residual,
                                      .end = linear->task.data->length,
                                      .lower_only = true,
                                      .out = cross.entry,
                                      .stride = cross.stride});
    for (int i = 0; i < variables; i++)
      for (int k = 0; k <= i; k++) {
        /* A square varies twice as much as the product of two others. */
        const double size = fabs(triangle_row(cross, i)[k]) / (i == k ? sqrt(2) : 1);
        if (!(size > fmax(least, best[SHORTLIST - 1].size)) || !self->may_multiply[i] ||
            !self->may_multiply[k] ||
            rule_for(request, target, layer * variables + i) == FORBIDDEN ||
            rule_for(request, target, layer * variables + k) == FORBIDDEN)
          continue;
        shortlist(best, (listed_product){size, {PRODUCT, i, request->lags[layer], k, self->price}});
      }
  }
}

/* The calibrated fall in deviance that a term brings to a model without it. */
static double gain_in(const nuisance_search *terms, int worker, int target,
                      const target_model *model, term what) {
  load_model(terms->owner, worker, target, model, HELD_SAME_STEP);
  return calibrated_gain(&terms->workers[worker], what);
}

static void admit_task(void *context, int target, int worker) {
  const multiplying *self = context;
  target_model *model = &self->terms->owner->model[target];
  self->has_grown[target] = false;
  if (!self->is_due[target]) return;
  listed_product listed[SHORTLIST] = {{0}}, best = {.size = self->price};
  screen_products(self, worker, target, listed);
  for (int i = 0; i < SHORTLIST && listed[i].size > 0; i++) {
    listed[i].size = gain_in(self->terms, worker, target, model, listed[i].what);
    if (listed[i].size > best.size) best = listed[i];
  }
  self->has_grown[target] = best.size > self->price;
  if (self->has_grown[target]) model->terms[model->n_terms++] = best.what;
}

void search_products(nuisance_search *terms) {
  const search *linear = terms->owner;
  job *work = linear->work;
  const series *data = linear->task.data;
  const int variables = data->raw.variables;
  const double each = variables * (variables + 1.0) / 2,
               operations = each * variables * data->length;
  multiplying self = {terms,
                      .layers = (int)fmin(linear->request->n_lags - has_same_step(linear->request),
                                          BUDGET / operations)};
  if (self.layers == 0) return;
  self.price = DECISIVE_GAIN + choice_price(data->raw.rows, self.layers * each * variables);
  self.may_multiply = NEW(work, bool, variables);
  self.is_due = NEW(work, bool, variables);
  self.has_grown = NEW(work, bool, variables);
  self.view = NEW(work, const double **, work->threads);
  self.cross = NEW(work, triangle, work->threads);
  for (int i = 0; i < work->threads; i++) {
    self.view[i] = NEW(work, const double *, variables);
    self.cross[i] = triangle_new(work, variables);
  }
  for (int j = 0; j < variables; j++) {
    self.may_multiply[j] =
        !is_nominal(&data->raw, j) && !is_mostly_constant(data->raw.column[j], data->raw.rows);
    self.is_due[j] = self.may_multiply[j];
  }
  for (int round = 0, count = variables; round < MOST_ROUNDS && count > 0; round++) {
    job_run(work, "Products", variables, operations * self.layers * count / variables, admit_task,
            &self);
    resume_some(terms, NO_SAME_STEP, memcpy(self.is_due, self.has_grown, variables * sizeof(bool)));
    count = 0;
    for (int j = 0; j < variables; j++) count += self.is_due[j];
    if (round > 0 || count == 0) continue;
    /* Once one target has shown a product, all pay only for the choice of its factors. */
    self.price = choice_price(data->raw.rows, each);
    memcpy(self.is_due, self.may_multiply, variables * sizeof(bool));
    count = variables;
  }
}

bool drop_products(nuisance_search *terms) {
  const search *linear = terms->owner;
  bool *is_due = NEW(linear->work, bool, linear->request->variables), had_any = false;
  for (int j = 0; j < linear->request->variables; j++) {
    target_model *model = &linear->model[j];
    const int count = model->n_terms;
    model->n_terms = 0;
    for (int i = 0; i < count; i++)
      if (model->terms[i].kind != PRODUCT) model->terms[model->n_terms++] = model->terms[i];
    had_any |= is_due[j] = model->n_terms < count;
  }
  resume_some(terms, NO_SAME_STEP, is_due);
  return had_any;
}

typedef struct {
  nuisance_search *terms;
  const ci_test *test;
} crediting;

/* A factor could have had any other variable as its partner. */
static void credit(const crediting *self, int target, node factor, double gain) {
  const search_request *request = self->terms->owner->request;
  const size_t cell = result_index(request, target, candidate_at(request, factor));
  const double p = normal_two_sided(sqrt(gain)) * request->variables;
  if (request->p_value[cell] <= p || p >= 1) return;
  request->p_value[cell] = p;
  request->statistic[cell] = self->test->is_linear ? sqrt(gain) : gain;
  if (!request->pair_p || factor.column == target) return;
  double *pair = &request->pair_p[(size_t)target * request->variables + factor.column];
  *pair = fmin(*pair, p * (request->n_lags - has_same_step(request)));
}

static void credit_task(void *context, int target, int worker) {
  const crediting *self = context;
  const target_model *model = &self->terms->owner->model[target];
  target_model *without = &self->terms->trial[worker];
  for (int i = 0; i < model->n_terms; i++) {
    const term what = model->terms[i];
    if (what.kind != PRODUCT) continue;
    copy_model(without, model);
    memmove(without->terms + i, without->terms + i + 1, (--without->n_terms - i) * sizeof(term));
    const double gain = gain_in(self->terms, worker, target, without, what);
    credit(self, target, (node){what.index, what.lag}, gain);
    credit(self, target, second_factor(what), gain);
  }
}

void credit_factors(nuisance_search *terms, const ci_test *test) {
  for_targets(terms->owner, "Products", 0.01, credit_task, &(crediting){terms, test});
}
