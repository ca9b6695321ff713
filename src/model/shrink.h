/* Every candidate keeps an estimate, under one prior that is learned from them all: a scale mixture
 * of normals in the units of the shocks, with shares for each lag. */
#ifndef CITS_SHRINK_H
#define CITS_SHRINK_H

#include "plan.h"

/* Gives each posterior its weights' priors, and a start. */
void start_priors(const estimating *self, int target);

/* Solves the equations and learns the prior in turn, and then shrinks the candidates that stay
 * apart. */
void shrink_equations(const estimating *self);

#endif
