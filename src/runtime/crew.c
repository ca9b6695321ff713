#include "crew.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

/* macOS would give a thread only half a megabyte. */
enum { STACK_BYTES = 8 << 20 };

struct crew {
  pthread_mutex_t lock;
  pthread_cond_t called, finished;
  crew_function run;
  void *context;
  int most, started;
  int wanted, joined, busy; /* of the present call */
  bool is_over;
  pthread_t leader, thread[];
};

static void *help(void *data) {
  crew *self = data;
  pthread_mutex_lock(&self->lock);
  while (!self->is_over) {
    if (self->joined >= self->wanted) {
      pthread_cond_wait(&self->called, &self->lock);
      continue;
    }
    const int worker = ++self->joined;
    self->busy++;
    pthread_mutex_unlock(&self->lock);
    self->run(self->context, worker);
    pthread_mutex_lock(&self->lock);
    /* The work is all taken. */
    self->wanted = 0;
    if (--self->busy == 0) pthread_cond_signal(&self->finished);
  }
  pthread_mutex_unlock(&self->lock);
  return NULL;
}

crew *crew_new(int most) {
  crew *self = calloc(1, sizeof(crew) + most * sizeof(pthread_t));
  if (!self) return NULL;
  pthread_mutex_init(&self->lock, NULL);
  pthread_cond_init(&self->called, NULL);
  pthread_cond_init(&self->finished, NULL);
  self->most = most;
  self->leader = pthread_self();
  return self;
}

void crew_release(crew *self) {
  if (!self) return;
  pthread_mutex_lock(&self->lock);
  self->is_over = true;
  pthread_mutex_unlock(&self->lock);
  pthread_cond_broadcast(&self->called);
  for (int i = 0; i < self->started; i++) pthread_join(self->thread[i], NULL);
  pthread_cond_destroy(&self->finished);
  pthread_cond_destroy(&self->called);
  pthread_mutex_destroy(&self->lock);
  free(self);
}

void crew_call(crew *self, int helpers, crew_function run, void *context) {
  pthread_mutex_lock(&self->lock);
  self->run = run;
  self->context = context;
  self->wanted = helpers;
  self->joined = 0;
  pthread_mutex_unlock(&self->lock);
  for (int i = 0; i < helpers && i < self->started; i++) pthread_cond_signal(&self->called);
  pthread_attr_t large;
  pthread_attr_init(&large);
  pthread_attr_setstacksize(&large, STACK_BYTES);
  while (self->started < helpers && self->started < self->most &&
         pthread_create(&self->thread[self->started], &large, help, self) == 0)
    self->started++;
  pthread_attr_destroy(&large);
}

bool crew_wait(crew *self, double seconds) {
  enum { NANOSECONDS = 1000000000 };
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  const long long later = until.tv_nsec + (long long)(seconds * NANOSECONDS);
  until.tv_sec += later / NANOSECONDS;
  until.tv_nsec = (long)(later % NANOSECONDS);
  pthread_mutex_lock(&self->lock);
  self->wanted = 0;
  if (self->busy > 0) pthread_cond_timedwait(&self->finished, &self->lock, &until);
  const bool is_done = self->busy == 0;
  pthread_mutex_unlock(&self->lock);
  return is_done;
}

bool is_crew_leader(const crew *self) { return pthread_equal(pthread_self(), self->leader); }
