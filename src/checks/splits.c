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
  const size_t first = (size_t)target * scan->candidates.count;
  for (int c = 0; c < scan->candidates.count && !job_stopped(self->work); c++)
    self->strength[first + c] = scan->equation[target].is_open[c]
                                    ? spell_score(scan->candidates.column[c], self->vector[target],
                                                  scan->rows, &self->spell[first + c])
                                    : -INFINITY;
}

static void fill_split(const switching *self, size_t cell, int regime, regime_split *out) {
  const int count = self->scan->candidates.count, rows = self->scan->rows;
  *out = (regime_split){
      {(int)(cell / count), (int)(cell % count)}, regime, self->strength[cell], out->is_moved};
  const double *x = self->scan->candidates.column[out->by.candidate],
               *influence = self->vector[out->by.target], fading = 1 - 1 / self->spell[cell];
  double sum = 0;
  for (int t = 0; t < rows; t++) self->scratch[t] = sum = fading * sum + x[t] * influence[t];
  sum = 0;
  for (int t = rows - 1; t >= 0; t--) {
    out->is_moved[t] = self->scratch[t] + sum > 0;
    sum = fading * (sum + x[t] * influence[t]);
  }
}

void propose_splits(switching *self, regime_split best[SPLITS]) {
  const residual_scan *scan = self->scan;
  const size_t cells = (size_t)scan->targets * scan->candidates.count;
  for (int i = 0; i < SPLITS; i++) best[i].score = -INFINITY;
  for (int k = 0; k < self->fit->chain.regimes; k++) {
    fill_influences(self, k);
    job_run(self->work, "Regimes", scan->targets, 10.0 * (double)cells * scan->rows, spells_task,
            self);
    for (size_t cell = 0; cell < cells; cell++) {
      regime_split *weakest = best;
      for (int i = 1; i < SPLITS; i++)
        if (best[i].score < weakest->score) weakest = &best[i];
      if (self->strength[cell] > weakest->score) fill_split(self, cell, k, weakest);
    }
  }
  for (int i = 1; i < SPLITS; i++)
    for (int k = i; k > 0 && best[k].score > best[k - 1].score; k--) {
      const regime_split weaker = best[k - 1];
      best[k - 1] = best[k];
      best[k] = weaker;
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
