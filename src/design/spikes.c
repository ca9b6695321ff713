#include "spikes.h"

#include <float.h>
#include <math.h>

#include "linalg/kernels.h"
#include "linalg/ranks.h"

typedef struct {
  job *work;
  const spike_plan *plan;
} binning;

static void unit_task(void *context, int unit, int worker) {
  (void)worker;
  const binning *self = context;
  const spike_plan *plan = self->plan;
  double *out = plan->out[unit];
  for (int trial = 0; trial < plan->trials; out += plan->bins[trial++]) {
    const double start = plan->start[trial], earliest = start - (plan->reach + 1) * plan->width;
    const int end = plan->first[unit + 1], bins = plan->bins[trial];
    int *active = &plan->active[(size_t)unit * plan->trials + trial], last = -1;
    *active = 0;
    for (int i = first_at_least(plan->time, plan->first[unit], end, earliest); i < end; i++) {
      /* A spike on a bin's edge belongs to the later bin, however its decimals were rounded. */
      const double slack = 4 * DBL_EPSILON * fmax(fabs(plan->time[i]), fabs(start));
      const double place = floor((plan->time[i] - start + slack) / plan->width);
      if (place >= (double)bins + plan->reach) break;
      if (i % 4096 == 0 && job_stopped(self->work)) return;
      const int bin = (int)place;
      for (int t = larger(bin - plan->reach, 0); t <= smaller(bin + plan->reach, bins - 1); t++)
        out[t] += plan->kernel[t - bin + plan->reach];
      if (bin <= last || bin >= bins) continue;
      ++*active;
      last = bin;
    }
  }
}

void bin_spikes(job *work, const spike_plan *plan) {
  job_run(work, "Binning", plan->units, 10.0 * plan->first[plan->units] * (plan->reach + 1),
          unit_task, &(binning){.work = work, .plan = plan});
}
