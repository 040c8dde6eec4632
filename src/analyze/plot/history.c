#include "history.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct pass {
    struct history *history;
    struct reader *reader;
    size_t places[ARRAY_LENGTH(((struct selection *)NULL)->quantities)];
    uint64_t last_ns;
    uint64_t last_seq;
};

static void prepare_meters(struct pass *pass)
{
    struct history *history = pass->history;
    for (size_t i = 0; i < history->selection->count; i++) {
        const struct quantity *quantity = &history->selection->quantities[i];
        bool is_time = quantity->measure == MEASURE_CPUS || quantity->measure == MEASURE_TIME_SHARE;
        history->meters[i] = (struct meter){.series = {.limit = history->span_limit},
                                            .window_ns = quantity->window_ns,
                                            .scale = is_time ? 1e-9 : 1,
                                            .stepped = is_time};
        pass->places[i] = layout_find(reader_layout(pass->reader), quantity->name);
    }
}

static uint64_t value_of(const struct quantity *quantity, size_t place, const struct layout *layout,
                         const struct sample *sample)
{
    if (quantity->origin == FROM_ADDED) {
        return place != LAYOUT_NONE ? sample->values[place] : VALUE_UNKNOWN;
    }
    if (quantity->origin == FROM_CPU_SUM) {
        return sample_cpu_ns(sample);
    }
    return layout->has[quantity->metric] ? sample->values[quantity->metric] : VALUE_UNKNOWN;
}

static void add_sample(struct pass *pass, const struct sample *sample)
{
    struct history *history = pass->history;
    const struct selection *selection = history->selection;
    bool first = history->sample_count == 0;
    if (first) {
        pass->last_ns = reader_origin_ns(pass->reader);
        for (size_t i = 0; i < selection->count; i++) {
            meter_start(&history->meters[i], pass->last_ns);
        }
    }
    uint64_t t_ns = sample->values[METRIC_T_NS];
    if (t_ns == VALUE_UNKNOWN || t_ns < pass->last_ns) {
        return;
    }
    bool dropped = !first && sample->seq > pass->last_seq && sample->seq - pass->last_seq > 1;
    bool unwatched = dropped || annotations_paused(&history->annotations, seconds_of(pass->last_ns),
                                                   seconds_of(t_ns));
    const struct layout *layout = reader_layout(pass->reader);
    for (size_t i = 0; i < selection->count; i++) {
        const struct quantity *quantity = &selection->quantities[i];
        if (sample->trigger != TRIGGER_EXIT || !quantity->skips_exit) {
            uint64_t value = value_of(quantity, pass->places[i], layout, sample);
            meter_add(&history->meters[i], (struct reading){t_ns, value}, sample, unwatched);
        }
    }
    pass->last_ns = t_ns;
    pass->last_seq = sample->seq;
    history->sample_count++;
}

static int add_event(struct history *history, const cJSON *event)
{
    const char *type = json_get_text(event, "type");
    if (history->waits && type && strcmp(type, "waits") == 0) {
        return wait_map_add(history->waits, event, &history->annotations) ? 0 : -ENOMEM;
    }
    annotations_add_event(&history->annotations, event);
    return history->stacks ? stacks_add_event(history->stacks, event) : 0;
}

static double last_start(const struct notes *notes)
{
    return notes->count > 0 ? notes->items[notes->count - 1].start : 0;
}

static int finish(struct pass *pass)
{
    struct history *history = pass->history;
    struct annotations *annotations = &history->annotations;
    history->start = seconds_of(reader_origin_ns(pass->reader));
    /* The signal that killed a job can be the last thing in its file. */
    history->end = fmax(fmax(seconds_of(pass->last_ns), history->start),
                        fmax(last_start(&annotations->signals), last_start(&annotations->phases)));
    annotations_finish(annotations, history->end);
    bool failed = annotations->failed;
    for (size_t i = 0; i < history->selection->count; i++) {
        meter_finish(&history->meters[i]);
        failed |= history->meters[i].series.failed;
    }
    return failed ? -ENOMEM : 0;
}

bool history_read(struct history *history, struct reader *reader)
{
    history->meters = calloc(history->selection->count + 1, sizeof *history->meters);
    if (!history->meters) {
        log_error("out of memory");
        return false;
    }
    struct pass pass = {.history = history, .reader = reader};
    prepare_meters(&pass);
    struct record record;
    int status = 0;
    int error = 0;
    while (error >= 0 && (status = reader_next(reader, &record)) > 0) {
        if (record.sample) {
            add_sample(&pass, record.sample);
        } else {
            error = add_event(history, record.event);
        }
    }
    if (status == 0) {
        error = finish(&pass);
    }
    if (error < 0) {
        log_error("cannot plot the recording: %s", strerror(-error));
    }
    return status == 0 && error >= 0;
}

void history_free(struct history *history)
{
    for (size_t i = 0; history->meters && i < history->selection->count; i++) {
        series_free(&history->meters[i].series);
    }
    free(history->meters);
    history->meters = NULL;
    annotations_free(&history->annotations);
}
