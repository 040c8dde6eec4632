/* --waits: at each tick, the job's threads by state and by the call that they are blocked in. */
#include "../syscalls/calls.h"
#include "call.h"
#include "timem/base/idmap.h"
#include "timem/base/number.h"
#include "timem/base/syscall_names.h"
#include "timem/sources/proctree.h"
#include "timem/sources/source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The most different calls in one tick, which a small event is sure to hold. Any more go under
 * "other". */
#define CALLS_PER_TICK 40

enum state {
    STATE_RUNNING,
    STATE_SLEEPING,
    STATE_UNINTERRUPTIBLE,
    STATE_STOPPED,
    STATE_TRACED,
    STATE_COUNT,
    STATE_DEAD
};

static const char *const state_names[STATE_COUNT] = {"running", "sleeping", "uninterruptible",
                                                     "stopped", "traced"};

/* What a blocked thread waits in. Never 0, so that a code can be a value in an idmap. */
enum wait_code {
    WAIT_WOKE = 1, /* it was running again by the time that we looked */
    WAIT_GONE,
    WAIT_NONE,
    WAIT_UNREADABLE,
    WAIT_OTHER,
    WAIT_NATIVE, /* plus the call's number */
    WAIT_32_BIT = WAIT_NATIVE + CALL_NUMBER_LIMIT,
    WAIT_CODE_COUNT = WAIT_32_BIT + CALL_NUMBER_LIMIT
};

struct wait_counts {
    uint64_t states[STATE_COUNT];
    size_t call_count;
    unsigned codes[CALLS_PER_TICK];
    uint64_t calls[CALLS_PER_TICK];
};

struct waits {
    struct source_context *context;
    struct idmap known; /* thread id to code, as of the sample before */
    struct idmap found;
    uint64_t ticks;
    uint64_t last_tick_ns;
    uint64_t last_period_ns;
    uint64_t observed_ns;
    int failure; /* the first errno that made a thread unreadable */
    uint64_t states_ns[STATE_COUNT];
    uint64_t calls_ns[WAIT_CODE_COUNT];
};

static enum state state_of(char letter)
{
    switch (letter) {
    case 'R':
        return STATE_RUNNING;
    case 'D':
        return STATE_UNINTERRUPTIBLE;
    case 'T':
        return STATE_STOPPED;
    case 't':
        return STATE_TRACED;
    case 'Z':
    case 'X':
        return STATE_DEAD;
    default:
        return STATE_SLEEPING;
    }
}

static struct syscall_label label_of(unsigned code)
{
    switch (code) {
    case WAIT_NONE:
        return (struct syscall_label){"none"};
    case WAIT_UNREADABLE:
        return (struct syscall_label){"unreadable"};
    case WAIT_OTHER:
        return (struct syscall_label){"other"};
    default:
        return code < WAIT_32_BIT ? syscall_label_of(code - WAIT_NATIVE)
                                  : syscall_label_of_32_bit(code - WAIT_32_BIT);
    }
}

static unsigned read_wait(struct waits *waits, pid_t pid, pid_t tid)
{
    struct blocked_call call;
    int error = blocked_call_read(pid, tid, &call);
    if (error == -EAGAIN) {
        return WAIT_WOKE;
    }
    if (error == -ENOENT || error == -ESRCH) {
        return WAIT_GONE;
    }
    if (error) {
        waits->failure = waits->failure ? waits->failure : -error;
        return WAIT_UNREADABLE;
    }
    if (!call.is_in_call) {
        return WAIT_NONE;
    }
    if (call.number >= CALL_NUMBER_LIMIT) {
        return WAIT_OTHER;
    }
    return (unsigned)call.number + (call.is_32_bit ? WAIT_32_BIT : WAIT_NATIVE);
}

/* A thread that has not run is still in the same call. */
static unsigned find_wait(struct waits *waits, const struct process_view *process,
                          const struct thread_view *thread)
{
    bool ran = process->reread && thread->reread;
    void *known = ran ? NULL : idmap_get(&waits->known, (uint64_t)thread->tid);
    unsigned code =
        known ? (unsigned)(uintptr_t)known : read_wait(waits, process->pid, thread->tid);
    if (code >= WAIT_NONE) {
        idmap_put(&waits->found, (uint64_t)thread->tid, (void *)(uintptr_t)code);
    }
    return code;
}

static void count_call(struct wait_counts *counts, unsigned code)
{
    size_t at = 0;
    while (at < counts->call_count && counts->codes[at] != code) {
        at++;
    }
    if (at >= CALLS_PER_TICK - 1 && code != WAIT_OTHER) {
        count_call(counts, WAIT_OTHER);
        return;
    }
    counts->call_count += at == counts->call_count;
    counts->codes[at] = code;
    counts->calls[at]++;
}

static void count_thread(struct waits *waits, struct wait_counts *counts,
                         const struct process_view *process, const struct thread_view *thread)
{
    enum state state = state_of(thread->state);
    if (state == STATE_SLEEPING || state == STATE_UNINTERRUPTIBLE) {
        unsigned code = find_wait(waits, process, thread);
        if (code >= WAIT_NONE) {
            count_call(counts, code);
        } else {
            state = code == WAIT_WOKE ? STATE_RUNNING : STATE_DEAD;
        }
    }
    if (state != STATE_DEAD) {
        counts->states[state]++;
    }
}

static void count_waits(struct waits *waits, struct wait_counts *counts)
{
    const struct proctree *tree = waits->context->tree;
    for (size_t i = 0; i < proctree_count(tree); i++) {
        const struct process_view *process = proctree_process(tree, i);
        for (size_t j = 0; process->alive && j < process->thread_count; j++) {
            count_thread(waits, counts, process, proctree_thread(process, j));
        }
    }
    struct idmap spare = waits->known;
    waits->known = waits->found;
    idmap_clear(&spare);
    waits->found = spare;
}

static void send_counts(const struct waits *waits, const struct wait_counts *counts, uint64_t t_ns)
{
    struct syscall_label labels[CALLS_PER_TICK];
    const char *names[CALLS_PER_TICK];
    for (size_t i = 0; i < counts->call_count; i++) {
        labels[i] = label_of(counts->codes[i]);
        names[i] = labels[i].text;
    }
    const struct event_value values[] = {
        {.names = state_names, .numbers = counts->states, .count = STATE_COUNT},
        {.names = names, .numbers = counts->calls, .count = counts->call_count},
    };
    channel_send_event(waits->context->events, &(struct event){&waits_event, t_ns, values});
}

/* A tick stands for the time since the one before, but not for a pause in sampling. */
static void add_to_totals(struct waits *waits, const struct wait_counts *counts,
                          const struct sample *sample)
{
    uint64_t t_ns = sample->values[METRIC_T_NS];
    uint64_t elapsed_ns = u64_excess(t_ns, waits->last_tick_ns);
    uint64_t due_ns = sample->period_ns * (sample->missed + 1);
    uint64_t slack_ns = sample->period_ns + waits->last_period_ns;
    uint64_t weight_ns = elapsed_ns > due_ns + slack_ns ? due_ns : elapsed_ns;
    waits->last_tick_ns = t_ns;
    waits->last_period_ns = sample->period_ns;
    waits->ticks++;
    waits->observed_ns += weight_ns;
    for (size_t state = 0; state < STATE_COUNT; state++) {
        waits->states_ns[state] += counts->states[state] * weight_ns;
    }
    for (size_t i = 0; i < counts->call_count; i++) {
        waits->calls_ns[counts->codes[i]] += counts->calls[i] * weight_ns;
    }
}

static void sample_waits(void *state, struct sample *sample)
{
    struct waits *waits = state;
    struct wait_counts counts = {0};
    /* Count at marks too, or we would not learn which threads ran before them. */
    if (sample->trigger != TRIGGER_EXIT) {
        count_waits(waits, &counts);
    }
    if (sample->trigger == TRIGGER_TICK && !waits->context->defers_events) {
        send_counts(waits, &counts, sample->values[METRIC_T_NS]);
    }
    if (sample->trigger == TRIGGER_TICK) {
        add_to_totals(waits, &counts, sample);
    }
}

static void summarize_waits(void *state, cJSON *summary)
{
    const struct waits *waits = state;
    cJSON *part = json_object_at(summary, "waits");
    json_set(part, "ticks", json_u64(waits->ticks));
    json_set(part, "observed_ns", json_u64(waits->observed_ns));
    cJSON *states = json_object_at(part, "states_ns");
    for (size_t i = 0; i < STATE_COUNT; i++) {
        json_set(states, state_names[i], json_u64(waits->states_ns[i]));
    }
    cJSON *calls = json_object_at(part, "syscalls_ns");
    for (unsigned code = WAIT_NONE; code < WAIT_CODE_COUNT; code++) {
        if (waits->calls_ns[code]) {
            json_set(calls, label_of(code).text, json_u64(waits->calls_ns[code]));
        }
    }
    if (waits->failure) {
        struct text reason = {0};
        text_printf(&reason, "/proc/PID/task/TID/syscall: %s", strerror(waits->failure));
        if (waits->failure == EACCES || waits->failure == EPERM) {
            text_add(&reason, " (a non-dumpable process, or kernel.yama.ptrace_scope above 1)");
        }
        summary_set_unavailable(summary, "waits", text_string(&reason));
        text_free(&reason);
    }
}

static int open_waits(struct source_context *context, void **state)
{
    const struct config *config = context->config;
    if (!config->waits) {
        return 0;
    }
    if (!config->use_sample) {
        return source_refuse(config, "--waits counts threads at each tick, but sampling is off");
    }
    struct waits *waits = calloc(1, sizeof *waits);
    if (!waits) {
        return source_refuse(config, "--waits: %s", strerror(ENOMEM));
    }
    waits->context = context;
    *state = waits;
    return 0;
}

static void close_waits(void *state)
{
    struct waits *waits = state;
    idmap_free(&waits->known, NULL);
    idmap_free(&waits->found, NULL);
    free(waits);
}

static bool needs_hold(const struct config *config)
{
    return config->waits;
}

const struct source waits_source = {
    .needs_hold = needs_hold,
    .open = open_waits,
    .sample = sample_waits,
    .summarize = summarize_waits,
    .close = close_waits,
};
