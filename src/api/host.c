#include "host.h"

#include <setjmp.h>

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

/* R must not jump while other threads work, so a jump waits here until they have stopped. */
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
                      .progress = get_field(control, "progress", CLOSXP, 1),
                      .refuse = get_field(control, "refuse", CLOSXP, 1),
                      .token = PROTECT(R_MakeUnwindCont())};
  job_start(
      &state.work,
      (job_host){
          .poll = poll_r, .unwind = resume_jump, .out_of_memory = out_of_memory, .state = &state},
      get_int(control, "threads"));
  SEXP result = R_ExecWithCleanup(run_body, &state, release, &state);
  UNPROTECT(1);
  return result;
}
