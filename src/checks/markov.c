#include "markov.h"

#include <float.h>
#include <math.h>
#include <string.h>

static double filter_chain(const markov_chain *chain, int rows, const int *starts,
                           double *const *chance, double *const *predicted) {
  const int regimes = chain->regimes;
  double likelihood = 0;
  for (int t = 0; t < rows; t++) {
    double largest = chance[0][t], total = 0;
    for (int k = 1; k < regimes; k++)
      if (chance[k][t] > largest) largest = chance[k][t];
    for (int k = 0; k < regimes; k++) {
      double prior = t == 0 || starts[t] ? chain->start[k] : 0;
      for (int from = 0; t > 0 && !starts[t] && from < regimes; from++)
        prior += chance[from][t - 1] * chain->transition[from][k];
      predicted[k][t] = prior + DBL_MIN;
      total += chance[k][t] =
          predicted[k][t] * (chance[k][t] == largest ? 1 : exp(chance[k][t] - largest));
    }
    for (int k = 0; k < regimes; k++) chance[k][t] /= total;
    likelihood += largest + log(total);
  }
  return likelihood;
}

double smooth_chain(const markov_chain *chain, int rows, const int *starts, double *const *chance,
                    double *const *predicted, double moves[MOST_REGIMES][MOST_REGIMES]) {
  const int regimes = chain->regimes;
  const double likelihood = filter_chain(chain, rows, starts, chance, predicted);
  memset(moves, 0, MOST_REGIMES * sizeof *moves);
  for (int t = rows - 2; t >= 0; t--) {
    if (starts[t + 1]) continue;
    double ratio[MOST_REGIMES];
    for (int k = 0; k < regimes; k++) ratio[k] = chance[k][t + 1] / predicted[k][t + 1];
    for (int from = 0; from < regimes; from++) {
      double total = 0;
      for (int k = 0; k < regimes; k++) {
        const double both = chance[from][t] * chain->transition[from][k] * ratio[k];
        moves[from][k] += both;
        total += both;
      }
      chance[from][t] = total;
    }
  }
  return likelihood;
}
