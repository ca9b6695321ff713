/* The routines that R reaches through run_core(). Each takes a named list. */
#ifndef CITS_CALLS_H
#define CITS_CALLS_H

#include "bridge.h"

#define FOR_EACH_CALL(apply)                                                                       \
  apply(profile) apply(stepwise) apply(exhaustive) apply(weights) apply(single_test) apply(layout)

#define DECLARE_CALL(name) SEXP call_##name(job *work, SEXP arguments);
FOR_EACH_CALL(DECLARE_CALL)

#endif
