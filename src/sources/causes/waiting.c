/* What the job waited for while none of its threads could run. The counters tell how long that
 * was, and the system calls in which its threads are found tell why. */
#include "tracker.h"

#define WAIT_HOLDS_NS (3 * NS_PER_S) /* for a thread that is not found waiting again */
#define PROBED_THREADS 2             /* of a process, in a stretch */

/* A wake-up brought data, and not just a heartbeat, if the process then read or wrote this much or
 * the thread worked for one part in so many of its wait. recv moves no counter of bytes. */
#define DATA_CHARS 4096
#define DATA_WORK_DIVISOR 1500

#define WAKEUPS_PER_PREEMPTION 4

/* Files that take less time than this for each byte are large, not many. */
#define FILES_NS_PER_CHAR 20

/* Only the threads that may have been waiting for the job's progress: those in an uninterruptible
 * wait, and those that have just woken. They take turns. */
static void probe_process(struct cause_tracker *tracker, struct tracked_process *process)
{
    const struct process_view *view = process->view;
    bool woke = process->gain.voluntary_switches > 0;
    struct thread_wait best = {WAIT_UNKNOWN, 0};
    size_t probed = 0;
    size_t first = process->next_thread;
    for (size_t i = 0; i < view->thread_count && probed < PROBED_THREADS; i++) {
        size_t index = (first + i) % view->thread_count;
        const struct thread_view *thread = proctree_thread(view, index);
        bool is_awaited =
            woke && thread->state == 'S' &&
            (thread->reread || view->thread_count == 1 || thread->tid == process->waiting_tid);
        uint64_t began_ns = is_awaited || thread->state == 'D' ? probe_begin(tracker) : 0;
        if (began_ns == 0) {
            continue;
        }
        struct thread_wait wait = probe_wait(thread);
        probe_end(tracker, began_ns);
        probed++;
        process->next_thread = index + (wait.kind <= WAIT_OTHER);
        if (wait.kind > best.kind) {
            best = process->wait = wait;
            process->waiting_tid = thread->tid;
            process->wait_seen_ns = tracker->stretch.end_ns;
        }
        if (wait.kind > WAIT_OTHER) {
            break;
        }
    }
}

static const struct thread_view *waiting_thread(const struct tracked_process *process)
{
    for (size_t i = 0; i < process->view->thread_count; i++) {
        const struct thread_view *thread = proctree_thread(process->view, i);
        if (thread->tid == process->waiting_tid) {
            return thread;
        }
    }
    return NULL;
}

static bool waits_for_network(const struct tracked_process *process)
{
    return process->wait.kind == WAIT_POLL || process->wait.kind == WAIT_SOCKET;
}

/* A wait for the network counts only once data has come, so that a hang on a socket stays one. */
static bool has_received(const struct tracked_process *process, const struct stretch *stretch)
{
    const struct thread_view *thread = waiting_thread(process);
    uint64_t waited_ns = process->unanswered_ns + stretch->t_ns;
    return thread && process->gain.voluntary_switches > 0 &&
           (usage_chars(&process->gain) >= DATA_CHARS ||
            (process->wait.kind == WAIT_SOCKET &&
             waited_ns + stretch->t_ns < process->wait.timeout_ns &&
             u64_excess(thread->cpu_ns, process->waiting_cpu_ns) >= waited_ns / DATA_WORK_DIVISOR));
}

/* A fast disk answers before a probe that shares the job's CPU can look. Syncs then show as a brief
 * wait for each write, which reads do not explain, and as pages that are written again. */
#define BRIEF_SYNC_NS (100 * NS_PER_US)
#define BRIEF_SYNC_WRITES 100

static bool syncs_briefly(const struct usage *gain, const struct stretch *stretch)
{
    return gain->write_calls >= BRIEF_SYNC_WRITES &&
           gain->voluntary_switches >= gain->write_calls + gain->read_calls &&
           gain->written_bytes > gain->written_chars / 4 * 5 &&
           stretch->idle_ns < gain->voluntary_switches * BRIEF_SYNC_NS;
}

/* Gives whether the process got data from the network in the stretch. */
static bool follow_process(struct cause_tracker *tracker, struct tracked_process *process)
{
    const struct stretch *stretch = &tracker->stretch;
    bool has_data = waits_for_network(process) && has_received(process, stretch);
    if (has_data) {
        cause_charge(tracker, CAUSE_NETWORK, process->name,
                     (struct cause){.t_ns = process->unanswered_ns});
    }
    if (usage_cpu_ns(&process->gain) > 0) {
        process->unanswered_ns = 0;
    }
    bool may_be_blocked = proctree_thread_states(tracker->tree)->uninterruptible > 0;
    if (may_be_blocked ||
        (stretch->idle_ns >= stretch->t_ns / 10 && process->gain.voluntary_switches > 0)) {
        probe_process(tracker, process);
    }
    const struct thread_view *thread =
        process->wait.kind > WAIT_OTHER ? waiting_thread(process) : NULL;
    if (!thread || (thread->state != 'D' && !waits_for_network(process) &&
                    (process->gain.voluntary_switches == 0 ||
                     stretch->end_ns > process->wait_seen_ns + WAIT_HOLDS_NS))) {
        process->wait.kind = syncs_briefly(&process->gain, stretch) ? WAIT_SYNC : WAIT_UNKNOWN;
    }
    process->waiting_cpu_ns = thread ? thread->cpu_ns : 0;
    return has_data;
}

void causes_judge_waits(struct cause_tracker *tracker)
{
    struct tracked_process *blocked = NULL;
    struct tracked_process *receiver = NULL;
    /* From the youngest, since parents mostly wait for their children. */
    for (size_t i = tracker->processes.count; i-- > 0;) {
        struct tracked_process *process = tracked_at(tracker, i);
        if (follow_process(tracker, process)) {
            receiver = process;
        }
        if (process->wait.kind > (blocked ? blocked->wait.kind : WAIT_OTHER)) {
            blocked = process;
        }
    }
    struct cause idle = {.t_ns = tracker->stretch.idle_ns};
    if (blocked && blocked->wait.kind == WAIT_SYNC) {
        /* On a busy node each sync is followed by a wait for a CPU, which fewer syncs would save.
         */
        if (blocked->gain.voluntary_switches / WAKEUPS_PER_PREEMPTION >
            blocked->gain.involuntary_switches) {
            idle.t_ns =
                u64_min(idle.t_ns + blocked->gain.runqueue_wait_ns,
                        u64_excess(tracker->stretch.t_ns, usage_cpu_ns(&tracker->stretch.job)));
        }
        /* One long sync, with no writes between, is just slow storage. */
        idle.t_ns = tracker->stretch.job.write_calls > 0 ? idle.t_ns : 0;
        idle.bytes = blocked->gain.written_chars;
        cause_charge(tracker, CAUSE_SYNC, blocked->name, idle);
    } else if (blocked && blocked->wait.kind == WAIT_FILES) {
        /* Likewise one long call, as on a dead mount or for a huge file. */
        idle.t_ns = blocked->gain.voluntary_switches > 1 &&
                            usage_chars(&blocked->gain) < idle.t_ns / FILES_NS_PER_CHAR
                        ? idle.t_ns
                        : 0;
        cause_charge(tracker, CAUSE_MANY_FILES, blocked->name, idle);
    } else if (proctree_thread_states(tracker->tree)->uninterruptible > 0) {
        return; /* the others may well be waiting for the thread that waits for storage */
    } else if (receiver && waits_for_network(receiver)) {
        cause_charge(tracker, CAUSE_NETWORK, receiver->name, idle);
    } else if (blocked) {
        blocked->unanswered_ns += idle.t_ns;
    }
}
