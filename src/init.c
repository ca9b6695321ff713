#include "calls.h"

#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>

#define DEFINE_ENTRY(name)                                                                         \
  static SEXP entry_##name(SEXP arguments, SEXP control) {                                         \
    return with_job(call_##name, arguments, control);                                              \
  }
FOR_EACH_CALL(DEFINE_ENTRY)

/* The cast through void (*)(void) is how C says that the change of type is meant. */
#define LIST_ENTRY(name) {#name, (DL_FUNC)(void (*)(void))entry_##name, 2},
static const R_CallMethodDef ENTRIES[] = {FOR_EACH_CALL(LIST_ENTRY){NULL, NULL, 0}};

attribute_visible void R_init_cits(DllInfo *library) {
  kernels_choose();
  R_registerRoutines(library, NULL, ENTRIES, NULL, NULL);
  R_useDynamicSymbols(library, FALSE);
  R_forceSymbols(library, TRUE);
}
