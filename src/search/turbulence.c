#include "turbulence.h"

#include <math.h>

#include "design/bounded.h"
#include "linalg/distributions.h"

/* In typical sizes: a shock that the usual spread could not have made. */
static const double TURBULENT_SIZE = 6;
/* A glitch takes two windows, and a spell's shock may be small by chance. */
enum { LONGEST_LULL = 3 };
/* Longer spells show the spread's own model enough. */
enum { MOST_TURBULENT_ROWS = 32 };

static bool is_glitch(const equation_worker *own, int at) {
  const double trust = own->owner->source[own->target].trust[at];
  return trust > 0 && trust < 1;
}

/* `size` is in typical sizes, of which a normal shock has a mean square of pi / 2. */
static double spell_precision(const double *size, int first, int end) {
  double squares = 0, rows = 0;
  for (int at = first; at < end; at++) {
    squares += size[at] * size[at];
    rows += size[at] > 0;
  }
  return squares > 0 ? fmin(rows * FULL_TURN / 4 / squares, 1) : 1;
}

static void fill_relative_sizes(const equation_worker *own, double *size) {
  const target_model *model = own->model;
  const int length = own->fit.length;
  double *mask = own->vector[1];
  for (int at = 0; at < length; at++) {
    mask[at] = model->weight[at] > 0;
    size[at] = fabs(model->residual[at]) * (model->has_spread ? sqrt(model->precision[at]) : 1);
  }
  const double typical = typical_size(size, mask, length);
  for (int at = 0; at < length; at++) size[at] = typical > 0 ? size[at] / typical : 0;
}

void find_turbulence(const equation_worker *own) {
  target_model *model = own->model;
  model->n_spells = 0;
  if (!has_background(own->owner->prepared->allowed) || !has_sizes(own->owner, own->target)) return;
  double *size = own->vector[0];
  fill_relative_sizes(own, size);
  for (int first = 0, rows = 0; first < own->fit.length; first++) {
    int end = first, shocks = 0;
    for (int at = first; at < own->fit.length && at <= end + (shocks > 0) * LONGEST_LULL; at++)
      if (size[at] > TURBULENT_SIZE || is_glitch(own, at)) {
        end = at + 1;
        shocks++;
      }
    if (shocks < 2) continue;
    if (model->n_spells == MAX_SPELLS || (rows += end - first) > MOST_TURBULENT_ROWS) {
      model->n_spells = 0;
      return;
    }
    model->spell[model->n_spells++] =
        (spell){.first = first, .end = end, .precision = spell_precision(size, first, end)};
    first = end;
  }
}

void discount_turbulence(const target_model *model, double power, double *values) {
  for (const spell *next = model->spell; next < model->spell + model->n_spells; next++)
    for (int at = next->first; at < next->end; at++) values[at] *= pow(next->precision, power);
}
