/* CPU time and placement by thread: `thread` events, and the summary's `threads`. The recorder and
 * the readers both count with this, so that their tables agree. */
#ifndef TIMEM_THREAD_TOTALS_H
#define TIMEM_THREAD_TOTALS_H

#include "timem/base/cpu_list.h"
#include "timem/base/idmap.h"
#include "timem/base/json.h"
#include "timem/model/channel.h"

/* The most living threads that the recorder lists one by one. */
#define THREADS_LISTED_MAX 512
#define THREAD_ROWS_MAX (2 * THREADS_LISTED_MAX)

/* Figures count from the thread's start. With a tid of 0, they are of all threads not listed. */
struct thread_total {
    uint64_t rank; /* VALUE_UNKNOWN except in a job's table */
    uint64_t pid;
    uint64_t tid;
    char name[48];
    uint64_t threads;
    uint64_t from_ns; /* when it was first seen */
    uint64_t cpu_ns;
    uint64_t wait_ns;
    cpu_set_t allowed_cpus;
    uint64_t last_cpu; /* may be VALUE_UNKNOWN */
    bool has_ended;
};

/* Start from {0}. It is large, and mostly never touched. */
struct thread_totals {
    uint64_t origin_ns; /* a thread that is older counts from its first report after this */
    struct thread_row {
        struct thread_total total;
        uint64_t base_cpu_ns;
        uint64_t base_wait_ns;
    } unlisted, rows[THREAD_ROWS_MAX];
    size_t count;
    bool has_unlisted;
    struct idmap living;          /* rows, by tid */
    struct thread_total left_out; /* the least of the ended ones, once the rows are full */
};

/* Adds the number of threads and their times. */
void thread_total_add(struct thread_total *sum, const struct thread_total *part);
void thread_total_send(struct channel *channel, const struct thread_total *total, uint64_t t_ns);

/* From an event, or from a row or the `others` of the summary. */
void thread_total_decode(struct thread_total *total, const cJSON *record);

/* Replaces the thread's earlier report. False without memory. */
bool thread_totals_update(struct thread_totals *totals, const struct thread_total *total);

/* Adds a rank's `threads`. */
void thread_totals_merge(struct thread_totals *totals, const cJSON *part, uint64_t rank);

cJSON *thread_totals_create_json(const struct thread_totals *totals);
void thread_totals_free(struct thread_totals *totals);

#endif
