/* What R needs to know of the core itself. */
#include "calls.h"
#include "checks/delays.h"
#include "checks/markov.h"
#include "design/calendar.h"
#include "design/criterion.h"
#include "linalg/ranks.h"
#include "search/selection.h"
#include "system/effects.h"

SEXP call_constants(job *work, SEXP arguments) {
  (void)work;
  (void)arguments;
  static const struct {
    const char *name;
    double value;
  } CONSTANTS[] = {{"decisive_gain", DECISIVE_GAIN}, {"effect_batches", EFFECT_BATCHES},
                   {"fewest_trials", FEWEST_TRIALS}, {"link_weight", LINK_WEIGHT},
                   {"max_cycles", MAX_CYCLES},       {"max_delay", MAX_DELAY},
                   {"max_drivers", MAX_DRIVERS},     {"max_symbols", MAX_SYMBOLS},
                   {"mean_horizon", MEAN_HORIZON},   {"most_regimes", MOST_REGIMES}};
  enum { COUNT_OF_CONSTANTS = sizeof CONSTANTS / sizeof *CONSTANTS };
  const char *names[COUNT_OF_CONSTANTS + 1] = {[COUNT_OF_CONSTANTS] = ""};
  for (int i = 0; i < COUNT_OF_CONSTANTS; i++) names[i] = CONSTANTS[i].name;
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  for (int i = 0; i < COUNT_OF_CONSTANTS; i++)
    SET_VECTOR_ELT(result, i, Rf_ScalarReal(CONSTANTS[i].value));
  UNPROTECT(1);
  return result;
}

/* Lets the tests run each vector width that the processor has. */
SEXP call_vector_width(job *work, SEXP arguments) {
  (void)work;
  return Rf_ScalarInteger(kernels_choose(get_int(arguments, "most")));
}
