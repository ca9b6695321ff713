/* Dates the changes in the size of an equation's residuals. */
#ifndef CITS_SPREAD_CHANGES_H
#define CITS_SPREAD_CHANGES_H

#include "dating.h"

/* Reads the residuals that the other changes leave, without the rows' weights. */
void add_spread_changes(dating *own, change_list *list);

#endif
