#include "cancelling.h"

#include "citest/fisher_z.h"
#include "hidden.h"

/* One cancelled path may be a controller at work. */
enum { FEWEST_CANCELLED = 2 };
/* The first share is among all members, of which many only cancel others. */
static const double SUGGESTIVE_SHARE = 0.25, DECISIVE_SHARE = 0.5;
/* A moving average does not fit where its typical score is so many times what chance gives. */
static const double WIDEST_NULL = 2;

static bool is_lagged_cross(const search_request *request, int target, int candidate) {
  return candidate < candidate_count(request) && candidate % request->variables != target &&
         request->lags[candidate / request->variables] > 0;
}

static size_t candidate_cell(const search_request *request, const moving_average *found, int target,
                             int candidate) {
  const int layer = candidate / request->variables + !has_same_step(request);
  return cell_of(found, layer, candidate % request->variables, target);
}

static bool is_edge(const search_request *request, const moving_average *found, int target,
                    int candidate) {
  return is_lagged_cross(request, target, candidate) &&
         fabs(found->score[candidate_cell(request, found, target, candidate)]) > MOVING_AVERAGE_BAR;
}

/* 0 unless the candidate is a lagged cross member. */
static double member_score(const search *linear, int target, int candidate) {
  const search_request *request = linear->request;
  if (!is_lagged_cross(request, target, candidate) ||
      !holds_member(&linear->model[target], candidate))
    return 0;
  const double score = request->statistic[result_index(request, target, candidate)];
  return isnan(score) ? 0 : score;
}

/* Paths of two lagged links, counted by their strength. */
typedef struct {
  double all, cancelled;
  int count; /* of those that a member cancels */
} path_tally;

static void add_path(path_tally *tally, double strength, bool is_cancelled, bool has_shortcut) {
  tally->all += strength * strength;
  tally->cancelled += is_cancelled * strength * strength;
  tally->count += has_shortcut;
}

/* In the models, a path is cancelled by a shortcut of the opposite sign. */
static bool members_cancel(const search *linear) {
  const node *nodes = linear->task.nodes;
  path_tally tally = {0};
  for (int j = 0; j < linear->request->variables; j++)
    for (int i = 0; i < linear->model[j].n_members; i++) {
      const node parent = nodes[linear->model[j].members[i]];
      const double second = member_score(linear, j, linear->model[j].members[i]);
      for (int k = 0; second != 0 && k < linear->model[parent.column].n_members; k++) {
        const int first = linear->model[parent.column].members[k];
        const node start = {nodes[first].column, nodes[first].lag + parent.lag};
        const double path = member_score(linear, parent.column, first) * second;
        const int shortcut =
            path == 0 || start.column == j ? -1 : candidate_at(linear->request, start);
        if (shortcut < 0) continue;
        const bool is_cancelled = path * member_score(linear, j, shortcut) < 0;
        add_path(&tally, path, is_cancelled, is_cancelled);
      }
    }
  return tally.count >= FEWEST_CANCELLED && tally.cancelled > SUGGESTIVE_SHARE * tally.all;
}

/* If values acted, a path would show as the product of its weights. It is cancelled where that
 * would be plain to see, and under half of it is there. */
static void add_paths_from(const search *linear, const moving_average *found, int middle, int first,
                           path_tally *tally) {
  const search_request *request = linear->request;
  const node *nodes = linear->task.nodes;
  for (int j = 0; j < request->variables; j++)
    for (int second = middle; second < candidate_count(request); second += request->variables) {
      if (j == nodes[first].column || !is_edge(request, found, j, second)) continue;
      const int shortcut =
          candidate_at(request, (node){nodes[first].column, nodes[first].lag + nodes[second].lag});
      if (shortcut < 0) continue;
      const size_t cell = candidate_cell(request, found, j, shortcut);
      const double expected = found->weight[candidate_cell(request, found, middle, first)] *
                              found->weight[candidate_cell(request, found, j, second)] /
                              found->std_error[cell];
      if (!(fabs(expected) > MOVING_AVERAGE_BAR)) continue;
      const bool stops = fabs(found->score[cell]) < fabs(expected) / 2;
      add_path(tally, expected, stops, stops && expected * member_score(linear, j, shortcut) < 0);
    }
}

static bool paths_stop(const search *linear, const moving_average *found) {
  path_tally tally = {0};
  for (int j = 0; j < linear->request->variables; j++)
    for (int c = 0; c < candidate_count(linear->request); c++)
      if (is_edge(linear->request, found, j, c)) add_paths_from(linear, found, j, c, &tally);
  return tally.count >= FEWEST_CANCELLED && tally.cancelled > DECISIVE_SHARE * tally.all;
}

static bool is_sparser(const search *linear, const moving_average *found) {
  const search_request *request = linear->request;
  int spared = 0;
  for (int j = 0; j < request->variables; j++)
    for (int c = 0; c < candidate_count(request); c++)
      if (is_lagged_cross(request, j, c))
        spared += (member_score(linear, j, c) != 0) - is_edge(request, found, j, c);
  return spared >= FEWEST_CANCELLED;
}

typedef struct {
  const search *linear;
  double **net;
} netting;

/* A variable less its clock terms and covariates, in its own units. */
static void net_task(void *context, int target, int worker) {
  const netting *self = context;
  const search *linear = self->linear;
  const target_model *model = &linear->model[target];
  term terms[MAX_TERMS];
  target_model bare = {.terms = terms, .depth = linear->request->tau};
  for (int i = 0; i < model->n_terms; i++)
    if (model->terms[i].kind == INTERCEPT || is_clock_term(model->terms[i]))
      terms[bare.n_terms++] = model->terms[i];
  boundary *set = &load_model(linear, worker, target, &bare, NO_SAME_STEP)->set;
  for (int i = set->given.n_members - 1; i >= 0; i--)
    if (set->members[i] < candidate_count(linear->request)) remove_member(set, i);
  apply_condition(set);
  linear_model *fit = fisher_model(set->worker);
  const series *data = linear->task.data;
  const double *residual = linear_residual(fit);
  for (int t = 0; t < data->raw.rows; t++)
    self->net[target][t] =
        fit->windows.weight[t] > 0 ? residual[t] * data->column[target].scale : NAN;
}

static const moments *net_moments(const search *linear) {
  const series *data = linear->task.data;
  netting plan = {linear, series_vectors(linear->work, data, data->raw.variables)};
  for_targets(linear, "Shocks as causes", 0.1, net_task, &plan);
  table net = data->raw;
  net.column = (const double **)plan.net;
  net.covariates = 0;
  return moments_new(linear->work, series_new(linear->work, &net, data->tau));
}

const moving_average *find_moving_average(const search *linear, int drivers) {
  if (!members_cancel(linear)) return NULL;
  const search_request *request = linear->request;
  const int added = !has_same_step(request), layers = request->n_lags + added;
  int *lags = NEW(linear->work, int, layers);
  for (int layer = added; layer < layers; layer++) lags[layer] = request->lags[layer - added];
  moving_average *found = NEW(linear->work, moving_average, 1);
  *found = fit_moving_average(linear->work, net_moments(linear), lags, layers, larger(drivers, 0),
                              drivers < 0 ? most_drivers(request->variables) : drivers);
  return found->misfit < log(WIDEST_NULL) && paths_stop(linear, found) && is_sparser(linear, found)
             ? found
             : NULL;
}

void record_moving_average(const search *linear, const moving_average *found) {
  const search_request *request = linear->request;
  for (int j = 0; j < request->variables; j++)
    for (int c = 0; c < candidate_count(request); c++) {
      const double held = request->statistic[result_index(request, j, c)];
      double score = found->score[candidate_cell(request, found, j, c)];
      if (c % request->variables == j || isnan(held)) continue;
      if (!is_lagged_cross(request, j, c)) score = copysign(fmin(fabs(score), fabs(held)), held);
      record(request, linear->test, j, c, (evidence){.statistic = score, .strength = fabs(score)});
    }
}

void weigh_moving_average(const search_request *request, const moving_average *found) {
  for (int j = 0; j < request->variables; j++)
    for (int c = 0; c < candidate_count(request); c++) {
      if (!is_lagged_cross(request, j, c)) continue;
      const size_t cell = candidate_cell(request, found, j, c);
      request->estimate[result_index(request, j, c)] = found->weight[cell];
      request->std_error[result_index(request, j, c)] = found->std_error[cell];
    }
}
