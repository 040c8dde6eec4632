/* Finds out what blocked processes wait for. That can take long, so it has a thread of its own. The
 * other functions are the sampling thread's, and only blocker_search_stop waits. */
#ifndef TIMEM_WAITS_BLOCKER_SEARCH_H
#define TIMEM_WAITS_BLOCKER_SEARCH_H

#include "holders.h"
#include "timem/base/worker.h"

#define QUESTIONS_MAX 64
#define QUESTION_THREADS_MAX 64

/* One process to look into: its still threads and, once searched, the one with the most telling
 * wait. */
struct question {
    pid_t pid;
    pid_t tids[QUESTION_THREADS_MAX];
    size_t tid_count;

    pid_t tid; /* 0 if there is no answer */
    struct blocker blocker;
};

struct blocker_search {
    struct question questions[QUESTIONS_MAX];
    size_t question_count;
    struct holders holders;
    struct worker worker; /* answers the questions when submitted; owns all this while busy */
};

/* Negative errno. */
int blocker_search_start(struct blocker_search **search);

/* Stops the thread and frees the state. A thread that is stuck behind the job is abandoned. */
void blocker_search_stop(struct blocker_search *search);

#endif
