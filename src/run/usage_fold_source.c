/* Runs the fold's usage part on every reading, so that advice needs no recording, and loses nothing
 * when a long run's samples are spaced out. */
#include "timem/fold/usage.h"
#include "timem/model/interim.h"
#include "timem/sources/source.h"

#include <stdlib.h>

struct live_usage {
    const struct source_context *context;
    const cJSON *header; /* NULL without a recording */
    uint64_t spaced_after_ns;
    struct usage_fold *usage;
    struct interim cpus;
};

static int open_source(struct source_context *context, void **state)
{
    struct live_usage *live = calloc(1, sizeof *live);
    if (live) {
        live->context = context;
        live->spaced_after_ns = VALUE_UNKNOWN;
    }
    *state = live;
    return 0;
}

static void describe(void *state, cJSON *header)
{
    struct live_usage *live = state;
    live->header = header;
    live->spaced_after_ns = json_get_u64(json_get(header, "config"), "spaced_after_ns");
}

static void take_sample(void *state, struct sample *sample)
{
    struct live_usage *live = state;
    if (!live->usage) {
        live->usage = usage_fold_create(live->header, live->context->layout);
    }
    usage_fold_add(live->usage, sample);
    /* Spaced samples hide short bursts, so a killed run could not work these two out. */
    if (sample->values[METRIC_T_NS] > live->spaced_after_ns) {
        static const char *const keys[] = {"busy_cpus", "wanted_cpus"};
        uint64_t values[] = {usage_fold_busy_cpus(live->usage),
                             usage_fold_wanted_cpus(live->usage)};
        summary_part_put(&(struct summary_part){"usage", NULL, keys, values, ARRAY_LENGTH(keys), 0},
                         &(struct part_outlet){live->context->events, sample, NULL}, &live->cpus);
    }
}

static void summarize(void *state, cJSON *summary)
{
    const struct live_usage *live = state;
    usage_fold_summarize(live->usage, summary);
}

static void close_source(void *state)
{
    struct live_usage *live = state;
    usage_fold_destroy(live->usage);
    free(live);
}

const struct source usage_fold_source = {.open = open_source,
                                         .describe = describe,
                                         .sample = take_sample,
                                         .summarize = summarize,
                                         .close = close_source};
