/* The filter and the smoother of a hidden Markov chain. */
#ifndef CITS_MARKOV_H
#define CITS_MARKOV_H

enum { MOST_REGIMES = 12 };

typedef struct {
  int regimes;
  double start[MOST_REGIMES], transition[MOST_REGIMES][MOST_REGIMES]; /* [from][to] */
} markov_chain;

/* `chance` has a vector per regime. It comes with each row's log density, and leaves with the
 * chances given all rows. `predicted` gets those given the earlier rows, and `moves` the expected
 * number of each transition. Returns the log likelihood. */
double smooth_chain(const markov_chain *chain, int rows, const int *starts, double *const *chance,
                    double *const *predicted, double moves[MOST_REGIMES][MOST_REGIMES]);

#endif
