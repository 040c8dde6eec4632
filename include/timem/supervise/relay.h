/* Passing signals on, so that the command gets each once. One that another process sends waits a
 * moment for evidence that the command got a copy of its own. Without that, it is relayed. */
#ifndef TIMEM_RELAY_H
#define TIMEM_RELAY_H

#include "timem/base/signame.h"
#include "timem/model/config.h"

#include <signal.h>
#include <sys/types.h>

enum arrival_verdict {
    ARRIVAL_IN_DOUBT,
    ARRIVAL_FOR_TIMEM_ALONE,
    ARRIVAL_FROM_TERMINAL,
    ARRIVAL_NOT_TO_RELAY
};

/* Copies of one signal that the witness got and timem has not got yet. */
struct lead {
    uint64_t count;
    uint64_t since_ns;
};

struct arrival {
    siginfo_t info;
    uint64_t came_ns;
    bool is_from_job;
    bool ends_stop; /* a CONT after timem had stopped with the command */
    enum arrival_verdict verdict;
    bool was_relayed;
};

struct relay {
    const struct config *config;
    pid_t caller;
    bool leads_session; /* timem does, as its caller started it */
    bool leads_group;
    bool has_front; /* see split_off_recorder */
    pid_t command;
    bool command_ended;
    bool job_ended;

    bool has_sought_witness;
    struct helper *witness; /* NULL before that, or if none is to be had */
    uint64_t group_checked_ns;
    struct lead leads[SIGNAL_MAX + 1];

    /* In their order of coming. */
    struct arrival *arrivals;
    size_t first;
    size_t count;
    size_t capacity;
    uint64_t due_ns; /* when to call relay_settle again; 0 if nothing waits */

    int stop_signal; /* one that came for us, and when */
    uint64_t stop_ns;
    bool has_resumed;
};

/* Before any fork. */
void relay_open(struct relay *relay, const struct config *config);
void relay_close(struct relay *relay);

bool relay_is_from_process(const siginfo_t *info);

/* Whether a signal is timem's own doing, as SIGPIPE is, and so is no part of the job's story. */
bool relay_is_own(const siginfo_t *info);

/* Call often, once the command has lasted. The first call starts the process that gathers the
 * evidence; until then, all is in doubt and relayed at once. */
void relay_watch(struct relay *relay, uint64_t now_ns);

/* Takes a signal that came from outside. */
void relay_receive(struct relay *relay, const siginfo_t *info);

/* Takes the evidence that has come. SIGNAL_INTERNAL tells when. */
void relay_listen(struct relay *relay);

/* Decides on the oldest signal, relays it if need be, and returns it, to last until the next call
 * of any of these. NULL if there is none, or if it has to wait. */
const struct arrival *relay_settle(struct relay *relay);

/* The job has ended, so no signal waits any more. The witness dies while timem finishes. */
void relay_end(struct relay *relay);

/* Call while the command is stopped: if that was job control, as for Ctrl-Z, stops timem too. */
void relay_follow_stop(struct relay *relay);

#endif
