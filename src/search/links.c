#include "links.h"

#include <math.h>
#include <string.h>

#include "linalg/distributions.h"

/* A weaker link is not calibrated. */
static const double CALIBRATED_GAIN = 3.5;

static shape shock_of(int variable) {
  return (shape){.kind = AS_SHOCK, .source = variable, .layer = 0};
}
static shape value_of(int variable) {
  return (shape){.kind = AS_LINE, .source = variable, .layer = 0};
}

void offer_neighbours(equation_worker *own) {
  const neighbour_list *near = &own->model->listed.near;
  for (int k = 0; k < near->count; k++) {
    offer_shape(own, shock_of(near->variable[k]));
    offer_shape(own, value_of(near->variable[k]));
  }
}

static void mark_rivals(equation_worker *own, int members) {
  target_model *model = own->model;
  memcpy(own->held, own->set.members, members * sizeof(int));
  for (int k = 0; k < model->linked.count; k++) {
    own->held[members] = find_offer(own, value_of(model->linked.variable[k]));
    gram_condition(own->gram, own->held, members + 1);
    for (member *next = model->member; next < model->member + model->n_members; next++) {
      const double bar = own->owner->prior.bar[next->what.layer][next->what.kind];
      if (next->rival < 0 && next->gain >= bar &&
          !(gram_slope_of(own->gram, find_offer(own, next->what)).gain >= bar))
        next->rival = model->linked.variable[k];
    }
  }
}

/* Two causes of a third shock go together only given it, so a link must also show by itself. */
static double link_score(equation_worker *own, int which, double alone) {
  const boundary *set = &own->set;
  int count = 0;
  for (const int *next = set->members; next < set->members + set->given.n_members; next++)
    if (*next != which) own->held[count++] = *next;
  gram_condition(own->gram, own->held, count);
  const gram_slope found = gram_slope_of(own->gram, which);
  const double gain =
      found.gain > CALIBRATED_GAIN ? calibrate_offer(own, which, found.gain).score : found.gain;
  /* Where its neighbours leave nothing of a shock, it cannot be told from them. */
  return copysign(sqrt(isnan(gain) ? alone : fmin(gain, alone)), found.slope);
}

void test_links(equation_worker *own) {
  const model_search *owner = own->owner;
  const neighbour_list *near = &own->model->listed.near;
  /* A search of its own, which leaves the equation's as it is. */
  const boundary equation = own->set;
  boundary *set = &own->set;
  const int members = equation.given.n_members;
  double alone[MAX_NEIGHBOURS];
  int link[MAX_NEIGHBOURS];
  own->model->linked.count = 0;
  if (near->count == 0) return;
  set->offers = memcpy(own->spare_offers, equation.offers, set->n_offers * sizeof(offer));
  set->room = members + MAX_NEIGHBOURS;
  apply_condition(set);
  for (int i = 0; i < set->n_offers; i++)
    set->offers[i].bar = set->offers[i].is_member ? FIXED_MEMBER : NOT_OFFERED;
  for (int k = 0; k < near->count; k++) {
    link[k] = find_offer(own, shock_of(near->variable[k]));
    alone[k] = own->model->is_exact ? NAN : gram_slope_of(own->gram, link[k]).gain;
    set->offers[link[k]].bar = owner->prior.bar[0][AS_LINE];
  }
  grow_and_shrink(set);
  for (int k = 0; k < near->count; k++) {
    if (set->offers[link[k]].is_member) add_neighbour(&own->model->linked, near->variable[k]);
    owner->request->statistic[cell_of(owner, own->target, near->variable[k], 0)] =
        isnan(alone[k]) ? NAN : link_score(own, link[k], alone[k]);
  }
  own->set = equation;
  mark_rivals(own, members);
  apply_condition(set);
}

static double mean_of_known(double one, double other) {
  return isnan(one) ? other : isnan(other) ? one : (one + other) / 2;
}

void join_link_ends(const search_request *request, const int *place, bool are_scores) {
  double *statistic = request->statistic, *p_value = request->p_value;
  for (int to = 0; to < request->variables; to++)
    for (int from = 0; from < request->variables; from++) {
      if (place[from] > place[to] || !is_open_pair(request, from, to)) continue;
      const size_t cell = result_index(request, to, from), twin = result_index(request, from, to);
      if (are_scores) {
        /* Two variables without noise have no shocks to share. */
        const double square =
            fmax(mean_of_known(pow(statistic[cell], 2), pow(statistic[twin], 2)), 0);
        statistic[cell] = copysign(sqrt(square), mean_of_known(statistic[cell], statistic[twin]));
        p_value[cell] = normal_two_sided(sqrt(square));
      } else if (!isnan(p_value[twin])) {
        statistic[cell] = mean_of_known(statistic[cell], statistic[twin]);
        p_value[cell] = exp(mean_of_known(log(p_value[cell]), log(p_value[twin])));
      }
    }
}
