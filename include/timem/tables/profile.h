/* The summary's table of functions, as the recorder writes it. */
#ifndef TIMEM_TABLES_PROFILE_H
#define TIMEM_TABLES_PROFILE_H

#include "timem/model/profile.h"

/* Adds the summary's `profile`, and returns it. It has samples.kernel if there are any, or if
 * `kernel_sampled`. */
cJSON *profile_summarize(struct profile *profile, bool kernel_sampled, cJSON *summary);

#endif
