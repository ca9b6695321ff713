#include "job.h"

#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size)
#endif

enum { CACHE_LINE = 64 };
/* Too short for a person to notice, and long beside the cost of a poll. */
static const double POLL_SECONDS = 0.05;
/* Less work than this does not repay the waking of a thread. */
static const double OPERATIONS_PER_THREAD = 2.5e5;

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void job_start(job *self, job_host host, int threads) {
  /* Work outside `job_run` polls too, so there is a stage from the start. */
  *self = (job){.host = host,
                .threads = threads,
                .stage = "Preparing",
                .next_poll = seconds() + POLL_SECONDS};
}

void job_release(job *self) {
  crew_release(self->helpers);
  self->helpers = NULL;
  while (self->blocks) {
    void *block = self->blocks;
    self->blocks = *(void **)block;
    free(block);
  }
}

void *job_allocate(job *self, size_t count, size_t size) {
  const double bytes = (double)count * (double)size;
  char *block = bytes < (double)(SIZE_MAX / 2) ? calloc(count * size + CACHE_LINE, 1) : NULL;
  if (!block) {
    self->host.out_of_memory(self->host.state, bytes);
    return NULL;
  }
  /* The alignment gap holds the link to the previous block. */
  *(void **)block = self->blocks;
  self->blocks = block;
  char *aligned = block + CACHE_LINE - (uintptr_t)block % CACHE_LINE;
  ASAN_POISON_MEMORY_REGION(aligned + count * size, (uintptr_t)block % CACHE_LINE);
  return aligned;
}

bool job_stopped(job *self) {
  if (self->stopped) return true;
  if ((self->in_parallel && !is_crew_leader(self->helpers)) || seconds() < self->next_poll)
    return false;
  const double fraction = (double)self->finished / (self->tasks > 0 ? self->tasks : 1);
  const bool stop = self->host.poll(self->host.state, self->stage, fraction);
  self->next_poll = seconds() + POLL_SECONDS;
  if (stop && !self->in_parallel) self->host.unwind(self->host.state);
  self->stopped = stop;
  return stop;
}

typedef struct {
  job *owner;
  task_function run;
  void *context;
  atomic_int next;
} task_queue;

static void take_tasks(void *data, int worker) {
  task_queue *queue = data;
  job *self = queue->owner;
  for (int task = queue->next++; task < self->tasks && !job_stopped(self); task = queue->next++) {
    queue->run(queue->context, task, worker);
    self->finished++;
  }
}

void job_run(job *self, const char *stage, int tasks, double operations, task_function run,
             void *context) {
  int threads = self->threads < tasks ? self->threads : tasks;
  while (threads > 1 && operations < threads * OPERATIONS_PER_THREAD) threads--;
  if (threads > 1 && !self->helpers) self->helpers = crew_new(self->threads - 1);
  task_queue queue = {.owner = self, .run = run, .context = context};
  self->stage = stage;
  self->tasks = tasks;
  self->finished = 0;
  self->in_parallel = threads > 1 && self->helpers;
  if (self->in_parallel) crew_call(self->helpers, threads - 1, take_tasks, &queue);
  take_tasks(&queue, 0);
  /* Only the main thread may poll, so it wakes up for that. */
  while (self->in_parallel && !crew_wait(self->helpers, POLL_SECONDS)) job_stopped(self);
  self->in_parallel = false;
  if (self->stopped) self->host.unwind(self->host.state);
}
