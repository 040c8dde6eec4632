/* --waits: the processes that stand still, and what they wait for. */
#include "blocker_search.h"

#include "timem/base/array.h"
#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/sources/pid_table.h"
#include "timem/sources/proctree.h"
#include "timem/sources/source.h"
#include "timem/tables/blocked.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LOOK_PERIOD_NS (150 * NS_PER_MS)
#define STILL_NS (500 * NS_PER_MS)

/* A wait is looked into again each time that its age has doubled, as its holders can change. */
#define RECHECK_MAX_NS (60 * NS_PER_S)

/* Finding blockers may use 1/COST_DIVISOR of a CPU; a large job has many descriptors to go
 * through. */
#define COST_DIVISOR 50

/* A process that uses more than 1/QUIET_DIVISOR of a CPU is at work, whatever some of its threads
 * wait for. */
#define QUIET_DIVISOR 10

struct tracked_thread {
    struct pid_entry entry;
    uint64_t cpu_ns;
    uint64_t still_from_ns; /* 0 while it runs */
};

struct tracked_process {
    struct pid_entry entry;
    uint64_t quiet_from_ns;
    uint64_t asked_ns;
    size_t asked_threads;
    struct blockage blockage; /* with a tid of 0 if there is none */
};

struct tracker {
    struct source_context *context;
    struct channel *events;
    struct blocker_search *search;
    int error; /* why the search could not be started */
    struct pid_table threads;
    struct pid_table processes;
    uint64_t now_ns;
    uint64_t last_ns;
    uint64_t asked_ns;
    struct blockages blockages;
};

static void report(struct tracker *tracker, const struct blockage *blockage)
{
    blockages_report(&tracker->blockages, blockage, tracker->events, tracker->now_ns);
}

static void end_blockage(void *context, void *entry)
{
    struct blockage *blockage = &((struct tracked_process *)entry)->blockage;
    if (blockage->tid) {
        blockage->has_ended = true;
        report(context, blockage);
        blockage->tid = 0;
    }
}

/* Since when both the thread and its process have been quiet; VALUE_UNKNOWN if they are not. */
static uint64_t still_from(const struct tracker *tracker, const struct tracked_process *process,
                           pid_t tid)
{
    const struct tracked_thread *thread = idmap_get(&tracker->threads.by_id, (uint64_t)tid);
    return thread && thread->still_from_ns ? u64_max(thread->still_from_ns, process->quiet_from_ns)
                                           : VALUE_UNKNOWN;
}

/* Gives the CPU time that the thread has used since the last look. */
static uint64_t follow_thread(struct tracker *tracker, const struct process_view *process,
                              const struct thread_view *view)
{
    struct tracked_thread *thread = pid_table_mark(&tracker->threads, view->tid, sizeof *thread);
    if (!thread) {
        return 0;
    }
    uint64_t cpu_ns =
        view->cpu_ns != VALUE_UNKNOWN
            ? view->cpu_ns
            : process->own.user_ns + process->own.system_ns + process->own.voluntary_switches;
    uint64_t used_ns = u64_excess(cpu_ns, thread->cpu_ns);
    if (!process->alive || (view->state != 'S' && view->state != 'D')) {
        thread->still_from_ns = 0;
    } else if (cpu_ns != thread->cpu_ns || thread->still_from_ns == 0) {
        thread->still_from_ns = tracker->now_ns;
    }
    thread->cpu_ns = cpu_ns;
    return used_ns;
}

static void follow_process(struct tracker *tracker, struct tracked_process *process,
                           const struct process_view *view)
{
    uint64_t used_ns = 0;
    for (size_t i = 0; i < view->thread_count; i++) {
        used_ns += follow_thread(tracker, view, proctree_thread(view, i));
    }
    if (used_ns > (tracker->now_ns - tracker->last_ns) / QUIET_DIVISOR) {
        process->quiet_from_ns = tracker->now_ns;
    }
    struct blockage *blockage = &process->blockage;
    if (blockage->tid && still_from(tracker, process, (pid_t)blockage->tid) == blockage->from_ns) {
        blockage->seen_ns = tracker->now_ns;
    } else if (blockage->tid) {
        end_blockage(tracker, process);
        process->asked_threads = 0;
    }
}

static void take_answer(struct tracker *tracker, const struct question *question)
{
    struct tracked_process *process = idmap_get(&tracker->processes.by_id, (uint64_t)question->pid);
    const struct process_view *view = proctree_find(tracker->context->tree, question->pid);
    uint64_t from_ns = process ? still_from(tracker, process, question->tid) : VALUE_UNKNOWN;
    /* A thread that has run since may be in another call. */
    if (!process || !view || from_ns >= process->asked_ns) {
        return;
    }
    if (process->blockage.tid != (uint64_t)question->tid) {
        end_blockage(tracker, process);
    }
    process->blockage = (struct blockage){.pid = (uint64_t)question->pid,
                                          .tid = (uint64_t)question->tid,
                                          .blocker = question->blocker,
                                          .from_ns = from_ns,
                                          .seen_ns = tracker->now_ns};
    snprintf(process->blockage.name, sizeof process->blockage.name, "%s", view->name);
    report(tracker, &process->blockage);
}

static void add_question(struct tracker *tracker, struct tracked_process *process,
                         const struct process_view *view)
{
    struct question *question = &tracker->search->questions[tracker->search->question_count];
    uint64_t latest_ns = 0;
    size_t count = 0;
    for (size_t i = 0; i < view->thread_count; i++) {
        pid_t tid = proctree_thread(view, i)->tid;
        uint64_t from_ns = still_from(tracker, process, tid);
        if (u64_excess(tracker->now_ns, from_ns) >= STILL_NS) {
            latest_ns = u64_max(latest_ns, from_ns);
            /* Beyond the limit, the first thread stays and the youngest take the other places. */
            question->tids[count ? 1 + (count - 1) % (QUESTION_THREADS_MAX - 1) : 0] = tid;
            count++;
        }
    }
    uint64_t patience_ns = u64_min(u64_excess(process->asked_ns, latest_ns), RECHECK_MAX_NS);
    if (count > 0 && (count > process->asked_threads ||
                      tracker->now_ns - process->asked_ns >= u64_max(patience_ns, STILL_NS))) {
        question->pid = view->pid;
        question->tid_count = u64_min(count, QUESTION_THREADS_MAX);
        process->asked_ns = tracker->now_ns;
        process->asked_threads = count;
        tracker->search->question_count++;
    }
}

static void ask(struct tracker *tracker)
{
    const struct proctree *tree = tracker->context->tree;
    struct blocker_search *search = tracker->search;
    struct holders *holders = &search->holders;
    if (!ARRAY_RESERVE(holders->processes, holders->capacity, proctree_count(tree))) {
        return;
    }
    holders->count = 0;
    for (size_t i = 0; i < proctree_count(tree); i++) {
        const struct process_view *view = proctree_process(tree, i);
        struct tracked_process *process = idmap_get(&tracker->processes.by_id, (uint64_t)view->pid);
        if (!view->alive) {
            continue;
        }
        struct job_process *copy = &holders->processes[holders->count++];
        *copy = (struct job_process){.pid = view->pid, .parent_pid = view->parent_pid};
        memcpy(copy->name, view->name, sizeof copy->name);
        if (process && search->question_count < QUESTIONS_MAX) {
            add_question(tracker, process, view);
        }
    }
    if (search->question_count > 0) {
        tracker->asked_ns = tracker->now_ns;
        worker_submit(&search->worker);
    }
}

static void take_sample(void *state, struct sample *sample)
{
    struct tracker *tracker = state;
    const struct proctree *tree = tracker->context->tree;
    uint64_t t_ns = sample->values[METRIC_T_NS];
    if (!tracker->search || sample->trigger != TRIGGER_TICK ||
        (tracker->now_ns > 0 && t_ns < tracker->now_ns + LOOK_PERIOD_NS)) {
        return;
    }
    tracker->last_ns = tracker->now_ns;
    tracker->now_ns = t_ns;
    for (size_t i = 0; i < proctree_count(tree); i++) {
        const struct process_view *view = proctree_process(tree, i);
        struct tracked_process *process =
            pid_table_mark(&tracker->processes, view->pid, sizeof *process);
        if (process) {
            follow_process(tracker, process, view);
        }
    }
    pid_table_sweep(&tracker->threads, NULL, NULL);
    pid_table_sweep(&tracker->processes, end_blockage, tracker);

    struct blocker_search *search = tracker->search;
    if (worker_is_busy(&search->worker)) {
        return;
    }
    for (size_t i = 0; i < search->question_count; i++) {
        take_answer(tracker, &search->questions[i]);
    }
    search->question_count = 0;
    if (t_ns >= tracker->asked_ns + COST_DIVISOR * search->worker.cost_ns) {
        ask(tracker);
    }
}

static int open_source(struct source_context *context, void **state)
{
    if (!context->config->waits || !context->config->use_sample) {
        return 0;
    }
    struct tracker *tracker = calloc(1, sizeof *tracker);
    if (!tracker) {
        return source_refuse(context->config, "--waits: %s", strerror(ENOMEM));
    }
    tracker->context = context;
    tracker->events = channel_open(context->channels, (size_t)64 << 10, 8);
    *state = tracker;
    return 0;
}

static void start(void *state)
{
    struct tracker *tracker = state;
    tracker->error = blocker_search_start(&tracker->search);
}

static void summarize(void *state, cJSON *summary)
{
    struct tracker *tracker = state;
    if (tracker->error) {
        summary_add_note(summary, "--waits cannot say what processes waited for: %s",
                         strerror(-tracker->error));
    } else if (tracker->blockages.waits.count > 0) {
        row_write(&blockages_type, &tracker->blockages, summary);
    }
}

static void close_source(void *state)
{
    struct tracker *tracker = state;
    if (tracker->search) {
        blocker_search_stop(tracker->search);
    }
    row_free(&blockages_type, &tracker->blockages);
    pid_table_free(&tracker->threads);
    pid_table_free(&tracker->processes);
    free(tracker);
}

const struct source blocked_source = {.open = open_source,
                                      .start = start,
                                      .sample = take_sample,
                                      .summarize = summarize,
                                      .close = close_source};
