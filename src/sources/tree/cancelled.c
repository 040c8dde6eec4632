/* Linux counts a write to storage as soon as it is in the page cache, and keeps a second count of
 * what was deleted or truncated before it got any further. */
#include "timem/model/quality.h"
#include "timem/sources/proctree.h"
#include "timem/sources/source.h"

#include <stdlib.h>

static const struct column column = {
    .name = CANCELLED_WRITTEN_BYTES,
    .help = "The part of written_bytes that was deleted before it reached storage",
    .unit = UNIT_BYTES,
    .kind = KIND_COUNTER,
};

struct cancelled {
    const struct usage *usage;
    size_t index;
};

extern const struct source cancelled_source;

static int open_source(struct source_context *context, void **state)
{
    struct cancelled *cancelled = malloc(sizeof *cancelled);
    if (!cancelled) {
        return source_refuse(context->config, "out of memory");
    }
    cancelled->usage = proctree_usage(context->tree);
    *state = cancelled;
    return source_add_columns(context, &cancelled_source, NULL, &cancelled->index);
}

static void take_sample(void *state, struct sample *sample)
{
    const struct cancelled *cancelled = state;
    uint64_t written = sample->values[METRIC_WRITTEN_BYTES];
    if (written != VALUE_UNKNOWN) {
        sample->values[cancelled->index] =
            u64_min(cancelled->usage->cancelled_written_bytes, written);
    }
}

static void summarize(void *state, cJSON *summary)
{
    const struct usage *usage = ((const struct cancelled *)state)->usage;
    struct quality written = quality_decode(summary, metrics[METRIC_WRITTEN_BYTES].name, true);
    if (written.gaps) {
        summary_set_unavailable(summary, column.name, written.gaps);
    }
    if (written.reason) {
        summary_set_lower_bound(summary, column.name, written.reason);
    }
    /* The kernel charges the process that deletes, whoever wrote. */
    if (usage->written_bytes > 0 && usage->cancelled_written_bytes > usage->written_bytes) {
        summary_set_estimate(summary, column.name,
                             "the job also deleted data that others had just written");
    }
}

const struct source cancelled_source = {
    .columns = &column,
    .column_count = 1,
    .open = open_source,
    .sample = take_sample,
    .summarize = summarize,
    .close = free,
};
