/* How many reads and writes the job made. Bytes over calls is the mean size of one. */
#include "timem/model/quality.h"
#include "timem/sources/proctree.h"
#include "timem/sources/source.h"

#include <stdlib.h>

static const struct column columns[] = {
    {"read_calls", "System calls that read", .unit = UNIT_COUNT, .kind = KIND_COUNTER},
    {"write_calls", "System calls that wrote", .unit = UNIT_COUNT, .kind = KIND_COUNTER},
};

struct calls {
    const struct usage *usage;
    size_t first_column;
};

extern const struct source calls_source;

static int open_source(struct source_context *context, void **state)
{
    struct calls *calls = malloc(sizeof *calls);
    if (!calls) {
        return source_refuse(context->config, "out of memory");
    }
    calls->usage = proctree_usage(context->tree);
    *state = calls;
    return source_add_columns(context, &calls_source, NULL, &calls->first_column);
}

static void take_sample(void *state, struct sample *sample)
{
    const struct calls *calls = state;
    if (sample->values[METRIC_READ_CHARS] != VALUE_UNKNOWN) {
        sample->values[calls->first_column] = calls->usage->read_calls;
        sample->values[calls->first_column + 1] = calls->usage->write_calls;
    }
}

/* They come from the same file as the bytes, and lack what those lack. */
static void summarize(void *state, cJSON *summary)
{
    (void)state;
    struct quality bytes = quality_decode(summary, metrics[METRIC_READ_CHARS].name, true);
    for (size_t i = 0; i < ARRAY_LENGTH(columns); i++) {
        if (bytes.gaps) {
            summary_set_unavailable(summary, columns[i].name, bytes.gaps);
        }
        if (bytes.reason) {
            summary_set_lower_bound(summary, columns[i].name, bytes.reason);
        }
    }
}

const struct source calls_source = {
    .columns = columns,
    .column_count = ARRAY_LENGTH(columns),
    .open = open_source,
    .sample = take_sample,
    .summarize = summarize,
    .close = free,
};
