/* The kernel's perf events: opening one, explaining a refusal, and reading records from a job. */
#ifndef TIMEM_PERF_H
#define TIMEM_PERF_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* perf_event_open, close-on-exec; fills in `attr->size`. A descriptor or a negative errno. */
int perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd);

/* The cause of a negative errno from perf_open or perf_rings_open, and the remedy if there is one.
 * It reads well after "cannot do this: ". */
struct perf_reason {
    char text[320];
};
struct perf_reason perf_explain(int error);

/* The value of the setting kernel.perf_event_NAME; false if it cannot be read. */
bool perf_read_setting(const char *name, int64_t *value);

/* One event that follows a process and all its descendants, and the rings that it fills. */
struct perf_rings;

/* A record from a ring. It is valid until the visitor returns. */
struct perf_record {
    uint32_t type; /* PERF_RECORD_... */
    uint16_t misc;
    uint32_t pid; /* of the task that was running, which for a fork is the parent */
    uint32_t tid;
    uint64_t boot_ns;
    size_t ring;      /* its index */
    const void *body; /* 8-aligned: what follows the header, less the three fields above */
    size_t size;
};

typedef void perf_visitor(void *context, const struct perf_record *record);

/* The body of PERF_RECORD_FORK and PERF_RECORD_EXIT. An exec's body also begins with the pid. */
struct task_body {
    uint32_t pid, parent_pid, tid, parent_tid;
};

/* The part of the locked memory that --profile gets beside --programs. With it, the least sizes of
 * both fit 8 MiB on 256 CPUs. */
#define PERF_PROFILE_PERCENT 44

/* The rings that a caller asks for. Each size is that of one ring, and a power of two. */
struct perf_ring_needs {
    size_t least_bytes;
    size_t wanted_bytes; /* on the CPUs that we may run on, as far as the part allows */
    unsigned percent;    /* the part of the locked memory that is for these rings */
    bool is_broadcast;   /* each ring gets a record wherever the job runs, so all have one size */
    bool wakes_for_samples; /* each sample wakes whoever waits, as does a half-full ring */
};

/* Opens `attr` on `pid`, adding inherit, the boot clock, sample_id_all, PERF_SAMPLE_TID and _TIME
 * and, unless it has a wakeup_watermark, a wake-up at a quarter full. Its sample_type may not hold
 * IP, CPU or any kind of ID.
 * With inherit_stat it may ask for no other records: an exiting task writes to every CPU's ring,
 * and would race with them.
 *
 * It follows a job that is already running as perf_job.h says.
 *
 * If locked memory is too short for a ring on every CPU, those that we may not run on go unwatched.
 * -ENOBUFS if even the rest cannot have their least. */
int perf_rings_open(const struct perf_event_attr *attr, pid_t pid,
                    const struct perf_ring_needs *needs, struct perf_rings **rings);
void perf_rings_close(struct perf_rings *rings);

/* Sleeps until a ring needs draining or the time is up. False once perf_rings_stop was called. */
bool perf_rings_wait(struct perf_rings *rings, int timeout_ms);

/* Leaves a ring out of the wait, or takes it in again. Each wake-up reaches only one thread. */
void perf_rings_mute(struct perf_rings *rings, size_t index, bool is_muted);

/* These three functions are for a thread that polls a muted ring. perf_rings_wake ends a
 * perf_rings_wait. */
void perf_rings_wake(struct perf_rings *rings);
bool perf_rings_is_filling(const struct perf_rings *rings, size_t index);

/* Copies the start of the newest sample after `*position` that is not yet drained, and moves that
 * on. False if there is none. A drain at the same time can spoil the copy. */
bool perf_rings_peek(const struct perf_rings *rings, size_t index, uint64_t *position, void *body,
                     size_t body_size, struct perf_record *record);

/* Disables the event in the whole job and ends the wait; drain once more after it. It may come from
 * a second thread. */
void perf_rings_stop(struct perf_rings *rings);

/* Visits the records made before this call, in time order across CPUs. PERF_RECORD_LOST is visited
 * too, as a sign of a gap, and also within a second of the job's running unwatched. Allocates
 * nothing. */
void perf_rings_drain(struct perf_rings *rings, perf_visitor *visit, void *context);

/* Whether a record of that size would now be lost on some CPU. */
bool perf_rings_any_full(const struct perf_rings *rings, size_t record_bytes);

/* Records, of any type, that found their ring full. Unless it is NULL, `*exact` becomes false if
 * there may be more: the kernel reports a loss only with the next record that fits, and none
 * on an unwatched CPU. */
uint64_t perf_rings_lost(const struct perf_rings *rings, bool *exact);

/* The job's CPU time on CPUs without a ring, of which there is no record. */
uint64_t perf_rings_unwatched_ns(const struct perf_rings *rings);

/* The size of the rings on our own CPUs, and what a ring leaves of sample_stack_user. */
size_t perf_rings_bytes(const struct perf_rings *rings);
uint32_t perf_stack_in_ring(uint32_t stack_bytes, size_t ring_bytes);

/* Each ring's descriptor, to poll; its CPU; and its size. */
size_t perf_rings_count(const struct perf_rings *rings);
int perf_rings_fd(const struct perf_rings *rings, size_t index);
int perf_rings_cpu(const struct perf_rings *rings, size_t index);
size_t perf_rings_size(const struct perf_rings *rings, size_t index);

#endif
