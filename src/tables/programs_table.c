#include "section.h"

#include "timem/base/wording.h"
#include "timem/model/quality.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define ROWS_SHOWN 12
#define HOLDERS_SHOWN 4
#define NAME_COLUMNS 40

/* As reals: a recording may hold any number. NaN where not known. */
struct amounts {
    double runs, cpu_ns, read_chars, written_chars;
    double wall_ns; /* the one that does not add up */
};

static bool is_known(double value)
{
    return !isnan(value);
}

static struct amounts amounts_of(const cJSON *row)
{
    return (struct amounts){json_get_real(row, "runs"), json_get_real(row, "cpu_ns"),
                            json_get_real(row, "read_chars"), json_get_real(row, "written_chars"),
                            json_get_real(row, "wall_ns")};
}

static double sum_known(double a, double b)
{
    if (is_known(a) && is_known(b)) {
        return a + b;
    }
    return is_known(a) ? a : b;
}

static void add_amounts(struct amounts *sum, struct amounts more)
{
    sum->runs = sum_known(sum->runs, more.runs);
    sum->cpu_ns = sum_known(sum->cpu_ns, more.cpu_ns);
    sum->read_chars = sum_known(sum->read_chars, more.read_chars);
    sum->written_chars = sum_known(sum->written_chars, more.written_chars);
}

static const char *name_of(const cJSON *row)
{
    const char *name = json_get_text(row, "name");
    return name ? name : "?";
}

static void add_cell(struct table *table, struct human (*format)(double), double value)
{
    table_cell(table, "%s", value >= 0 ? format(value).text : "-");
}

/* While some I/O is unattributed, any program may own it. */
static void add_io_cell(struct table *table, double bytes, double unattributed)
{
    if (unattributed == 0) {
        add_cell(table, human_bytes, bytes);
    } else {
        table_cell(table, "%s%s", bytes > 0 ? ">=" : "-", bytes > 0 ? human_bytes(bytes).text : "");
    }
}

static const char *const headings[] = {"program", "runs",     "wall", "CPU",
                                       "share",   "peak RSS", "read", "written"};

static void add_row(struct table *table, const char *name, struct amounts amounts, double peak,
                    double total_ns, const struct amounts *unattributed)
{
    struct text cell = {0};
    wording_add_short(&cell, name, NAME_COLUMNS);
    table_cell(table, "%s", text_string(&cell));
    text_free(&cell);
    if (amounts.runs > 0) {
        table_cell(table, "%.0f", amounts.runs);
    } else {
        table_cell(table, "-");
    }
    if (table->column_count == ARRAY_LENGTH(headings)) {
        add_cell(table, human_duration, amounts.wall_ns);
    }
    add_cell(table, human_duration, amounts.cpu_ns);
    if (amounts.cpu_ns >= 0 && total_ns > 0) {
        table_cell(table, "%.1f%%", 100 * amounts.cpu_ns / total_ns);
    } else {
        table_cell(table, "-");
    }
    add_cell(table, human_bytes, peak);
    add_io_cell(table, amounts.read_chars, unattributed->read_chars);
    add_io_cell(table, amounts.written_chars, unattributed->written_chars);
}

static void add_rows(struct table *table, const cJSON *rows, const cJSON *remainder)
{
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++) {
        if (strcmp(headings[i], "wall") != 0 || json_get(rows->child, "wall_ns")) {
            table_column(table, headings[i], i == 0 ? ALIGN_LEFT : ALIGN_RIGHT);
        }
    }
    struct amounts left = amounts_of(remainder);
    double total_ns = left.cpu_ns > 0 ? left.cpu_ns : 0;
    for (const cJSON *row = rows->child; row; row = row->next) {
        total_ns = sum_known(total_ns, json_get_real(row, "cpu_ns"));
    }
    /* One row is no longer than the line that would stand for it. */
    int count = cJSON_GetArraySize(rows);
    int shown = count <= ROWS_SHOWN + 1 ? count : ROWS_SHOWN;
    const cJSON *row = rows->child;
    for (int i = 0; row && i < shown; i++, row = row->next) {
        add_row(table, name_of(row), amounts_of(row), json_get_real(row, "peak_rss_bytes"),
                total_ns, &left);
    }
    if (row) {
        struct amounts rest = amounts_of(NULL);
        double peak = -1;
        for (; row; row = row->next) {
            add_amounts(&rest, amounts_of(row));
            double its_peak = json_get_real(row, "peak_rss_bytes");
            peak = its_peak > peak ? its_peak : peak;
        }
        char label[NUMBER_SIZE];
        snprintf(label, sizeof label, "(%d more)", count - shown);
        add_row(table, label, rest, peak, total_ns, &left);
    }
    add_row(table, "(unattributed)", left, -1, total_ns, &(struct amounts){0});
    if (left.cpu_ns < -0.02 * total_ns) {
        table_note(table,
                   "The rows exceed the job's CPU total by %s: they also count children that "
                   "nobody waited for, and time stolen from a virtual machine",
                   human_duration(-left.cpu_ns).text);
    }
}

/* The row with the most memory at the peak that is not among the first `count` of `taken`. */
static const cJSON *next_holder(const cJSON *rows, const cJSON *const *taken, size_t count)
{
    const cJSON *best = NULL;
    double most = 0;
    for (const cJSON *row = rows->child; row; row = row->next) {
        double held = json_get_real(row, "rss_at_peak_bytes");
        size_t i = 0;
        while (i < count && taken[i] != row) {
            i++;
        }
        if (i == count && held > most) {
            best = row;
            most = held;
        }
    }
    return best;
}

static void add_holders(struct table *table, const cJSON *rows, const cJSON *summary)
{
    double peak = json_get_real(json_get(summary, "totals"), "rss_bytes");
    double t_ns = json_get_real(json_get(summary, "programs_quality"), "peak_t_ns");
    if (!is_known(peak) || !is_known(t_ns) || !next_holder(rows, NULL, 0)) {
        return;
    }
    struct text line = {0};
    text_printf(&line, "At the memory peak (%s after %s): ", human_bytes(peak).text,
                human_duration(t_ns).text);
    const cJSON *taken[HOLDERS_SHOWN];
    for (size_t i = 0; i < HOLDERS_SHOWN && (taken[i] = next_holder(rows, taken, i)); i++) {
        double held = json_get_real(taken[i], "rss_at_peak_bytes");
        double processes = json_get_real(taken[i], "processes_at_peak");
        text_add(&line, i ? ", " : "");
        text_add(&line, name_of(taken[i]));
        text_printf(&line, " %s", human_bytes(held).text);
        if (processes > 1) {
            text_printf(&line, " in %.0f processes", processes);
        }
        peak -= held;
    }
    if (peak > 0) {
        text_printf(&line, ", others %s", human_bytes(peak).text);
    }
    table_note(table, "%s", text_string(&line));
    text_free(&line);
}

static void add_losses(struct table *table, const cJSON *quality)
{
    int64_t lost = json_get_i64(quality, "lost_records", 0);
    const cJSON *is_exact = json_get(quality, "lost_records_exact");
    uint64_t unwatched_ns = amount_get(quality, "unwatched_cpu_ns");
    uint64_t stopped_ns = amount_get(quality, "stopped_cpu_ns");
    uint64_t missed = amount_get(quality, "missed_arguments");
    if (missed > 0) {
        table_note(table,
                   "Arguments were missed for %" PRIu64
                   " run%s, counted under the program's name alone",
                   missed, plural(missed));
    }
    if (unwatched_ns > 0) {
        table_note(table, "Runs may be missing: %s on CPUs without a buffer; raise `ulimit -l`",
                   human_duration((double)unwatched_ns).text);
    }
    if (stopped_ns > 0) {
        table_note(table, "Only samples saw %s: " PERF_STOPPED_CAUSE,
                   human_duration((double)stopped_ns).text);
    }
    if (lost > 0) {
        table_note(table,
                   "%s%" PRId64 " of the kernel's records were lost: some runs are missing, "
                   "or booked to their parent's program",
                   cJSON_IsTrue(is_exact) ? "" : "At least ", lost);
    } else if (cJSON_IsFalse(is_exact) && unwatched_ns == 0) {
        table_note(table, "The kernel's last records may have been lost");
    }
}

void programs_tabulate(struct table *table, const cJSON *summary)
{
    const cJSON *rows = json_get(summary, "programs");
    const cJSON *quality = json_get(summary, "programs_quality");
    if (!cJSON_IsArray(rows)) {
        return;
    }
    const char *method = json_get_text(quality, "method");
    const char *basis = "every process, from perf events; memory and I/O are lower bounds";
    if (!method || strcmp(method, "perf") != 0) {
        basis = "from samples alone, which miss short processes";
    } else if (amount_get(quality, "stopped_cpu_ns") > 0) {
        basis = "partly from samples, which miss short processes";
    }
    table_title(table, "Programs (%s):", basis);
    add_rows(table, rows, json_get(summary, "programs_remainder"));
    add_holders(table, rows, summary);
    add_losses(table, quality);
}
