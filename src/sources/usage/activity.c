/* Estimates, from the threads' states at each sample, the time in which the job waited for storage
 * or was stopped. While other threads run, only the waiting threads' share of an interval
 * counts. */
#include "timem/model/added_columns.h"
#include "timem/sources/proctree.h"
#include "timem/sources/source.h"

#include <stdlib.h>

enum {
    STOPPED,
    STORAGE_WAIT
};

static const struct column columns[] = {
    [STOPPED] = {COLUMN_STOPPED, "Time for which a process was stopped and none ran, from samples",
                 .unit = UNIT_NS, .kind = KIND_COUNTER},
    [STORAGE_WAIT] = {COLUMN_STORAGE_WAIT, "Time lost to waiting for storage, from samples",
                      .unit = UNIT_NS, .kind = KIND_COUNTER},
};

struct tracker {
    const struct source_context *context;
    size_t first_column;
    uint64_t last_ns;
    uint64_t values[ARRAY_LENGTH(columns)];
};

extern const struct source activity_source;

static int open_source(struct source_context *context, void **state)
{
    if (!context->config->use_sample) {
        return 0;
    }
    struct tracker *tracker = calloc(1, sizeof *tracker);
    if (!tracker) {
        return source_refuse(context->config, "out of memory");
    }
    tracker->context = context;
    *state = tracker;
    return source_add_columns(context, &activity_source, NULL, &tracker->first_column);
}

static void add_states(struct tracker *tracker, uint64_t weight_ns)
{
    const struct thread_states *states = proctree_thread_states(tracker->context->tree);
    size_t waiting = states->uninterruptible;
    if (waiting > 0) {
        tracker->values[STORAGE_WAIT] += weight_ns / (waiting + states->runnable) * waiting;
    } else if (states->stopped > 0 && states->runnable == 0) {
        tracker->values[STOPPED] += weight_ns;
    }
}

static void take_sample(void *state, struct sample *sample)
{
    struct tracker *tracker = state;
    uint64_t t_ns = sample->values[METRIC_T_NS];
    /* A sample stands for the time since the last one, but not for a pause in sampling. */
    add_states(tracker, u64_min(u64_excess(t_ns, tracker->last_ns), 2 * sample->period_ns));
    tracker->last_ns = t_ns;
    for (size_t i = 0; i < ARRAY_LENGTH(columns); i++) {
        sample->values[tracker->first_column + i] = tracker->values[i];
    }
}

const struct source activity_source = {
    .columns = columns,
    .column_count = ARRAY_LENGTH(columns),
    .open = open_source,
    .sample = take_sample,
    .close = free,
};
