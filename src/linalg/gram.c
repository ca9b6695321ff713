#include "gram.h"

#include <string.h>

enum { PANEL = 72, NARROW_PANEL = 12, ROWS_BETWEEN_POLLS = 1 << 16 };

typedef struct {
  job *work;
  product whole;
  int height, panels_across;
} panel_plan;

static void panel_task(void *context, int task, int worker) {
  (void)worker;
  const panel_plan *plan = context;
  const product *whole = &plan->whole;
  const int row = task / plan->panels_across * plan->height,
            column = task % plan->panels_across * PANEL;
  const int height = smaller(plan->height, whole->a.count - row);
  const int needed = whole->b.count - (whole->lower_only ? whole->a.count - row - height : 0);
  product part = {
      .a = {.column = whole->a.column + row, .count = height},
      .b = {.column = whole->b.column + column, .count = smaller(PANEL, needed - column)},
      .weight = whole->weight,
      .out = whole->out + row * whole->stride + column,
      .stride = whole->stride};
  if (part.b.count <= 0) return;
  for (int i = 0; i < height; i++)
    memset(part.out + i * part.stride, 0, part.b.count * sizeof(double));
  for (; part.end < whole->end && !job_stopped(plan->work); part.begin = part.end) {
    part.end = part.begin + smaller(ROWS_BETWEEN_POLLS, whole->end - part.begin);
    kernels.cross_products(&part);
  }
}

void gram_run(job *work, const char *stage, product whole) {
  panel_plan plan = {.work = work,
                     .whole = whole,
                     .height = whole.a.count < 4 * PANEL ? NARROW_PANEL : PANEL,
                     .panels_across = (whole.b.count + PANEL - 1) / PANEL};
  job_run(work, stage, (whole.a.count + plan.height - 1) / plan.height * plan.panels_across,
          (double)whole.a.count * whole.b.count * whole.end / 8, panel_task, &plan);
  if (!whole.lower_only) return;
  const size_t above = whole.b.count - whole.a.count, stride = whole.stride;
  double *matrix = whole.out - above * stride;
  for (size_t i = above; i < (size_t)whole.b.count; i++)
    for (size_t j = 0; j < i; j++) matrix[j * stride + i] = matrix[i * stride + j];
}
