/* A run's CPU, memory and I/O over time, from its summary's outline. */
#include "parts.h"

#include "timem/report/column_labels.h"
#include "timem/report/figures.h"

#include <math.h>
#include <stdlib.h>

static const struct sparkline {
    const char *label;
    const char *key;
    enum metric_id metric;
    double floor; /* below this, the line would show only noise; 0 to go by the metric's total */
} sparklines[] = {{"CPU", "cpus", METRIC_USER_NS, 0.05},
                  {"Memory", "rss_bytes", METRIC_RSS_BYTES, 8.0 * 1024 * 1024},
                  {"Read", "read_chars_per_s", METRIC_READ_CHARS, 0},
                  {"Written", "written_chars_per_s", METRIC_WRITTEN_CHARS, 0}};

static void add_sparkline(struct document *document, const struct run_view *view,
                          const struct sparkline *line, bool all)
{
    const cJSON *outline = json_get(view->summary, "outline");
    const cJSON *values = json_get(outline, line->key);
    const cJSON *value;
    double top = 0;
    cJSON_ArrayForEach(value, values)
    {
        top = json_as_real(value) > top ? json_as_real(value) : top;
    }
    bool matters = line->floor > 0
                       ? top >= line->floor
                       : column_matters(&metrics[line->metric],
                                        figure_real(view->totals.values[line->metric]), NAN);
    if (top == 0 || !(all || matters)) {
        return;
    }
    /* A job that hardly ran should not look busy. */
    bool is_cpu = line->metric == METRIC_USER_NS;
    top = is_cpu && top < 1 ? 1 : top;
    struct block_series *series = &document_add(document, BLOCK_SPARKLINE, line->label)->series;
    *series = (struct block_series){
        .values = calloc((size_t)cJSON_GetArraySize(values), sizeof *series->values),
        .from_ns = json_get_real(outline, "from_ns"),
        .to_ns = json_get_real(outline, "to_ns")};
    document->failed |= !series->values;
    for (value = values->child; value && series->values; value = value->next) {
        series->values[series->count++] = json_as_real(value) / top;
    }
    if (is_cpu) {
        document_say(document, "0 to %.2f CPUs", top);
    } else {
        document_say(document, "0 to %s%s", human_bytes(top).text,
                     metrics[line->metric].kind == KIND_COUNTER ? "/s" : "");
    }
}

void report_add_sparklines(struct document *document, const struct run_view *view, bool all)
{
    document_start_part(document, PART_FIGURES);
    for (size_t i = 0; i < ARRAY_LENGTH(sparklines); i++) {
        add_sparkline(document, view, &sparklines[i], all);
    }
}
