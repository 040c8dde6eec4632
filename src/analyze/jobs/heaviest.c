#include "heaviest.h"

#include "../caveats.h"
#include "merge.h"

#include "timem/base/number.h"
#include "timem/base/table.h"
#include "timem/base/wording.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define ROWS_SHOWN 20
#define FAILURES_SHOWN 8

struct heaviest_row {
    const struct loaded_run *run; /* the first rank to fail, or else the lowest */
    size_t found;
    uint64_t size;
    bool complete;
    cJSON *ending;
    uint64_t cpu_ns;
    struct quality cpu_quality;
    uint64_t wall_ns;
    uint64_t memory_bytes;
};

static int by_falling_cpu(const void *left, const void *right)
{
    const struct heaviest_row *a = left;
    const struct heaviest_row *b = right;
    /* An unknown time wraps round to come last. */
    if (a->cpu_ns != b->cpu_ns) {
        return a->cpu_ns + 1 < b->cpu_ns + 1 ? 1 : -1;
    }
    return (a->run->order > b->run->order) - (a->run->order < b->run->order);
}

static void add_row(struct heaviest *table, const struct merge *merge)
{
    uint64_t memory = merge->needs.memory_high_bytes;
    table->rows[table->count++] = (struct heaviest_row){
        .run = merge->first_to_fail ? merge->first_to_fail : merge->job->runs[0],
        .found = merge->job->count,
        .size = merge->size,
        .complete = merge->missing == 0 && merge->incomplete == 0,
        .ending = merge_create_exit(merge),
        .cpu_ns = merge_total(merge, COLUMN_CPU_NS),
        .cpu_quality = merge_total_quality(merge, COLUMN_CPU_NS),
        .wall_ns = merge_total(merge, METRIC_T_NS),
        .memory_bytes = memory > 0 ? memory : VALUE_UNKNOWN};
    needs_cover(&table->needs, &merge->needs);
}

bool heaviest_create(struct heaviest *table, const struct jobs *jobs)
{
    *table = (struct heaviest){.rows = calloc(jobs->count, sizeof *table->rows)};
    bool ok = table->rows != NULL;
    for (size_t i = 0; ok && i < jobs->count; i++) {
        struct merge merge;
        ok = merge_job(&merge, &jobs->items[i]);
        if (ok) {
            add_row(table, &merge);
        }
        merge_free(&merge);
    }
    if (ok) {
        qsort(table->rows, table->count, sizeof *table->rows, by_falling_cpu);
    }
    return ok;
}

void heaviest_free(struct heaviest *table)
{
    for (size_t i = 0; i < table->count; i++) {
        cJSON_Delete(table->rows[i].ending);
    }
    free(table->rows);
}

static double or_nan(uint64_t value)
{
    return value == VALUE_UNKNOWN ? NAN : (double)value;
}

static void add_cells(struct table *cells, const struct heaviest_row *row)
{
    struct text text = {0};
    if (row->complete || ending_is_failure(&row->run->ending)) {
        ending_print_brief(&text, &row->run->ending);
    } else {
        text_add(&text, "incomplete");
    }
    table_cell(cells, "%s%s", quality_sign(row->cpu_quality),
               human_duration(or_nan(row->cpu_ns)).text);
    table_cell(cells, "%s", human_duration(or_nan(row->wall_ns)).text);
    table_cell(cells, "%s", human_bytes(or_nan(row->memory_bytes)).text);
    table_cell(cells, "%s", text_string(&text));
    text_truncate(&text, 0);
    if (job_is_rank(&row->run->job)) {
        text_printf(&text, " (%zu of %" PRIu64 " ranks)", row->found, row->size);
    }
    table_cell(cells, "%s%s  %s", row->run->path, text_string(&text), row->run->command);
    text_free(&text);
}

/* The first rows, and the one with the most memory, which decides the request. */
static void print_rows(struct text *out, const struct heaviest *table, size_t largest)
{
    struct table cells = {0};
    table_column(&cells, "CPU time", ALIGN_RIGHT);
    table_column(&cells, "Wall time", ALIGN_RIGHT);
    table_column(&cells, "Memory", ALIGN_RIGHT);
    table_column(&cells, "Ending", ALIGN_LEFT);
    table_column(&cells, "File and command", ALIGN_LEFT);
    for (size_t i = 0; i < u64_min(table->count, ROWS_SHOWN); i++) {
        add_cells(&cells, &table->rows[i]);
    }
    if (largest >= ROWS_SHOWN) {
        add_cells(&cells, &table->rows[largest]);
        table_note(&cells, "The last row is the run with the most memory.");
    }
    size_t hidden = u64_excess(table->count, ROWS_SHOWN + (largest >= ROWS_SHOWN));
    if (hidden > 0) {
        table_note(&cells, "... and %zu more", hidden);
    }
    table_print(out, &cells);
}

static void print_failures(struct text *out, const struct heaviest *table)
{
    size_t count = 0;
    for (size_t i = 0; i < table->count; i++) {
        const struct loaded_run *run = table->rows[i].run;
        bool worth_a_line =
            run->findings.count > 0 || (i >= ROWS_SHOWN && ending_is_failure(&run->ending));
        if (worth_a_line && count++ < FAILURES_SHOWN) {
            text_add(out, count == 1 ? "\n" : "");
            text_add_printable(out, run->path);
            text_add(out, ": ");
            ending_print_brief(out, &run->ending);
            text_add(out, "\n");
            findings_print(out, &run->findings, "    ", SEVERITY_NOTE);
        }
    }
    if (count > FAILURES_SHOWN) {
        text_printf(out, "... and %zu more\n", count - FAILURES_SHOWN);
    }
}

void heaviest_print(struct text *out, const struct heaviest *table)
{
    double cpu_ns = NAN;
    struct quality quality = {0};
    struct caveats caveats = {0};
    size_t failed = 0;
    size_t incomplete = 0;
    size_t largest = 0;
    for (size_t i = 0; i < table->count; i++) {
        const struct heaviest_row *row = &table->rows[i];
        if (row->cpu_ns == VALUE_UNKNOWN) {
            quality = quality_worse(quality, (struct quality){.certainty = CERTAINTY_LOWER_BOUND});
        } else {
            cpu_ns = (isnan(cpu_ns) ? 0 : cpu_ns) + (double)row->cpu_ns;
            quality = quality_worse(quality, row->cpu_quality);
        }
        /* An incomplete run's row says why. */
        if (row->complete) {
            caveats_add(&caveats, row->run->path, row->cpu_quality);
        }
        failed += ending_is_failure(&row->run->ending);
        incomplete += !row->complete;
        largest = row->memory_bytes + 1 > table->rows[largest].memory_bytes + 1 ? i : largest;
    }
    text_printf(out, "%zu run%s, %s%s of CPU time in all", table->count, plural(table->count),
                isnan(cpu_ns) ? "" : quality_sign(quality), human_duration(cpu_ns).text);
    if (failed > 0) {
        text_printf(out, ", %zu failed", failed);
    }
    if (incomplete > 0) {
        text_printf(out, ", %zu incomplete", incomplete);
    }
    text_add(out, "\n\n");
    print_rows(out, table, largest);
    caveats_print(out, "", &caveats);
    print_failures(out, table);
}

cJSON *heaviest_create_json(const struct heaviest *table)
{
    cJSON *result = cJSON_CreateObject();
    json_set(result, "type", json_text("runs"));
    cJSON *rows = json_set(result, "runs", cJSON_CreateArray());
    for (size_t i = 0; i < table->count; i++) {
        const struct heaviest_row *row = &table->rows[i];
        cJSON *entry = json_append(rows, cJSON_CreateObject());
        json_set(entry, "file", json_text(row->run->path));
        json_set(entry, "command_text", json_text(row->run->command));
        json_set(entry, "job_id", json_text(row->run->job.id));
        json_set(entry, "ranks", json_u64(row->found));
        json_set(entry, "complete", cJSON_CreateBool(row->complete));
        json_set(entry, "exit", cJSON_Duplicate(row->ending, true));
        json_set(entry, "t_ns", json_u64(row->wall_ns));
        json_set(entry, "cpu_ns", json_u64(row->cpu_ns));
        if (row->cpu_quality.certainty != CERTAINTY_EXACT) {
            json_set(entry, "cpu_quality", quality_create(row->cpu_quality));
        }
        json_set(entry, "memory_high_bytes", json_u64(row->memory_bytes));
    }
    return result;
}
