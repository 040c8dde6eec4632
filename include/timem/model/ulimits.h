/* The limits that `ulimit` sets for each process, and whether one ended a run. */
#ifndef TIMEM_ULIMITS_H
#define TIMEM_ULIMITS_H

#include "timem/model/run_view.h"

enum ulimit_id {
    ULIMIT_ADDRESS_SPACE,
    ULIMIT_DATA,
    ULIMIT_FILE_SIZE,
    ULIMIT_CPU_TIME,
    ULIMIT_OPEN_FILES,
    ULIMIT_PROCESSES,
    ULIMIT_COUNT
};

struct ulimit {
    const char *name; /* in `usage.ulimit` */
    const char *label;
    char flag; /* in bash */
    int resource;
    enum unit unit;
    uint64_t near_percent; /* a job that fails after using this much most likely hit the limit */
    int signal;            /* that the kernel sends at the limit, or 0 */
    bool is_of_memory;
};

extern const struct ulimit ulimits[ULIMIT_COUNT];

struct ulimit_hit {
    const struct ulimit *ulimit; /* NULL if none ended the run */
    uint64_t limit;              /* 0 if unknown */
    uint64_t used;
    bool is_certain;
    bool follows_grant; /* it is close to the memory granted, as Slurm's VSizeFactor sets it */
};

struct ulimit_hit ulimit_find_hit(const struct run_view *run);

#endif
