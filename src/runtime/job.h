/* One call's scratch memory, threads, progress and interrupts. */
#ifndef CITS_JOB_H
#define CITS_JOB_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "crew.h"

/* What the core asks of its caller, always on the main thread. */
typedef struct {
  /* Shows progress. Returns true when the call must end. */
  bool (*poll)(void *state, const char *stage, double fraction);
  /* Ends the call after `poll` asked for it. Does not return. */
  void (*unwind)(void *state);
  /* Ends the call when memory runs out. Does not return. */
  void (*out_of_memory)(void *state, double bytes);
  void *state;
} job_host;

typedef struct {
  job_host host;
  int threads;
  void *blocks;
  const char *stage;
  crew *helpers; /* NULL until some work is worth them */
  int tasks;
  atomic_int finished, stopped;
  bool in_parallel;
  double next_poll;
} job;

void job_start(job *self, job_host host, int threads);
void job_release(job *self);

/* Zeroed, cache-line aligned memory that lives until job_release(). Main thread only. */
void *job_allocate(job *self, size_t count, size_t size);
#define NEW(self, type, count) ((type *)job_allocate(self, (size_t)(count), sizeof(type)))

/* `worker` is below job.threads, and no two tasks use it at once. */
typedef void (*task_function)(void *context, int task, int worker);

/* Runs every task. `operations` is a rough total: small work stays on one thread. */
void job_run(job *self, const char *stage, int tasks, double operations, task_function run,
             void *context);

/* Long loops call this often, from any thread, and end early when it is true. Where no other thread
 * runs, an interrupt ends the call at once, so a partial result is never returned. */
bool job_stopped(job *self);

#endif
