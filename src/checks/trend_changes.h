/* A smooth trend or a long memory may stand in for a few steps or turns, and then hides them. */
#ifndef CITS_TREND_CHANGES_H
#define CITS_TREND_CHANGES_H

#include "dating.h"

/* Looks for those in its place. Leaves the reading that the criterion prefers, and its changes. */
void reread_trend(dating *own, change_list *list);

#endif
