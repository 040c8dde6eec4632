#include "jobs.h"

#include <stdlib.h>

bool jobs_find(struct jobs *jobs, struct runs *runs)
{
    struct grouping *grouping = &runs->grouping;
    *jobs = (struct jobs){.items = calloc(runs->count + 1, sizeof *jobs->items),
                          .sorted = calloc(runs->count + 1, sizeof *jobs->sorted)};
    if (!jobs->items || !jobs->sorted || !grouping_finish(grouping)) {
        return false;
    }
    struct loaded_run **next = jobs->sorted;
    for (; jobs->count < grouping->group_count; jobs->count++) {
        const struct group *group = &grouping->groups[jobs->count];
        jobs->items[jobs->count] = (struct job_runs){next, group->count, group->duplicate_count};
        for (size_t i = 0; i < group->count + group->duplicate_count; i++, next++) {
            *next = &runs->items[group->members[i]->index];
            (*next)->duplicate = i >= group->count;
        }
    }
    return true;
}

void jobs_free(struct jobs *jobs)
{
    free(jobs->items);
    free(jobs->sorted);
}
