/* The traces that processing leaves in a table: filled runs, and identities. */
#include <string.h>

#include "calls.h"
#include "input/identities.h"
#include "input/runs.h"

/* The `columns` of the matrix `values`. */
static columns read_columns(job *work, SEXP arguments, int *rows) {
  SEXP values = get_field(arguments, "values", REALSXP, ANY_LENGTH);
  const int count = get_length(arguments, "columns");
  const int *position = get_positions(work, arguments, "columns", count, Rf_ncols(values));
  const double **column = NEW(work, const double *, count);
  *rows = Rf_nrows(values);
  for (int j = 0; j < count; j++) column[j] = REAL_RO(values) + (size_t)position[j] * *rows;
  return (columns){.column = column, .count = count};
}

typedef struct {
  recorded_column *column;
  int *count;
  double level;
} run_screen;

static void screen_task(void *context, int task, int worker) {
  (void)worker;
  const run_screen *self = context;
  if (has_unlikely_run(self->column[task], self->level))
    self->count[task] = find_runs(self->column[task], NULL);
}

static SEXP list_runs(job *work, recorded_column column, int count) {
  straight_run *runs = NEW(work, straight_run, count);
  find_runs(column, runs);
  SEXP result = PROTECT(NAMED_LIST("first", "length", "is_flat", "move", "chance"));
  int *first = put_ints(result, "first", count), *length = put_ints(result, "length", count),
      *is_flat = put_flags(result, "is_flat", count);
  double *move = put_reals(result, "move", count), *chance = put_reals(result, "chance", count);
  for (int i = 0; i < count; i++) {
    first[i] = runs[i].first + 1;
    length[i] = runs[i].length;
    is_flat[i] = runs[i].is_flat;
    move[i] = runs[i].move;
    chance[i] = runs[i].chance;
  }
  UNPROTECT(1);
  return result;
}

/* Per column, its runs if any is unlikely, and otherwise NULL. */
SEXP call_straight_runs(job *work, SEXP arguments) {
  int rows = 0;
  const columns data = read_columns(work, arguments, &rows);
  const int *age = get_ints(arguments, "age", rows);
  const double *lowest = get_reals(arguments, "lowest", data.count),
               *highest = get_reals(arguments, "highest", data.count);
  run_screen screen = {.column = NEW(work, recorded_column, data.count),
                       .count = NEW(work, int, data.count),
                       .level = get_real(arguments, "level")};
  for (int j = 0; j < data.count; j++)
    screen.column[j] = (recorded_column){.values = data.column[j],
                                         .age = age,
                                         .rows = rows,
                                         .lowest = lowest[j],
                                         .highest = highest[j]};
  job_run(work, "Reading", data.count, 10.0 * rows * data.count, screen_task, &screen);
  SEXP result = PROTECT(Rf_allocVector(VECSXP, data.count));
  for (int j = 0; j < data.count; j++)
    if (screen.count[j] > 0)
      SET_VECTOR_ELT(result, j, list_runs(work, screen.column[j], screen.count[j]));
  UNPROTECT(1);
  return result;
}

SEXP call_screen_identities(job *work, SEXP arguments) {
  int rows = 0;
  const columns data = read_columns(work, arguments, &rows);
  SEXP result = PROTECT(NAMED_LIST("is_determined", "unit"));
  int *is_determined = put_flags(result, "is_determined", data.count);
  memset(is_determined, 0, data.count * sizeof(int));
  screen_identities(work, data, rows, get_real(arguments, "margin"), get_real(arguments, "most"),
                    is_determined, put_reals(result, "unit", data.count));
  UNPROTECT(1);
  return result;
}
