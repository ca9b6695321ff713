#include <math.h>
#include <string.h>

#include "calls.h"
#include "checks/changes.h"
#include "checks/regimes.h"
#include "design/blocks.h"

#include "readers.h"
#include "stored.h"

/* Vectors as a scan reads them: in its `order` of the rows, if it has one. */
typedef struct {
  job *work;
  const series *data;
  const int *order;
  grouping_list absorbed;
} arranging;

static const double *arranged(const arranging *self, const double *values) {
  if (!self->order) return values;
  double *copy = NEW(self->work, double, self->data->length);
  for (int t = 0; t < self->data->raw.rows; t++) copy[t] = values[self->order[t]];
  return copy;
}

static scanned_equation read_residual(const arranging *rows, const double *values,
                                      const double *weight) {
  double *residual = NEW(rows->work, double, rows->data->length),
         *root = NEW(rows->work, double, rows->data->length);
  int windows = 0;
  for (int t = 0; t < rows->data->raw.rows; t++) {
    const int row = rows->order ? rows->order[t] : t;
    if (!isfinite(values[row]) || (weight && weight[row] == 0)) continue;
    residual[t] = values[row];
    root[t] = weight ? sqrt(weight[row]) : 1;
    windows++;
  }
  return (scanned_equation){.residual = residual, .root = root, .windows = windows};
}

static const double *clock_column(const arranging *rows, term what) {
  double *values = NEW(rows->work, double, rows->data->length),
         *means = NEW(rows->work, double, 2 * rows->absorbed.most_levels);
  fill_clock_term(&rows->data->raw, what, values);
  absorb_column(rows->absorbed, series_view(rows->data, series_intercept(rows->data)),
                rows->data->raw.rows, values, means);
  return arranged(rows, values);
}

/* R's trend_readings() lists the fields. */
static void read_readings(const arranging *rows, SEXP readings, int targets,
                          scanned_equation *equations) {
  const int count = rows->data->raw.rows;
  for (int k = 0; k < READINGS; k++) {
    SEXP next = VECTOR_ELT(readings, k);
    const int listed = get_length(next, "targets"), *held = get_ints(next, "held", listed),
              *target = get_positions(rows->work, next, "targets", listed, targets);
    const double *price = get_reals(next, "price", listed),
                 *values = optional_reals(next, "residuals", (R_xlen_t)count * listed);
    for (int i = 0; i < listed; i++) {
      scanned_equation *own = &equations[target[i]];
      own->reading[k] = (equation_reading){
          .residual = values ? read_residual(rows, values + (size_t)i * count, NULL).residual
                             : own->residual,
          .held = smaller(held[i], own->held.count),
          .price = price[i]};
    }
  }
}

/* The means that the fit absorbed leave the columns too. */
static grouping_list absorb_means(job *work, SEXP groupings, series *data) {
  const grouping_list absorbed = read_groupings(work, groupings, data->raw.rows);
  for (int i = 0; i < absorbed.count; i++) absorb_grouping(work, data, absorbed.group[i]);
  return absorbed;
}

/* `terms` are sorted by target. One that is a `candidate` shares that one's vector. */
static void read_held(const arranging *rows, SEXP terms, const residual_scan *scan,
                      scanned_equation *equations) {
  const table *raw = &rows->data->raw;
  const int count = get_length(terms, "kind"), *candidate = get_ints(terms, "candidate", count),
            *target = get_positions(rows->work, terms, "target", count, scan->targets);
  const term *list = read_terms_table(rows->work, terms, raw->variables + raw->covariates);
  const double **column = NEW(rows->work, const double *, count);
  for (int i = 0; i < count; i++) {
    if (candidate[i] >= 0 && candidate[i] < scan->candidates.count) {
      column[i] = scan->candidates.column[candidate[i]];
    } else if (is_clock_term(list[i])) {
      column[i] = clock_column(rows, list[i]);
    } else {
      column[i] = arranged(
          rows, series_view(rows->data, (node){.column = list[i].index, .lag = list[i].lag}));
    }
    if (equations[target[i]].held.count++ == 0) equations[target[i]].held.column = column + i;
  }
}

/* R's residual_scan() lists the fields. */
static residual_scan read_scan(job *work, SEXP arguments) {
  series *data = read_series(work, arguments);
  const int rows = data->raw.rows, count = get_length(arguments, "lag") + 1,
            targets = get_length(arguments, "targets");
  const arranging layout = {.work = work,
                            .data = data,
                            .order = has_field(arguments, "order")
                                         ? get_positions(work, arguments, "order", rows, rows)
                                         : NULL,
                            .absorbed = absorb_means(work, get_list(arguments, "absorbed"), data)};
  const int *lag = get_ints(arguments, "lag", count - 1),
            *from = get_positions(work, arguments, "from", count - 1, data->n_columns);
  const double **candidate = NEW(work, const double *, count);
  double *scale = NEW(work, double, count);
  for (int c = 0; c < count; c++) {
    const node at = c == LEVEL_CANDIDATE ? series_intercept(data)
                                         : (node){.column = from[c - 1], .lag = lag[c - 1]};
    candidate[c] = arranged(&layout, series_view(data, at));
    scale[c] = data->column[at.column].scale;
  }
  const double *residuals = get_reals(arguments, "residuals", (R_xlen_t)rows * targets),
               *weight = optional_reals(arguments, "weights", (R_xlen_t)rows * targets);
  const int *open = get_flags(arguments, "open", (R_xlen_t)(count - 1) * targets);
  scanned_equation *equations = NEW(work, scanned_equation, targets);
  for (int j = 0; j < targets; j++) {
    equations[j] = read_residual(&layout, residuals + (size_t)j * rows,
                                 weight ? weight + (size_t)j * rows : NULL);
    bool *is_open = NEW(work, bool, count);
    for (int c = 0; c < count; c++)
      is_open[c] = c == LEVEL_CANDIDATE || open[(size_t)j * (count - 1) + c - 1];
    equations[j].is_open = is_open;
    equations[j].memory = get_reals(arguments, "memory", targets)[j];
  }
  const residual_scan scan = {.rows = rows,
                              .length = padded(rows),
                              .candidates = {.column = candidate, .count = count},
                              .scale = scale,
                              .equation = equations,
                              .targets = targets};
  read_held(&layout, get_list(arguments, "terms"), &scan, equations);
  read_readings(&layout, get_field(arguments, "readings", VECSXP, READINGS), targets, equations);
  return scan;
}

static const double *read_clock(job *work, SEXP arguments, const residual_scan *scan) {
  const double *steps = optional_reals(arguments, "steps", scan->rows);
  return steps ? memcpy(NEW(work, double, scan->length), steps, scan->rows * sizeof(double)) : NULL;
}

/* A column per change. R's `change_fields` has the rows. */
SEXP call_changes(job *work, SEXP arguments) {
  enum { FIELDS = 8 };
  const residual_scan scan = read_scan(work, arguments);
  const change_list *list = find_changes(
      work, &(change_request){.scan = &scan,
                              .may_start = get_flags(arguments, "may_start", scan.rows),
                              .clock = read_clock(work, arguments, &scan),
                              .weight_tests = get_real(arguments, "weight_tests"),
                              .target_tests = get_real(arguments, "target_tests"),
                              .alpha = get_real(arguments, "alpha"),
                              .date_margin = get_real(arguments, "date_margin")});
  int count = 0;
  for (int j = 0; j < scan.targets; j++) count += list[j].count;
  SEXP result = Rf_allocMatrix(REALSXP, FIELDS, count);
  double *out = REAL(result);
  for (int j = 0; j < scan.targets; j++)
    for (int i = 0; i < list[j].count; i++, out += FIELDS) {
      const change at = list[j].found[i];
      const double fields[FIELDS] = {j + 1,       at.candidate, at.row + 1, at.low + 1,
                                     at.high + 1, at.before,    at.after,   at.p_value};
      memcpy(out, fields, sizeof fields);
    }
  return result;
}

SEXP call_best_date_tail(job *work, SEXP arguments) {
  (void)work;
  return Rf_ScalarReal(best_date_tail(get_real(arguments, "score"), get_int(arguments, "windows")));
}

static int get_regimes(SEXP arguments) {
  const int regimes = get_int(arguments, "regimes");
  if (regimes < 0 || regimes > MOST_REGIMES) Rf_error("cits internal error: too many regimes");
  return regimes;
}

SEXP call_regimes(job *work, SEXP arguments) {
  const residual_scan scan = read_scan(work, arguments);
  const int rows = scan.rows, asked = get_regimes(arguments);
  const regime_fit *fit = fit_regimes(
      work,
      &(regime_request){.scan = &scan,
                        .starts = get_flags(arguments, "starts", rows),
                        .least_variance = get_reals(arguments, "least_variance", scan.targets),
                        .is_normal = get_flags(arguments, "is_normal", scan.targets),
                        .present = get_ints(arguments, "present", scan.targets),
                        .regimes = asked,
                        .label = has_field(arguments, "labels")
                                     ? get_positions(work, arguments, "labels", rows, asked)
                                     : NULL});
  const int regimes = fit->chain.regimes;
  SEXP result = PROTECT(NAMED_LIST("chances", "transition", "target", "candidate"));
  put_columns(result, "chances", fit->chance, rows, regimes);
  double *moves = put_matrix(result, "transition", regimes, regimes);
  for (int k = 0; k < regimes; k++)
    for (int from = 0; from < regimes; from++) *moves++ = fit->chain.transition[from][k];
  int *target = put_ints(result, "target", fit->n_switches),
      *candidate = put_ints(result, "candidate", fit->n_switches);
  for (int s = 0; s < fit->n_switches; s++) {
    target[s] = fit->switches[s].target + 1;
    candidate[s] = fit->switches[s].candidate;
  }
  UNPROTECT(1);
  return result;
}

/* The chain's smoother alone, for the tests. */
SEXP call_smooth_chain(job *work, SEXP arguments) {
  markov_chain chain = {.regimes = get_regimes(arguments)};
  const int rows = get_length(arguments, "starts"), regimes = chain.regimes;
  const R_xlen_t cells = (R_xlen_t)rows * regimes;
  const double *start = get_reals(arguments, "start", regimes),
               *transition = get_reals(arguments, "transition", (R_xlen_t)regimes * regimes);
  SEXP result = PROTECT(NAMED_LIST("chances", "predicted", "likelihood"));
  double *chances = put_copy(result, "chances", get_reals(arguments, "log_density", cells), cells),
         *before = put_reals(result, "predicted", cells);
  double **chance = NEW(work, double *, regimes), **predicted = NEW(work, double *, regimes),
         moves[MOST_REGIMES][MOST_REGIMES];
  for (int k = 0; k < regimes; k++) {
    chance[k] = chances + (size_t)k * rows;
    predicted[k] = before + (size_t)k * rows;
    chain.start[k] = start[k];
    for (int from = 0; from < regimes; from++) chain.transition[from][k] = *transition++;
  }
  *put_reals(result, "likelihood", 1) =
      smooth_chain(&chain, rows, get_flags(arguments, "starts", rows), chance, predicted, moves);
  UNPROTECT(1);
  return result;
}
