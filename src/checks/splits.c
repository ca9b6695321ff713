#include "splits.h"

#include <math.h>
#include <string.h>

/* A split looks for spells of about so many steps. */
static const double SHORT_SPELL = 8, LONG_SPELL = 64;

/* How clearly a weight's scores come in spells, for the better of the two lengths. */
static double spell_score(const double *x, const double *influence, int rows, double *spell) {
  double recent[2] = {0}, sum[2] = {0}, variance[2] = {0};
  const double fading[] = {1 - 1 / SHORT_SPELL, 1 - 1 / LONG_SPELL};
  for (int t = 0; t < rows; t++)
    for (int i = 0; i < 2; i++) {
      const double score = x[t] * influence[t], both = score * recent[i];
      sum[i] += both;
      variance[i] += both * both;
      recent[i] = fading[i] * recent[i] + score;
    }
  for (int i = 0; i < 2; i++) sum[i] = variance[i] > 0 ? sum[i] / sqrt(variance[i]) : -INFINITY;
  *spell = sum[0] > sum[1] ? SHORT_SPELL : LONG_SPELL;
  return fmax(sum[0], sum[1]);
}

static void spells_task(void *context, int target, int worker) {
  (void)worker;
  const switching *self = context;
  const residual_scan *scan = self->scan;
  double *strength = self->strength + (size_t)target * scan->candidates.count;
  for (int c = 0; c < scan->candidates.count && !job_stopped(self->work); c++)
    strength[c] = scan->equation[target].is_open[c]
                      ? spell_score(scan->candidates.column[c], self->vector[target], scan->rows,
                                    &(double){0})
                      : -INFINITY;
}

/* Replaces the weakest split, if the scores `x` times `influence` come in clearer spells. */
static void consider_split(const switching *self, switching_weight by, int regime, const double *x,
                           const double *influence, regime_split best[SPLITS]) {
  const int rows = self->scan->rows;
  regime_split *out = &best[SPLITS - 1];
  double spell, sum = 0;
  const double score = spell_score(x, influence, rows, &spell), fading = 1 - 1 / spell;
  if (!(score > out->score)) return;
  *out = (regime_split){.by = by, .regime = regime, .score = score, .is_moved = out->is_moved};
  for (int t = 0; t < rows; t++) self->scratch[t] = sum = fading * sum + x[t] * influence[t];
  sum = 0;
  for (int t = rows - 1; t >= 0; t--) {
    out->is_moved[t] = self->scratch[t] + sum > 0;
    sum = fading * (sum + x[t] * influence[t]);
  }
  for (; out > best && out->score > out[-1].score; out--) {
    const regime_split weaker = out[-1];
    out[-1] = *out;
    *out = weaker;
  }
}

/* A regime's share of a level's or a spread's scores, which are about their mean there. */
static const double *centred_scores(const switching *self, switching_weight by, int regime) {
  const scanned_equation *given = &self->scan->equation[by.target];
  const switching_equation *own = &self->equation[by.target];
  const double *chance = self->fit->chance[regime],
               *value = self->scan->candidates.column[self->request.present[by.target]],
               *error = own->has_errors ? own->error[regime] : given->residual;
  double *out = self->spare_error, sum = 0, rows = 0;
  for (int t = 0; t < self->scan->rows; t++) {
    out[t] = by.candidate == LEVEL_CANDIDATE ? value[t] : sqrt(fabs(error[t]));
    sum += (given->root[t] > 0) * chance[t] * out[t];
    rows += (given->root[t] > 0) * chance[t];
  }
  for (int t = 0; t < self->scan->rows; t++)
    out[t] = given->root[t] > 0 ? chance[t] * (out[t] - sum / rows) : 0;
  return out;
}

void propose_splits(switching *self, regime_split best[SPLIT_KINDS][SPLITS]) {
  const residual_scan *scan = self->scan;
  const int count = scan->candidates.count;
  const double *const *column = scan->candidates.column;
  for (int i = 0; i < SPLIT_KINDS * SPLITS; i++) best[i / SPLITS][i % SPLITS].score = -INFINITY;
  for (int k = 0; k < self->fit->chain.regimes; k++) {
    fill_influences(self, k);
    job_run(self->work, "Regimes", scan->targets, 10.0 * scan->targets * count * scan->rows,
            spells_task, self);
    for (int j = 0; j < scan->targets; j++) {
      for (int c = 0; c < count; c++)
        if (self->strength[(size_t)j * count + c] > best[BY_WEIGHT][SPLITS - 1].score)
          consider_split(self, (switching_weight){.target = j, .candidate = c}, k, column[c],
                         self->vector[j], best[BY_WEIGHT]);
      const switching_weight level = {.target = j, .candidate = LEVEL_CANDIDATE},
                             spread = {.target = j, .candidate = SPREAD_CANDIDATE};
      if (scan->equation[j].reading[WITHOUT_TREND].residual)
        consider_split(self, level, k, column[LEVEL_CANDIDATE], centred_scores(self, level, k),
                       best[BY_LEVEL]);
      if (self->request.is_normal[j])
        consider_split(self, spread, k, column[LEVEL_CANDIDATE], centred_scores(self, spread, k),
                       best[BY_SPREAD]);
    }
  }
}

void start_from_split(const switching *self, const regime_fit *fewer, const regime_split *split) {
  regime_fit *fit = self->fit;
  const int last = fewer->chain.regimes;
  fit->chain.regimes = last + 1;
  fit->n_switches = fewer->n_switches;
  memcpy(fit->switches, fewer->switches, sizeof fit->switches);
  if (!is_switch(fit, split->by.target, split->by.candidate) && fit->n_switches < MOST_SWITCHES)
    fit->switches[fit->n_switches++] = split->by;
  for (int k = 0; k < last; k++)
    memcpy(fit->chance[k], fewer->chance[k], self->scan->length * sizeof(double));
  for (int t = 0; t < self->scan->rows; t++) {
    fit->chance[last][t] = split->is_moved[t] ? fit->chance[split->regime][t] : 0;
    fit->chance[split->regime][t] -= fit->chance[last][t];
  }
}
