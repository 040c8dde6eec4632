#include "trace_events.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"

#include <inttypes.h>

static void begin(struct trace_events *trace)
{
    text_add(&trace->out, trace->has_event ? ",\n" : "");
    trace->has_event = true;
}

static cJSON *microseconds(uint64_t ns)
{
    char digits[NUMBER_SIZE];
    number_format_ratio(digits, ns, NS_PER_US);
    return cJSON_CreateRaw(digits);
}

static cJSON *create(const char *phase, struct lane lane, const char *name, uint64_t t_ns,
                     const cJSON *details)
{
    cJSON *event = cJSON_CreateObject();
    json_set(event, "ph", json_text(phase));
    json_set(event, "name", json_text(name ? name : "?"));
    json_set(event, "pid", json_u64(lane.pid));
    json_set(event, "tid", json_u64(lane.tid));
    json_set(event, "ts", microseconds(t_ns));
    json_set(event, "args", cJSON_Duplicate(details, true));
    return event;
}

static void emit(struct trace_events *trace, cJSON *event)
{
    begin(trace);
    json_print(&trace->out, event);
    cJSON_Delete(event);
}

void trace_events_name(struct trace_events *trace, struct lane lane, const char *what,
                       const char *name)
{
    cJSON *event = create("M", lane, what, 0, NULL);
    json_set(json_object_at(event, "args"), "name", json_text(name ? name : "?"));
    emit(trace, event);
}

void trace_events_instant(struct trace_events *trace, struct lane lane, const char *name,
                          uint64_t t_ns, const cJSON *details)
{
    cJSON *event = create("i", lane, name, t_ns, details);
    json_set(event, "s", json_text("t"));
    emit(trace, event);
}

void trace_events_span(struct trace_events *trace, struct lane lane, const char *name,
                       uint64_t from_ns, uint64_t to_ns, const cJSON *details)
{
    cJSON *event = create("X", lane, name, from_ns, details);
    json_set(event, "dur", microseconds(u64_excess(to_ns, from_ns)));
    emit(trace, event);
}

void trace_events_level(struct trace_events *trace, uint64_t pid, const char *quoted_name,
                        uint64_t t_ns, const char *number)
{
    char time[NUMBER_SIZE];
    number_format_ratio(time, t_ns, NS_PER_US);
    begin(trace);
    text_printf(&trace->out,
                "{\"ph\":\"C\",\"name\":%s,\"pid\":%" PRIu64 ",\"ts\":%s,\"args\":{\"value\":%s}}",
                quoted_name, pid, time, number);
}
