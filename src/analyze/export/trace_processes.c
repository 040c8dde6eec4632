#include "trace_events.h"

#include "timem/base/array.h"

#include <stdlib.h>
#include <string.h>

struct process_step {
    uint64_t pid;
    uint64_t t_ns;
    size_t order;
    uint64_t parent_pid;
    uint64_t cpu_ns;
    enum {
        STEP_START,
        STEP_EXEC,
        STEP_EXIT
    } action;
    char *name;
};

bool trace_processes_add(struct trace_processes *processes, const cJSON *event)
{
    const char *action = json_get_text(event, "action");
    const char *name = json_get_text(event, "name");
    struct process_step step = {
        .pid = json_get_u64(event, "pid"),
        .t_ns = json_get_u64(event, "t_ns"),
        .order = processes->count,
        .parent_pid = json_get_u64(event, "parent_pid"),
        .cpu_ns = json_get_u64(event, "cpu_ns"),
    };
    if (!action || step.pid > INT32_MAX) {
        return true;
    }
    step.action = strcmp(action, "exit") == 0   ? STEP_EXIT
                  : strcmp(action, "exec") == 0 ? STEP_EXEC
                                                : STEP_START;
    if (!ARRAY_RESERVE(processes->steps, processes->capacity, processes->count + 1) ||
        !(step.name = strdup(name ? name : "?"))) {
        return false;
    }
    processes->steps[processes->count++] = step;
    return true;
}

static int by_pid_and_time(const void *a, const void *b)
{
    const struct process_step *x = a;
    const struct process_step *y = b;
    if (x->pid != y->pid) {
        return x->pid < y->pid ? -1 : 1;
    }
    if (x->t_ns != y->t_ns) {
        return x->t_ns < y->t_ns ? -1 : 1;
    }
    return (x->order > y->order) - (x->order < y->order);
}

/* `closing` is NULL for a process whose end was not seen. */
static void draw_span(struct json_stream *trace, uint64_t pid, const struct process_step *opening,
                      const struct process_step *closing, uint64_t from_ns, uint64_t end_ns)
{
    cJSON *details = cJSON_CreateObject();
    json_set(details, "pid", json_u64(opening->pid));
    json_set(details, "parent_pid", json_u64(opening->parent_pid));
    if (closing && closing->action == STEP_EXIT) {
        json_set(details, "process_cpu_ns", json_u64(closing->cpu_ns));
    } else if (!closing || closing->action == STEP_START) {
        json_set(details, "end_seen", cJSON_CreateFalse());
    }
    trace_events_span(trace, (struct lane){pid, opening->pid}, opening->name, from_ns,
                      closing ? closing->t_ns : end_ns, details);
    cJSON_Delete(details);
}

void trace_processes_draw(struct trace_processes *processes, struct json_stream *trace,
                          uint64_t pid, uint64_t origin_ns, uint64_t end_ns)
{
    struct process_step *steps = processes->steps;
    if (processes->count > 0) {
        qsort(steps, processes->count, sizeof *steps, by_pid_and_time);
    }
    for (size_t i = 0; i < processes->count; i++) {
        const struct process_step *step = &steps[i];
        const struct process_step *next =
            i + 1 < processes->count && step[1].pid == step->pid ? step + 1 : NULL;
        if (step->action != STEP_EXIT) {
            draw_span(trace, pid, step, next, step->t_ns, end_ns);
        } else if (origin_ns > 0 && (i == 0 || step[-1].pid != step->pid)) {
            /* It started before the window. */
            draw_span(trace, pid, step, step, origin_ns, end_ns);
        }
        if (!next) {
            trace_events_name(trace, (struct lane){pid, step->pid}, "thread_name", step->name);
        }
        free(step->name);
    }
    free(steps);
    *processes = (struct trace_processes){0};
}
