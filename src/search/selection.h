/* From the candidates' p-values to edges. Cross edges are one family, and self edges another. */
#ifndef CITS_SELECTION_H
#define CITS_SELECTION_H

#include "request.h"

/* R's `adjustments` has the same order. */
typedef enum { LOCAL_RATE, BH_RATE, BY_RATE, HOLM, HOCHBERG, BONFERRONI, UNADJUSTED } adjustment;

/* The prior weight of a same-step hypothesis, beside a lagged one. */
#define LINK_WEIGHT 0.25

/* Arrays are [from, layer, slice], with NaN where there is no test. */
typedef struct {
  int variables, n_lags;
  const int *lags;
  int n_targets;
  const int *targets;
  bool is_compact; /* a slice per target; otherwise one per variable */
  const double *statistic, *p_value;
  const double *pair_p;       /* NULL, or [from, slice] */
  const unsigned char *rules; /* needed with required edges */
  double link_weight;         /* beside a pair */
} candidate_table;

/* Fills the request's marks, and leaves the cells that are no candidates without a test. `place` is
 * the order within a step, if the request has one. */
void close_cells(const search_request *request, const int *place);

candidate_table table_of(const search_request *request);

typedef struct {
  adjustment method;
  double alpha;
  double threshold; /* on the absolute statistic; NaN where `alpha` decides */
  edge_list required;
} selection_rule;

typedef struct {
  size_t cell;
  double adjusted;
} adjusted_cell;

typedef struct {
  adjusted_cell *entry;
  size_t count;
} cell_list;

/* Holds at least the cells whose adjusted p-value is `bound` or less. */
cell_list adjust_cells(job *work, const candidate_table *tests, adjustment method, double bound);

cell_list select_cells(job *work, const candidate_table *tests, const selection_rule *rule);

/* What raises one member of a fixed sum lowers all the others alike. So a source's score in a
 * member must also stand out from its median score in them all. */
void test_net_of_sum(job *work, const search_request *request, const int *members, int count);

#endif
