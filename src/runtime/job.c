#include "job.h"

#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#ifdef _OPENMP
#include <omp.h>
#define OMP(directive) _Pragma(#directive)
#else
#define OMP(directive)
#endif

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

#ifdef _OPENMP
static double seconds(void) { return omp_get_wtime(); }
static int thread_number(void) { return omp_get_thread_num(); }
static void rest(void) { nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL); }
#else
static double seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }
static int thread_number(void) { return 0; }
static void rest(void) {}
#endif

static int read_shared(const int *place) {
  int value;
  OMP(omp atomic read)
  value = *place;
  return value;
}

static int count_up(int *counter) {
  int before;
  OMP(omp atomic capture)
  before = (*counter)++;
  return before;
}

job job_start(job_host host, int threads) {
  /* Work outside `job_run` polls too, so there is a stage from the start. */
  return (job){.host = host,
               .threads = threads,
               .stage = "Preparing",
               .next_poll = seconds() + POLL_SECONDS};
}

void job_release(job *self) {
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
  if (read_shared(&self->stopped)) return true;
  if ((self->in_parallel && thread_number() != 0) || seconds() < self->next_poll) return false;
  const double fraction =
      (double)read_shared(&self->finished) / (self->tasks > 0 ? self->tasks : 1);
  const bool stop = self->host.poll(self->host.state, self->stage, fraction);
  self->next_poll = seconds() + POLL_SECONDS;
  if (stop && !self->in_parallel) self->host.unwind(self->host.state);
  if (stop) count_up(&self->stopped);
  return stop;
}

static void take_tasks(job *self, int *next, task_function run, void *context, int worker) {
  for (int task = count_up(next); task < self->tasks && !job_stopped(self); task = count_up(next)) {
    run(context, task, worker);
    count_up(&self->finished);
  }
}

/* Only the main thread may poll, so it stays awake until the others finish. */
static void watch_others(job *self) {
  const double spin_until = seconds() + 1e-3;
  while (read_shared(&self->finished) < self->tasks && !job_stopped(self))
    if (seconds() > spin_until) rest();
}

void job_run(job *self, const char *stage, int tasks, double operations, task_function run,
             void *context) {
  int threads = self->threads < tasks ? self->threads : tasks;
  while (threads > 1 && operations < threads * OPERATIONS_PER_THREAD) threads--;
  int next = 0;
  self->stage = stage;
  self->tasks = tasks;
  self->finished = 0;
  self->in_parallel = threads > 1;
  if (self->in_parallel) {
    OMP(omp parallel num_threads(threads))
    {
      take_tasks(self, &next, run, context, thread_number());
      if (thread_number() == 0) watch_others(self);
    }
  } else {
    take_tasks(self, &next, run, context, 0);
  }
  self->in_parallel = false;
  if (self->stopped) self->host.unwind(self->host.state);
}
