/* --programs and --commands: which programs the job ran, and what each used. */
#include "timem/sources/source.h"
#include "timem/tables/programs.h"

#include "collector.h"
#include "exec_id.h"
#include "program_events.h"
#include "timem/base/array.h"
#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/sources/perf.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EVENT_BUFFER_BYTES ((size_t)64 * 1024)
#define EVENT_BUFFER_COUNT 128

/* Running commands report after each fiftieth of the run so far, within these limits. */
#define REPORT_INTERVAL_MIN_NS (90 * NS_PER_MS)
#define REPORT_INTERVAL_MAX_NS NS_PER_S
#define REPORTS_IN_RUN 50

struct holder {
    pid_t pid;
    struct account *account; /* NULL until the process table has said */
    char name[PROGRAM_NAME_SIZE];
    uint64_t rss_bytes;
};

/* The processes in the sample with the most resident memory. For the sampling thread only. */
struct peak {
    uint64_t rss_bytes;
    uint64_t t_ns;
    struct holder *holders;
    size_t count;
    size_t capacity;
    bool lacks_accounts;
};

struct programs {
    const struct source_context *context;
    struct tasks *tasks; /* NULL where perf events are forbidden */
    struct perf_reason fallback;
    struct peak peak;
    struct collector *collector;
    uint64_t last_sample_boot_ns;

    pthread_mutex_t lock; /* guards what follows, and the draining of the tasks */
    struct accounts accounts;
    struct commands commands;
    uint64_t reported_ns;
    struct process_table *table;
    struct channel *events;
    struct program_events program_events;
};

static void send_event(void *state, const struct event *event)
{
    const struct programs *programs = state;
    channel_send_event(programs->events, event);
}

static void close_source(void *state)
{
    struct programs *programs = state;
    tasks_close(programs->tasks);
    process_table_destroy(programs->table);
    commands_free(&programs->commands);
    accounts_free(&programs->accounts);
    pthread_mutex_destroy(&programs->lock);
    free(programs->peak.holders);
    free(programs);
}

static int open_source(struct source_context *context, void **state)
{
    if (!context->config->programs) {
        return 0;
    }
    struct programs *programs = calloc(1, sizeof *programs);
    if (!programs) {
        return source_refuse(context->config, "--programs: out of memory");
    }
    programs->context = context;
    programs->peak.t_ns = VALUE_UNKNOWN;
    pthread_mutex_init(&programs->lock, NULL);
    unsigned percent = context->config->profile_freq > 0 ? 100 - PERF_PROFILE_PERCENT : 100;
    int error = tasks_open(context->pid, percent, context->config->commands, &programs->tasks);
    if (error) {
        programs->fallback = perf_explain(error);
        source_warn(context->config->optional.programs,
                    "--programs will see only the processes that a sample finds: %s",
                    programs->fallback.text);
    }
    struct process_table_setup setup = {
        .clock_parts = error ? 0 : tasks_clock_parts(programs->tasks),
        .command = context->pid,
        .command_parent = getpid(),
        .identify = exec_id_read,
        .send = send_event,
        .context = programs,
        .commands = context->config->commands ? &programs->commands : NULL,
    };
    programs->commands = (struct commands){.send = send_event, .context = programs};
    programs->accounts.has_wall = context->config->commands;
    programs->table = process_table_create(&setup, &programs->accounts);
    programs->events = channel_open(context->channels, EVENT_BUFFER_BYTES, EVENT_BUFFER_COUNT);
    *state = programs;
    if (!programs->table || (context->channels && !programs->events)) {
        return source_refuse(context->config, "--programs: out of memory");
    }
    return 0;
}

static void start(void *state)
{
    struct programs *programs = state;
    if (!programs->tasks && !programs->context->config->commands) {
        return;
    }
    struct collector_setup setup = {programs->tasks, programs->table, &programs->lock,
                                    programs->context->start_ns};
    int error = collector_start(&setup, &programs->collector);
    if (error) {
        log_warning("--programs may lose processes between ticks, and no arguments can be read: "
                    "cannot start a thread: %s",
                    strerror(-error));
    }
}

static void stop(void *state)
{
    struct programs *programs = state;
    if (programs->collector) {
        collector_stop(programs->collector);
        programs->collector = NULL;
    }
}

static bool is_report_due(const struct programs *programs, const struct sample *sample)
{
    uint64_t t_ns = sample->values[METRIC_T_NS];
    uint64_t interval_ns =
        u64_min(u64_max(t_ns / REPORTS_IN_RUN, REPORT_INTERVAL_MIN_NS), REPORT_INTERVAL_MAX_NS);
    return sample->trigger != TRIGGER_TICK ||
           (!programs->context->defers_events && t_ns >= programs->reported_ns + interval_ns);
}

static void update_table(struct programs *programs, const struct sample *sample)
{
    const struct source_context *context = programs->context;
    uint64_t t_ns = sample->values[METRIC_T_NS];
    if (programs->tasks) {
        tasks_drain(programs->tasks, programs->table, context->start_ns);
    }
    for (size_t i = 0; i < proctree_count(context->tree); i++) {
        const struct process_view *view = proctree_process(context->tree, i);
        struct sampled_process sampled = {.view = *view,
                                          .t_ns = t_ns,
                                          .born_ns = u64_excess(view->start_ns, context->start_ns),
                                          .first = view->start_ns > programs->last_sample_boot_ns};
        if (view->start_ns > 0) { /* or it has never been read */
            process_table_observe(programs->table, &sampled);
        }
    }
    process_table_end_sample(programs->table, t_ns);
    if (sample->trigger == TRIGGER_EXIT) {
        process_table_finish(programs->table, t_ns);
    } else if (context->config->commands && is_report_due(programs, sample)) {
        process_table_report_commands(programs->table, t_ns);
        programs->reported_ns = t_ns;
    }
    if (programs->collector && process_table_awaiting(programs->table) > 0) {
        collector_wake(programs->collector);
    }
    program_events_send(&programs->program_events, &programs->accounts, sample, programs->events,
                        programs->context->defers_events);
}

static uint64_t sum_rss(const struct proctree *tree)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < proctree_count(tree); i++) {
        sum += proctree_process(tree, i)->rss_bytes;
    }
    return sum;
}

/* Between vfork and exec, a child shows its parent's memory, which the job's total counts once. */
static bool looks_like_vfork(const struct proctree *tree, const struct process_view *view)
{
    const struct process_view *parent = proctree_find(tree, view->parent_pid);
    return parent && parent->vm_bytes == view->vm_bytes;
}

static void note_peak(struct peak *peak, const struct proctree *tree, const struct sample *sample)
{
    uint64_t rss_bytes = sample->values[METRIC_RSS_BYTES];
    if (rss_bytes == VALUE_UNKNOWN || rss_bytes <= peak->rss_bytes) {
        return;
    }
    peak->rss_bytes = rss_bytes;
    peak->t_ns = sample->values[METRIC_T_NS];
    peak->count = 0;
    peak->lacks_accounts = true;
    if (!ARRAY_RESERVE(peak->holders, peak->capacity, proctree_count(tree))) {
        return;
    }
    uint64_t counted_twice = u64_excess(sum_rss(tree), rss_bytes);
    for (size_t i = 0; i < proctree_count(tree); i++) {
        const struct process_view *view = proctree_process(tree, i);
        if (view->rss_bytes <= counted_twice && looks_like_vfork(tree, view)) {
            counted_twice -= view->rss_bytes;
        } else if (view->rss_bytes > 0) {
            struct holder *holder = &peak->holders[peak->count++];
            *holder = (struct holder){.pid = view->pid, .rss_bytes = view->rss_bytes};
            memcpy(holder->name, view->name, sizeof holder->name);
        }
    }
}

static void find_holders(struct peak *peak, const struct process_table *table)
{
    bool lacked = peak->lacks_accounts;
    peak->lacks_accounts = false;
    for (size_t i = 0; lacked && i < peak->count; i++) {
        struct holder *holder = &peak->holders[i];
        if (!holder->account) {
            holder->account = process_table_account_of(table, holder->pid, peak->t_ns);
            peak->lacks_accounts |= !holder->account;
        }
    }
}

static void sample_programs(void *state, struct sample *sample)
{
    struct programs *programs = state;
    note_peak(&programs->peak, programs->context->tree, sample);
    /* A tick never waits for the collector's lock; the next tick makes up for it. The exit sample
     * comes after `stop`, and always gets the lock. */
    if (pthread_mutex_trylock(&programs->lock) == 0) {
        update_table(programs, sample);
        find_holders(&programs->peak, programs->table);
        pthread_mutex_unlock(&programs->lock);
    }
    programs->last_sample_boot_ns = clock_boot_ns();
}

static const char *method_of(const struct programs *programs)
{
    return programs->tasks ? "perf" : "sampling";
}

static void describe(void *state, cJSON *header)
{
    json_set(json_object_at(header, "programs"), "method", json_text(method_of(state)));
}

static void summarize(void *state, cJSON *summary)
{
    struct programs *programs = state;
    const struct peak *peak = &programs->peak;
    for (size_t i = 0; i < peak->count; i++) {
        /* The name in /proc differs only for a step, or a process that renamed itself. */
        struct tally_entry *entry = tally_find(&programs->accounts.by_name, peak->holders[i].name);
        struct account *named = entry ? entry->data : &programs->accounts.other;
        struct account *account = peak->holders[i].account ? peak->holders[i].account : named;
        account->rss_at_peak_bytes += peak->holders[i].rss_bytes;
        account->processes_at_peak++;
    }
    bool has_peak = json_get_u64(json_get(summary, "totals"), "rss_bytes") != VALUE_UNKNOWN;
    accounts_summarize(&programs->accounts, summary, has_peak);

    bool exact = true;
    uint64_t lost = programs->tasks ? tasks_lost(programs->tasks, programs->table, &exact) : 0;
    cJSON *quality = json_object_at(summary, "programs_quality");
    json_set(quality, "method", json_text(method_of(programs)));
    json_set(quality, "reason", json_text(programs->tasks ? NULL : programs->fallback.text));
    json_set(quality, "lost_records", json_u64(lost));
    json_set(quality, "lost_records_exact", cJSON_CreateBool(exact));
    json_set(quality, "unwatched_cpu_ns",
             json_u64(programs->tasks ? tasks_unwatched_ns(programs->tasks) : 0));
    json_set(quality, "peak_t_ns", json_u64(has_peak ? peak->t_ns : VALUE_UNKNOWN));
    if (programs->context->config->commands) {
        json_set(quality, "missed_arguments",
                 json_u64(process_table_missed_arguments(programs->table)));
        row_write(&costliest_type, &programs->commands.costliest, summary);
    }
}

static bool needs_hold(const struct config *config)
{
    return config->programs;
}

const struct source programs_source = {
    .needs_hold = needs_hold,
    .open = open_source,
    .describe = describe,
    .start = start,
    .sample = sample_programs,
    .give_up = stop,
    .stop = stop,
    .summarize = summarize,
    .close = close_source,
};
