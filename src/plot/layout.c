#include "layout.h"

#include <math.h>

static const double GOLDEN_ANGLE = 2.399963229728653, GRAVITY = 1.5, PULL = 0.6;

typedef struct {
  const drawing *graph;
  double *push_x, *push_y;
} forces;

static void repel_task(void *context, int task, int worker) {
  (void)worker;
  const forces *self = context;
  const double *x = self->graph->x, *y = self->graph->y;
  double push_x = -GRAVITY * x[task], push_y = -GRAVITY * y[task];
  for (int j = 0; j < self->graph->nodes; j++) {
    const double dx = x[task] - x[j], dy = y[task] - y[j], near = 1 / (dx * dx + dy * dy + 1e-4);
    /* The second term keeps neighbours from touching. */
    push_x += dx * (near + near * near);
    push_y += dy * (near + near * near);
  }
  self->push_x[task] = push_x;
  self->push_y[task] = push_y;
}

void spring_layout(job *work, const drawing *graph) {
  const int nodes = graph->nodes, rounds = nodes > 500 ? 100 : 400;
  double *x = graph->x, *y = graph->y;
  forces self = {
      .graph = graph, .push_x = NEW(work, double, nodes), .push_y = NEW(work, double, nodes)};
  /* Dense graphs get weaker springs, or they would collapse. */
  const double pull = PULL * fmin(1, 2.0 * nodes / fmax(graph->links, 1));
  for (int i = 0; i < nodes; i++) {
    x[i] = sqrt(i + 0.5) * cos(i * GOLDEN_ANGLE);
    y[i] = sqrt(i + 0.5) * sin(i * GOLDEN_ANGLE);
  }
  for (int round = 0; round < rounds; round++) {
    job_run(work, "Layout", nodes, 10.0 * nodes * nodes, repel_task, &self);
    for (int e = 0; e < graph->links; e++) {
      const int a = graph->from[e], b = graph->to[e];
      const double dx = x[b] - x[a], dy = y[b] - y[a], force = pull * hypot(dx, dy);
      self.push_x[a] += force * dx;
      self.push_y[a] += force * dy;
      self.push_x[b] -= force * dx;
      self.push_y[b] -= force * dy;
    }
    const double reach = 0.3 * sqrt(nodes) * pow(1 - (double)round / rounds, 3);
    for (int i = 0; i < nodes; i++) {
      const double share = reach / fmax(hypot(self.push_x[i], self.push_y[i]), reach);
      x[i] += share * self.push_x[i];
      y[i] += share * self.push_y[i];
    }
  }
}
