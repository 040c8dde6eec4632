#include "frame.h"

#include "timem/base/clock.h"
#include "timem/base/wording.h"
#include "timem/report/screen.h"

#include <math.h>

#define FIGURE_WIDTH 28 /* "1.50 GiB of 8.00 GiB (19%)" */
#define TOP_WIDTH 14    /* "  to 120 MiB/s" */
#define CHART_WIDTH_MIN 10

/* Slower I/O is a log file or the start of a program. */
#define TRAFFIC_MIN (64.0 * 1024)

struct chart {
    double values[TERMINAL_WIDTH_MAX];
    size_t columns;
    size_t slots;
    double peak; /* NaN if there is no value */
};

/* A young run gets a column for each slot, and grows to the right. */
static void fill(struct chart *chart, const struct job_status *job, enum resource resource,
                 size_t width)
{
    double slots[RECENT_SHOWN];
    chart->slots = job_status_chart(job, resource, slots);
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

static void print_figure(struct text *out, const struct job_status *job, enum resource resource)
{
    struct usage usage = job->usage[resource];
    if (job->state == RANK_ENDED && isnan(usage.used)) {
        return;
    }
    bool is_ended = job->state == RANK_ENDED;
    text_add(out, !is_ended                  ? ""
                  : resource == RESOURCE_CPU ? "mean "
                  : job->count > 1           ? "peaks "
                                             : "peak ");
    usage_print(out, resource, usage);
    if (usage.granted > 0 && !isnan(usage.used) && !is_ended) {
        text_printf(out, " (%.0f%%)", 100 * usage.used / usage.granted);
    } else if (resource == RESOURCE_CPU && !isnan(usage.used)) {
        text_add(out, " CPUs");
    }
}

static void print_bars(struct text *out, const struct chart *chart, enum resource resource,
                       struct usage usage, size_t width, bool utf8)
{
    /* Memory goes by its peak, so that a leak shows long before the limit. A job that hardly runs
     * should not look busy. */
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

static void print_axis(struct text *out, const struct job_status *job, const struct chart *chart)
{
    double span_ns = (double)chart->slots * job->ranks->run->step * (double)NS_PER_S;
    struct human start = human_duration(chart->slots < RECENT_SHOWN ? 0 : span_ns);
    size_t line = out->length;
    text_printf(out, "%*s%s%s", SCREEN_LABEL_WIDTH + FIGURE_WIDTH, "",
                chart->slots < RECENT_SHOWN ? "" : "-", start.text);
    const char *end = job->state == RANK_RUNNING ? "now" : "end";
    size_t room =
        u64_excess(SCREEN_LABEL_WIDTH + FIGURE_WIDTH + chart->columns, out->length - line);
    if (room > 3) {
        text_printf(out, "%*s\n", (int)room, end);
    } else {
        text_truncate(out, line);
    }
}

void charts_print(struct text *out, const struct job_status *job, struct terminal terminal)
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
        size_t line = out->length;
        text_printf(out, "%-*s", SCREEN_LABEL_WIDTH, resource_label(resource));
        print_figure(out, job, resource);
        if (width >= CHART_WIDTH_MIN && !isnan(chart.peak)) {
            size_t gap = u64_excess(SCREEN_LABEL_WIDTH + FIGURE_WIDTH, out->length - line);
            text_printf(out, "%*s", (int)u64_max(gap, 1), "");
            print_bars(out, &chart, resource, job->usage[resource], width, terminal.utf8);
            has_bars = true;
        }
        text_add(out, "\n");
    }
    if (has_bars) {
        print_axis(out, job, &chart);
    }
    if (job->fullest_host) {
        text_add(out, "The fullest node is ");
        text_add_printable(out, job->fullest_host);
        text_add(out, ", with ");
        usage_print(out, RESOURCE_MEMORY, job->fullest);
        text_add(out, "\n");
    }
    if (job->usage[RESOURCE_GPU].is_whole_device ||
        job->usage[RESOURCE_GPU_MEMORY].is_whole_device) {
        text_add(out, "The GPU figures are the whole device's, and may include other jobs\n");
    }
}
