/* Running again replaces a recording, as users expect. Losing another part of the same job to a
 * name that they share is a mistake, and worth a warning. */
#ifndef TIMEM_RUN_REPLACEMENT_H
#define TIMEM_RUN_REPLACEMENT_H

#include "timem/model/job.h"

/* Adds the warning to `warning` if the file `name` is such a part. Call it before that is gone. */
void replacement_explain(struct text *warning, const char *name, const struct job *job);

#endif
