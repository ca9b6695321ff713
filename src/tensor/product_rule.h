/* The multi-channel product rule as a generalised Cochran-Mantel-Haenszel test. */
#ifndef CITS_PRODUCT_RULE_H
#define CITS_PRODUCT_RULE_H

#include "information.h"

typedef struct {
  double statistic, df;
  information with_mediator, without_mediator;
} product_rule;

/* Whether an input tells about the output only through a mediator. `terms` are the `n_past` terms
 * of the output's past, the mediator's, one input and the output. */
product_rule test_product_rule(job *work, const timeline *line, term_list terms, int n_past);

#endif
