#include "distributions.h"

#include <Rmath.h>

double normal_two_sided(double score) { return erfc(score * M_SQRT1_2); }

double normal_two_sided_quantile(double p_value) { return qnorm(p_value / 2, 0, 1, 0, 0); }

double f_upper_tail(double ratio, double numerator_df, double denominator_df) {
  return pf(ratio, numerator_df, denominator_df, 0, 0);
}
