/* Events that timem opens and reads by itself, with perf_event_open. */
#ifndef TIMEM_COUNTERS_DIRECT_H
#define TIMEM_COUNTERS_DIRECT_H

#include "event_code.h"

#include <stddef.h>
#include <sys/types.h>

#define CORE_KINDS_MAX 4

/* The CPU's performance monitoring units: none in most virtual machines, and one for each kind of
 * core on a hybrid CPU. */
struct pmus {
    size_t count;
    uint32_t types[CORE_KINDS_MAX];
};

/* Looks in sysfs, and opens no event. */
struct pmus direct_find_pmus(void);

/* Whether this user may count in kernel mode too. A negative errno if perf events are forbidden. */
int direct_probe(bool *kernel);

bool direct_needs_pmu(const struct event_code *code);

/* Whether the event happens only in the kernel, which `code` leaves out. */
bool direct_is_always_zero(const struct event_code *code);

struct direct {
    size_t fd_count;
    int fds[CORE_KINDS_MAX];
    bool one_kind_of_core; /* of several */
};

/* Counts `pid` and its descendants, from its next exec. Negative errno. */
int direct_open(struct direct *direct, const struct event_code *code, const struct pmus *pmus,
                pid_t pid);
void direct_close(struct direct *direct);

enum coverage {
    COVERAGE_FULL,
    COVERAGE_SCALED,     /* it shared a counter, so the value is an estimate */
    COVERAGE_SOME_CORES, /* the value is a lower bound */
    COVERAGE_NONE,       /* it has not had a counter yet */
    COVERAGE_UNREADABLE
};

/* `*value` is VALUE_UNKNOWN for the last two. */
enum coverage direct_read(const struct direct *direct, uint64_t *value);

#endif
