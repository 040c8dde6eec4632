/* Which batch job a process belongs to, from the variables that schedulers set. */
#ifndef TIMEM_RUN_SCHEDULER_H
#define TIMEM_RUN_SCHEDULER_H

#include "timem/model/allocation.h"

/* Holds the job's strings that no variable has as they are. Start from {0}. */
struct scheduler_strings {
    struct text id;
    struct text array_id;
    struct text array_task;
};

/* Sets the job's id, step, array and names, which then borrow from `environment` and `strings`. */
void scheduler_detect(char *const *environment, struct job_identity *job,
                      struct scheduler_strings *strings);
void scheduler_strings_free(struct scheduler_strings *strings);

/* What the variables say that the job was granted. Call it after launcher_detect. */
struct allocation scheduler_find_grant(char *const *environment, const struct job_identity *job);

#endif
