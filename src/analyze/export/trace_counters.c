#include "../common/tracks.h"
#include "trace_events.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct counter {
    struct trace_counters *all;
    struct text quoted_name;
    char shown[NUMBER_SIZE];
    uint64_t end_ns; /* of the last rate */
};

struct trace_counters {
    struct json_stream *trace;
    struct trace_row row;
    struct tracks tracks;
    struct counter counters[]; /* by column; that of t_ns holds CPU time */
};

/* A value holds until the next, so only changes are written. */
static void show(struct counter *counter, uint64_t t_ns, const char *number)
{
    if (strcmp(number, counter->shown) != 0) {
        memcpy(counter->shown, number, strlen(number) + 1);
        trace_events_level(counter->all->trace, counter->all->row.pid,
                           text_string(&counter->quoted_name), t_ns, number);
    }
}

static uint64_t ns_of(double seconds)
{
    return (uint64_t)llround(seconds * 1e9);
}

static void show_rate(void *context, struct span *span)
{
    struct counter *counter = context;
    /* A viewer knows no gaps, so the rate falls to 0 and an instant says why. */
    if (span->after_gap && *counter->shown) {
        cJSON *details = cJSON_CreateObject();
        json_set(details, "track", cJSON_CreateRaw(text_string(&counter->quoted_name)));
        show(counter, counter->end_ns, "0");
        trace_events_instant(counter->all->trace, counter->all->row, "unknown, not 0",
                             counter->end_ns, details);
        cJSON_Delete(details);
    }
    char number[NUMBER_SIZE];
    snprintf(number, sizeof number, "%.9g", span->mean);
    show(counter, ns_of(span->start), number);
    counter->end_ns = ns_of(span->end);
}

static int length_without(const char *name, const char *suffix)
{
    size_t stem = u64_excess(strlen(name), strlen(suffix));
    return (int)(stem > 0 && strcmp(name + stem, suffix) == 0 ? stem : strlen(name));
}

static void name_counter(struct counter *counter, const char *name, const struct column *column)
{
    struct text label = {0};
    if (column->kind != KIND_COUNTER) {
        text_add(&label, name);
    } else if (column->unit == UNIT_NS) {
        text_printf(&label, "%.*s (%s)", length_without(name, "_ns"), name,
                    column->scope == SCOPE_DEVICE || column->instance ? "s/s" : "CPUs");
    } else if (column->unit == UNIT_MICROJOULES) {
        text_printf(&label, "%.*s (W)", length_without(name, "_uj"), name);
    } else {
        text_printf(&label, "%s per second", name);
    }
    json_print_text(&counter->quoted_name, text_string(&label));
    text_free(&label);
}

struct trace_counters *trace_counters_create(struct json_stream *trace, struct trace_row row,
                                             const struct layout *layout, uint64_t origin_ns)
{
    struct trace_counters *all =
        calloc(1, sizeof *all + layout_count(layout) * sizeof *all->counters);
    all->trace = trace;
    all->row = row;
    all->tracks = (struct tracks){.layout = layout, .last_ns = origin_ns};
    for (size_t id = 0; id < layout_count(layout); id++) {
        const struct column *column = layout_column(layout, id);
        struct counter *counter = &all->counters[id];
        counter->all = all;
        name_counter(counter, id == METRIC_T_NS ? "cpu" : column->name, column);
        if (layout->has[id] && column->kind == KIND_COUNTER) {
            tracks_follow(&all->tracks, id == METRIC_T_NS ? TRACK_CPU : id,
                          (struct span_sink){show_rate, counter});
        }
    }
    return all;
}

void trace_counters_add(struct trace_counters *all, const struct record *record)
{
    const struct sample *sample = record->sample;
    if (!sample) {
        tracks_add_event(&all->tracks, record->event);
        return;
    }
    tracks_add_sample(&all->tracks, sample);
    const struct layout *layout = all->tracks.layout;
    for (size_t id = 0; id < layout_count(layout); id++) {
        if (layout_column(layout, id)->kind != KIND_COUNTER &&
            sample->values[id] != VALUE_UNKNOWN) {
            char number[NUMBER_SIZE];
            number_format_u64(number, sample->values[id]);
            show(&all->counters[id], sample->values[METRIC_T_NS], number);
        }
    }
}

void trace_counters_finish(struct trace_counters *all)
{
    tracks_finish(&all->tracks);
    for (size_t id = 0; id < layout_count(all->tracks.layout); id++) {
        struct counter *counter = &all->counters[id];
        if (counter->end_ns > 0) {
            show(counter, counter->end_ns, "0");
        }
        text_free(&counter->quoted_name);
    }
    free(all);
}
