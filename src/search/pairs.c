#include "pairs.h"

#include "citest/fisher_z.h"
#include "linalg/distributions.h"

/* Before any pair is seen, each shape counts as so many. */
static const double PRIOR_PAIRS[SHAPES] = {3, 1, 0.5};
/* A block is looked at where its lags' separate scores, summed or squared, pass at this level. */
static const double SCREENED_SCORE = 1.6;

static int first_lagged(const search_request *request) { return has_same_step(request); }

static int lagged_layers(const search_request *request) {
  return request->n_lags - first_lagged(request);
}

static pair_search list_blocks(const search *owner) {
  const search_request *request = owner->request;
  pair_search self = {.owner = owner};
  int longest = 0;
  while (owner->test->is_linear && longest < smaller(lagged_layers(request), MAX_BLOCK) &&
         request->lags[first_lagged(request) + longest] == longest + 1)
    longest++;
  for (; longest > 1; longest = (longest + 1) / 2) self.length[self.n_lengths++] = longest;
  price_blocks(&self, owner->bars.cross);
  return self;
}

pair_search pair_search_new(const search *owner) {
  pair_search self = list_blocks(owner);
  const size_t variables = owner->request->variables;
  for (int shape = EQUAL_WEIGHTS; self.n_lengths > 0 && shape < SHAPES; shape++)
    self.p_value[shape] = NEW(owner->work, double, variables *variables);
  return self;
}

void price_blocks(pair_search *self, double bar) {
  const double level =
      normal_two_sided(bar) * lagged_layers(self->owner->request) / PRIOR_PAIRS[SINGLE_LAG];
  self->price[SINGLE_LAG][0] = bar * bar;
  for (int shape = EQUAL_WEIGHTS; shape < SHAPES; shape++)
    for (int k = 0; k < self->n_lengths; k++)
      self->price[shape][k] = chi_squared_quantile(
          fmin(fmax(level * PRIOR_PAIRS[shape] / self->n_lengths, 1e-300), 0.5),
          shape == FREE_WEIGHTS ? self->length[k] : 1);
}

/* One source's lags against the target, given the rest of its model. */
typedef struct {
  int candidate[MAX_BLOCK];
  block_products products;
  double squares, least;          /* of the target, and what counts as nothing */
  double gain[SHAPES][MAX_BLOCK]; /* in deviance, per length less 1 */
} block_evidence;

static double gain_of(const block_evidence *block, double explained) {
  return -block->products.df * log(fmax(block->squares - explained, block->least) / block->squares);
}

/* False where the screen passes it over, or a rule or a shock governs one of its lags. */
static bool measure_block(const pair_search *self, search_worker *own, int source,
                          block_evidence *out) {
  const search_request *request = self->owner->request;
  linear_model *fit = fisher_model(own->set.worker);
  const int longest = self->length[0], target = own->set.given.target.column;
  double sum = 0, squares = 0;
  bool is_promising = false;
  for (int i = 0; i < longest; i++) {
    const int c = out->candidate[i] = (first_lagged(request) + i) * request->variables + source;
    if (rule_for(request, target, c) == FORBIDDEN || is_shock(&own->set.given.shocks, c))
      return false;
    const residual_products of = partial_products(&fit->products, c);
    const double score = of.source > 0 ? of.cross * sqrt(of.df / (of.source * of.target)) : 0;
    sum += score;
    squares += score * score;
    const double count = i + 1, bar = SCREENED_SCORE * sqrt(count);
    is_promising |= own->set.offers[c].is_member ||
                    (i > 0 && (fabs(sum) > sqrt(2) * bar || squares > count + 2 * bar));
  }
  if (!is_promising) return false;
  out->products = linear_block(fit, &(lag_block){longest, out->candidate, NULL});
  if (!(out->products.df > longest + 2)) return false;
  const double *last = triangle_row(out->products.factor, longest);
  out->squares = dot_product(last, last, longest + 1);
  out->least = COLLINEAR_SHARE * fit->square[fit->task->n_nodes];
  if (!(out->squares > out->least)) return false;
  double total[MAX_BLOCK] = {0};
  for (int i = 0; i < longest; i++) {
    for (int k = 0; k <= i; k++) total[k] += triangle_row(out->products.factor, i)[k];
    const double cross = dot_product(total, last, i + 1), size = dot_product(total, total, i + 1);
    out->gain[EQUAL_WEIGHTS][i] = size > 0 ? gain_of(out, cross * cross / size) : 0;
    out->gain[FREE_WEIGHTS][i] = gain_of(out, dot_product(last, last, i + 1));
  }
  return true;
}

static double surplus_of(const pair_search *self, const block_evidence *block, int shape,
                         int which) {
  return block->gain[shape][self->length[which] - 1] - self->price[shape][which];
}

static int best_length(const pair_search *self, const block_evidence *block, int shape) {
  int best = 0;
  for (int k = 1; k < self->n_lengths; k++)
    if (surplus_of(self, block, shape, k) >= surplus_of(self, block, shape, best)) best = k;
  return best;
}

/* The calibrated test of a block's best fitting sum, and the factor that it puts on the gain. */
static double calibrated_share(search_worker *own, const block_evidence *block, int shape,
                               int longest, int length) {
  double weight[MAX_BLOCK];
  const double *last = triangle_row(block->products.factor, longest);
  for (int i = 0; i < length; i++) weight[i] = shape == FREE_WEIGHTS ? last[i] : 1;
  if (shape == FREE_WEIGHTS) cholesky_coefficients(block->products.factor, length, weight);
  const double score =
      linear_test_sum(fisher_model(own->set.worker), &(lag_block){length, block->candidate, weight})
          .strength;
  return score > 0 ? fmin(score * score / block->gain[shape][length - 1], 1) : 0;
}

/* The shortest length that no other beats, which need not be one of those that were tested. */
static int needed_length(const pair_search *self, const block_evidence *block, int shape) {
  const double each = shape == FREE_WEIGHTS ? self->owner->own_price : 0;
  int best = 1;
  for (int i = 2; i < self->length[0]; i++)
    if (block->gain[shape][i] - each * i > block->gain[shape][best] - each * best) best = i;
  int needed = 1;
  while (beats(each * best - block->gain[shape][best], each * needed - block->gain[shape][needed]))
    needed++;
  return needed + 1;
}

/* What a block must bring to displace the source's lags that the model holds. */
static double held_surplus(const pair_search *self, search_worker *own,
                           const block_evidence *block) {
  int held = 0;
  for (int i = 0; i < self->length[0]; i++) held += own->set.offers[block->candidate[i]].is_member;
  if (held == 0) return 0;
  const double left = fisher_model(own->set.worker)->products.squares;
  return gain_of(block, block->squares - left) - held * self->price[SINGLE_LAG][0] + DECISIVE_GAIN;
}

static bool is_open_to_blocks(const pair_search *self, const search_worker *own, int source) {
  const search_request *request = self->owner->request;
  const offer *second = &own->set.offers[(first_lagged(request) + 1) * request->variables + source];
  return source != own->set.given.target.column && second->bar != FIXED_MEMBER &&
         self->owner->task.data->column[source].n_missing * self->length[0] <
             self->owner->task.data->raw.rows / 2;
}

/* Returns its length, or 0 if it does not pay. */
static int paying_length(const pair_search *self, search_worker *own, int source, bool calibrates,
                         double *surplus) {
  block_evidence block;
  if (!is_open_to_blocks(self, own, source) || !measure_block(self, own, source, &block)) return 0;
  const int equal = best_length(self, &block, EQUAL_WEIGHTS),
            free = best_length(self, &block, FREE_WEIGHTS);
  const int shape =
      surplus_of(self, &block, FREE_WEIGHTS, free) > surplus_of(self, &block, EQUAL_WEIGHTS, equal)
          ? FREE_WEIGHTS
          : EQUAL_WEIGHTS;
  const int which = shape == FREE_WEIGHTS ? free : equal,
            length = needed_length(self, &block, shape);
  *surplus = surplus_of(self, &block, shape, which) - fmax(held_surplus(self, own, &block), 0);
  if (!(*surplus > 0)) return 0;
  const double gain = block.gain[shape][self->length[which] - 1];
  if (calibrates &&
      !(gain * calibrated_share(own, &block, shape, self->length[0], self->length[which]) >
        self->price[shape][which]))
    return 0;
  return length;
}

static void hold_block(const pair_search *self, boundary *set, int source, int length) {
  const search_request *request = self->owner->request;
  for (int i = 0; i < length; i++) {
    const int c = (first_lagged(request) + i) * request->variables + source;
    if (!set->offers[c].is_member) add_member(set, c);
    set->offers[c].bar = FIXED_MEMBER;
  }
  apply_condition(set);
}

double admit_blocks(const pair_search *self, search_worker *own) {
  const search_request *request = self->owner->request;
  boundary *set = &own->set;
  if (self->n_lengths == 0) return 0;
  /* The offers of lag 1 keep their sources' surplus, so that the strongest goes first. */
  offer *first = set->offers + (size_t)first_lagged(request) * request->variables;
  for (int i = 0; i < set->n_offers; i++) set->offers[i].strength = 0;
  for (int source = 0; source < request->variables; source++)
    if (paying_length(self, own, source, false, &first[source].strength) == 0)
      first[source].strength = 0;
  double total = 0;
  for (int c; (c = take_strongest(set)) >= 0 && !job_stopped(set->work);) {
    const int source = c % request->variables;
    double surplus = 0;
    const int length = paying_length(self, own, source, true, &surplus);
    if (length == 0 || set->given.n_members + length >= set->room) continue;
    hold_block(self, set, source, length);
    total += surplus;
  }
  return total;
}

typedef struct {
  pair_search pairs;
  double *surplus; /* per target */
} crediting;

static void credit_task(void *context, int target, int worker) {
  const crediting *self = context;
  const search *owner = self->pairs.owner;
  self->surplus[target] = admit_blocks(
      &self->pairs, load_model(owner, worker, target, &owner->model[target], HELD_SAME_STEP));
}

double block_surplus(const search *linear) {
  crediting self = {list_blocks(linear), NEW(linear->work, double, linear->request->variables)};
  for_targets(linear, "Pairs", 1, credit_task, &self);
  double total = 0;
  for (int j = 0; j < linear->request->variables; j++) total += self.surplus[j];
  return total;
}

static double block_p_value(const pair_search *self, search_worker *own,
                            const block_evidence *block, int shape, double level) {
  const int length = self->length[best_length(self, block, shape)],
            freedom = shape == FREE_WEIGHTS ? length : 1;
  const double gain = block->gain[shape][length - 1];
  const double plain = self->n_lengths * exp(chi_squared_log_tail(gain, freedom));
  if (plain > level) return plain;
  return self->n_lengths *
         exp(chi_squared_log_tail(
             gain * calibrated_share(own, block, shape, self->length[0], length), freedom));
}

void test_blocks(const pair_search *self, search_worker *own, double level) {
  const search_request *request = self->owner->request;
  const int target = own->set.given.target.column;
  for (int source = 0; self->n_lengths > 0 && source < request->variables; source++) {
    const size_t pair = (size_t)target * request->variables + source;
    block_evidence block;
    self->p_value[EQUAL_WEIGHTS][pair] = self->p_value[FREE_WEIGHTS][pair] = INFINITY;
    request->pair_depth[pair] = 0;
    if (source == target || job_stopped(own->set.work) || !measure_block(self, own, source, &block))
      continue;
    const double to_beat = held_surplus(self, own, &block);
    /* The free weights go first, since a calibration overwrites the factor that they read. */
    for (int shape = FREE_WEIGHTS; shape >= EQUAL_WEIGHTS; shape--)
      self->p_value[shape][pair] = block_p_value(
          self, own, &block, shape, level * PRIOR_PAIRS[shape] / PRIOR_PAIRS[SINGLE_LAG]);
    if (surplus_of(self, &block, EQUAL_WEIGHTS, best_length(self, &block, EQUAL_WEIGHTS)) > to_beat)
      request->pair_depth[pair] = needed_length(self, &block, EQUAL_WEIGHTS);
  }
}

/* A pair's p-value under each shape. NaN for the single lag, where none was tested. */
static void shape_p_values(const pair_search *self, int target, int source, double *p) {
  const search_request *request = self->owner->request;
  double least = INFINITY, tested = 0;
  for (int layer = first_lagged(request); layer < request->n_lags; layer++) {
    const int c = layer * request->variables + source;
    const double cell = request->p_value[result_index(request, target, c)];
    if (isnan(cell) || rule_for(request, target, c) == FORBIDDEN) continue;
    least = cell < least ? cell : least;
    tested++;
  }
  p[SINGLE_LAG] = tested > 0 ? tested * least : NAN;
  for (int shape = EQUAL_WEIGHTS; shape < SHAPES; shape++)
    p[shape] = self->n_lengths > 0
                   ? self->p_value[shape][(size_t)target * request->variables + source]
                   : INFINITY;
}

/* Bonferroni's rule with weights. Returns the shape that gives it. */
static int join(const double *p, const double *share, double *joined) {
  int best = SINGLE_LAG;
  for (int shape = EQUAL_WEIGHTS; shape < SHAPES; shape++)
    if (p[shape] * share[best] < p[best] * share[shape]) best = shape;
  const double scaled =
      p[best] * (share[SINGLE_LAG] + share[EQUAL_WEIGHTS] + share[FREE_WEIGHTS]) / share[best];
  *joined = scaled > 1 ? 1 : scaled;
  return best;
}

/* Only a pair that passes Bonferroni's rule under the prior teaches, so chance cannot help itself.
 */
void join_shapes(const pair_search *self) {
  const search *owner = self->owner;
  const int variables = owner->request->variables;
  double share[SHAPES] = {PRIOR_PAIRS[SINGLE_LAG]}, taught[SHAPES] = {0};
  for (int shape = EQUAL_WEIGHTS; self->n_lengths > 0 && shape < SHAPES; shape++)
    share[shape] = PRIOR_PAIRS[shape];
  for (int is_taught = self->n_lengths == 0; is_taught < 2; is_taught++) {
    for (int i = 0; i < owner->n_active; i++)
      for (int source = 0, target = owner->active[i]; source < variables; source++) {
        double p[SHAPES], *joined = &owner->request->pair_p[(size_t)target * variables + source];
        if (source == target) continue;
        shape_p_values(self, target, source, p);
        const int best = join(p, share, joined);
        taught[best] += *joined * variables * owner->n_active < MODEL_DISCOVERY_RATE;
      }
    for (int shape = 0; shape < SHAPES; shape++) share[shape] += taught[shape];
  }
}
