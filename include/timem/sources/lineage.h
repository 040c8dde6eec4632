/* The threads of a running process and of its descendants, as /proc lists them at this moment. For
 * attaching: a job's samples come from proctree.h. timem itself is never among them. */
#ifndef TIMEM_LINEAGE_H
#define TIMEM_LINEAGE_H

#include <sched.h>
#include <stdbool.h>
#include <sys/types.h>

struct lineage {
    pid_t *tids; /* rising */
    size_t count;
    size_t capacity;
};

/* False without memory. Free it either way. */
bool lineage_read(struct lineage *lineage, pid_t pid);
void lineage_free(struct lineage *lineage);

bool lineage_contains(const struct lineage *whole, const struct lineage *part);

/* The CPUs that any of those threads may use or, for a `pid` of 0, that timem may. */
bool lineage_find_cpus(pid_t pid, size_t size, cpu_set_t *cpus);

#endif
