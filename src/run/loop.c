/* The sampling thread's loop. Every signal is blocked and taken here, one at a time, so that no
 * work is ever done in a handler. */
#include "state.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/sources/proctree.h"
#include "timem/sources/tracer.h"

#include <unistd.h>

#define TRACED_SIGNALS_EVERY_NS (100 * NS_PER_US)
#define SETTLE_QUIET_NS (100 * NS_PER_MS)
#define SETTLE_LIMIT_NS NS_PER_S

struct loop {
    struct run *run;
    bool has_started;
    bool must_collect;
    bool gave_up_waiting;
    uint64_t signals_due_ns;
};

static void before_reap(void *run, pid_t pid)
{
    proctree_before_reap(((struct run *)run)->context.tree, pid);
}

static void after_reap(void *run, pid_t pid, const struct rusage *usage)
{
    proctree_after_reap(((struct run *)run)->context.tree, pid, usage);
}

static int traced(void *run, pid_t tid, int status)
{
    return tracer_handle(((struct run *)run)->tracer, tid, status);
}

static void resume(void *run, pid_t tid, int status)
{
    tracer_resume(((struct run *)run)->tracer, tid, status);
}

static bool asks_to_end(int number)
{
    return number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT;
}

static void record_signal(struct run *run, const struct arrival *arrival)
{
    const siginfo_t *info = &arrival->info;
    run->signal_counts[info->si_signo] += !arrival->is_from_job;
    struct signame name = signame_of(info->si_signo);
    struct event_value values[] = {
        {.u64 = (uint64_t)info->si_signo},
        {.text = name.text},
        {.u64 = info->si_code <= 0 && info->si_pid ? (uint64_t)info->si_pid : VALUE_UNKNOWN},
        {.boolean = arrival->was_relayed},
    };
    sampler_send_event(&run->sampler, &signal_event, values);
}

static void settle_signals(struct loop *loop)
{
    struct relay *relay = &loop->run->relay;
    for (const struct arrival *arrival; (arrival = relay_settle(relay));) {
        /* The command ended while this one waited to be relayed. */
        loop->gave_up_waiting |= relay->command_ended && arrival->route == ROUTE_UNDECIDED &&
                                 asks_to_end(arrival->info.si_signo);
        record_signal(loop->run, arrival);
    }
}

static void on_outside_signal(struct loop *loop, const siginfo_t *info)
{
    struct relay *relay = &loop->run->relay;
    /* With --wait-all and the command gone, nobody is left to pass these to. */
    loop->gave_up_waiting |= relay->command_ended && asks_to_end(info->si_signo);
    relay_receive(relay, info);
    settle_signals(loop);
}

static void on_wake_up(struct loop *loop)
{
    struct run *run = loop->run;
    for (siginfo_t info; run->front >= 0 && read(run->front, &info, sizeof info) == sizeof info;) {
        on_outside_signal(loop, &info);
    }
    relay_listen(&run->relay);
    if (!loop->has_started && spawn_is_settled(&run->child)) {
        loop->has_started = true;
        if (!run->child.exec_error) {
            writer_confirm(run->writer);
        }
        if (!run->child.exec_error && !run->cpu_limit.gave_up) {
            sampler_start(&run->sampler);
        }
    }
    if (loop->has_started) {
        steering_serve(run->steering);
    }
}

static void on_signal(struct loop *loop, const siginfo_t *info)
{
    bool is_internal = info->si_signo == SIGNAL_INTERNAL;
    if (is_internal && info->si_code == SI_TIMER) {
        if (!cpu_limit_serve(&loop->run->cpu_limit, info, &loop->run->sampler)) {
            sampler_tick(&loop->run->sampler);
        }
    } else if (info->si_signo == SIGCHLD) {
        loop->must_collect = true;
    } else if ((is_internal && info->si_code > 0) || relay_is_own(info) ||
               (info->si_signo == SIGCONT && loop->run->front >= 0)) {
        /* The kernel sends SIGIO, which counts as our own, when it can queue no more signals. The
         * front's copy of a CONT must be read before timem decides to stop again. */
        on_wake_up(loop);
    } else if (loop->run->front < 0) {
        on_outside_signal(loop, info);
    }
}

static void collect(struct loop *loop)
{
    struct run *run = loop->run;
    loop->must_collect = reap_collect(&run->reaper);
    run->relay.command_ended = run->reaper.command_ended;
}

static bool job_has_ended(const struct loop *loop)
{
    const struct reaper *reaper = &loop->run->reaper;
    if (!reaper->command_ended) {
        return false;
    }
    return !loop->run->config->wait_all || reaper->childless || loop->gave_up_waiting;
}

/* Takes the signals that are pending, but for SIGCHLD: it has a low number, which comes first, so
 * a flood of children could keep ticks and relayed signals waiting for ever. */
static void take_other_signals(struct loop *loop)
{
    enum {
        SIGNALS_PER_TURN = 16
    };
    sigset_t others = loop->run->blocked;
    sigdelset(&others, SIGCHLD);
    siginfo_t info;
    for (int i = 0; i < SIGNALS_PER_TURN && sigtimedwait(&others, &info, &(struct timespec){0}) > 0;
         i++) {
        on_signal(loop, &info);
        if (info.si_code == SI_TIMER) {
            break;
        }
    }
}

/* A traced job stops too often for a look at the signals each time. */
static bool signals_are_due(struct loop *loop)
{
    if (!loop->run->tracer) {
        return true;
    }
    uint64_t now = clock_boot_ns();
    bool due = now >= loop->signals_due_ns;
    loop->signals_due_ns = due ? now + TRACED_SIGNALS_EVERY_NS : loop->signals_due_ns;
    return due;
}

/* Traced processes go no further than their next call while timem is stopped. So before it follows
 * the command into a stop, they get the time to handle the signal, as to tidy the terminal. */
static void let_traced_job_settle(struct loop *loop)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    struct timespec quiet = clock_timespec(SETTLE_QUIET_NS);
    uint64_t deadline = clock_boot_ns() + SETTLE_LIMIT_NS;
    while (clock_boot_ns() < deadline &&
           (loop->must_collect || sigtimedwait(&children, NULL, &quiet) > 0)) {
        collect(loop);
    }
}

static void stop_if_command_has(struct loop *loop)
{
    struct run *run = loop->run;
    struct reaper *reaper = &run->reaper;
    /* A signal that still waits may be the CONT that ends this stop. */
    if (!reaper->command_stop_signal || run->relay.first < run->relay.count) {
        return;
    }
    if (relay_should_stop(&run->relay, reaper->stop_is_new, run->tracer != NULL)) {
        if (run->tracer) {
            let_traced_job_settle(loop);
        }
        if (reaper->command_stop_signal) {
            relay_stop(&run->relay, reaper->command_stop_signal);
        }
    }
    reaper->stop_is_new = false;
}

/* Returns when it next has something to do; 0 for never. */
static uint64_t do_what_is_due(struct loop *loop)
{
    struct run *run = loop->run;
    uint64_t now_ns = clock_boot_ns();
    uint64_t lasted_ns = run->context.start_ns + SHORT_COMMAND_NS;
    if (now_ns < lasted_ns) {
        return lasted_ns;
    }
    relay_track_command(&run->relay, now_ns);
    if (!run->is_warm) {
        run_warm_up(run);
    }
    settle_signals(loop);
    return run->relay.due_ns;
}

static bool await_signal(const struct run *run, uint64_t until_ns, siginfo_t *info)
{
    if (!until_ns) {
        return sigwaitinfo(&run->blocked, info) > 0;
    }
    struct timespec left = clock_timespec(u64_excess(until_ns, clock_boot_ns()));
    return sigtimedwait(&run->blocked, info, &left) > 0;
}

void run_loop(struct run *run)
{
    enum {
        LAST_COLLECTIONS = 1024 /* bounded, in case what was left running keeps making orphans */
    };
    struct loop loop = {.run = run};
    run->reaper = (struct reaper){.command = run->child.pid,
                                  .context = run,
                                  .before_reap = before_reap,
                                  .after_reap = after_reap,
                                  .traced = run->tracer ? traced : NULL,
                                  .resume = resume};
    /* A short command may be over already. */
    collect(&loop);
    if (!job_has_ended(&loop)) {
        on_wake_up(&loop);
    }
    while (!job_has_ended(&loop)) {
        siginfo_t info;
        uint64_t due_ns = do_what_is_due(&loop);
        stop_if_command_has(&loop);
        if (!loop.must_collect && !job_has_ended(&loop) && await_signal(run, due_ns, &info)) {
            on_signal(&loop, &info);
        }
        if (loop.must_collect) {
            collect(&loop);
            if (!job_has_ended(&loop) && signals_are_due(&loop)) {
                take_other_signals(&loop);
            }
        }
    }
    for (int i = 0; loop.must_collect && i < LAST_COLLECTIONS; i++) {
        collect(&loop);
    }
    /* The signal that ended the command may have come to us too, and belongs in the recording. */
    spawn_is_settled(&run->child);
    sampler_close(&run->sampler);
    cpu_limit_close(&run->cpu_limit);
    loop.has_started = true;
    take_other_signals(&loop);
    relay_end(&run->relay);
    settle_signals(&loop);
}
