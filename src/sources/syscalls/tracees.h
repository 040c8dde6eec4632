/* The tracer's state, shared by its parts. */
#ifndef TIMEM_TRACE_TRACEES_H
#define TIMEM_TRACE_TRACEES_H

#include "call_log.h"
#include "filter.h"
#include "timem/sources/source.h"

#include <signal.h>

enum parting {
    PARTING_NOT_BEGUN,
    PARTING_INTERRUPTED,
    PARTING_DONE
};

/* A traced thread. */
struct tracee {
    pid_t tid;
    pid_t pid; /* 0 if /proc did not say */
    bool in_call;
    bool is_entering;      /* a wanted call, and not yet resumed */
    bool wanted;           /* the call passed the filter, and has no row yet */
    uint64_t last_exit_ns; /* of a call with a row; 0 before the first */
    uint64_t heap_end;     /* in a process's first thread; 0 if not known */
    enum parting parting;
    struct call call;
};

struct tracer {
    struct source_context *context;
    bool job_started;  /* the command has replaced timem's code */
    bool has_given_up; /* each thread is let go at its next stop outside a call */
    struct idmap tracees;
    struct register_access access;
    struct inspector inspector;
    struct call_log log;
    struct filter filter;
    uint64_t filter_epoch;
    struct call_shape shapes[CALL_NUMBER_LIMIT];
};

/* Finds the traced thread `tid`, adding it if it is new. Returns NULL if timem does not trace
 * it. */
struct tracee *tracees_meet(struct tracer *tracer, pid_t tid);

/* Adds the thread that `tid` has just created, if that is what `status` reports. */
void tracees_meet_offspring(struct tracer *tracer, pid_t tid, int status);

/* Logs the call in progress as one that did not return. */
void tracees_abandon_call(struct tracer *tracer, struct tracee *tracee);

void tracees_free(struct tracer *tracer);

/* The signal that a stopped thread was about to receive, or 0. */
int stop_pending_signal(int status);

/* Whether a stopped thread is about to make a call. */
bool stop_enters_call(const struct tracer *tracer, const struct tracee *tracee, int status);

/* Attaches to the held command, and leaves it stopped. Says why it could not in `error`. */
bool attach_command(struct tracer *tracer, struct text *error);

/* Handles the released command's stops until it has made its exec, or died. */
void attach_await_exec(struct tracer *tracer);

/* Lets every thread go on, or stay stopped, as it would have without us. One that is in a call is
 * let go only by our exit, which should follow soon. */
void detach_all(struct tracer *tracer);

#endif
