/* CPU time and placement by thread: `thread` events, and the summary's `threads`. The recorder and
 * the readers both count with this. Start from {0}; row_write and row_free take the type. */
#ifndef TIMEM_TABLES_THREADS_H
#define TIMEM_TABLES_THREADS_H

#include "timem/tables/rows.h"

/* The most living threads that the recorder lists one by one. */
#define THREADS_LISTED_MAX 512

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
    bool ended;

    /* Set by thread_totals_update. */
    bool is_open;
    uint64_t cpu_before_ns; /* the window */
    uint64_t wait_before_ns;
};

struct thread_totals {
    struct row_list listed;
    struct thread_total unlisted; /* its figures are also in the list's `others` */
};

extern const struct row_type thread_total_type;
extern const struct row_type thread_totals_type;

/* Replaces the thread's earlier report. A thread that is older than `origin_ns` counts from its
 * first report. False without memory. */
bool thread_totals_update(struct thread_totals *totals, const struct thread_total *total,
                          uint64_t origin_ns);

#endif
