/* The search for each target's causes: screen, settle each equation, weigh its rows, and again. */
#ifndef CITS_PARENTS_H
#define CITS_PARENTS_H

#include "search.h"

/* Fits the backgrounds, beside any members that the models hold. */
void fit_backgrounds(const model_search *self);

/* Starts from models that have been fitted. */
void search_parents(model_search *self);

/* One more round for every target, after its drivers or its weights have changed. */
void resume_parents(const model_search *self);

#endif
