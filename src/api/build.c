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
  } CONSTANTS[] = {{.name = "decisive_gain", .value = DECISIVE_GAIN},
                   {.name = "effect_batches", .value = EFFECT_BATCHES},
                   {.name = "fewest_trials", .value = FEWEST_TRIALS},
                   {.name = "link_weight", .value = LINK_WEIGHT},
                   {.name = "max_cycles", .value = MAX_CYCLES},
                   {.name = "max_delay", .value = MAX_DELAY},
                   {.name = "max_drivers", .value = MAX_DRIVERS},
                   {.name = "max_symbols", .value = MAX_SYMBOLS},
                   {.name = "mean_horizon", .value = MEAN_HORIZON},
                   {.name = "most_regimes", .value = MOST_REGIMES}};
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
