#include "basis.h"

static bool share_source(const equation_plan *plan, int one, int other) {
  const planned_term *a = &plan->terms[one], *b = &plan->terms[other];
  return a->prior == MIXED_PRIOR && b->prior == MIXED_PRIOR &&
         a->term.what.index == b->term.what.index;
}

void enter_basis(const equation_plan *plan, posterior *fit) {
  for (int later = 0; later < fit->size; later++)
    for (int first = 0; first < later; first++)
      if (share_source(plan, first, later))
        triangle_row(fit->cross, first)[later] =
            take_out(fit->cross, fit->size + 1, first, later, COLLINEAR_SHARE * fit->windows);
}

void leave_basis(const equation_plan *plan, posterior *fit, triangle covariance) {
  for (int later = fit->size - 1; later > 0; later--)
    for (int first = later - 1; first >= 0; first--) {
      if (!share_source(plan, first, later)) continue;
      const double slope = triangle_row(fit->cross, first)[later];
      fit->mean[first] -= slope * fit->mean[later];
      for (int k = 0; k < fit->size; k++)
        triangle_row(covariance, first)[k] -= slope * triangle_row(covariance, later)[k];
      for (int k = 0; k < fit->size; k++)
        triangle_row(covariance, k)[first] -= slope * triangle_row(covariance, k)[later];
    }
}
