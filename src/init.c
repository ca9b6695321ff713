#include "api/calls.h"
#include "api/host.h"
#include "linalg/kernels.h"

#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>
#include <string.h>

#define LIST_ROUTINE(name) {#name, call_##name},
static const struct {
  const char *name;
  SEXP (*body)(job *work, SEXP arguments);
} ROUTINES[] = {FOR_EACH_CALL(LIST_ROUTINE)};

static SEXP run(SEXP routine, SEXP arguments, SEXP control) {
  const char *name = CHAR(Rf_asChar(routine));
  for (size_t i = 0; i < sizeof ROUTINES / sizeof *ROUTINES; i++)
    if (strcmp(name, ROUTINES[i].name) == 0) return with_job(ROUTINES[i].body, arguments, control);
  Rf_error("cits internal error: no routine %s", name);
}

/* The cast through void (*)(void) is how C says that the change of type is meant. */
static const R_CallMethodDef ENTRIES[] = {
    {.name = "run", .fun = (DL_FUNC)(void (*)(void))run, .numArgs = 3},
    {.name = NULL, .fun = NULL, .numArgs = 0}};

attribute_visible void R_init_cits(DllInfo *library) {
  kernels_choose(MOST_LANES);
  R_registerRoutines(library, NULL, ENTRIES, NULL, NULL);
  R_useDynamicSymbols(library, FALSE);
  R_forceSymbols(library, TRUE);
}
