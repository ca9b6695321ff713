/* A scan for the stretch of rows in which a variable's shocks are least usual. They are first
 * turned into normal scores, by the shocks of normal operation, so heavy tails raise no alarm. */
#include <string.h>

#include "sources.h"

/* The degrees of freedom of the t distributions that extend a tail beyond the usual shocks, and the
 * medians of their sizes. */
enum { SHAPES = 7 };
static const double FREEDOM[SHAPES] = {1, 2, 3, 5, 10, 30, 100},
                    MEDIAN_SIZE[SHAPES] = {1, 0.8165, 0.7649, 0.7267, 0.6998, 0.6828, 0.6770};
/* It takes so many stretches of the usual shocks to show the variance of a stretch's sum. */
enum { LEAST_STRETCHES = 10 };
/* A shock ties with the usual ones within so many of its standard errors. Those of a count cluster,
 * and the least error in a weight would otherwise move it past a whole cluster. */
enum { TIED_ERRORS = 3 };

/* Beyond `start` from the median, which a `share` of the usual shocks exceed. */
typedef struct {
  double start, share, scale, weight[SHAPES];
} tail_model;

/* Running sums over the rows, from 0 before the first. */
typedef struct {
  double *count, *score, *square;
} running_sums;

typedef struct {
  ranking order;
  double *sorted, *scores, *weights, *change;
  running_sums usual, recent;
  double *error, *error_square; /* running sums of the weights' errors: [draw, row], and by row */
  tail_model tails[2];          /* below and above */
  node_reader reader;
} incident_worker;

typedef struct {
  job *work;
  const recording *data;
  const double *recent, *scale, *beyond, *usual;
  int rows, usual_rows;
  error_plan plan;
  double *normal_score; /* by rank among `usual_rows` */
  incident_worker *workers;
  incident *out;
} scanning;

/* The shocks on one `side` of the median, -1 or 1, weigh the shapes by their likelihood. */
static tail_model fit_tail(const double *sorted, int count, int side) {
  const double *outermost = side < 0 ? sorted : sorted + count - 1,
               median = median_of(sorted, count);
  const ptrdiff_t inward = -side;
  const int half = count / 2, beyond = (int)cbrt(count);
  tail_model tail = {.start = fabs(outermost[inward * beyond] - median),
                     .share = (beyond + 1.0) / (count + 1),
                     .scale = fabs(outermost[inward * (half / 2)] - median)};
  if (tail.scale == 0) return tail;
  double best = -INFINITY, total = 0;
  for (int s = 0; s < SHAPES; s++) {
    const double freedom = FREEDOM[s], unit = MEDIAN_SIZE[s] / tail.scale / sqrt(freedom);
    /* One logarithm serves as many factors as stay far from overflow. */
    double sum = 0, factors = 1;
    for (int i = 0; i < half; i++) {
      const double size = unit * (outermost[inward * i] - median);
      factors *= 1 + size * size;
      if (factors < 1e100 && i < half - 1) continue;
      sum += log(factors);
      factors = 1;
    }
    tail.weight[s] =
        half * (log_gamma((freedom + 1) / 2) - log_gamma(freedom / 2) + log(unit * tail.scale)) -
        (freedom + 1) / 2 * sum;
    best = fmax(best, tail.weight[s]);
  }
  for (int s = 0; s < SHAPES; s++) total += tail.weight[s] = exp(tail.weight[s] - best);
  for (int s = 0; s < SHAPES; s++) tail.weight[s] /= total;
  return tail;
}

/* Far out, a t tail is its density times (freedom + size^2) / size, up to a factor. */
static double tail_score(const tail_model *tail, double distance) {
  double chance = 0;
  for (int s = 0; s < SHAPES; s++) {
    const double unit = MEDIAN_SIZE[s] / tail->scale, far = unit * distance,
                 near = unit * tail->start;
    chance += tail->weight[s] * near / far *
              pow((FREEDOM[s] + near * near) / (FREEDOM[s] + far * far), (FREEDOM[s] - 1) / 2);
  }
  return sqrt(chi_squared_quantile(fmax(2 * tail->share * chance, 1e-300), 1));
}

/* Of a value that is tied with the sorted ones from `begin` to `end`, or lies just before them. */
static double rank_score(const scanning *self, int begin, int end, int count) {
  return self->normal_score[smaller((int)((begin + end) / 2.0 / count * self->usual_rows),
                                    self->usual_rows - 1)];
}

static void accumulate(const double *scores, int rows, running_sums sums) {
  for (int t = 0; t < rows; t++) {
    const double score = or_zero(scores[t]);
    sums.count[t + 1] = sums.count[t] + !isnan(scores[t]);
    sums.score[t + 1] = sums.score[t] + score;
    sums.square[t + 1] = sums.square[t] + score * score;
  }
}

static void score_usual(const scanning *self, incident_worker *own, int variable) {
  const double *usual = self->usual + (size_t)variable * self->usual_rows;
  rank_rows(&own->order, usual, NULL, self->usual_rows);
  for (int t = 0; t < self->usual_rows; t++) own->scores[t] = NAN;
  for (int begin = 0, end = 0; begin < own->order.count; begin = end) {
    end = ranking_tie_end(&own->order, begin);
    for (int i = begin; i < end; i++) {
      own->sorted[i] = usual[own->order.entry[i].row];
      own->scores[own->order.entry[i].row] = rank_score(self, begin, end, own->order.count);
    }
  }
  accumulate(own->scores, self->usual_rows, own->usual);
}

/* Nobody knows how a smooth trend went on after the fit's data. */
static void add_trend_error(const scanning *self, int variable, stream *random, double *change) {
  const double *error = self->data->system->model->trend_errors;
  if (!error) return;
  error += (size_t)2 * variable;
  const double slope = error[1] * next_normal(random);
  double walk = 0, before = 0;
  for (int t = 0; t < self->rows; t++) {
    walk += error[0] * sqrt(fmax(self->beyond[t] - before, 0)) * next_normal(random);
    before = self->beyond[t];
    change[t] += walk + slope * self->beyond[t];
  }
}

/* An error in a weight looks like a shock where its source is far out, as it is downstream of a
 * fault. Leaves each row's errors where their running sums will be. */
static void draw_errors(const scanning *self, const incident_worker *own, int variable) {
  const dynamic_system *system = self->data->system;
  const equation *of = &system->equations[variable];
  const size_t draws = self->plan.draws;
  stream random = stream_new(0, 0);
  for (size_t d = 0; d < draws && !job_stopped(self->work); d++) {
    draw_weight_errors(system, variable, self->plan.windows, &random, own->weights);
    sum_recorded(self->data, &own->reader, of, own->weights, of->count, own->change);
    add_trend_error(self, variable, &random, own->change);
    for (int t = 0; t < self->rows; t++)
      own->error[(t + 1) * draws + d] =
          or_zero(own->change[t] / self->scale[(size_t)variable * self->rows + t]);
  }
}

/* The usual shocks within `margin` count as ties. */
static double score_of(const scanning *self, const incident_worker *own, double shock,
                       double margin) {
  const int count = own->order.count;
  const double offset = shock - median_of(own->sorted, count);
  const tail_model *tail = &own->tails[offset > 0];
  if (fabs(offset) - margin > tail->start && tail->scale > 0)
    return copysign(tail_score(tail, fabs(offset)), offset);
  const int begin = first_at_least(own->sorted, 0, count, shock - margin),
            end = first_at_least(own->sorted, begin, count, nextafter(shock + margin, INFINITY));
  return rank_score(self, begin, end, count);
}

/* The errors become scores too, by the scores' slope about the shock. */
static void score_recent(const scanning *self, const incident_worker *own, int variable) {
  const int draws = self->plan.draws;
  const double *recent = self->recent + (size_t)variable * self->rows;
  draw_errors(self, own, variable);
  for (int t = 0; t < self->rows; t++) {
    double *error = own->error + (size_t)(t + 1) * draws;
    const double variance = dot_product(error, error, draws) / draws,
                 margin = TIED_ERRORS * sqrt(variance);
    const bool is_known = isfinite(recent[t] + margin);
    const double slope = is_known && margin > 0 ? (score_of(self, own, recent[t] + margin, 0) -
                                                   score_of(self, own, recent[t] - margin, 0)) /
                                                      (2 * margin)
                                                : 0;
    own->scores[t] = is_known ? score_of(self, own, recent[t], margin) : NAN;
    for (int d = 0; d < draws; d++) error[d] = error[d - draws] + (is_known ? slope * error[d] : 0);
    own->error_square[t + 1] = own->error_square[t] + (is_known ? slope * variance * slope : 0);
  }
  accumulate(own->scores, self->rows, own->recent);
}

/* Stretches overlap by three quarters. */
static int stride_of(int length) { return larger(length / 4, 1); }

/* How many times the variance of independent rows a usual stretch's sums have. */
typedef struct {
  double score, square;
} inflation;

static inflation usual_inflation(const scanning *self, const incident_worker *own, int length) {
  const running_sums *sums = &own->usual;
  length = larger(smaller(length, self->usual_rows / LEAST_STRETCHES), 1);
  double score = 0, square = 0, rows = 0;
  for (int end = length; end <= self->usual_rows; end += stride_of(length)) {
    const double count = sums->count[end] - sums->count[end - length],
                 sum = sums->score[end] - sums->score[end - length],
                 excess = sums->square[end] - sums->square[end - length] - count;
    score += sum * sum;
    square += excess * excess / 2;
    rows += count;
  }
  return (inflation){.score = fmax(score / rows, 1), .square = fmax(square / rows, 1)};
}

/* A chi-squared statistic, and the likelihood ratio by which stretches of one kind are compared. */
typedef struct {
  double statistic, freedom, gain;
} evidence;

/* That the scores are too large, or else that they lie to one side. */
static evidence evidence_of(const scanning *self, const incident_worker *own, incident at,
                            bool is_spread, inflation usual) {
  const double count = own->recent.count[at.end] - own->recent.count[at.begin];
  if (count == 0) return (evidence){.statistic = 0, .freedom = 1, .gain = 0};
  if (is_spread) {
    const double ratio = (own->recent.square[at.end] - own->recent.square[at.begin]) /
                         (count + own->error_square[at.end] - own->error_square[at.begin]),
                 freedom = count / usual.square;
    return (evidence){.statistic = freedom * ratio,
                      .freedom = freedom,
                      .gain = ratio > 1 ? freedom * (ratio - 1 - log(ratio)) : 0};
  }
  const size_t draws = self->plan.draws;
  double error = 0;
  for (size_t d = 0; d < draws; d++) {
    const double sum = own->error[at.end * draws + d] - own->error[at.begin * draws + d];
    error += sum * sum;
  }
  const double sum = own->recent.score[at.end] - own->recent.score[at.begin],
               statistic = sum * sum / (count * usual.score + error / (double)draws);
  return (evidence){.statistic = statistic, .freedom = 1, .gain = statistic};
}

/* Lengths grow by half, and end with all the rows. */
static int next_length(int length, int rows) {
  return length == rows ? rows + 1 : smaller(length + (length + 1) / 2, rows);
}

/* Bonferroni's bound, with equal shares for each length and kind of stretch. */
static incident scan_stretches(const scanning *self, const incident_worker *own) {
  incident best = {.log_p = INFINITY, .begin = 0, .end = 0};
  int families = 0;
  for (int length = 1; length <= self->rows && !job_stopped(self->work);
       length = next_length(length, self->rows)) {
    const inflation usual = usual_inflation(self, own, length);
    for (int is_spread = 0; is_spread <= (length > 1); is_spread++, families++) {
      incident found = best;
      evidence most = {.statistic = 0, .freedom = 1, .gain = -1};
      int stretches = 0;
      for (int end = self->rows; end >= length; end -= stride_of(length), stretches++) {
        const incident at = {.log_p = 0, .begin = end - length, .end = end};
        const evidence next = evidence_of(self, own, at, is_spread, usual);
        if (next.gain <= most.gain) continue;
        most = next;
        found = at;
      }
      found.log_p = chi_squared_log_tail(most.statistic, most.freedom) + log(stretches);
      if (found.log_p < best.log_p) best = found;
    }
  }
  best.log_p += log(families);
  return best;
}

/* Twice the log likelihood ratio for a stretch with its own mean, and a variance of at least 1. */
static double stretch_gain(const running_sums *sums, incident at) {
  const double count = sums->count[at.end] - sums->count[at.begin],
               sum = sums->score[at.end] - sums->score[at.begin],
               squares = sums->square[at.end] - sums->square[at.begin],
               left = squares - sum * sum / count, variance = fmax(left / count, 1);
  return squares - left / variance - count * log(variance);
}

/* Moves the start, and then the end, to the likeliest row whose shock is known. */
static incident with_best_ends(const scanning *self, const incident_worker *own, incident best) {
  double most = 0;
  for (int moves_end = 0; moves_end <= 1; moves_end++) {
    const incident from = best;
    for (int t = moves_end ? from.begin : 0; t < (moves_end ? self->rows : from.end); t++) {
      incident at = from;
      *(moves_end ? &at.end : &at.begin) = t + moves_end;
      const double gain = isnan(own->scores[t]) ? -1 : stretch_gain(&own->recent, at);
      if (gain < most) continue;
      most = gain;
      best = at;
    }
  }
  return best;
}

static void incident_task(void *context, int variable, int worker) {
  const scanning *self = context;
  incident_worker *own = &self->workers[worker];
  self->out[variable] = (incident){.log_p = NAN, .begin = 0, .end = 0};
  score_usual(self, own, variable);
  if (own->order.count < LEAST_STRETCHES) return;
  own->tails[0] = fit_tail(own->sorted, own->order.count, -1);
  own->tails[1] = fit_tail(own->sorted, own->order.count, 1);
  score_recent(self, own, variable);
  if (own->recent.count[self->rows] == 0) return;
  self->out[variable] = with_best_ends(self, own, scan_stretches(self, own));
}

static running_sums running_sums_new(job *work, int rows) {
  return (running_sums){.count = NEW(work, double, rows + 1),
                        .score = NEW(work, double, rows + 1),
                        .square = NEW(work, double, rows + 1)};
}

void find_incidents(job *work, const incident_request *request, error_plan plan, incident *out) {
  const recording *data = request->data;
  const dynamic_system *system = data->system;
  const int rows = data->raw->rows, usual_rows = request->usual_rows;
  scanning self = {.work = work,
                   .data = data,
                   .recent = request->recent,
                   .scale = request->scale,
                   .beyond = request->beyond,
                   .usual = request->usual,
                   .rows = rows,
                   .usual_rows = usual_rows,
                   .plan = plan,
                   .normal_score = NEW(work, double, usual_rows),
                   .workers = NEW(work, incident_worker, work->threads),
                   .out = out};
  for (int i = 0; i < usual_rows; i++)
    self.normal_score[i] = normal_quantile((i + 0.5) / usual_rows);
  for (int i = 0; i < work->threads; i++)
    self.workers[i] = (incident_worker){.order = ranking_new(work, usual_rows),
                                        .sorted = NEW(work, double, usual_rows),
                                        .scores = NEW(work, double, larger(rows, usual_rows)),
                                        .weights = NEW(work, double, system->widest),
                                        .change = NEW(work, double, data->line.length),
                                        .usual = running_sums_new(work, usual_rows),
                                        .recent = running_sums_new(work, rows),
                                        .error = NEW(work, double, ((size_t)rows + 1) * plan.draws),
                                        .error_square = NEW(work, double, rows + 1),
                                        .reader = recording_reader(work, data)};
  factor_covariances(work, system);
  job_run(work, "Root causes", system->variables,
          step_operations(system, plan.draws) * rows + 100.0 * system->variables * usual_rows,
          incident_task, &self);
}
