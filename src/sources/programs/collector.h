/* The thread that keeps the process table up to date between ticks, which can be seconds apart: a
 * storm of forks fills a ring in a fraction of one, and a short process takes its arguments with
 * it. */
#ifndef TIMEM_PROGRAMS_COLLECTOR_H
#define TIMEM_PROGRAMS_COLLECTOR_H

#include "tasks.h"

#include <pthread.h>

struct collector_setup {
    struct tasks *tasks; /* NULL if no task records will come */
    struct process_table *table;
    pthread_mutex_t *lock; /* guards both; not held while /proc is read */
    uint64_t start_ns;     /* time 0 on the boot clock */
};

struct collector;

/* Negative errno. */
int collector_start(const struct collector_setup *setup, struct collector **collector);

/* Wakes the thread, because a sample has found processes whose arguments are to be read. Never
 * blocks. */
void collector_wake(struct collector *collector);

/* Stops and frees the collector, without waiting for a read that hangs. The setup is not used after
 * this. */
void collector_stop(struct collector *collector);

#endif
