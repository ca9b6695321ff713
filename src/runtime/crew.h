/* Threads that help the main one through a call. They sleep between stages and end with the call,
 * so none spins, and none is missed by a child of fork(). */
#ifndef CITS_CREW_H
#define CITS_CREW_H

#include <stdbool.h>

typedef struct crew crew;

/* `worker` counts from 1. */
typedef void (*crew_function)(void *context, int worker);

/* With room for `most` helpers, or NULL. They start when they are first called. */
crew *crew_new(int most);
void crew_release(crew *self);

/* Wakes up to `helpers`, as far as the system grants them. Each runs the function once at most. */
void crew_call(crew *self, int helpers, crew_function run, void *context);

/* Admits no more, and waits that many seconds at most. Returns whether all have finished. */
bool crew_wait(crew *self, double seconds);

/* Whether this is the thread that made the crew. */
bool is_crew_leader(const crew *self);

#endif
