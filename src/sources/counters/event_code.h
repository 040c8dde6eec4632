/* What the parts of the counters share. It has no perf_event_attr, because libpfm4's definition of
 * that clashes with the kernel's. */
#ifndef TIMEM_COUNTERS_EVENT_CODE_H
#define TIMEM_COUNTERS_EVENT_CODE_H

#include "timem/base/log.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* An event as the kernel knows it. */
struct event_code {
    uint32_t type;
    uint64_t config;
    uint64_t config1;
    uint64_t config2;
    bool user;
    bool kernel;
};

/* Why something cannot be counted, and the remedy. Empty if it can. */
struct problem {
    char text[512];
};

#define PROBLEM_SET(problem, ...) snprintf((problem)->text, sizeof(problem)->text, __VA_ARGS__)

typedef void name_visitor(void *context, const char *name, const char *description);

#endif
