/* The kernel's records of the job's forks, execs and exits, fed to a process table. */
#ifndef TIMEM_PROGRAMS_TASKS_H
#define TIMEM_PROGRAMS_TASKS_H

#include "process_table.h"

#include <time.h>

struct tasks;

/* Opens the task records from the command's exec on, in `percent` of the locked memory. If
 * `is_urgent`, each record ends tasks_wait. Negative errno, for perf_explain. */
int tasks_open(pid_t command, unsigned percent, bool is_urgent, struct tasks **tasks);
void tasks_close(struct tasks *tasks);

/* Sleeps until a ring needs draining, the time is up or `wake_fd` can be read; only the last
 * returns true. It may run while another thread makes the other calls. */
bool tasks_wait(struct tasks *tasks, int wake_fd, const struct timespec *timeout);

/* Hands over the records so far. `start_ns` is time 0 on the boot clock. */
void tasks_drain(struct tasks *tasks, struct process_table *table, uint64_t start_ns);

/* In how many parts a thread's CPU time comes. */
uint32_t tasks_clock_parts(const struct tasks *tasks);

/* Records that never reached the process table. `*exact` is false if there may be more. */
uint64_t tasks_lost(const struct tasks *tasks, const struct process_table *table, bool *exact);

/* See perf_rings_unwatched_ns. */
uint64_t tasks_unwatched_ns(const struct tasks *tasks);

#endif
