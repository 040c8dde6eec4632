#include "tracker.h"

#include "../tree/arithmetic.h"

#include <string.h>

/* Probes may take one part in so many of the time that passes, and this much in advance. */
#define PROBE_TIME_DIVISOR 2500
#define PROBE_DEBT_MAX_NS (2 * NS_PER_MS)

/* The programs are kept in order of their time, and a new one takes the last place. */
void cause_charge(struct cause_tracker *tracker, enum cause_id id, const char program[16],
                  struct cause cost)
{
    struct cause *programs = tracker->causes[id];
    uint64_t all_ns = programs->all_ns + cost.t_ns;
    size_t at = 0;
    while (at + 1 < CAUSE_PROGRAMS && strcmp(programs[at].program, program) != 0) {
        at++;
    }
    if (strcmp(programs[at].program, program) == 0) {
        cost.t_ns += programs[at].t_ns;
        cost.count += programs[at].count;
        cost.bytes += programs[at].bytes;
    }
    memcpy(cost.program, program, sizeof cost.program);
    for (; at > 0 && programs[at - 1].t_ns < cost.t_ns; at--) {
        programs[at] = programs[at - 1];
    }
    programs[at] = cost;
    programs->all_ns = all_ns;
}

uint64_t probe_begin(const struct cause_tracker *tracker)
{
    return tracker->probe_debt_ns < PROBE_DEBT_MAX_NS ? clock_read_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
}

void probe_end(struct cause_tracker *tracker, uint64_t began_ns)
{
    tracker->probe_debt_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
}

static void update_process(struct tracked_process *process, const struct process_view *view)
{
    if (process->start_ns != view->start_ns) {
        *process = (struct tracked_process){.entry = process->entry, .start_ns = view->start_ns};
    }
    if (memcmp(process->name, view->name, sizeof process->name) != 0) {
        memcpy(process->name, view->name, sizeof process->name);
        process->has_loaded = view->predates_attach;
        process->library_bytes = process->loading_ns = process->loading_cpu_ns = 0;
    }
    process->view = view;
    process->gain = usage_excess(&view->own, &process->own);
    process->own = view->own;
    process->freed_bytes = u64_excess(process->anon_bytes, view->memory.anon_bytes);
    process->anon_bytes = view->memory.anon_bytes;
    process->has_reaped = usage_cpu_ns(&view->children) > process->children_cpu_ns;
    process->children_cpu_ns = usage_cpu_ns(&view->children);
    /* Its I/O now includes that of the children. */
    if (process->has_reaped) {
        usage_set_io(&process->gain, (struct procfs_io){0});
    }
}

static void note_ended(void *context, void *entry)
{
    struct cause_tracker *tracker = context;
    const struct tracked_process *process = entry;
    tracker->lost_busy_process |= usage_cpu_ns(&process->gain) > STRETCH_NS / 10;
}

void causes_measure_stretch(struct cause_tracker *tracker, uint64_t end_ns)
{
    const struct proctree *tree = tracker->tree;
    struct usage seen = {0};
    for (size_t i = 0; i < proctree_count(tree); i++) {
        const struct process_view *view = proctree_process(tree, i);
        struct tracked_process *process =
            pid_table_mark(&tracker->processes, view->pid, sizeof *process);
        if (process && process->own.voluntary_switches > 0 &&
            usage_cpu_ns(&view->own) == usage_cpu_ns(&process->own)) {
            process->view = view;
            process->gain = (struct usage){0};
            process->has_reaped = false;
        } else if (process) {
            update_process(process, view);
            usage_add(&seen, &process->gain);
        }
    }
    tracker->lost_busy_process = false;
    pid_table_sweep(&tracker->processes, note_ended, tracker);

    struct stretch *stretch = &tracker->stretch;
    stretch->t_ns = end_ns - stretch->end_ns;
    stretch->end_ns = end_ns;
    tracker->probe_debt_ns = u64_excess(tracker->probe_debt_ns, stretch->t_ns / PROBE_TIME_DIVISOR);
    stretch->job = usage_excess(proctree_usage(tree), &tracker->job);
    stretch->unseen = usage_excess(&stretch->job, &seen);
    tracker->job = *proctree_usage(tree);
    uint64_t cpu_ns = u64_max(usage_cpu_ns(&stretch->job), usage_cpu_ns(&seen));
    stretch->idle_ns = u64_excess(stretch->t_ns, cpu_ns + stretch->job.runqueue_wait_ns);
    stretch->wall_per_cpu = cpu_ns > stretch->t_ns ? (double)stretch->t_ns / (double)cpu_ns : 1;
}
