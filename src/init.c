#include <string.h>

#include "calls.h"

#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>

#define LIST_CALL(name) {#name, call_##name},
static const struct {
  const char *name;
  SEXP (*body)(job *work, SEXP arguments);
} CALLS[] = {FOR_EACH_CALL(LIST_CALL)};

static SEXP run(SEXP routine, SEXP arguments, SEXP control) {
  const char *name = CHAR(Rf_asChar(routine));
  for (size_t i = 0; i < sizeof CALLS / sizeof CALLS[0]; i++)
    if (strcmp(CALLS[i].name, name) == 0) return with_job(CALLS[i].body, arguments, control);
  Rf_error("unknown routine");
}

/* The cast through void (*)(void) is how C says that the change of type is meant. */
static const R_CallMethodDef ENTRIES[] = {{"run", (DL_FUNC)(void (*)(void))run, 3},
                                          {NULL, NULL, 0}};

attribute_visible void R_init_cits(DllInfo *library) {
  kernels_choose();
  R_registerRoutines(library, NULL, ENTRIES, NULL, NULL);
  R_useDynamicSymbols(library, FALSE);
  R_forceSymbols(library, TRUE);
}
