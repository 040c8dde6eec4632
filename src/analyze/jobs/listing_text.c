/* A list of jobs for people. */
#include "../caveats.h"
#include "listing.h"

#include "timem/base/table.h"
#include "timem/base/wording.h"
#include "timem/report/figures.h"
#include "timem/report/screen.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

/* Without --all. */
#define ROWS_SHOWN 20
#define FAILURES_SHOWN 5
#define SERIES_SHOWN 3
#define FINDINGS_SHOWN 4
#define GROUP_FINDINGS_SHOWN 1
#define COMMAND_WIDTH 32
#define KEY_WIDTH 24

struct printer {
    struct text *out;
    const struct listing *listing;
    bool all;
    struct text cell;
};

static size_t limit(const struct printer *printer, size_t usual)
{
    return printer->all ? SIZE_MAX / 8 : usual;
}

static struct text *fresh_cell(struct printer *printer)
{
    printer->out->failed |= printer->cell.failed;
    text_truncate(&printer->cell, 0);
    return &printer->cell;
}

static void add_cpu_cell(struct table *table, uint64_t cpu_ns, struct quality quality)
{
    table_cell(table, "%s%s", cpu_ns == VALUE_UNKNOWN ? "" : quality_sign(quality),
               human_duration(figure_real(cpu_ns)).text);
}

static void add_share_cell(struct table *table, struct use use)
{
    double percent = 100 * use_fraction(use);
    if (isnan(percent)) {
        table_cell(table, "n/a");
    } else {
        table_cell(table, "%.0f%%", percent);
    }
}

static void print_counts(struct text *out, const struct tally *findings, size_t most)
{
    for (size_t i = 0; i < u64_min(findings->count, most); i++) {
        text_printf(out, "%s%s (%" PRIu64 ")", i ? ", " : "", findings->entries[i]->key,
                    findings->entries[i]->sum);
    }
    text_add(out, findings->count > most ? ", ..." : "");
}

static void print_total(struct printer *printer)
{
    struct text *out = printer->out;
    const struct job_group *total = &printer->listing->total;
    size_t start = out->length;
    text_printf(out, "%zu run%s, %s%s of CPU time in all", total->jobs, plural(total->jobs),
                total->weights.cpu_ns == VALUE_UNKNOWN ? "" : quality_sign(total->cpu_quality),
                human_duration(figure_real(total->weights.cpu_ns)).text);
    if (total->failed > 0) {
        text_printf(out, ", %zu failed", total->failed);
    }
    if (total->incomplete > 0) {
        text_printf(out, ", %zu incomplete", total->incomplete);
    }
    if (total->without_grant < total->jobs) {
        text_printf(out, "\nIdle: %s, or %.0f%% of the CPU time granted",
                    human_duration((double)total->weights.idle_cpu_ns).text,
                    100 * (double)total->weights.idle_cpu_ns / total->efficiency.cpu.granted);
    }
    if (total->without_grant > 0 && total->without_grant < total->jobs) {
        text_printf(out, " (not known for %zu run%s)", total->without_grant,
                    plural(total->without_grant));
    }
    if (total->findings.count > 0) {
        text_add(out, "\nFindings: ");
        print_counts(out, &total->findings, limit(printer, FINDINGS_SHOWN));
    }
    text_add(out, "\n");
    wording_wrap(out, start, SCREEN_COLUMNS, 4);
}

static void note_hidden(struct table *table, size_t count, size_t shown)
{
    if (count > shown) {
        table_note(table, "... and %zu more, which --all shows", count - shown);
    }
}

static void print_groups(struct printer *printer, enum job_key by)
{
    static const char *const keys[] = {[JOB_KEY_USER] = "User",
                                       [JOB_KEY_ACCOUNT] = "Account",
                                       [JOB_KEY_NAME] = "Name",
                                       [JOB_KEY_PROGRAM] = "Program"};
    const struct listing *listing = printer->listing;
    bool has_grants = listing->total.without_grant < listing->count ||
                      listing->total.efficiency.memory.granted > 0;
    const char *const headings[] = {"Runs",
                                    "Failed",
                                    "CPU time",
                                    has_grants ? "Idle CPU" : "Wall time",
                                    has_grants ? "CPU use" : "Most memory",
                                    has_grants ? "Mem. use" : ""};
    struct table table = {0};
    table_column(&table, keys[by], ALIGN_LEFT);
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++) {
        table_column(&table, headings[i], ALIGN_RIGHT);
    }
    table_column(&table, listing->total.findings.count > 0 ? "Main finding" : "", ALIGN_LEFT);
    size_t shown = u64_min(listing->group_count, limit(printer, ROWS_SHOWN));
    for (const struct job_group *group = listing->groups; group < listing->groups + shown;
         group++) {
        wording_add_short(fresh_cell(printer), group->key ? group->key : "(none)",
                          limit(printer, KEY_WIDTH));
        table_cell(&table, "%s", text_string(&printer->cell));
        table_cell(&table, "%zu", group->jobs);
        table_cell(&table, "%zu", group->failed);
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
        struct tally commonest = group->findings;
        commonest.count = u64_min(commonest.count, limit(printer, GROUP_FINDINGS_SHOWN));
        print_counts(fresh_cell(printer), &commonest, commonest.count);
        table_cell(&table, "%s", text_string(&printer->cell));
    }
    note_hidden(&table, listing->group_count, shown);
    table_print(screen_next_part(printer->out), &table);
}

static bool has_several_users(const struct listing *listing)
{
    for (size_t i = 1; i < listing->count; i++) {
        if (listing->rows[i].run->user != listing->rows[0].run->user) {
            return true;
        }
    }
    return false;
}

static void add_run_cell(struct printer *printer, struct table *table, const struct job_row *row)
{
    struct text *cell = fresh_cell(printer);
    text_add(cell, row->run->path);
    if (job_is_rank(&row->run->job) && row->job->count == row->size) {
        text_printf(cell, " (%zu ranks)", row->job->count);
    } else if (job_is_rank(&row->run->job)) {
        text_printf(cell, " (%zu of %" PRIu64 " ranks)", row->job->count, row->size);
    }
    text_add(cell, "  ");
    wording_add_short(cell, row->run->command, limit(printer, COMMAND_WIDTH));
    table_cell(table, "%s", text_string(cell));
}

static void add_row(struct printer *printer, struct table *table, const struct job_row *row,
                    bool with_user)
{
    const struct listing *listing = printer->listing;
    table_cell(table, "%s", with_user && row->run->user ? row->run->user : "");
    add_cpu_cell(table, row->weights.cpu_ns, row->cpu_quality);
    table_cell(table, "%s",
               listing->total.without_grant < listing->count
                   ? human_duration(figure_real(row->weights.idle_cpu_ns)).text
                   : "");
    table_cell(table, "%s", human_duration(figure_real(row->weights.wall_ns)).text);
    table_cell(table, "%s%s", row->memory_is_bound ? "<=" : "",
               human_bytes(figure_real(row->weights.memory_bytes)).text);
    struct text *cell = fresh_cell(printer);
    const struct findings *findings = job_row_findings(row);
    if (!row->complete && !ending_is_failure(&row->run->ending)) {
        text_add(cell, "incomplete");
    } else if (findings->count == 0 || ending_is_failure(&row->run->ending)) {
        ending_print_brief(cell, &row->run->ending);
    }
    for (size_t i = 0; i < findings->count; i++) {
        text_printf(cell, "%s%s", cell->length ? ", " : "", findings->items[i].id);
    }
    table_cell(table, "%s", text_string(cell));
    add_run_cell(printer, table, row);
}

/* With a request, also the row with the most memory, which decides it. */
static void print_rows(struct printer *printer, bool has_request)
{
    const struct listing *listing = printer->listing;
    bool with_user = has_several_users(listing);
    struct table table = {0};
    table_column(&table, with_user ? "User" : "", ALIGN_LEFT);
    table_column(&table, "CPU time", ALIGN_RIGHT);
    table_column(&table, listing->total.without_grant < listing->count ? "Idle CPU" : "",
                 ALIGN_RIGHT);
    table_column(&table, "Wall time", ALIGN_RIGHT);
    table_column(&table, "Memory", ALIGN_RIGHT);
    table_column(&table, "Verdict", ALIGN_LEFT);
    table_column(&table, "File and command", ALIGN_LEFT);
    struct caveats caveats = {0};
    size_t shown = u64_min(listing->count, limit(printer, ROWS_SHOWN));
    for (const struct job_row *row = listing->rows; row < listing->rows + shown; row++) {
        add_row(printer, &table, row, with_user);
        /* An incomplete run's row says why. */
        if (row->complete) {
            caveats_add(&caveats, row->run->path, row->cpu_quality);
        }
    }
    size_t largest = 0;
    while (listing->rows[largest].weights.memory_bytes != listing->total.weights.memory_bytes) {
        largest++;
    }
    if (has_request && largest >= shown) {
        add_row(printer, &table, &listing->rows[largest], with_user);
        table_note(&table, "The last row is the run with the most memory.");
        shown++;
    }
    note_hidden(&table, listing->count, shown);
    table_print(screen_next_part(printer->out), &table);
    caveats_print(printer->out, "", &caveats);
}

/* Errors in full, and the failures that have no row. */
static void print_failures(struct printer *printer)
{
    struct text *out = screen_next_part(printer->out);
    size_t most = limit(printer, FAILURES_SHOWN);
    size_t count = 0;
    for (size_t i = 0; i < printer->listing->count; i++) {
        const struct job_row *row = &printer->listing->rows[i];
        const struct findings *findings = job_row_findings(row);
        bool is_worth_a_line =
            (findings->count > 0 && findings->items->severity == SEVERITY_ERROR) ||
            (i >= limit(printer, ROWS_SHOWN) && ending_is_failure(&row->run->ending));
        if (is_worth_a_line && count++ < most) {
            text_add_printable(out, row->run->path);
            text_add(out, ": ");
            ending_print_brief(out, &row->run->ending);
            text_add(out, "\n");
            size_t start = out->length;
            findings_print(out, findings, "    ", SEVERITY_ERROR);
            wording_wrap(out, start, SCREEN_COLUMNS, 0);
        }
    }
    if (count > most) {
        text_printf(out, "... and %zu more\n", count - most);
    }
}

static void print_series(struct printer *printer, const struct scaling *series)
{
    static const char *const headings[] = {"ranks",     "threads",  "runs",
                                           "wall time", "speed-up", "efficiency"};
    struct table table = {0};
    wording_add_short(fresh_cell(printer), series->points->run->command,
                      limit(printer, 2 * COMMAND_WIDTH));
    table_title(&table, "Scaling of %s:", text_string(&printer->cell));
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
    table_print(screen_next_part(printer->out), &table);
}

static void print_scaling(struct printer *printer)
{
    size_t count = printer->listing->series_count;
    size_t shown = u64_min(count, limit(printer, SERIES_SHOWN));
    for (size_t i = 0; i < shown; i++) {
        print_series(printer, &printer->listing->series[i]);
    }
    if (count > shown) {
        text_printf(printer->out, "... and %zu more command%s, which --all shows\n", count - shown,
                    plural(count - shown));
    }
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
static bool are_related(const struct listing *listing)
{
    const struct loaded_run *first = listing->rows->run;
    for (const struct job_row *row = listing->rows; row < listing->rows + listing->count; row++) {
        const struct loaded_run *run = row->run;
        bool is_same_array = run->job.array_id && run->job.array_id == first->job.array_id;
        if (run->user != first->user || row->size != listing->rows->size ||
            !(is_same_array || differ_only_in_digits(run->command, first->command))) {
            return false;
        }
    }
    return listing->series_count == 0;
}

void listing_print(struct text *out, const struct listing *listing,
                   const struct report_request *request)
{
    struct printer printer = {.out = out, .listing = listing, .all = request->all};
    print_total(&printer);
    if (request->by != JOB_KEY_NONE) {
        print_groups(&printer, request->by);
    } else {
        bool has_request = are_related(listing);
        print_rows(&printer, has_request);
        print_failures(&printer);
        print_scaling(&printer);
        size_t start = screen_next_part(out)->length;
        if (has_request) {
            needs_print_advice(out, &listing->needs, " (to fit every run)");
        }
        screen_wrap_request(out, start);
    }
    text_free(fresh_cell(&printer));
}
