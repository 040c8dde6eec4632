#include "trace_events.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"

static void add_id(struct json_stream *trace, const char *key, uint64_t id)
{
    char digits[NUMBER_SIZE];
    number_format_u64(digits, id);
    json_stream_raw(trace, key, digits);
}

static void add_microseconds(struct json_stream *trace, const char *key, uint64_t ns)
{
    char digits[NUMBER_SIZE];
    number_format_ratio(digits, ns, NS_PER_US);
    json_stream_raw(trace, key, digits);
}

static void begin(struct json_stream *trace, const char *phase, struct trace_row row,
                  const char *name, uint64_t t_ns, const cJSON *details)
{
    json_stream_open(trace, NULL, '{');
    json_stream_text(trace, "ph", phase);
    json_stream_text(trace, "name", name ? name : "?");
    add_id(trace, "pid", row.pid);
    add_id(trace, "tid", row.tid);
    add_microseconds(trace, "ts", t_ns);
    if (details) {
        json_stream_tree(trace, "args", details);
    }
}

void trace_events_name(struct json_stream *trace, struct trace_row row, const char *what,
                       const char *name)
{
    begin(trace, "M", row, what, 0, NULL);
    json_stream_open(trace, "args", '{');
    json_stream_text(trace, "name", name ? name : "?");
    json_stream_close(trace, "}}");
}

void trace_events_instant(struct json_stream *trace, struct trace_row row, const char *name,
                          uint64_t t_ns, const cJSON *details)
{
    begin(trace, "i", row, name, t_ns, details);
    json_stream_text(trace, "s", "t");
    json_stream_close(trace, "}");
}

void trace_events_span(struct json_stream *trace, struct trace_row row, const char *name,
                       uint64_t from_ns, uint64_t to_ns, const cJSON *details)
{
    begin(trace, "X", row, name, from_ns, details);
    add_microseconds(trace, "dur", u64_excess(to_ns, from_ns));
    json_stream_close(trace, "}");
}

void trace_events_level(struct json_stream *trace, uint64_t pid, const char *quoted_name,
                        uint64_t t_ns, const char *number)
{
    json_stream_open(trace, NULL, '{');
    json_stream_raw(trace, "ph", "\"C\"");
    json_stream_raw(trace, "name", quoted_name);
    add_id(trace, "pid", pid);
    add_microseconds(trace, "ts", t_ns);
    json_stream_open(trace, "args", '{');
    json_stream_raw(trace, "value", number);
    json_stream_close(trace, "}}");
}
