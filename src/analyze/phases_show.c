/* Phases as JSON and as a table. */
#include "columns.h"
#include "figures.h"
#include "phases.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROWS_MAX 12
#define NAME_BYTES_MAX 28
#define COUNTERS_SHOWN_MAX 4

cJSON *phases_create(const struct phases *phases, const cJSON *summary)
{
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < phases->count; i++) {
        const struct phase *phase = &phases->list[i];
        cJSON *item = json_append(list, cJSON_CreateObject());
        json_set(item, "name", json_text(phase->name));
        json_set(item, "marks", json_u64(phase->marks));
        json_set(item, "from_ns", json_u64(phase->from_ns));
        json_set(item, "to_ns", json_u64(phase->to_ns));
        json_set(item, "cpu_ns", json_u64(sample_cpu_ns(&phase->totals)));
        json_set(item, "peak_memory_bytes", json_u64(figure_peak_memory(&phase->totals)));
        cJSON *own = summary_create(phases->layout, &phase->totals);
        json_set(item, "totals", cJSON_DetachItemFromObjectCaseSensitive(own, "totals"));
        cJSON_Delete(own);
        json_set(item, "derived", figures_create(&phase->totals, phases->layout, summary));
    }
    return list;
}

static void add_name(struct columns *table, const struct phase *phase)
{
    const char *name = phase->name ? phase->name : phase->marks ? "(others)" : "(start)";
    int size = (int)strnlen(name, NAME_BYTES_MAX);
    while (((unsigned char)name[size] & 0xc0) == 0x80 && size > 0) {
        size--;
    }
    char times[NUMBER_SIZE] = "";
    if (phase->marks > 1) {
        snprintf(times, sizeof times, " (%" PRIu64 "x)", phase->marks);
    }
    columns_add(table, "%.*s%s%s", size, name, name[size] ? "..." : "", times);
}

static void add_usage(struct columns *table, const struct phase *phase)
{
    const uint64_t *values = phase->totals.values;
    double wall_ns = figure_real(values[METRIC_T_NS]);
    double cpu_ns = figure_real(sample_cpu_ns(&phase->totals));
    add_name(table, phase);
    columns_add(table, "%s", phase->marks > 1 ? "" : human_duration((double)phase->from_ns).text);
    columns_add(table, "%s", human_duration(wall_ns).text);
    columns_add(table, "%s", human_duration(cpu_ns).text);
    columns_add(table, "%s",
                wall_ns > 0 ? figure_human(FIGURE_RATIO, cpu_ns / wall_ns).text : "n/a");
    columns_add(table, "%s", human_bytes(figure_real(figure_peak_memory(&phase->totals))).text);
    columns_add(table, "%s", human_bytes(figure_real(values[METRIC_READ_CHARS])).text);
    columns_add(table, "%s", human_bytes(figure_real(values[METRIC_WRITTEN_CHARS])).text);
    columns_end_row(table);
}

static void print_usage(struct text *out, const struct phase *const *rows, size_t count)
{
    static const char *const headings[] = {"Phase", "From",   "Time", "CPU",
                                           "CPUs",  "Memory", "Read", "Written"};
    struct columns table = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++) {
        columns_add(&table, "%s", headings[i]);
    }
    columns_end_row(&table);
    for (size_t i = 0; i < count; i++) {
        add_usage(&table, rows[i]);
    }
    columns_print(&table, out);
}

/* A few added columns to a table, so that it fits a screen; the last table has the ratio. */
static void print_counters(struct text *out, const struct phase *const *rows, size_t count,
                           const struct layout *layout, size_t first, const cJSON *summary)
{
    size_t end = u64_min(first + COUNTERS_SHOWN_MAX, layout->added_count);
    struct figure figures[FIGURES_MAX];
    struct columns table = {0};
    struct sample whole;
    summary_get_totals(summary, layout, &whole);
    bool has_ipc = end == layout->added_count &&
                   figures_derive(figures, &whole, layout, summary) > 0 &&
                   figures[0].form == FIGURE_RATIO;
    columns_add(&table, "Phase");
    for (size_t i = first; i < end; i++) {
        columns_add(&table, "%s", layout->added[i].name);
    }
    columns_add(&table, "%s", has_ipc ? "IPC" : "");
    columns_end_row(&table);
    for (size_t row = 0; row < count; row++) {
        const struct sample *totals = &rows[row]->totals;
        add_name(&table, rows[row]);
        for (size_t i = first; i < end; i++) {
            columns_add(
                &table, "%s%s", *figure_sign(summary, layout->added[i].name) ? "~" : "",
                column_human(&layout->added[i], figure_real(totals->values[METRIC_COUNT + i]))
                    .text);
        }
        if (has_ipc && figures_derive(figures, totals, layout, summary) > 0 &&
            figures[0].form == FIGURE_RATIO) {
            columns_add(&table, "%s%.2f", figures[0].is_estimate ? "~" : "", figures[0].value);
        }
        columns_end_row(&table);
    }
    text_add(out, "\n");
    columns_print(&table, out);
}

static int longest_first(const void *a, const void *b)
{
    const struct phase *x = *(const struct phase *const *)a;
    const struct phase *y = *(const struct phase *const *)b;
    uint64_t x_ns = x->totals.values[METRIC_T_NS];
    uint64_t y_ns = y->totals.values[METRIC_T_NS];
    return x_ns != y_ns ? (x_ns < y_ns) - (x_ns > y_ns)
                        : (x->from_ns > y->from_ns) - (x->from_ns < y->from_ns);
}

/* Too many phases for a screen are summed by name. */
static size_t choose_rows(const struct phases *phases, const struct phase **rows)
{
    size_t count = 0;
    for (; count < phases->count && (phases->count <= ROWS_MAX || phases->list[count].marks == 0);
         count++) {
        rows[count] = &phases->list[count];
    }
    for (size_t i = 0; phases->count > ROWS_MAX && i <= phases->by_name.count; i++) {
        rows[count] =
            i < phases->by_name.count ? phases->by_name.entries[i]->data : &phases->unlisted;
        count += rows[count]->marks > 0;
    }
    if (count > ROWS_MAX) {
        qsort(rows, count, sizeof *rows, longest_first);
    }
    return count;
}

void phases_print(struct text *out, const struct phases *phases, const cJSON *summary)
{
    const struct phase *rows[PHASES_LISTED_MAX + 3];
    size_t count = choose_rows(phases, rows);
    size_t shown = u64_min(count, ROWS_MAX);
    if (count == 0) {
        return;
    }
    print_usage(out, rows, shown);
    if (shown < count) {
        text_printf(out, "These are the longest %zu of %zu; --json has more.\n", shown, count);
    }
    for (size_t first = 0; first < phases->layout->added_count; first += COUNTERS_SHOWN_MAX) {
        print_counters(out, rows, shown, phases->layout, first, summary);
    }
}
