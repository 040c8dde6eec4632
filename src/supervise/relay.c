#include "timem/supervise/relay.h"

#include "stop.h"
#include "witness.h"

#include "timem/base/array.h"
#include "timem/base/clock.h"
#include "timem/base/procfs.h"
#include "timem/supervise/supervise.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ANCESTORS_MAX 4096
#define GROUP_CHECK_NS (100 * NS_PER_MS)

/* On a busy machine a witness may be slow to run, so it is asked again, up to a limit. */
#define WITNESS_RETRY_NS (500 * NS_PER_US)
#define WITNESS_PATIENCE_NS NS_PER_S

/* A flood of more than these does not wait. */
#define ARRIVALS_MAX 16384

/* How long a command may take to tidy the terminal between Ctrl-Z and its stop. */
#define STOP_GRACE_NS (5 * NS_PER_S)

void relay_open(struct relay *relay, const struct config *config)
{
    pid_t pid = getpid();
    *relay = (struct relay){.config = config,
                            .pid = pid,
                            .caller = getppid(),
                            .group = getpgrp(),
                            .leads_session = getsid(0) == pid,
                            .front = -1};
}

void relay_close(struct relay *relay)
{
    for (int place = 0; place < WITNESS_PLACES; place++) {
        helper_stop(relay->witnesses[place].process);
    }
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
    /* These are about timem's own CPU time, files and memory. */
    int number = info->si_signo;
    return number == SIGXCPU || number == SIGVTALRM || number == SIGPROF || number == SIGXFSZ ||
           number == SIGPIPE || number == SIGIO || number == SIGBUS;
}

/* Process groups */

static bool has_left_group(const struct relay *relay)
{
    return getpgid(relay->command) != relay->group;
}

/* setsid(1) gets away even from a group that it leads, by forking first. */
static bool was_detached(const struct relay *relay)
{
    char *const *word = relay->config->command;
    word += word[1] && strcmp(basename(*word), "nohup") == 0;
    return strcmp(basename(*word), "setsid") == 0 && getsid(relay->command) == relay->command;
}

/* A group's leader cannot leave it by setpgid() or setsid(). Under timem the command is not the
 * leader, so these calls do move it, as in `timem timeout`. Its new group then stands for timem's.
 */
static bool stands_for_our_group(const struct relay *relay)
{
    return relay->group == relay->pid && getpgid(relay->command) == relay->command;
}

static void place_witness(struct relay *relay, enum witness_place place, bool in_own_group)
{
    struct witness *witness = &relay->witnesses[place];
    if (!witness->was_started) {
        witness->was_started = true;
        witness->process = witness_start();
    }
    if (witness->process && in_own_group) {
        setpgid(helper_pid(witness->process), 0);
    }
}

void relay_track_command(struct relay *relay, uint64_t now_ns)
{
    if (relay->command_ended || now_ns - relay->group_checked_ns < GROUP_CHECK_NS) {
        return;
    }
    relay->group_checked_ns = now_ns;
    command_line_hide(relay->config);
    if (!relay->config->forwarded_signals) {
        return;
    }
    place_witness(relay, IN_TIMEMS_GROUP, false);
    if (!has_left_group(relay)) {
        return;
    }
    if (relay->group == relay->pid) {
        place_witness(relay, IN_OWN_GROUP, true);
        return;
    }
    /* timem leaves too, so that even a KILL of the old group misses both. The witness goes last. */
    setpgid(0, 0);
    if (getpgid(relay->pid) == relay->group) {
        kill(relay->pid, SIGCHLD); /* makes the front look at our group */
    } else {
        place_witness(relay, IN_TIMEMS_GROUP, true);
    }
}

/* Receiving */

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
            relay->arrivals[i].route = ROUTE_NOWHERE;
        }
    }
}

/* A witness's report goes to the first waiting arrival that lacks one. `timeout` signals timem and
 * then the group, so if the signal merges, the report answers for all its waiting copies. */
static bool match_report(struct relay *relay, enum witness_place place, int number)
{
    bool is_matched = false;
    for (size_t i = relay->first; i < relay->count; i++) {
        struct arrival *arrival = &relay->arrivals[i];
        if (arrival->info.si_signo != number || !relay_is_from_process(&arrival->info)) {
            continue;
        }
        if (merges(number) || !(is_matched || arrival->was_witnessed[place])) {
            arrival->was_witnessed[place] = true;
            arrival->is_repeat |= is_matched;
            is_matched = true;
        }
    }
    return is_matched;
}

static uint64_t count_early(const struct early_copies *early, uint64_t now_ns)
{
    return now_ns - early->since_ns > SENDER_LONG_WAIT_NS ? 0 : early->count;
}

static void match_earlier_reports(struct relay *relay, struct arrival *new)
{
    int number = new->info.si_signo;
    for (int place = 0; place < WITNESS_PLACES; place++) {
        struct early_copies *early = &relay->witnesses[place].early[number];
        if (count_early(early, new->came_ns) > 0) {
            new->was_witnessed[place] = true;
            *early = (struct early_copies){merges(number) ? 0 : early->count - 1, new->came_ns};
        }
    }
    for (size_t i = relay->first; i < relay->count && merges(number); i++) {
        const struct arrival *old = &relay->arrivals[i];
        new->is_repeat |= old->info.si_signo == number && old->was_witnessed[IN_TIMEMS_GROUP];
    }
}

bool relay_listen(struct relay *relay)
{
    bool has_heard = false;
    for (int place = 0; place < WITNESS_PLACES; place++) {
        struct witness *witness = &relay->witnesses[place];
        int number = 0;
        while (witness->process && (number = witness_hear(witness->process)) > 0) {
            has_heard = true;
            if (!match_report(relay, place, number)) {
                struct early_copies *early = &witness->early[number];
                uint64_t now_ns = clock_boot_ns();
                *early = (struct early_copies){count_early(early, now_ns) + 1, now_ns};
            }
        }
        if (number < 0) {
            helper_stop(witness->process);
            witness->process = NULL;
        }
    }
    return has_heard;
}

/* As far as it is known without a witness. */
static enum arrival_route route_at_once(const struct relay *relay, const struct arrival *arrival)
{
    const siginfo_t *info = &arrival->info;
    if (info->si_signo == SIGHUP && info->si_code == SI_KERNEL && was_detached(relay)) {
        return ROUTE_NOWHERE;
    }
    if (is_from_terminal(relay, info)) {
        return ROUTE_TO_GROUP;
    }
    bool is_wanted =
        arrival->ends_stop || relay->config->forwarded_signals >> (info->si_signo - 1) & 1;
    if (!is_wanted || arrival->is_from_job) {
        return ROUTE_NOWHERE;
    }
    return relay_is_from_process(info) ? ROUTE_UNDECIDED : ROUTE_TO_COMMAND;
}

static enum arrival_route route_by_witnesses(const struct relay *relay,
                                             const struct arrival *arrival)
{
    if (arrival->is_repeat || arrival->was_witnessed[IN_OWN_GROUP]) {
        return ROUTE_NOWHERE;
    }
    if (!arrival->was_witnessed[IN_TIMEMS_GROUP]) {
        return ROUTE_TO_COMMAND;
    }
    /* The kernel may have merged timeout's copy for timem into the one for the group. */
    if (arrival->sender.kind == SENDER_TIMEOUT && has_left_group(relay)) {
        return ROUTE_TO_COMMAND;
    }
    return arrival->ends_stop || !was_detached(relay) ? ROUTE_TO_GROUP : ROUTE_NOWHERE;
}

static bool pass_on(const struct relay *relay, const struct arrival *arrival)
{
    int number = arrival->info.si_signo;
    enum arrival_route route =
        arrival->route == ROUTE_UNDECIDED ? route_by_witnesses(relay, arrival) : arrival->route;
    if (relay->command_ended || route == ROUTE_NOWHERE ||
        (arrival->ends_stop && !stop_is_in_force(relay->command))) {
        return false;
    }
    /* `fg` continues the whole group. */
    if ((route == ROUTE_TO_GROUP || arrival->ends_stop) && stands_for_our_group(relay)) {
        return kill(-relay->command, number) == 0;
    }
    if (route == ROUTE_TO_GROUP) {
        return false;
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
    struct arrival arrival = {.info = *info, .came_ns = clock_boot_ns()};
    if (relay_is_from_process(info)) {
        if (relay->waker && info->si_pid == relay->waker) {
            relay->has_resumed = false;
            return;
        }
        arrival.sender = sender_identify(info->si_pid);
        arrival.is_from_job = is_from_job(relay, info);
        match_earlier_reports(relay, &arrival);
    }
    note_job_control(relay, &arrival);
    arrival.route = route_at_once(relay, &arrival);
    if (make_room(relay)) {
        relay->arrivals[relay->count++] = arrival;
    } else {
        pass_on(relay, &arrival);
    }
}

/* Deciding */

/* A kill of a group holds the kernel's task list lock until it has reached every member. This call,
 * which is bound to fail, waits for that lock. */
static void await_group_kill(void)
{
    setpgid(INT_MAX, 0);
}

/* Whether timem has yet to take a signal that would repeat or cancel this one. */
static bool has_unread_copy(const struct relay *relay, int number)
{
    if (!merges(number)) {
        return false;
    }
    if (relay->front >= 0) {
        struct procfs_stat front;
        return (procfs_read_stat(relay->pid, &front) && front.state == 'R') ||
               poll(&(struct pollfd){relay->front, POLLIN, 0}, 1, 0) > 0;
    }
    sigset_t pending;
    return sigpending(&pending) == 0 &&
           (sigismember(&pending, number) || (is_stop(number) && sigismember(&pending, SIGCONT)));
}

/* A witness also sleeps while its socket is full, hence the last test. */
static bool may_have_reports(struct relay *relay)
{
    bool is_busy = false;
    for (int place = 0; place < WITNESS_PLACES; place++) {
        const struct helper *process = relay->witnesses[place].process;
        is_busy |= process && witness_is_busy(process);
    }
    return relay_listen(relay) || is_busy;
}

/* How long the oldest arrival must still wait before its route is sure; 0 for no longer. */
static uint64_t time_to_wait(struct relay *relay, const struct arrival *arrival, uint64_t now_ns)
{
    uint64_t waited_ns = now_ns - arrival->came_ns;
    if (!relay_is_from_process(&arrival->info) || !relay->witnesses[IN_TIMEMS_GROUP].process ||
        relay->job_ended || waited_ns > WITNESS_PATIENCE_NS ||
        relay->count - relay->first > ARRIVALS_MAX) {
        return 0;
    }
    enum witness_place last =
        relay->witnesses[IN_OWN_GROUP].process ? IN_OWN_GROUP : IN_TIMEMS_GROUP;
    bool is_sure = arrival->is_repeat ||
                   (arrival->was_witnessed[IN_TIMEMS_GROUP] && arrival->was_witnessed[last]);
    if (!is_sure) {
        bool is_pressed = relay->arrivals[relay->count - 1].sender.pid != arrival->sender.pid;
        uint64_t left_ns = sender_time_left(&arrival->sender, waited_ns, is_pressed);
        if (left_ns) {
            return left_ns;
        }
    }
    await_group_kill();
    bool is_unsettled =
        (waited_ns < SENDER_LONG_WAIT_NS && has_unread_copy(relay, arrival->info.si_signo)) ||
        ((!is_sure || merges(arrival->info.si_signo)) && may_have_reports(relay));
    return is_unsettled ? WITNESS_RETRY_NS : 0;
}

const struct arrival *relay_settle(struct relay *relay)
{
    relay->due_ns = 0;
    if (relay->first == relay->count) {
        return NULL;
    }
    struct arrival *arrival = &relay->arrivals[relay->first];
    uint64_t now_ns = clock_boot_ns();
    uint64_t wait_ns = time_to_wait(relay, arrival, now_ns);
    if (wait_ns) {
        relay->due_ns = now_ns + wait_ns;
        return NULL;
    }
    relay->first++;
    arrival->was_relayed = pass_on(relay, arrival);
    return arrival;
}

void relay_end(struct relay *relay)
{
    relay->job_ended = true;
    for (int place = 0; place < WITNESS_PLACES; place++) {
        if (relay->witnesses[place].process) {
            kill(helper_pid(relay->witnesses[place].process), SIGKILL);
        }
    }
}

/* Stopping */

/* A shell with job control gives each job a group of its own, within the shell's session. */
static bool caller_controls_jobs(const struct relay *relay)
{
    return getsid(relay->caller) == getsid(0) && getpgid(relay->caller) != relay->group;
}

/* The command's children may run on, unsampled, and traced ones cannot run at all. So timem stops
 * only if it was told to as well, or if someone may be waiting to see it stop. */
bool relay_should_stop(const struct relay *relay, bool is_new, bool is_traced)
{
    return (relay->stop_signal && clock_boot_ns() - relay->stop_ns < STOP_GRACE_NS) ||
           (is_new && (stop_has_terminal() || (!is_traced && caller_controls_jobs(relay))));
}

void relay_stop(struct relay *relay, int signal_number)
{
    if (!stop_is_in_force(relay->command)) {
        return;
    }
    /* Bare, a command that needs the terminal would still be in the group that has it. */
    if ((signal_number == SIGTTIN || signal_number == SIGTTOU) && !relay->stop_signal &&
        stands_for_our_group(relay) && stop_give_terminal(relay->command)) {
        kill(-relay->command, SIGCONT);
        return;
    }
    relay->stop_signal = 0;
    relay->has_resumed = true;
    command_line_hide(relay->config);
    relay->waker = stop_with_command(relay->command, relay->pid, signal_number);
}
