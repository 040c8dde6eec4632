/* The report of a list of jobs. */
#include "parts.h"

#include "timem/base/wording.h"
#include "timem/report/caveats.h"
#include "timem/report/figures.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

/* How many of each are main. */
#define MAIN_FAILURES 5
#define MAIN_SERIES 3
#define MAIN_CHANGES 3
#define MAIN_FINDING_IDS 4

static size_t limit(struct report_scope scope, size_t count, size_t usual)
{
    return scope.all ? count : u64_min(count, usual);
}

static bool knows_idle_time(const struct job_list *list)
{
    return list->total.without_grant < list->count;
}

void add_cpu_cell(struct table *table, uint64_t cpu_ns, struct quality quality)
{
    table_cell(table, "%s%s", cpu_ns == VALUE_UNKNOWN ? "" : quality_sign(quality),
               human_duration(figure_real(cpu_ns)).text);
}

static void say_count(struct document *document, size_t count, const char *what)
{
    if (count > 0) {
        document_say(document, ", %zu %s", count, what);
    }
}

static void add_idle_hours(struct document *document, struct idle_hours idle)
{
    if (idle.gib > 0) {
        document_line(document, NULL, "Idle memory: %s GiB-hours", human_hours(idle.gib).text);
    }
    if (idle.gpu > 0) {
        document_line(document, NULL, "Idle GPUs: %s GPU-hours", human_hours(idle.gpu).text);
    }
}

static void add_total(struct document *document, const struct job_group *total,
                      struct report_scope scope)
{
    document_start_part(document, PART_HEADING);
    document_add(document, BLOCK_TITLE, NULL);
    document_say(document, "%zu run%s", total->jobs, plural(total->jobs));
    document_add(document, BLOCK_OUTCOME, NULL)->is_amiss = total->failed + total->incomplete > 0;
    document_say(document, "%zu run%s, %s%s of CPU time in all", total->jobs, plural(total->jobs),
                 total->weights.cpu_ns == VALUE_UNKNOWN ? "" : quality_sign(total->cpu_quality),
                 human_duration(figure_real(total->weights.cpu_ns)).text);
    say_count(document, total->failed, "failed");
    say_count(document, total->incomplete, "incomplete");
    say_count(document, total->unknown, "without an exit status");
    if (total->without_grant < total->jobs) {
        double hours = weights_idle_hours(total->weights).cpu;
        document_line(
            document, NULL, "Idle: %s%s, or %.0f%% of the CPU time granted",
            (hours < 1 ? human_duration((double)total->weights.idle_cpu_ns) : human_hours(hours))
                .text,
            hours < 1 ? "" : " CPU-hours",
            100 * (double)total->weights.idle_cpu_ns / total->efficiency.cpu.granted);
    }
    if (total->without_grant > 0 && total->without_grant < total->jobs) {
        document_say(document, " (not known for %zu run%s)", total->without_grant,
                     plural(total->without_grant));
    }
    add_idle_hours(document, weights_idle_hours(total->weights));
    size_t shown = limit(scope, total->findings.count, MAIN_FINDING_IDS);
    if (shown > 0) {
        struct text counts = {0};
        print_finding_counts(&counts, &total->findings, shown, scope.is_for_page);
        document_line(document, NULL, "Findings: ");
        move_to_block(document, &counts);
        document_say(document, "%s", shown < total->findings.count ? ", ..." : "");
    }
}

static bool has_several_users(const struct job_list *list)
{
    for (size_t i = 1; i < list->count; i++) {
        if (list->rows[i].run->user != list->rows[0].run->user) {
            return true;
        }
    }
    return false;
}

static bool has_array(const struct job_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->rows[i].run->job.array_task) {
            return true;
        }
    }
    return false;
}

static void add_file_cell(struct table *table, const struct job_row *row)
{
    const char *path = row->run->path;
    if (row->launches.count > 1) {
        table_cell(table, "%s (%zu steps)", path, row->launches.count);
    } else if (!job_identity_is_rank(&row->run->job)) {
        table_cell(table, "%s", path);
    } else if (row->missing == 0) {
        table_cell(table, "%s (%zu ranks)", path, row->found);
    } else {
        table_cell(table, "%s (%zu of %" PRIu64 " ranks)", path, row->found, row->size);
    }
}

static void add_row(struct table *table, const struct job_list *list, const struct job_row *row,
                    bool with_user)
{
    struct weights weights = job_row_weights(row);
    struct text task = {0};
    job_identity_print_task(&task, &row->run->job);
    move_to_cell(table, &task);
    table_cell(table, "%s", with_user && row->run->user ? row->run->user : "");
    add_cpu_cell(table, weights.cpu_ns, row->cpu_quality);
    table_cell(table, "%s",
               knows_idle_time(list) ? human_duration(figure_real(weights.idle_cpu_ns)).text : "");
    table_cell(table, "%s", human_duration(figure_real(weights.wall_ns)).text);
    table_cell(table, "%s%s", row->memory_is_bound ? "<=" : "",
               human_bytes(figure_real(weights.memory_bytes)).text);
    struct text verdict = {0};
    if (row->outcome != OUTCOME_SUCCEEDED || row->findings.count == 0) {
        print_outcome(&verdict, row);
    }
    for (size_t i = 0; i < row->findings.count; i++) {
        text_printf(&verdict, "%s%s", verdict.length ? ", " : "", row->findings.items[i].id);
    }
    move_to_cell(table, &verdict);
    add_file_cell(table, row);
    table_cell(table, "%s", row->run->command);
}

/* The job with the most memory decides a request, so with one it always has a row. */
static void add_rows(struct document *document, const struct job_list *list,
                     struct report_scope scope, bool has_request)
{
    bool with_user = has_several_users(list);
    size_t shown = limit(scope, list->count, scope.jobs);
    struct table table = {.omitted = list->count - shown};
    table_column(&table, has_array(list) ? "Task" : "", ALIGN_LEFT);
    table_column(&table, with_user ? "User" : "", ALIGN_LEFT);
    table_column(&table, "CPU time", ALIGN_RIGHT);
    table_column(&table, knows_idle_time(list) ? "Idle CPU" : "", ALIGN_RIGHT);
    table_column(&table, "Wall time", ALIGN_RIGHT);
    table_column(&table, "Mem. needed", ALIGN_RIGHT);
    table_column(&table, "Verdict", ALIGN_LEFT);
    table_column(&table, "File", ALIGN_LEFT);
    table_column(&table, "Command", ALIGN_NAME);
    struct caveats caveats = {.all = scope.all};
    for (const struct job_row *row = list->rows; row < list->rows + shown; row++) {
        add_row(&table, list, row, with_user);
        /* An incomplete job's verdict already explains its mark. */
        if (row->incomplete == 0 && row->missing == 0) {
            caveats_add(&caveats, row->run->path, row->cpu_quality);
        }
    }
    size_t largest = 0;
    while (job_row_weights(&list->rows[largest]).memory_bytes != list->total.weights.memory_bytes) {
        largest++;
    }
    if (has_request && largest >= shown) {
        add_row(&table, list, &list->rows[largest], with_user);
        table_note(&table, "The last row is the run with the most memory.");
        table.omitted--;
    }
    document_table(document, &table);
    caveats_report(document, &caveats);
}

static bool has_error(const struct job_row *row)
{
    return row->findings.count > 0 && row->findings.items->severity == SEVERITY_ERROR;
}

static void add_errors(struct document *document, const struct job_row *row)
{
    const struct findings *findings = &row->findings;
    for (size_t i = 0; i < findings->count && findings->items[i].severity == SEVERITY_ERROR; i++) {
        struct block *block = document_add(document, BLOCK_FINDING, "");
        block->finding = &findings->items[i];
        if (row->outcome != OUTCOME_SUCCEEDED) {
            print_outcome(&block->label, row);
        }
        document_say(document, "%s", row->run->path);
    }
}

/* Errors in full, and the failures that have no row. */
static void add_failures(struct document *document, const struct job_list *list,
                         struct report_scope scope)
{
    size_t most = limit(scope, list->count, MAIN_FAILURES);
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct job_row *row = &list->rows[i];
        if (has_error(row)) {
            if (count++ < most) {
                add_errors(document, row);
            }
        } else if (row->outcome == OUTCOME_FAILED && i >= limit(scope, list->count, scope.jobs) &&
                   count++ < most) {
            struct text outcome = {0};
            print_outcome(&outcome, row);
            document_line(document, NULL, "%s: ", row->run->path);
            move_to_block(document, &outcome);
        }
    }
    if (count > most) {
        document_line(document, NULL, "... and %zu more", count - most);
    }
}

static void add_changes(struct document *document, const struct changes *changes,
                        struct report_scope scope)
{
    size_t shown = limit(scope, changes->count, MAIN_CHANGES);
    document_start_part(document, PART_FINDINGS);
    for (size_t i = 0; i < shown; i++) {
        document_findings(document, &changes->items[i].findings, SEVERITY_NOTE);
    }
    if (shown < changes->count) {
        document_line(document, NULL, "... and %zu more", changes->count - shown);
    }
}

static void add_series(struct document *document, const struct scaling_series *series)
{
    static const char *const headings[] = {"ranks",     "threads",  "runs",
                                           "wall time", "speed-up", "efficiency"};
    struct table table = {0};
    table_title(&table, "Scaling of %s:", series->points->run->command);
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++) {
        table_column(&table, headings[i], ALIGN_RIGHT);
    }
    for (const struct scaling_point *point = series->points; point < series->points + series->count;
         point++) {
        table_cell(&table, "%" PRIu64, point->ranks);
        table_cell(&table, "%" PRIu64, point->threads);
        table_cell(&table, "%zu", point->runs);
        table_cell(&table, "%s", human_duration((double)point->wall_ns).text);
        table_cell(&table, "%.2f", point->speedup);
        table_cell(&table, "%.0f%%", 100 * point->efficiency);
    }
    document_table(document, &table);
}

static void add_scaling(struct document *document, const struct scaling *scaling,
                        struct report_scope scope)
{
    size_t shown = limit(scope, scaling->count, MAIN_SERIES);
    document_start_part(document, PART_TABLES);
    for (size_t i = 0; i < shown; i++) {
        add_series(document, &scaling->series[i]);
    }
    struct table rest = {.omitted = scaling->count - shown, .row_noun = "command"};
    document_table(document, &rest);
}

static bool differ_only_in_digits(const char *a, const char *b)
{
    for (;; a++, b++) {
        while (isdigit((unsigned char)*a)) {
            a++;
        }
        while (isdigit((unsigned char)*b)) {
            b++;
        }
        if (*a != *b || !*a) {
            return *a == *b;
        }
    }
}

/* One request can serve the tasks of an array, or a command that was run on numbered inputs. */
static bool are_related(const struct job_list *list)
{
    const struct job_run *first = list->rows->run;
    for (const struct job_row *row = list->rows; row < list->rows + list->count; row++) {
        const struct job_run *run = row->run;
        bool is_same_array = run->job.array_id && run->job.array_id == first->job.array_id;
        if (run->user != first->user || row->size != list->rows->size ||
            !(is_same_array || differ_only_in_digits(run->command, first->command))) {
            return false;
        }
    }
    return list->scaling.count == 0;
}

void report_of_list(struct document *document, const struct job_list *list, enum job_key by,
                    struct report_scope scope)
{
    add_total(document, &list->total, scope);
    document_start_part(document, PART_TABLES);
    bool has_request = by == JOB_KEY_NONE && are_related(list);
    if (by != JOB_KEY_NONE) {
        report_add_groups(document, list, by, scope);
    }
    if (scope.is_for_page) {
        report_add_job_table(document, list);
    } else if (by == JOB_KEY_NONE) {
        add_rows(document, list, scope, has_request);
        document_start_part(document, PART_FINDINGS);
        add_failures(document, list, scope);
    }
    add_changes(document, &list->changes, scope);
    if (by == JOB_KEY_NONE) {
        add_scaling(document, &list->scaling, scope);
    }
    if (has_request) {
        report_add_needs(document, &list->needs, " (to fit every run)");
        document_line(document, NULL, "For the next run, which may need more: timem-report advise");
    }
    if (scope.with_data) {
        report_add_list_data(document, list, by);
    }
}
