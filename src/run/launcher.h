/* Which rank a process is, from the variables that launchers set. */
#ifndef TIMEM_RUN_LAUNCHER_H
#define TIMEM_RUN_LAUNCHER_H

#include "timem/model/job_identity.h"

/* Sets the job's launcher, launch, rank and size, which borrow from `environment`. Call it after
 * scheduler_detect: it clears a step that the ranks do not share. */
void launcher_detect(char *const *environment, struct job_identity *job);

/* How many of the job's ranks are on this node, or 0 if its launcher does not say. */
uint64_t launcher_count_node_ranks(char *const *environment, const struct job_identity *job);

#endif
