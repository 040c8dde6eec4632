#include "timem/supervise/relay.h"

#include "witness.h"

#include "timem/base/array.h"
#include "timem/base/clock.h"
#include "timem/base/procfs.h"
#include "timem/supervise/supervise.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ANCESTORS_MAX 4096

/* How long a sender that goes through the processes one by one may take between two of ours. */
#define SENDER_GRACE_NS (100 * NS_PER_MS)

/* On a busy machine the witness may be slow to run, so it is asked again, up to a limit. */
#define WITNESS_RETRY_NS (10 * NS_PER_MS)
#define WITNESS_PATIENCE_NS NS_PER_S

/* Two copies from one sender within this count as one, as they mostly would for the command. */
#define SAME_KILL_NS (10 * NS_PER_MS)

/* A flood of more than these does not wait. */
#define ARRIVALS_MAX 16384

/* How long a command may take to tidy the terminal between Ctrl-Z and its stop. */
#define STOP_GRACE_NS (5 * NS_PER_S)

void relay_open(struct relay *relay, const struct config *config)
{
    *relay = (struct relay){.config = config,
                            .caller = getppid(),
                            .leads_session = getsid(0) == getpid(),
                            .leads_group = getpgrp() == getpid()};
}

void relay_close(struct relay *relay)
{
    helper_stop(relay->witness);
    free(relay->arrivals);
}

bool relay_is_from_process(const siginfo_t *info)
{
    return info->si_code == SI_USER || info->si_code == SI_QUEUE || info->si_code == SI_TKILL;
}

bool relay_is_own(const siginfo_t *info)
{
    if (relay_is_from_process(info)) {
        return info->si_pid == getpid();
    }
    return info->si_signo == SIGXCPU || info->si_signo == SIGXFSZ || info->si_signo == SIGPIPE;
}

void relay_watch(struct relay *relay, uint64_t now_ns)
{
    if (relay->command_ended || now_ns - relay->group_checked_ns < SENDER_GRACE_NS) {
        return;
    }
    relay->group_checked_ns = now_ns;
    if (relay->witness) {
        witness_keep_up(relay->witness, relay->command);
    } else if (!relay->has_sought_witness && relay->config->forwarded_signals) {
        relay->has_sought_witness = true;
        relay->witness = witness_start(
            &(struct witness_brief){relay->command, relay->config->command, relay->caller});
    }
}

static bool is_from_job(const struct relay *relay, const siginfo_t *info)
{
    pid_t pid = relay_is_from_process(info) ? info->si_pid : 0;
    if (pid == relay->command) {
        return true;
    }
    struct procfs_stat stat;
    for (int depth = 0; depth < ANCESTORS_MAX && pid > 1 && procfs_read_stat(pid, &stat); depth++) {
        if (stat.parent == getpid()) {
            return true;
        }
        pid = stat.parent;
    }
    return false;
}

static bool is_pending(int signal_number)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, signal_number);
}

static bool is_stop(int signal_number)
{
    return signal_number == SIGTSTP || signal_number == SIGTTIN || signal_number == SIGTTOU;
}

/* Every copy of a real-time signal counts. Copies of any other merge while they are pending. */
static bool merges(int signal_number)
{
    return signal_number < SIGRTMIN;
}

/* The kernel sends a hang-up, and a CONT with it, to the session's leader alone. */
static bool is_from_terminal(const struct relay *relay, const siginfo_t *info)
{
    int number = info->si_signo;
    if (info->si_code != SI_KERNEL) {
        return false;
    }
    if (number == SIGHUP || number == SIGCONT) {
        return !relay->leads_session;
    }
    return number == SIGINT || number == SIGQUIT || number == SIGWINCH || is_stop(number);
}

/* A stop and a CONT cancel each other while they wait, as in the kernel. Otherwise a stop that is
 * relayed late could undo a CONT that the command got by itself. */
static void note_job_control(struct relay *relay, struct arrival *new)
{
    int number = new->info.si_signo;
    if (!is_stop(number) && number != SIGCONT) {
        return;
    }
    new->ends_stop = number == SIGCONT && relay->has_resumed;
    relay->stop_signal = number == SIGCONT ? 0 : number;
    relay->stop_ns = new->came_ns;
    relay->has_resumed = false;
    for (size_t i = relay->first; i < relay->count; i++) {
        int earlier = relay->arrivals[i].info.si_signo;
        if (number == SIGCONT ? is_stop(earlier) : earlier == SIGCONT) {
            relay->arrivals[i].verdict = ARRIVAL_NOT_TO_RELAY;
        }
    }
}

/* A front hands its copies on late, and may have several for one of the witness's. */
static bool witness_had_it(struct relay *relay, const struct arrival *arrival)
{
    int number = arrival->info.si_signo;
    struct lead *lead = &relay->leads[number];
    if (lead->count == 0 || arrival->came_ns - lead->since_ns > SENDER_GRACE_NS) {
        lead->count = 0;
        return false;
    }
    if (!merges(number)) {
        *lead = (struct lead){lead->count - 1, arrival->came_ns};
    } else if (!relay->has_front) {
        lead->count = 0;
    }
    return true;
}

static bool repeats_a_waiting_one(const struct relay *relay, const struct arrival *new)
{
    for (size_t i = relay->count; i > relay->first; i--) {
        const struct arrival *old = &relay->arrivals[i - 1];
        if (new->came_ns - old->came_ns > SAME_KILL_NS) {
            break;
        }
        if (old->verdict == ARRIVAL_IN_DOUBT && old->info.si_signo == new->info.si_signo &&
            old->info.si_pid == new->info.si_pid) {
            return true;
        }
    }
    return false;
}

static enum arrival_verdict judge(struct relay *relay, const struct arrival *arrival)
{
    const siginfo_t *info = &arrival->info;
    if (is_from_terminal(relay, info)) {
        return ARRIVAL_FROM_TERMINAL;
    }
    bool is_wanted =
        arrival->ends_stop || relay->config->forwarded_signals >> (info->si_signo - 1) & 1;
    if (!relay_is_from_process(info)) {
        return is_wanted ? ARRIVAL_FOR_TIMEM_ALONE : ARRIVAL_NOT_TO_RELAY;
    }
    if (witness_had_it(relay, arrival) || !is_wanted || arrival->is_from_job ||
        (merges(info->si_signo) && repeats_a_waiting_one(relay, arrival))) {
        return ARRIVAL_NOT_TO_RELAY;
    }
    return ARRIVAL_IN_DOUBT;
}

/* Bare, a command that makes itself a group leader, as `timeout` does, would stay in the shell's
 * foreground group. Under timem it has left that group, and the terminal no longer reaches it. */
static bool send_to_own_group(const struct relay *relay, int signal_number)
{
    return relay->leads_group && getpgid(relay->command) == relay->command &&
           kill(-relay->command, signal_number) == 0;
}

static bool is_stopped(pid_t pid)
{
    struct procfs_stat stat;
    return !procfs_read_stat(pid, &stat) || stat.state == 'T' || stat.state == 't';
}

static bool pass_on(const struct relay *relay, const struct arrival *arrival)
{
    int number = arrival->info.si_signo;
    if (relay->command_ended || arrival->verdict == ARRIVAL_NOT_TO_RELAY) {
        return false;
    }
    if (arrival->verdict == ARRIVAL_FROM_TERMINAL) {
        return send_to_own_group(relay, number);
    }
    if (arrival->ends_stop) {
        /* `fg` continues the whole group. */
        return is_stopped(relay->command) &&
               (send_to_own_group(relay, number) || kill(relay->command, number) == 0);
    }
    if (arrival->info.si_code == SI_QUEUE) {
        return sigqueue(relay->command, number, arrival->info.si_value) == 0;
    }
    return kill(relay->command, number) == 0;
}

static bool make_room(struct relay *relay)
{
    size_t waiting = relay->count - relay->first;
    if (relay->first > waiting) {
        memcpy(relay->arrivals, relay->arrivals + relay->first, waiting * sizeof *relay->arrivals);
        relay->first = 0;
        relay->count = waiting;
    }
    return ARRAY_RESERVE(relay->arrivals, relay->capacity, relay->count + 1);
}

void relay_receive(struct relay *relay, const siginfo_t *info)
{
    struct arrival arrival = {
        .info = *info, .came_ns = clock_boot_ns(), .is_from_job = is_from_job(relay, info)};
    note_job_control(relay, &arrival);
    arrival.verdict = judge(relay, &arrival);
    if (make_room(relay)) {
        relay->arrivals[relay->count++] = arrival;
    } else {
        pass_on(relay, &arrival);
    }
}

/* `timeout` signals timem and then the group, so one copy at the witness answers for several. */
static void take_evidence(struct relay *relay, int number)
{
    bool is_matched = false;
    for (size_t i = relay->first; i < relay->count && (merges(number) || !is_matched); i++) {
        struct arrival *arrival = &relay->arrivals[i];
        if (arrival->verdict == ARRIVAL_IN_DOUBT && arrival->info.si_signo == number) {
            arrival->verdict = ARRIVAL_NOT_TO_RELAY;
            is_matched = true;
        }
    }
    if (!is_matched || (merges(number) && (relay->has_front || is_pending(number)))) {
        struct lead *lead = &relay->leads[number];
        uint64_t now_ns = clock_boot_ns();
        uint64_t fresh = now_ns - lead->since_ns > SENDER_GRACE_NS ? 0 : lead->count;
        *lead = (struct lead){fresh + 1, now_ns};
    }
}

void relay_listen(struct relay *relay)
{
    int number = 0;
    while (relay->witness && (number = witness_hear(relay->witness)) > 0) {
        take_evidence(relay, number);
    }
    if (number < 0) {
        helper_stop(relay->witness);
        relay->witness = NULL;
    }
}

/* When to ask again; 0 if no more evidence is to be expected. */
static uint64_t await_evidence(struct relay *relay, const struct arrival *arrival)
{
    if (arrival->verdict != ARRIVAL_IN_DOUBT || !relay->witness || relay->job_ended ||
        relay->count - relay->first > ARRIVALS_MAX) {
        return 0;
    }
    uint64_t now_ns = clock_boot_ns();
    uint64_t waited_ns = now_ns - arrival->came_ns;
    if (waited_ns < SENDER_GRACE_NS) {
        return arrival->came_ns + SENDER_GRACE_NS;
    }
    bool may_come = waited_ns < WITNESS_PATIENCE_NS && witness_is_busy(relay->witness);
    relay_listen(relay);
    return may_come && arrival->verdict == ARRIVAL_IN_DOUBT ? now_ns + WITNESS_RETRY_NS : 0;
}

const struct arrival *relay_settle(struct relay *relay)
{
    relay->due_ns = 0;
    if (relay->first == relay->count) {
        return NULL;
    }
    struct arrival *arrival = &relay->arrivals[relay->first];
    relay->due_ns = await_evidence(relay, arrival);
    if (relay->due_ns) {
        return NULL;
    }
    relay->first++;
    arrival->was_relayed = pass_on(relay, arrival);
    return arrival;
}

void relay_end(struct relay *relay)
{
    relay->job_ended = true;
    if (relay->witness) {
        kill(helper_pid(relay->witness), SIGKILL);
    }
}

void relay_follow_stop(struct relay *relay)
{
    int number = relay->stop_signal;
    if (number && clock_boot_ns() - relay->stop_ns < STOP_GRACE_NS) {
        relay->stop_signal = 0;
        relay->has_resumed = true;
        mirror_stop(number);
    }
}
