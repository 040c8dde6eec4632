/* Writes the Trace Event Format, which Perfetto and chrome://tracing read. */
#ifndef TIMEM_EXPORT_TRACE_EVENTS_H
#define TIMEM_EXPORT_TRACE_EVENTS_H

#include "timem/base/json.h"

/* Where an event is drawn: a viewer makes a group of each pid, and a row of each tid in it. */
struct lane {
    uint64_t pid;
    uint64_t tid;
};

struct trace_events {
    struct text out;
    bool has_event;
};

/* `what` is "process_name" or "thread_name". */
void trace_events_name(struct trace_events *trace, struct lane lane, const char *what,
                       const char *name);

/* `details`, which may be NULL, is an object. */
void trace_events_instant(struct trace_events *trace, struct lane lane, const char *name,
                          uint64_t t_ns, const cJSON *details);
void trace_events_span(struct trace_events *trace, struct lane lane, const char *name,
                       uint64_t from_ns, uint64_t to_ns, const cJSON *details);

/* Takes JSON text: there are too many of these for trees. */
void trace_events_level(struct trace_events *trace, uint64_t pid, const char *quoted_name,
                        uint64_t t_ns, const char *number);

/* trace_processes.c: the `process` events of a run, gathered, and drawn as spans at its end. */
struct trace_processes {
    struct process_step *steps;
    size_t count;
    size_t capacity;
};
bool trace_processes_add(struct trace_processes *processes, const cJSON *event);

/* Also frees them. */
void trace_processes_draw(struct trace_processes *processes, struct trace_events *trace,
                          uint64_t pid, uint64_t origin_ns, uint64_t end_ns);

#endif
