/* Variables that are exact linear functions of others at the same time step. */
#ifndef CITS_COLLINEAR_H
#define CITS_COLLINEAR_H

#include "moments.h"

/* Sets involved[j] for every variable that takes part in such a relation. */
void find_collinear(job *work, const moments *known, int *involved);

#endif
