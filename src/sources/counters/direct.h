/* Events that timem opens and reads by itself, with perf_event_open. */
#ifndef TIMEM_COUNTERS_DIRECT_H
#define TIMEM_COUNTERS_DIRECT_H

#include "event_code.h"

#include "timem/sources/perf_job.h"

#include <stddef.h>
#include <sys/types.h>

#define CORE_KINDS_MAX 4

/* The CPU's performance monitoring units: none in most virtual machines, and one for each kind of
 * core on a hybrid CPU. */
struct pmus {
    size_t count;
    uint32_t types[CORE_KINDS_MAX];
};

/* Finds the PMUs in sysfs, without opening an event. */
struct pmus direct_find_pmus(void);

/* Sets `*kernel` to whether this user may count in kernel mode too. Returns a negative errno if
 * perf events are forbidden. */
int direct_probe(bool *kernel);

bool direct_needs_pmu(const struct event_code *code);

/* Whether the event happens only in the kernel, which `code` leaves out. */
bool direct_is_always_zero(const struct event_code *code);

/* The attributes that count an event for a process and its descendants, from its next exec. The
 * event is never pinned, so it yields to the job's own counting and then gets its counter back. */
struct perf_event_attr direct_attr(const struct event_code *code);

struct direct {
    size_t count;
    struct perf_job events[CORE_KINDS_MAX];
    bool one_kind_of_core; /* the CPU has several kinds, and only one is counted */
};

/* Opens the event, on each kind of core that it needs. Negative errno. */
int direct_open(struct direct *direct, const struct event_code *code, const struct pmus *pmus,
                pid_t pid);
void direct_close(struct direct *direct);

/* How much of the job a count covers, from the best to the worst. */
enum coverage {
    COVERAGE_FULL,
    COVERAGE_SCALED,     /* it shared a counter, so the value is an estimate */
    COVERAGE_SOME_CORES, /* the value is a lower bound */
    COVERAGE_NONE,       /* it has not had a counter yet */
    COVERAGE_UNREADABLE
};

struct event_total {
    enum coverage coverage;
    uint64_t value; /* VALUE_UNKNOWN for the last two coverages */
    double share;   /* of the time, for which it had a counter */
};

extern const struct event_total total_failed;

struct event_total direct_read(const struct direct *direct);

/* What one descriptor gives, for callers that read it and work out the total in two steps. */
struct event_reading {
    uint64_t count;
    uint64_t enabled_ns;
    uint64_t running_ns;
};

bool direct_read_fd(int fd, struct event_reading *reading);
struct event_total direct_total(struct event_reading reading);

#endif
