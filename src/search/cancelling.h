/* Where a source's shock acts and not its value, an autoregression needs a term for every indirect
 * path, to cancel it. The sparser description is then a moving average. */
#ifndef CITS_CANCELLING_H
#define CITS_CANCELLING_H

#include "design/moving_average.h"
#include "search.h"

/* NULL unless the settled models' paths cancel, and a moving average needs fewer edges. `drivers`
 * is their number, or CHOOSE_DRIVERS. */
const moving_average *find_moving_average(const search *linear, int drivers);

/* Its tests replace those of the lagged cross candidates. A same-step link must pass both. */
void record_moving_average(const search *linear, const moving_average *found);

/* The same for the lagged weights, once the models are estimated. */
void weigh_moving_average(const search_request *request, const moving_average *found);

#endif
