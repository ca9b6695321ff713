/* Models whose terms are given and not searched for, so that several recordings can share them. */
#ifndef CITS_REFIT_H
#define CITS_REFIT_H

#include "search/search.h"

/* The series less the groupings that an earlier fit absorbed, with the moments for `model`. */
prepared_series prepare_for_models(job *work, const search_request *request,
                                   const preparation *clock, const target_model *model);

/* Fits `count` hidden drivers from guesses at their courses, a column each, and makes them the
 * values of the models' driver terms. */
void refit_drivers(job *work, const search_request *request, prepared_series *prepared,
                   const target_model *model, const double *courses, int count);

/* Leaves in each candidate's `std_error` the factor that the calibration puts on it. */
void calibrate_errors(job *work, const search_request *request, const prepared_series *prepared,
                      const target_model *model);

#endif
