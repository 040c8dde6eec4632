/* One perf event on a whole job. A command that timem starts needs one descriptor, from which all
 * else inherits. A job that is already running needs one for each thread that it has. */
#ifndef TIMEM_PERF_JOB_H
#define TIMEM_PERF_JOB_H

#include "timem/sources/perf.h"

/* Before any event is opened: says that `pid` is already running. Its events then wait, not for an
 * exec, but for perf_job_enable, which the thread that opened them must call. */
void perf_job_set_running(pid_t pid);
void perf_job_enable(void);

/* Returns `pid` if it was given to perf_job_set_running, and otherwise 0. */
pid_t perf_job_running(pid_t pid);

/* Whether the job made threads so fast that an event may have missed one. */
bool perf_job_may_lack_threads(void);

/* Start from {0}. */
struct perf_job {
    int *fds;
    size_t count;
};

/* Opens the event on the job. `attr` must be disabled and have enable_on_exec; `cpu` may be -1.
 * Negative errno. */
int perf_job_open(struct perf_job *job, const struct perf_event_attr *attr, pid_t pid, int cpu);
void perf_job_close(struct perf_job *job);

/* A clock of the job's CPU time, which reads as one value, in nanoseconds. */
int perf_job_open_clock(struct perf_job *job, pid_t pid, int cpu);

#define PERF_JOB_VALUES_MAX 3

/* Reads `count` values from each descriptor, and sums them. */
bool perf_job_read(const struct perf_job *job, uint64_t *sums, size_t count);

/* Makes the same ioctl(2) on each of the event's descriptors. Negative errno. */
int perf_job_ioctl(const struct perf_job *job, unsigned long request, int argument);

#endif
