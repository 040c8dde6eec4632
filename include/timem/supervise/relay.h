/* Passes signals on, so that the command gets what it would get without timem: each signal once, in
 * order. A signal from another process first waits for its sender to finish (sender.h). It is then
 * relayed unless a witness (witness.h) shows that it was not meant for timem alone. */
#ifndef TIMEM_RELAY_H
#define TIMEM_RELAY_H

#include "timem/base/signame.h"
#include "timem/model/config.h"
#include "timem/supervise/sender.h"

#include <signal.h>
#include <sys/types.h>

enum arrival_route {
    ROUTE_UNDECIDED,
    ROUTE_NOWHERE,
    ROUTE_TO_COMMAND,
    ROUTE_TO_GROUP /* the command's, if it has made one where it would otherwise lead timem's */
};

enum witness_place {
    IN_TIMEMS_GROUP,
    IN_OWN_GROUP, /* only a sender that picks processes one by one reaches this one */
    WITNESS_PLACES
};

struct arrival {
    siginfo_t info;
    uint64_t came_ns;
    struct sender sender;
    bool is_from_job;
    bool ends_stop; /* a CONT after timem had stopped with the command */
    bool was_witnessed[WITNESS_PLACES];
    bool is_repeat; /* of a waiting arrival that was witnessed */
    enum arrival_route route;
    bool was_relayed;
};

/* Copies of one signal that a witness has reported before timem took its own. */
struct early_copies {
    uint64_t count;
    uint64_t since_ns;
};

struct witness {
    bool was_started;
    struct helper *process; /* NULL before that, or if none is to be had */
    struct early_copies early[SIGNAL_MAX + 1];
};

struct relay {
    const struct config *config;

    /* timem as its caller started it. With a front (see split_off_recorder), that is the front. */
    pid_t pid;
    pid_t caller;
    pid_t group;
    bool leads_session;
    int front; /* the descriptor that the front's signals come through, or -1 */

    pid_t command;
    bool command_ended;
    bool job_ended;

    struct witness witnesses[WITNESS_PLACES];
    uint64_t group_checked_ns;

    /* In their order of coming. */
    struct arrival *arrivals;
    size_t first;
    size_t count;
    size_t capacity;
    uint64_t due_ns; /* when to call relay_settle again; 0 if nothing waits */

    int stop_signal; /* one that came for timem, and when */
    uint64_t stop_ns;
    bool has_resumed;
    pid_t waker; /* the last one: see stop_with_command */
};

/* Before any fork. */
void relay_open(struct relay *relay, const struct config *config);
void relay_close(struct relay *relay);

bool relay_is_from_process(const siginfo_t *info);

/* Whether a signal is timem's own doing, as SIGPIPE is, and so is no part of the job's story. */
bool relay_is_own(const siginfo_t *info);

/* Call often, once the command has lasted: starts the witness, and notices a command that changes
 * its process group. Before the first call, every signal is relayed at once. */
void relay_track_command(struct relay *relay, uint64_t now_ns);

/* Takes a signal that came from outside. */
void relay_receive(struct relay *relay, const siginfo_t *info);

/* Takes the witnesses' reports, and returns whether there were any. SIGNAL_INTERNAL tells when. */
bool relay_listen(struct relay *relay);

/* Decides on the oldest signal, relays it if need be, and returns it, to last until the next call
 * of any of these. NULL if there is none, or if it has to wait. */
const struct arrival *relay_settle(struct relay *relay);

/* The job has ended, so no signal waits any more. The witnesses die while timem finishes. */
void relay_end(struct relay *relay);

/* Whether timem should stop because the command has. `is_new`: it has not yet done so for this
 * stop. */
bool relay_should_stop(const struct relay *relay, bool is_new, bool is_traced);

/* Stops timem with the signal that stopped the command, until either is continued. */
void relay_stop(struct relay *relay, int signal_number);

#endif
