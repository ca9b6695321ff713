#include "distributions.h"

#include <Rmath.h>
#include <stdbool.h>

double normal_two_sided(double score) { return erfc(score * M_SQRT1_2); }

double normal_two_sided_quantile(double p_value) { return qnorm(p_value / 2, 0, 1, 0, 0); }

double f_upper_tail(double ratio, double numerator_df, double denominator_df) {
  return pf(ratio, numerator_df, denominator_df, 0, 0);
}

double normal_quantile(double probability) { return qnorm(probability, 0, 1, 1, 0); }

double t_as_normal(double squared_t, double freedom) {
  return freedom > 1 ? (freedom - 0.5) * log1p(squared_t / freedom) : 0;
}

double log_gamma(double x) {
  double product = 1;
  while (x < 12) product *= x++;
  const double inverse_square = 1 / (x * x);
  const double series =
      1.0 / 12 -
      inverse_square * (1.0 / 360 - inverse_square * (1.0 / 1260 - inverse_square / 1680));
  return (x - 0.5) * log(x) - x + M_LN_SQRT_2PI + series / x - log(product);
}

double chi_squared_log_tail(double statistic, double freedom) {
  const double shape = freedom / 2, x = statistic / 2, precision = 1e-14;
  if (!(x > 0)) return 0;
  const double log_front = shape * log(x) - x - log_gamma(shape);
  if (x < shape + 1) {
    double term = 1 / shape, sum = term;
    for (int k = 1; term > precision * sum; k++) sum += term *= x / (shape + k);
    return log1p(-sum * exp(log_front));
  }
  /* Legendre's continued fraction, by its convergents, which are rescaled at each step. */
  double numerator_before = 0, denominator_before = 1 / (x + 1 - shape), value = denominator_before;
  for (int k = 1; k < 100000; k++) {
    const double a = k * (shape - k), b = x + 2 * k + 1 - shape;
    const double scale = 1 / (b + a * denominator_before),
                 next = (b * value + a * numerator_before) * scale;
    numerator_before = value * scale;
    denominator_before = scale;
    const bool has_settled = fabs(next - value) <= precision * next;
    value = next;
    if (has_settled) break;
  }
  return log_front + log(value);
}

/* Newton's method on the logarithm of the tail, which is nearly linear. */
double chi_squared_quantile(double tail, double freedom) {
  const double goal = log(tail), shape = freedom / 2;
  double x = freedom - 2 * goal;
  for (int step = 0; step < 8; step++) {
    const double log_tail = chi_squared_log_tail(x, freedom);
    const double hazard = exp((shape - 1) * log(x / 2) - x / 2 - log_gamma(shape) - log_tail) / 2;
    x = fmax(x + (log_tail - goal) / hazard, x / 4);
  }
  return x;
}

/* Where erfc() would underflow, the first terms of its asymptotic series serve. */
double normal_log_tails(double squared_score) {
  if (squared_score < 1000) return log(erfc(sqrt(squared_score / 2)));
  return log1p((3 / squared_score - 1) / squared_score) -
         (squared_score + log(M_PI_2 * squared_score)) / 2;
}

/* Newton's method, from above. The tails' logarithm is concave. */
double normal_score_at(double log_p) {
  if (!(log_p < 0)) return log_p >= 0 ? 0 : NAN;
  double score = fmin(sqrt(-2 * log_p), -log_p / M_SQRT_2dPI);
  for (double step = INFINITY; step > 1e-7 * score;) {
    const double tails = normal_log_tails(score * score);
    score -= step = (log_p - tails) / (M_SQRT_2dPI * exp(-score * score / 2 - tails));
  }
  return score;
}
