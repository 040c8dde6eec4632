/* Times for which the job could not run, going by its threads' states at each sample. */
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

struct watch {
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
    struct watch *watch = calloc(1, sizeof *watch);
    if (!watch) {
        return source_refuse(context->config, "out of memory");
    }
    watch->context = context;
    int error = source_add_columns(context, &activity_source, NULL, &watch->first_column);
    if (error) {
        free(watch);
        return error;
    }
    *state = watch;
    return 0;
}

static void add_states(struct watch *watch, uint64_t weight_ns)
{
    const struct thread_states *states = proctree_thread_states(watch->context->tree);
    size_t waiting = states->uninterruptible;
    if (waiting > 0) {
        watch->values[STORAGE_WAIT] += weight_ns / (waiting + states->runnable) * waiting;
    } else if (states->stopped > 0 && states->runnable == 0) {
        watch->values[STOPPED] += weight_ns;
    }
}

static void take_sample(void *state, struct sample *sample)
{
    struct watch *watch = state;
    uint64_t t_ns = sample->values[METRIC_T_NS];
    /* A sample stands for the time since the last, but not for a pause. */
    add_states(watch, u64_min(u64_excess(t_ns, watch->last_ns), 2 * sample->period_ns));
    watch->last_ns = t_ns;
    for (size_t i = 0; i < ARRAY_LENGTH(columns); i++) {
        sample->values[watch->first_column + i] = watch->values[i];
    }
}

const struct source activity_source = {
    .columns = columns,
    .column_count = ARRAY_LENGTH(columns),
    .open = open_source,
    .sample = take_sample,
    .close = free,
};
