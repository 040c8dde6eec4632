/* Finds out what blocked processes wait for. That can take long, so it has a thread of its own. The
 * other functions are the sampling thread's, and only inquiry_stop waits. */
#ifndef TIMEM_WAITS_INQUIRY_H
#define TIMEM_WAITS_INQUIRY_H

#include "holders.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#define QUESTIONS_MAX 64
#define QUESTION_THREADS_MAX 64

/* Which of these threads has the most telling wait, and what for? */
struct question {
    pid_t pid;
    pid_t tids[QUESTION_THREADS_MAX];
    size_t tid_count;

    pid_t tid; /* 0 if there is no answer */
    struct blocker blocker;
};

enum inquiry_phase {
    INQUIRY_OPEN,
    INQUIRY_ASKED, /* until it is answered, the questions and holders are the other thread's */
    INQUIRY_ANSWERED
};

struct inquiry {
    struct question questions[QUESTIONS_MAX];
    size_t question_count;
    struct holders holders;
    uint64_t cost_ns; /* of the answers, in CPU time */
    atomic_int phase;

    pthread_t thread;
    sem_t wake;
    sem_t ended;
    atomic_bool is_stopping;
};

/* Negative errno. */
int inquiry_start(struct inquiry **inquiry);
void inquiry_ask(struct inquiry *inquiry);

/* Frees it, unless its thread is stuck behind the job: then that is left to end with timem. */
void inquiry_stop(struct inquiry *inquiry);

#endif
