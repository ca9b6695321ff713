#include "prepare.h"

#include "panel.h"

static void note_absorbed(grouping by, grouping_list *absorbed) {
  absorbed->group[absorbed->count++] = by;
  absorbed->most_levels = larger(absorbed->most_levels, by.n_levels);
}

term_source absorb_clock(job *work, series *data, const preparation *plan) {
  if (plan->is_decided) data->span = plan->span;
  for (int degree = 1; degree <= CURVE_DEGREE; degree++) {
    const int column = series_append(work, data, 0);
    fill_clock_term(&data->raw, (term){CURVE, degree, .at = data->span},
                    data->column[column].values);
  }
  const int seasons = plan->seasons.count;
  term_source source = {data, .absorbed = {.group = NEW(work, grouping, seasons + 1)}};
  for (int i = 0; i < seasons; i++) {
    if (!plan->is_decided)
      plan->is_absorbed[i] =
          plan->allowed.cycles && shows_grouping(work, data, plan->seasons.group[i]);
    if (!plan->is_absorbed[i]) continue;
    absorb_grouping(work, data, plan->seasons.group[i]);
    note_absorbed(plan->seasons.group[i], &source.absorbed);
  }
  const grouping trials = {data->raw.trial, data->trials};
  const bool is_offered = plan->is_decided ? plan->is_absorbed[seasons]
                                           : plan->allowed.baselines && data->trials > 1 &&
                                                 data->trials <= data->raw.rows / 3;
  const bool has_baselines = is_offered && remove_baselines(work, data, trials, plan->is_decided);
  if (!plan->is_decided) plan->is_absorbed[seasons] = has_baselines;
  if (has_baselines) note_absorbed(trials, &source.absorbed);
  return source;
}

prepared_series prepare_series(job *work, const table *raw, int tau, const preparation *plan) {
  series *data = series_new(work, raw, tau);
  const term_source terms = absorb_clock(work, data, plan);
  const memory *own_past = measure_memory(work, data, plan->allowed.memory);
  return (prepared_series){data, terms, own_past, .known = moments_new(work, data)};
}
