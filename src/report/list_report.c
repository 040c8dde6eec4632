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
#define MAIN_FINDING_IDS 4

static size_t limit(struct report_scope scope, size_t count, size_t usual)
{
    return scope.all ? count : u64_min(count, usual);
}

static bool knows_idle_time(const struct job_list *list)
{
    return list->total.without_grant < list->count;
}

static void add_cpu_cell(struct table *table, uint64_t cpu_ns, struct quality quality)
{
    table_cell(table, "%s%s", cpu_ns == VALUE_UNKNOWN ? "" : quality_sign(quality),
               human_duration(figure_real(cpu_ns)).text);
}

static void add_share_cell(struct table *table, struct use use)
{
    table_cell(table, isnan(use_fraction(use)) ? "n/a" : "%.0f%%", 100 * use_fraction(use));
}

static void print_counts(struct text *out, const struct tally *findings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        text_printf(out, "%s%s (%" PRIu64 ")", i ? ", " : "", findings->entries[i]->key,
                    findings->entries[i]->sum);
    }
}

static void say_count(struct document *document, size_t count, const char *what)
{
    if (count > 0) {
        document_say(document, ", %zu %s", count, what);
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
        document_line(document, NULL, "Idle: %s, or %.0f%% of the CPU time granted",
                      human_duration((double)total->weights.idle_cpu_ns).text,
                      100 * (double)total->weights.idle_cpu_ns / total->efficiency.cpu.granted);
    }
    if (total->without_grant > 0 && total->without_grant < total->jobs) {
        document_say(document, " (not known for %zu run%s)", total->without_grant,
                     plural(total->without_grant));
    }
    size_t shown = limit(scope, total->findings.count, MAIN_FINDING_IDS);
    if (shown > 0) {
        struct text counts = {0};
        print_counts(&counts, &total->findings, shown);
        document_line(document, NULL, "Findings: ");
        move_to_block(document, &counts);
        document_say(document, "%s", shown < total->findings.count ? ", ..." : "");
    }
}

/* A job without a status may have failed, so the count is then unknown or a lower bound. */
static void add_failed_cell(struct table *table, const struct job_group *group)
{
    bool is_known = group->unknown + group->incomplete == 0 || group->failed == group->jobs;
    if (!is_known && group->failed == 0 && group->unknown + group->incomplete == group->jobs) {
        table_cell(table, "n/a");
    } else {
        table_cell(table, "%s%zu", is_known ? "" : ">=", group->failed);
    }
}

static void add_groups(struct document *document, const struct job_list *list, enum job_key by,
                       struct report_scope scope)
{
    static const char *const keys[] = {[JOB_KEY_USER] = "User",
                                       [JOB_KEY_ACCOUNT] = "Account",
                                       [JOB_KEY_NAME] = "Name",
                                       [JOB_KEY_PROGRAM] = "Program"};
    bool has_grants = knows_idle_time(list) || list->total.efficiency.memory.granted > 0;
    const char *const headings[] = {"Runs",
                                    "Failed",
                                    "CPU time",
                                    has_grants ? "Idle CPU" : "Wall time",
                                    has_grants ? "CPU use" : "Mem. needed",
                                    has_grants ? "Mem. use" : ""};
    size_t shown = limit(scope, list->group_count, scope.jobs);
    struct table table = {.omitted = list->group_count - shown};
    table_column(&table, keys[by], ALIGN_NAME);
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++) {
        table_column(&table, headings[i], ALIGN_RIGHT);
    }
    table_column(&table, list->total.findings.count > 0 ? "Main finding" : "", ALIGN_LEFT);
    for (const struct job_group *group = list->groups; group < list->groups + shown; group++) {
        table_cell(&table, "%s", group->key ? group->key : "(none)");
        table_cell(&table, "%zu", group->jobs);
        add_failed_cell(&table, group);
        add_cpu_cell(&table, group->weights.cpu_ns, group->cpu_quality);
        if (has_grants) {
            table_cell(&table, "%s", human_duration(figure_real(group->weights.idle_cpu_ns)).text);
            add_share_cell(&table, group->efficiency.cpu);
            add_share_cell(&table, group->efficiency.memory);
        } else {
            table_cell(&table, "%s", human_duration(figure_real(group->weights.wall_ns)).text);
            table_cell(&table, "%s", human_bytes(figure_real(group->weights.memory_bytes)).text);
            table_cell(&table, "%s", "");
        }
        struct text cell = {0};
        print_counts(&cell, &group->findings, limit(scope, group->findings.count, 1));
        move_to_cell(&table, &cell);
    }
    document_table(document, &table);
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

/* Returns how many findings of that severity the job has; only the first `room` are added. */
static size_t add_findings(struct document *document, const struct job_row *row,
                           enum severity severity, size_t room)
{
    size_t count = 0;
    for (size_t i = 0; i < row->findings.count; i++) {
        if (row->findings.items[i].severity == severity && count++ < room) {
            struct block *block = document_add(document, BLOCK_FINDING, "");
            block->finding = &row->findings.items[i];
            block->is_minor = severity != SEVERITY_ERROR;
            if (row->outcome != OUTCOME_SUCCEEDED) {
                print_outcome(&block->label, row);
            }
            document_say(document, "%s", row->run->path);
        }
    }
    return count;
}

/* Errors in full, and the failures that have no row. */
static void add_failures(struct document *document, const struct job_list *list,
                         struct report_scope scope)
{
    size_t most = limit(scope, list->count, MAIN_FAILURES);
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct job_row *row = &list->rows[i];
        if (add_findings(document, row, SEVERITY_ERROR, count < most ? SIZE_MAX : 0) > 0) {
            count++;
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

static void add_warnings(struct document *document, const struct job_list *list, size_t most)
{
    size_t count = 0;
    for (enum severity severity = SEVERITY_WARNING; severity <= SEVERITY_NOTE; severity++) {
        for (size_t i = 0; i < list->count; i++) {
            count += add_findings(document, &list->rows[i], severity, u64_excess(most, count));
        }
    }
    if (count > most) {
        document_add(document, BLOCK_LINE, NULL)->is_minor = true;
        document_say(document, "... and %zu more findings", count - most);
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
        add_groups(document, list, by, scope);
    } else {
        add_rows(document, list, scope, has_request);
    }
    document_start_part(document, PART_FINDINGS);
    if (by == JOB_KEY_NONE || scope.warnings > 0) {
        add_failures(document, list, scope);
    }
    if (scope.warnings > 0) {
        add_warnings(document, list, scope.warnings);
    }
    if (by == JOB_KEY_NONE) {
        add_scaling(document, &list->scaling, scope);
    }
    if (has_request) {
        report_add_needs(document, &list->needs, " (to fit every run)");
    }
    if (scope.with_data) {
        report_add_list_data(document, list, by);
    }
}
