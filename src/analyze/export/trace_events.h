/* Writes the Trace Event Format, which Perfetto and chrome://tracing read. */
#ifndef TIMEM_EXPORT_TRACE_EVENTS_H
#define TIMEM_EXPORT_TRACE_EVENTS_H

#include "timem/base/json_stream.h"
#include "timem/recording/reader.h"

/* Where an event is drawn: a viewer makes a group of each pid, and a row of each tid in it. */
struct trace_row {
    uint64_t pid;
    uint64_t tid;
};

/* `what` is "process_name" or "thread_name". */
void trace_events_name(struct json_stream *trace, struct trace_row row, const char *what,
                       const char *name);

/* `details`, which may be NULL, is an object. */
void trace_events_instant(struct json_stream *trace, struct trace_row row, const char *name,
                          uint64_t t_ns, const cJSON *details);
void trace_events_span(struct json_stream *trace, struct trace_row row, const char *name,
                       uint64_t from_ns, uint64_t to_ns, const cJSON *details);

/* A counter's value. The name and the number are JSON text, since a cJSON tree for each would be
 * too slow. */
void trace_events_level(struct json_stream *trace, uint64_t pid, const char *quoted_name,
                        uint64_t t_ns, const char *number);

/* trace_counters.c: a track for each column of a run. Remarks on gaps go to `row`.
 * trace_counters_finish frees the result. */
struct trace_counters *trace_counters_create(struct json_stream *trace, struct trace_row row,
                                             const struct layout *layout, uint64_t origin_ns);
void trace_counters_add(struct trace_counters *all, const struct record *record);
void trace_counters_finish(struct trace_counters *all);

/* trace_processes.c: the `process` events of a run, gathered, and drawn as spans at its end. */
struct trace_processes {
    struct process_change *changes;
    size_t count;
    size_t capacity;
};
void trace_processes_add(struct trace_processes *processes, const cJSON *event);

/* Draws the processes, and frees their events. */
void trace_processes_draw(struct trace_processes *processes, struct json_stream *trace,
                          uint64_t pid, uint64_t origin_ns, uint64_t end_ns);

#endif
