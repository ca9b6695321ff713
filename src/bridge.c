#include "bridge.h"

#include <setjmp.h>
#include <string.h>

SEXP field(SEXP list, const char *name) {
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(names); i++)
    if (strcmp(CHAR(STRING_ELT(names, i)), name) == 0) return VECTOR_ELT(list, i);
  return R_NilValue;
}

SEXP new_element(SEXP list, int i, SEXPTYPE type, R_xlen_t length) {
  return SET_VECTOR_ELT(list, i, Rf_allocVector(type, length));
}

int *zero_based(job *work, SEXP indices) {
  int *copy = NEW(work, int, Rf_xlength(indices));
  const int *from = INTEGER_RO(indices);
  for (R_xlen_t i = 0; i < Rf_xlength(indices); i++) copy[i] = from[i] - 1;
  return copy;
}

table read_table(job *work, SEXP input) {
  SEXP values = field(input, "values"), active = field(input, "active");
  SEXP covariates = field(input, "covariates");
  table raw = {.rows = Rf_nrows(values),
               .variables = Rf_length(active),
               .covariates = Rf_isNull(covariates) ? 0 : Rf_ncols(covariates),
               .age = INTEGER_RO(field(input, "age")),
               .time = REAL_RO(field(input, "time"))};
  raw.column = NEW(work, const double *, raw.variables + raw.covariates);
  for (int j = 0; j < raw.variables; j++)
    raw.column[j] = REAL_RO(values) + (size_t)(INTEGER_ELT(active, j) - 1) * raw.rows;
  for (int j = 0; j < raw.covariates; j++)
    raw.column[raw.variables + j] = REAL_RO(covariates) + (size_t)j * raw.rows;
  return raw;
}

series *read_series(job *work, SEXP arguments) {
  const table raw = read_table(work, field(arguments, "series"));
  return series_new(work, &raw, Rf_asInteger(field(arguments, "tau")));
}

cycle *read_cycles(job *work, SEXP groups) {
  cycle *cycles = NEW(work, cycle, Rf_length(groups));
  for (int i = 0; i < Rf_length(groups); i++) {
    SEXP group = VECTOR_ELT(groups, i);
    cycles[i].group = INTEGER_RO(group);
    for (R_xlen_t t = 0; t < Rf_xlength(group); t++)
      cycles[i].n_groups = larger(cycles[i].n_groups, cycles[i].group[t]);
  }
  return cycles;
}

typedef struct {
  job work;
  SEXP (*body)(job *work, SEXP arguments);
  SEXP arguments, progress, refuse, token;
  const char *stage;
  double fraction;
  jmp_buf escape;
} host_state;

static SEXP check_in(void *data) {
  const host_state *state = data;
  R_CheckUserInterrupt();
  SEXP stage = PROTECT(Rf_mkString(state->stage));
  SEXP fraction = PROTECT(Rf_ScalarReal(state->fraction));
  Rf_eval(PROTECT(Rf_lang3(state->progress, stage, fraction)), R_BaseEnv);
  UNPROTECT(3);
  return R_NilValue;
}

static void hold_jump(void *data, Rboolean is_jumping) {
  if (is_jumping) longjmp(((host_state *)data)->escape, 1);
}

/* R must not jump out of a parallel region, so a jump waits here until the threads have ended. */
static bool poll_r(void *data, const char *stage, double fraction) {
  host_state *state = data;
  state->stage = stage;
  state->fraction = fraction;
  if (setjmp(state->escape)) return true;
  R_UnwindProtect(check_in, state, hold_jump, state, state->token);
  return false;
}

static void resume_jump(void *data) { R_ContinueUnwind(((host_state *)data)->token); }

static void out_of_memory(void *data, double bytes) {
  host_state *state = data;
  /* R needs some memory to report this, and the call is over. */
  job_release(&state->work);
  Rf_eval(PROTECT(Rf_lang2(state->refuse, PROTECT(Rf_ScalarReal(bytes)))), R_BaseEnv);
  UNPROTECT(2);
}

static SEXP run_body(void *data) {
  host_state *state = data;
  return state->body(&state->work, state->arguments);
}

static void release(void *data) { job_release(&((host_state *)data)->work); }

SEXP with_job(SEXP (*body)(job *work, SEXP arguments), SEXP arguments, SEXP control) {
  host_state state = {.body = body,
                      .arguments = arguments,
                      .progress = field(control, "progress"),
                      .refuse = field(control, "refuse"),
                      .token = PROTECT(R_MakeUnwindCont())};
  state.work = job_start((job_host){poll_r, resume_jump, out_of_memory, &state},
                         Rf_asInteger(field(control, "threads")));
  SEXP result = R_ExecWithCleanup(run_body, &state, release, &state);
  UNPROTECT(1);
  return result;
}
