/* Tail probabilities. Rmath can raise R warnings, so its functions stay on the main thread. */
#ifndef CITS_DISTRIBUTIONS_H
#define CITS_DISTRIBUTIONS_H

#define FULL_TURN 6.283185307179586

/* Any thread. */
double normal_two_sided(double score);

/* The logarithm of the chi-squared upper tail. It stays accurate where the tail underflows. */
double chi_squared_log_tail(double statistic, double freedom);

/* The value that a chi-squared variable exceeds with this chance. */
double chi_squared_quantile(double tail, double freedom);

/* The normal score whose two tails hold a chance with this logarithm. */
double normal_score_at(double log_p);
double normal_log_tails(double squared_score);

/* By Stirling's series, because lgamma() writes to a global. */
double log_gamma(double x);

/* The squared normal score with the tail of a squared t (Wallace's approximation). */
double t_as_normal(double squared_t, double freedom);

/* Main thread only. */
double normal_quantile(double probability);
double normal_two_sided_quantile(double p_value);
double f_upper_tail(double ratio, double numerator_df, double denominator_df);

#endif
