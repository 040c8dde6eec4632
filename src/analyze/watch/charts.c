#include "views.h"

#include "timem/base/clock.h"
#include "timem/report/render.h"

#include <math.h>
#include <string.h>

#define FIGURE_WIDTH 28 /* "peak <=1.50 GiB of 8.00 GiB" */
#define TOP_WIDTH 14    /* "  to 120 MiB/s" */
#define CHART_WIDTH_MIN 10

/* I/O gets a line only above this rate, since less is a log file or the start of a program. */
#define TRAFFIC_MIN (64.0 * 1024)

struct chart {
    double values[TERMINAL_WIDTH_MAX];
    size_t columns;
    size_t slots;
    double peak; /* NaN if there is no value */
};

/* A young run gets a column for each slot, and grows to the right. */
static void fill(struct chart *chart, const struct live_job *job, enum resource resource,
                 size_t width)
{
    double slots[RECENT_SHOWN];
    chart->slots = live_job_chart(job, resource, slots);
    chart->columns = u64_min(chart->slots, width);
    chart->peak = NAN;
    bool is_level = resource == RESOURCE_MEMORY || resource == RESOURCE_GPU_MEMORY;
    const double *first = slots + RECENT_SHOWN - chart->slots;
    for (size_t column = 0; column < chart->columns; column++) {
        double sum = 0;
        double known = 0;
        double high = NAN;
        for (size_t i = column * chart->slots / chart->columns;
             i < (column + 1) * chart->slots / chart->columns; i++) {
            sum += isnan(first[i]) ? 0 : first[i];
            known += !isnan(first[i]);
            high = fmax(high, first[i]);
        }
        chart->values[column] = known > 0 && !is_level ? sum / known : high;
        chart->peak = fmax(chart->peak, chart->values[column]);
    }
}

static void print_figure(struct text *out, const struct live_job *job, enum resource resource)
{
    struct usage usage = job->usage[resource];
    if (job->state == LIVE_ENDED && isnan(usage.used)) {
        return;
    }
    bool is_ended = job->state == LIVE_ENDED;
    const char *kind = !is_ended ? "" : resource == RESOURCE_CPU ? "mean " : "peak ";
    text_printf(out, "%s%s%s", kind, usage_mark(job, resource), usage_human(resource, usage).text);
    if (usage.granted > 0 && !isnan(usage.used) && !is_ended) {
        text_printf(out, " (%.0f%%)", 100 * usage.used / usage.granted);
    } else if (resource == RESOURCE_CPU && !isnan(usage.used)) {
        text_add(out, " CPUs");
    }
}

static void print_bars(struct text *out, const struct chart *chart, enum resource resource,
                       struct usage usage, size_t width, bool utf8)
{
    /* Memory is scaled to its peak, so that a leak shows long before the limit. CPUs are scaled to
     * the grant, so that a job that hardly runs does not look busy. */
    double top = fmax(chart->peak, usage.used);
    if (resource == RESOURCE_CPU || resource == RESOURCE_GPU) {
        top = fmax(top, usage.granted > 0 ? usage.granted : 1);
    }
    for (size_t i = 0; i < width; i++) {
        double value = i < chart->columns ? chart->values[i] : NAN;
        text_add(out, terminal_bar(top > 0 ? value / top : value, utf8));
    }
    text_printf(out, "  to %s", resource_human(resource, top).text);
}

static void add_axis(struct document *document, const struct live_job *job,
                     const struct chart *chart)
{
    bool is_full = chart->slots == RECENT_SHOWN;
    double span_ns = RECENT_SHOWN * job->runs->file->slot_seconds * (double)NS_PER_S;
    struct human start = human_duration(is_full ? span_ns : 0);
    const char *end = job->state == LIVE_RUNNING ? "now" : "end";
    size_t room = u64_excess(chart->columns, is_full + strlen(start.text));
    if (room > strlen(end)) {
        document_line(document, "", "%*s%s%s%*s", FIGURE_WIDTH, "", is_full ? "-" : "", start.text,
                      (int)room, end);
    }
}

void watch_add_charts(struct document *document, const struct live_job *job,
                      struct terminal terminal)
{
    size_t width = u64_excess(terminal.width, SCREEN_LABEL_WIDTH + FIGURE_WIDTH + TOP_WIDTH + 1);
    struct chart chart;
    bool has_bars = false;
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        fill(&chart, job, resource, u64_max(width, CHART_WIDTH_MIN));
        double most = fmax(chart.peak, job->usage[resource].used);
        if (resource > RESOURCE_MEMORY &&
            !(most >= (resource >= RESOURCE_READ ? TRAFFIC_MIN : 0))) {
            continue;
        }
        struct text *out = &document_add(document, BLOCK_LINE, resource_label(resource))->text;
        print_figure(out, job, resource);
        if (width >= CHART_WIDTH_MIN && !isnan(chart.peak)) {
            size_t gap = u64_excess(FIGURE_WIDTH, out->length);
            text_printf(out, "%*s", (int)u64_max(gap, 1), "");
            print_bars(out, &chart, resource, job->usage[resource], width, terminal.utf8);
            has_bars = true;
        }
    }
    if (has_bars) {
        add_axis(document, job, &chart);
    }
    if (job->fullest_host) {
        document_line(document, NULL, "The fullest node is %s, with %s", job->fullest_host,
                      usage_human(RESOURCE_MEMORY, job->fullest).text);
    } else if (job->state == LIVE_ENDED && job->row->node_count > 1) {
        document_line(document, NULL,
                      "The peak is that of the fullest node; charts add up all nodes");
    }
    if (job->usage[RESOURCE_GPU].is_whole_device ||
        job->usage[RESOURCE_GPU_MEMORY].is_whole_device) {
        document_line(document, NULL,
                      "The GPU figures are the whole device's, and may include other jobs");
    }
}
