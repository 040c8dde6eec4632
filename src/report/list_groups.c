/* A list's groups, as by user: what each wasted, and what would cure its commonest finding. */
#include "parts.h"

#include "timem/base/wording.h"
#include "timem/job/request.h"
#include "timem/report/figures.h"
#include "timem/report/render.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static const char *const key_headings[] = {[JOB_KEY_USER] = "User",
                                           [JOB_KEY_ACCOUNT] = "Account",
                                           [JOB_KEY_NAME] = "Name",
                                           [JOB_KEY_PROGRAM] = "Program"};

struct human human_hours(double hours)
{
    struct human human = {"n/a"};
    if (hours > 0 && hours < 0.005) {
        human = (struct human){"<0.01"};
    } else if (!isnan(hours)) {
        snprintf(human.text, sizeof human.text, "%.*f",
                 hours == 0 || hours >= 10 ? 0
                 : hours >= 1              ? 1
                                           : 2,
                 hours);
    }
    return human;
}

void print_finding_counts(struct text *out, const struct tally *findings, size_t count,
                          bool as_titles)
{
    for (size_t i = 0; i < count && i < findings->count; i++) {
        text_add(out, i ? ", " : "");
        (as_titles ? print_finding_title : text_add)(out, findings->entries[i]->key);
        text_printf(out, " (%" PRIu64 ")", findings->entries[i]->sum);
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

static void add_share_cell(struct table *table, struct use use)
{
    table_cell(table, isnan(use_fraction(use)) ? "n/a" : "%.0f%%", 100 * use_fraction(use));
}

/* The page has every group, and folds those that a terminal would leave out. */
static void start_row(struct table *table, const struct job_list *list, size_t index,
                      struct report_scope scope)
{
    const char *key = list->groups[index].key;
    table->row_kind = scope.is_for_page && index >= SCREEN_ROWS ? ROW_MINOR : ROW_MAIN;
    table_cell(table, "%s", key ? key : "(none)");
}

static void add_ranking(struct document *document, const struct job_list *list, enum job_key by,
                        size_t shown, struct report_scope scope)
{
    struct idle_hours all = weights_idle_hours(list->total.weights);
    bool has_grants = weights_waste(list->total.weights) >= 0;
    const char *const headings[] = {"Runs",
                                    "Failed",
                                    "CPU time",
                                    has_grants ? "CPU use" : "Wall time",
                                    has_grants ? "Idle CPU-h" : "Mem. needed",
                                    isnan(all.gib) ? "" : "GiB-h",
                                    isnan(all.gpu) ? "" : "GPU-h"};
    struct table table = {.omitted = list->group_count - shown};
    table_column(&table, key_headings[by], ALIGN_NAME);
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++) {
        table_column(&table, headings[i], ALIGN_RIGHT);
    }
    table_column(&table, list->total.findings.count > 0 ? "Main finding" : "", ALIGN_LEFT);
    for (size_t i = 0; i < shown; i++) {
        const struct job_group *group = &list->groups[i];
        struct idle_hours idle = weights_idle_hours(group->weights);
        start_row(&table, list, i, scope);
        table_cell(&table, "%zu", group->jobs);
        add_failed_cell(&table, group);
        add_cpu_cell(&table, group->weights.cpu_ns, group->cpu_quality);
        if (has_grants) {
            add_share_cell(&table, group->efficiency.cpu);
            table_cell(&table, "%s", human_hours(idle.cpu).text);
        } else {
            table_cell(&table, "%s", human_duration(figure_real(group->weights.wall_ns)).text);
            table_cell(&table, "%s", human_bytes(figure_real(group->weights.memory_bytes)).text);
        }
        table_cell(&table, "%s", isnan(all.gib) ? "" : human_hours(idle.gib).text);
        table_cell(&table, "%s", isnan(all.gpu) ? "" : human_hours(idle.gpu).text);
        struct text cell = {0};
        print_finding_counts(&cell, &group->findings, 1, scope.is_for_page);
        move_to_cell(&table, &cell);
    }
    document_table(document, &table);
}

static void add_fixes(struct document *document, const struct job_list *list, enum job_key by,
                      size_t shown, struct report_scope scope)
{
    struct table table = {0};
    table_title(&table, "To fix the main finding:");
    table_column(&table, key_headings[by], ALIGN_NAME);
    table_column(&table, "For", ALIGN_NAME);
    table_column(&table, "Change", ALIGN_LEFT);
    size_t count = 0;
    for (size_t i = 0; i < shown; i++) {
        struct group_fix fix = job_group_find_fix(list, &list->groups[i], by);
        if (!fix.row || (fix.covered == 0 && fix.finding->remedy.length == 0)) {
            continue;
        }
        const char *name = job_row_name(fix.row) ? job_row_name(fix.row) : "";
        struct text change = {0};
        start_row(&table, list, i, scope);
        if (fix.covered > 0) {
            table_cell(&table, "%zu run%s of %s", fix.covered, plural(fix.covered), name);
            text_add(&change, fix.needs.cut_short == CUT_SHORT_NO ? "Request" : "Request at least");
            request_print_parts(&change, &fix.needs, REQUEST_ALL);
        } else {
            const char *id = fix.row->run->job.id;
            table_cell(&table, "%s%s%s%s", id ? "job " : "", id ? id : "", id ? " of " : "", name);
            text_add(&change, fix.finding->remedy.data);
        }
        move_to_cell(&table, &change);
        count++;
    }
    if (count > 0) {
        document_start_part(document, PART_TABLES);
        document_table(document, &table);
    }
    table_free(&table);
}

void report_add_groups(struct document *document, const struct job_list *list, enum job_key by,
                       struct report_scope scope)
{
    size_t shown =
        scope.all || scope.is_for_page ? list->group_count : u64_min(list->group_count, scope.jobs);
    add_ranking(document, list, by, shown, scope);
    add_fixes(document, list, by, shown, scope);
}
