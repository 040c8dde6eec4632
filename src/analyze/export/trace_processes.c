#include "trace_events.h"

#include "timem/base/array.h"

#include <stdlib.h>
#include <string.h>

struct process_change {
    uint64_t pid;
    uint64_t t_ns;
    size_t order;
    uint64_t parent_pid;
    uint64_t cpu_ns;
    enum {
        CHANGE_START,
        CHANGE_EXEC,
        CHANGE_EXIT
    } action;
    char *name;
};

void trace_processes_add(struct trace_processes *processes, const cJSON *event)
{
    const char *action = json_get_text(event, "action");
    const char *name = json_get_text(event, "name");
    struct process_change change = {
        .pid = json_get_u64(event, "pid"),
        .t_ns = json_get_u64(event, "t_ns"),
        .order = processes->count,
        .parent_pid = json_get_u64(event, "parent_pid"),
        .cpu_ns = json_get_u64(event, "cpu_ns"),
    };
    if (!action || change.pid > INT32_MAX) {
        return;
    }
    change.action = strcmp(action, "exit") == 0   ? CHANGE_EXIT
                    : strcmp(action, "exec") == 0 ? CHANGE_EXEC
                                                  : CHANGE_START;
    change.name = strdup(name ? name : "?");
    ARRAY_RESERVE(processes->changes, processes->capacity, processes->count + 1);
    processes->changes[processes->count++] = change;
}

static int by_pid_and_time(const void *a, const void *b)
{
    const struct process_change *x = a;
    const struct process_change *y = b;
    int order = COMPARE(x->pid, y->pid);
    order = order ? order : COMPARE(x->t_ns, y->t_ns);
    return order ? order : COMPARE(x->order, y->order);
}

/* `closing` is NULL for a process whose end was not seen. */
static void draw_span(struct json_stream *trace, uint64_t pid, const struct process_change *opening,
                      const struct process_change *closing, uint64_t from_ns, uint64_t end_ns)
{
    cJSON *details = cJSON_CreateObject();
    json_set(details, "pid", json_u64(opening->pid));
    json_set(details, "parent_pid", json_u64(opening->parent_pid));
    if (closing && closing->action == CHANGE_EXIT) {
        json_set(details, "process_cpu_ns", json_u64(closing->cpu_ns));
    } else if (!closing || closing->action == CHANGE_START) {
        json_set(details, "end_seen", cJSON_CreateFalse());
    }
    trace_events_span(trace, (struct trace_row){pid, opening->pid}, opening->name, from_ns,
                      closing ? closing->t_ns : end_ns, details);
    cJSON_Delete(details);
}

void trace_processes_draw(struct trace_processes *processes, struct json_stream *trace,
                          uint64_t pid, uint64_t origin_ns, uint64_t end_ns)
{
    struct process_change *changes = processes->changes;
    ARRAY_SORT(changes, processes->count, by_pid_and_time);
    for (size_t i = 0; i < processes->count; i++) {
        const struct process_change *change = &changes[i];
        const struct process_change *next =
            i + 1 < processes->count && change[1].pid == change->pid ? change + 1 : NULL;
        if (change->action != CHANGE_EXIT) {
            draw_span(trace, pid, change, next, change->t_ns, end_ns);
        } else if (origin_ns > 0 && (i == 0 || change[-1].pid != change->pid)) {
            /* The process started before the window. */
            draw_span(trace, pid, change, change, origin_ns, end_ns);
        }
        if (!next) {
            trace_events_name(trace, (struct trace_row){pid, change->pid}, "thread_name",
                              change->name);
        }
        free(change->name);
    }
    free(changes);
    *processes = (struct trace_processes){0};
}
