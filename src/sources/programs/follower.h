/* The thread that keeps the ledger up to date between ticks, which can be seconds apart: a storm of
 * forks fills a ring in a fraction of one, and a short process takes its arguments with it. */
#ifndef TIMEM_PROGRAMS_FOLLOWER_H
#define TIMEM_PROGRAMS_FOLLOWER_H

#include "tasks.h"

#include <pthread.h>

struct follower_setup {
    struct tasks *tasks; /* NULL if no task records will come */
    struct ledger *ledger;
    pthread_mutex_t *lock; /* over both; it is not held while the job is read */
    uint64_t start_ns;     /* time 0 on the boot clock */
};

struct follower;

/* Negative errno. */
int follower_start(const struct follower_setup *setup, struct follower **follower);

/* A sample has found processes whose arguments are to be read. Never blocks. */
void follower_wake(struct follower *follower);

/* After this it touches nothing of the setup. It does not wait for a read that hangs. */
void follower_stop(struct follower *follower);

#endif
