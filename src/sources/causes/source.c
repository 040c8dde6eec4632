/* Evidence for why a run was slow, from the counters that the tree has read anyway. */
#include "timem/sources/source.h"

#include "timem/model/added_columns.h"
#include "tracker.h"

#include <stdlib.h>

/* A cause is stored from this time on, if that is also one part in so many of the run. */
#define STORED_FROM_NS (300 * NS_PER_MS)
#define STORED_DIVISOR 20

static const struct column column = {COLUMN_NETWORK_WAIT,
                                     "Time lost to waiting for data from the network, from samples",
                                     .unit = UNIT_NS, .kind = KIND_COUNTER};

struct causes {
    const struct source_context *context;
    size_t column;
    struct cause_tracker *tracker; /* NULL until the first stretch ends */
};

extern const struct source causes_source;

static int open_source(struct source_context *context, void **state)
{
    if (!context->config->use_sample) {
        return 0;
    }
    struct causes *source = calloc(1, sizeof *source);
    if (!source) {
        return source_refuse(context->config, "out of memory");
    }
    source->context = context;
    *state = source;
    return source_add_columns(context, &causes_source, NULL, &source->column);
}

static void put_causes(struct cause_tracker *tracker, const struct part_outlet *outlet)
{
    uint64_t t_ns = tracker->stretch.end_ns;
    for (enum cause_id id = 0; id < CAUSE_COUNT; id++) {
        const struct cause *cause = tracker->causes[id];
        if (cause->all_ns >= u64_max(STORED_FROM_NS, t_ns / STORED_DIVISOR)) {
            const uint64_t values[CAUSE_KEY_COUNT] = {cause->t_ns, cause->count, cause->bytes,
                                                      cause->all_ns};
            summary_part_put(&(struct summary_part){cause_path(id), cause->program, cause_keys,
                                                    values, CAUSE_KEY_COUNT,
                                                    u64_max(NS_PER_S, t_ns / 8)},
                             outlet, &tracker->sent[id]);
        }
    }
}

static void take_sample(void *state, struct sample *sample)
{
    struct causes *source = state;
    uint64_t t_ns = sample->values[METRIC_T_NS];
    if (!source->tracker && t_ns >= STRETCH_NS) {
        source->tracker = calloc(1, sizeof *source->tracker);
    }
    struct cause_tracker *tracker = source->tracker;
    if (tracker && sample->trigger != TRIGGER_EXIT &&
        t_ns >= tracker->stretch.end_ns + STRETCH_NS && sample_cpu_ns(sample) != VALUE_UNKNOWN) {
        tracker->tree = source->context->tree;
        causes_measure_stretch(tracker, t_ns);
        /* One look says nothing of a pause, in which the job may also have been stopped. */
        if (tracker->stretch.t_ns <= 4 * u64_max(sample->period_ns, STRETCH_NS)) {
            causes_judge_waits(tracker);
            causes_judge_cpu(tracker);
        }
        put_causes(tracker, &(struct part_outlet){source->context->events, sample, NULL});
    }
    sample->values[source->column] = tracker ? tracker->causes[CAUSE_NETWORK]->all_ns : 0;
}

static void summarize(void *state, cJSON *summary)
{
    const struct causes *source = state;
    if (source->tracker) {
        put_causes(source->tracker, &(struct part_outlet){.summary = summary});
    }
}

static void close_source(void *state)
{
    struct causes *source = state;
    if (source->tracker) {
        pid_table_free(&source->tracker->processes);
    }
    free(source->tracker);
    free(source);
}

const struct source causes_source = {.columns = &column,
                                     .column_count = 1,
                                     .open = open_source,
                                     .sample = take_sample,
                                     .summarize = summarize,
                                     .close = close_source};
