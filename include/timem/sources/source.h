/* A source measures one thing about the job. It knows no format: it fills samples, sends events and
 * adds its part to the header and summary records. run/source_list.h lists them all. */
#ifndef TIMEM_SOURCE_H
#define TIMEM_SOURCE_H

#include "timem/model/channel.h"
#include "timem/model/config.h"
#include "timem/model/records.h"

#include <sys/types.h>

struct proctree;

/* What the run gives its sources. It outlives every source. */
struct source_context {
    const struct config *config;
    pid_t pid;             /* the command */
    bool is_held;          /* during `open`; see `needs_hold` */
    bool is_aligned;       /* ticks follow the wall clock, and other wake-ups should too */
    struct proctree *tree; /* for the sampling thread only; read afresh before any other source */
    struct layout *layout; /* `open` adds to it with source_add_columns */
    uint64_t start_ns;     /* time 0 on the boot clock; set before `start` */

    /* During `sample`: this reading falls between two spaced-out samples. Events that would come
     * at every tick should wait, and then cover the longer time. */
    bool defers_events;

    /* The sampling thread's events, each up to CHANNEL_SMALL_EVENT bytes packed. NULL without a
     * recording; set before `start`. */
    struct channel *events;

    /* For channel_open, from `open`: other threads, many events or large ones. NULL without a
     * recording. */
    struct channels *channels;
};

/* A source's hooks. They all run on the sampling thread, and all but `open` may be NULL. */
struct source {
    /* The columns that the source can put in samples, for --list-metrics and source_add_columns. A
     * column that exists once for each device has its `metric`, and an N in its name:
     * "gpuN_busy_percent" for "gpu_busy_percent". */
    const struct column *columns;
    size_t column_count;

    /* Before the fork: whether `open` will attach to the command, or could refuse the run. */
    bool (*needs_hold)(const struct config *config);

    /* The command is forked and, for any source that asks, held before its exec. A source that is
     * not wanted returns 0 and leaves `*state` NULL, at no cost; nothing else is then called. To
     * refuse the run, it says why with source_refuse and returns that result; if it has set
     * `*state` by then, `close` is called. */
    int (*open)(struct source_context *context, void **state);

    void (*describe)(void *state, cJSON *header);

    /* The command has just been released or, if it was not held, has lasted a few milliseconds (so
     * this may come after a sample, or never). Start threads here. */
    void (*start)(void *state);

    /* The sample has its trigger, t_ns and the process tree's metrics. Never blocks or prints, and
     * does not allocate while the set of processes is steady. The exit sample is always taken, even
     * with sampling off. Counters that fall are held at their last value by the caller. A value
     * that is left alone is unknown, and so is the total of a gauge that no sample had. */
    void (*sample)(void *state, struct sample *sample);

    /* timem is running out of CPU time, so ticks have stopped. End any other work that goes on as
     * long as the job does, without disturbing it. `stop` and the exit sample still follow. */
    void (*give_up)(void *state);

    /* The job has ended and the exit sample comes next. Drain and stop workers here. */
    void (*stop)(void *state);

    /* Adds the source's part to the summary, which already has the totals and the exit status. */
    void (*summarize)(void *state, cJSON *summary);

    void (*close)(void *state);
};

/* Prints why the run cannot go as asked: an error, or with --best-effort a warning. Returns a
 * negative number, for `open` to return. */
int source_refuse(const struct config *config, const char *format, ...) PRINTF_LIKE(2, 3);

/* A warning about what cannot be measured. For one of the config's `optional` measurements, only
 * --verbose shows it. */
void source_warn(bool is_optional, const char *format, ...) PRINTF_LIKE(2, 3);

/* From `open`: adds the source's columns, and gives the index in a sample of the first, which the
 * others follow. For a set, call it for each instance, such as "gpu0", which then takes the place
 * of each name's first word; otherwise `instance` is NULL. Past the layout's limit it refuses the
 * run, and returns that result. If `open` fails, its columns are taken out again. */
int source_add_columns(struct source_context *context, const struct source *source,
                       const char *instance, size_t *first);

/* The system call tracer. The run also calls it through tracer.h. */
extern const struct source trace_source;

#endif
