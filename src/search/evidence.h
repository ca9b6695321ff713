/* The last stage of a search: each pair's test over all its shapes, and each lag's own. */
#ifndef CITS_EVIDENCE_H
#define CITS_EVIDENCE_H

#include "search.h"

/* Fills the request's arrays. Sources that fail their test leave the models. */
void weigh_evidence(const model_search *self);

/* Each candidate's least-squares estimate and error, on joining its target's model as it stands. */
void measure_candidates(const model_search *self, bool calibrates);

#endif
