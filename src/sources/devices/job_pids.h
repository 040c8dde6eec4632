/* Tells the job's processes from others, among the pids that a driver gives. It goes by /proc
 * alone, so it needs neither ticks nor that the job is timem's child. For the helper. */
#ifndef TIMEM_DEVICES_JOB_PIDS_H
#define TIMEM_DEVICES_JOB_PIDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define JOB_PIDS_REMEMBERED 512

struct job_pids {
    pid_t command;
    pid_t adopter;

    /* In a pid namespace, a driver may give the host's pids. That is ruled out once it has named a
     * process of the job that has its device open. */
    bool is_contained;
    bool pids_match;

    struct {
        pid_t pid;
        uint64_t start_ticks;
    } seen[JOB_PIDS_REMEMBERED];
    size_t seen_count; /* the oldest are overwritten */
};

/* Starts an empty set. `adopter` is the process that inherits the job's orphans. */
void job_pids_init(struct job_pids *job_pids, pid_t command, pid_t adopter);

/* Whether `pid` is the job's. A process that was the job's stays so when it is orphaned or has
 * ended. */
bool job_pids_have(struct job_pids *job_pids, pid_t pid, const char *device_file);

#endif
