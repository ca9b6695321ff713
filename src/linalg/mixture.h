/* A scale mixture of normals, as the prior of many weights, with shares that are learned from them
 * all. */
#ifndef CITS_MIXTURE_H
#define CITS_MIXTURE_H

#include "runtime/job.h"

enum { SCALES = 8 };

/* Most of a posterior may lie at 0, with long tails that a normal interval misses. So its variance
 * is given as at least this share of the estimate's. */
#define LEAST_VARIANCE 0.5

typedef struct {
  double mean, variance;
} normal;

/* One estimate's likelihood under each scale, and how many estimates like it there are. */
typedef struct {
  double density[SCALES], count;
  int group;
} mixture_datum;

/* Each group of weights has its own shares, which lean on those of all. */
typedef struct {
  int groups;
  double (*share)[SCALES], (*found)[SCALES];
} mixture;

mixture mixture_new(job *work, int groups);

mixture_datum mixture_observe(normal estimate, int group, double count);

/* Some steps of EM. Returns the largest change of a share. */
double mixture_learn(const mixture *self, const mixture_datum *data, size_t count, int steps);

normal mixture_posterior(const mixture *self, const mixture_datum *datum, normal estimate);

/* Many estimates are binned by their score and their variance, so that each costs little. */
typedef struct {
  int groups, count;
  int *place; /* per possible bin: its place among those in use, plus 1 */
  mixture_datum *data;
  normal *typical;
} mixture_bins;

/* Room for so many estimates. `data` has room for `others` more after the bins. */
mixture_bins mixture_bins_new(job *work, int groups, double estimates, size_t others);

/* Returns the estimate's bin. */
int mixture_bin(mixture_bins *self, normal estimate, int group);

/* Replaces each bin's typical estimate by the factors that turn an estimate into its posterior. */
void mixture_settle_bins(const mixture *prior, const mixture_bins *self);

#endif
