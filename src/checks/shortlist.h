/* The strongest few of a cheap screen, which an exact test then confirms. */
#ifndef CITS_SHORTLIST_H
#define CITS_SHORTLIST_H

enum { SHORTLISTED = 3 };

/* The largest first. A place whose size is 0 is empty. */
typedef struct {
  int index[SHORTLISTED];
  double size[SHORTLISTED];
} shortlist;

static inline void consider(shortlist *self, int index, double size) {
  if (!(size > self->size[SHORTLISTED - 1])) return;
  int at = SHORTLISTED - 1;
  for (; at > 0 && size > self->size[at - 1]; at--) {
    self->index[at] = self->index[at - 1];
    self->size[at] = self->size[at - 1];
  }
  self->index[at] = index;
  self->size[at] = size;
}

#endif
