/* This process's place in a batch job, from the variables that launchers set. */
#ifndef TIMEM_RUN_LAUNCHER_H
#define TIMEM_RUN_LAUNCHER_H

#include <stdint.h>

/* Strings are the environment's, or NULL. */
struct job {
    const char *id;
    const char *step;
    const char *array_id;
    const char *array_task;
    const char *launcher;
    uint64_t rank;
    uint64_t size; /* VALUE_UNKNOWN if the launcher gives a rank alone */
};

struct job launcher_detect(void);

#endif
