/* Which files and mounts take the job's I/O, and how their servers answer. Once the job reads,
 * writes or waits for storage, a worker looks now and then; the sampling thread sends its results.
 */
#include "timem/sources/source.h"
#include "positions.h"
#include "servers.h"
#include "timem/base/worker.h"
#include "timem/model/amount.h"
#include "timem/sources/proctree.h"

#include <stdlib.h>
#include <sys/utsname.h>

/* A look follows either this much I/O, or so many ticks with a thread that waits for storage. */
#define LOOK_AFTER_BYTES (1 << 20)
#define LOOK_AFTER_WAITS 3
#define PROCESS_BYTES (64 << 10) /* a process that moved less is left out */

/* Looks may take the allowance, and one part in COST_DIVISOR of the time. Beyond that, as after a
 * long table of mounts, there is one whenever the run's age has doubled. */
#define ALLOWANCE_NS (2 * NS_PER_MS)
#define COST_DIVISOR 5000
#define SPACING_NS (100 * NS_PER_MS)

#define CHOSEN_MAX 16
#define EVENTS_MAX 8

/* The worker owns this while it is busy. */
struct survey {
    struct worker worker;
    uint64_t t_ns;
    bool is_last;
    struct io_process *chosen[CHOSEN_MAX];
    size_t chosen_count;

    struct io_process processes[256]; /* by pid; a process takes over the place of another */
    struct positions positions;
    struct utsname system;
    uint64_t cost_ns; /* of the thread, apart from reading servers' counts */
    uint64_t servers_cost_ns;
    uint64_t reported_ns;

    /* What is yet to be sent, and the totals, which have it already. */
    struct row_list file_events, server_events;
    struct open_files files;
    struct file_servers servers;
};

struct file_source {
    const struct source_context *context;
    struct survey *survey; /* NULL until the first look, and once it cannot be used */
    bool is_off;
    uint64_t t_ns;
    uint64_t chars; /* of the job, at the last look */
    size_t waits;
    size_t next_process;
};

static bool owes_files(const struct survey *survey, uint64_t t_ns)
{
    return survey->positions.traced.count > 0 &&
           t_ns - survey->reported_ns >= u64_max(NS_PER_S, t_ns / 64);
}

/* Rows that are too small for an event go on growing, and may get one later. */
static void report_files(struct survey *survey)
{
    struct row_list *traced = &survey->positions.traced;
    row_list_rank(traced, &file_io_type, survey->is_last ? file_io_type.stored_max : EVENTS_MAX);
    for (size_t i = 0; i < traced->count; i++) {
        struct file_io *row = traced->entries[i].row;
        row->from_ns = survey->reported_ns;
        if (traced->entries[i].is_top &&
            row_list_append(&survey->file_events, &file_io_type, row)) {
            open_files_add(&survey->files, row);
            row->read_bytes = row->written_bytes = 0;
            row->possible_bytes = VALUE_UNKNOWN;
        }
    }
    row_list_cut(traced, &file_io_type, file_io_type.stored_max);
    survey->reported_ns = survey->t_ns;
}

/* Lustre has a file for each of hundreds of servers, so readings are ever further apart. */
static void report_server(struct survey *survey, struct mount *mount)
{
    struct file_server server = {survey->system.nodename, mount->info.point, mount->info.type,
                                 mount->counted_ns,
                                 .observed_ns = survey->t_ns - mount->counted_ns};
    if (mount->counted_ns && !survey->is_last &&
        server.observed_ns < u64_max(2 * NS_PER_S, survey->t_ns / 4)) {
        return;
    }
    bool had_reading = mount->has_reading;
    struct server_counts before = mount->counts;
    mount->has_reading = server_has_counts(&mount->info) && server_read(&mount->info, &server);
    mount->counts = server.counts;
    mount->counted_ns = survey->t_ns;
    server.counts = server_counts_since(server.counts, before);
    if (had_reading && mount->has_reading &&
        row_list_append(&survey->server_events, &file_server_type, &server)) {
        file_servers_add(&survey->servers, &server);
    }
}

static void look(void *state)
{
    struct survey *survey = state;
    for (size_t i = 0; i < survey->chosen_count; i++) {
        positions_look(&survey->positions, survey->chosen[i]);
    }
    if (survey->is_last || owes_files(survey, survey->t_ns)) {
        report_files(survey);
    }
    uint64_t spent_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    survey->cost_ns = u64_excess(spent_ns, survey->servers_cost_ns);
    for (struct mount *mount = survey->positions.mounts.last; mount; mount = mount->next) {
        if (mount->is_used) {
            report_server(survey, mount);
        }
    }
    survey->servers_cost_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - spent_ns;
}

static void destroy(void *state)
{
    struct survey *survey = state;
    positions_free(&survey->positions);
    row_list_free(&survey->file_events, &file_io_type);
    row_list_free(&survey->server_events, &file_server_type);
    row_free(&open_files_type, &survey->files);
    row_free(&file_servers_type, &survey->servers);
    free(survey);
}

static bool waits_for_storage(const struct process_view *process)
{
    for (size_t i = 0; i < process->thread_count; i++) {
        if (proctree_thread(process, i)->state == 'D') {
            return true;
        }
    }
    return false;
}

/* Where there are too many processes, they take turns. */
static void choose_processes(struct file_source *source)
{
    struct survey *survey = source->survey;
    const struct proctree *tree = source->context->tree;
    size_t count = proctree_count(tree);
    survey->t_ns = source->t_ns;
    survey->chosen_count = 0;
    for (size_t i = 0; i < count && survey->chosen_count < CHOSEN_MAX; i++) {
        const struct process_view *view = proctree_process(tree, source->next_process++ % count);
        struct io_process *process =
            &survey->processes[(size_t)view->pid % ARRAY_LENGTH(survey->processes)];
        bool is_known = process->pid == view->pid && process->start_ns == view->start_ns;
        uint64_t chars = view->own.read_chars + view->own.written_chars;
        if (!view->alive || !view->knows_io ||
            (chars < (is_known ? process->chosen_at_chars : 0) + PROCESS_BYTES &&
             !waits_for_storage(view))) {
            continue;
        }
        if (!is_known) {
            *process = (struct io_process){view->pid, view->start_ns,
                                           .has_counts = !view->predates_attach};
        }
        process->chosen_at_chars = chars;
        process->has_reaped = view->children.minor_faults > 0;
        survey->chosen[survey->chosen_count++] = process;
    }
}

static void send_rows(const struct file_source *source, struct row_list *rows,
                      const struct row_type *type, const struct event_type *event)
{
    for (size_t i = 0; i < rows->count; i++) {
        row_send(type, rows->entries[i].row, source->context->events, event, source->t_ns);
    }
    if (rows->count > 0) {
        row_list_free(rows, type);
    }
}

static void send_results(const struct file_source *source)
{
    send_rows(source, &source->survey->file_events, &file_io_type, &open_file_event);
    send_rows(source, &source->survey->server_events, &file_server_type, &file_server_event);
}

static void start_survey(struct file_source *source)
{
    static const struct worker_type type = {"timem-files", look, .runs_on_request = true};
    source->survey = calloc(1, sizeof *source->survey);
    source->is_off = !source->survey || uname(&source->survey->system) != 0 ||
                     worker_start(&source->survey->worker, &type, source->survey) < 0;
}

static void take_sample(void *state, struct sample *sample)
{
    struct file_source *source = state;
    uint64_t t_ns = source->t_ns = sample->values[METRIC_T_NS];
    uint64_t chars = amount_sum(amount_sum(0, sample->values[METRIC_READ_CHARS]),
                                sample->values[METRIC_WRITTEN_CHARS]);
    source->waits += proctree_thread_states(source->context->tree)->uninterruptible > 0;
    struct survey *survey = source->survey;
    /* A request that came just before worker_stop is never served. */
    if (survey && worker_is_started(&survey->worker) && worker_is_busy(&survey->worker)) {
        return;
    }
    if (survey) {
        send_results(source);
    }
    bool is_wanted = chars >= source->chars + LOOK_AFTER_BYTES ||
                     source->waits >= LOOK_AFTER_WAITS || (survey && owes_files(survey, t_ns));
    if (source->is_off || sample->trigger == TRIGGER_EXIT || !is_wanted ||
        t_ns < (survey ? survey->t_ns : 0) + SPACING_NS ||
        (survey && survey->cost_ns > ALLOWANCE_NS + t_ns / COST_DIVISOR &&
         t_ns < 2 * survey->t_ns)) {
        return;
    }
    if (!survey) {
        start_survey(source);
    }
    if (!source->is_off) {
        source->chars = chars;
        source->waits = 0;
        choose_processes(source);
        worker_submit(&source->survey->worker);
    }
}

/* The last look has a thread too, since a Lustre client that is in trouble may hold its locks. */
static void stop(void *state)
{
    static const struct worker_type last = {.name = "timem-files", .run = look};
    struct file_source *source = state;
    struct survey *survey = source->survey;
    bool is_usable = survey && worker_stop(&survey->worker, WORKER_STOP_LIMIT_NS);
    if (is_usable && !source->is_off) {
        source->t_ns = u64_max(source->t_ns, clock_boot_ns() - source->context->start_ns);
        choose_processes(source);
        survey->is_last = true;
        is_usable = worker_start(&survey->worker, &last, survey) < 0 ||
                    worker_stop(&survey->worker, WORKER_STOP_LIMIT_NS);
    }
    if (survey && !is_usable) {
        worker_dispose(&survey->worker, destroy, survey);
        source->survey = NULL;
    }
    source->is_off = true;
}

static void summarize(void *state, cJSON *summary)
{
    struct survey *survey = ((struct file_source *)state)->survey;
    if (survey && survey->files.files.count > 0) {
        open_files_summarize(&survey->files, summary);
    }
    if (survey && survey->servers.rows.count > 0) {
        row_write(&file_servers_type, &survey->servers, summary);
    }
}

static void close_source(void *state)
{
    struct file_source *source = state;
    source->is_off = true;
    stop(source);
    if (source->survey) {
        destroy(source->survey);
    }
    free(source);
}

static int open_source(struct source_context *context, void **state)
{
    struct file_source *source = calloc(1, sizeof *source);
    if (source) {
        source->context = context;
    }
    *state = source;
    return 0;
}

const struct source open_files_source = {.open = open_source,
                                         .sample = take_sample,
                                         .stop = stop,
                                         .summarize = summarize,
                                         .close = close_source};
