/* What the job's time on the CPUs went to: the kernel, loading code, or one process alone. */
#include "tracker.h"

static struct cause cost_of(const struct cause_tracker *tracker, uint64_t cpu_ns, uint64_t count)
{
    return (struct cause){.t_ns = (uint64_t)((double)cpu_ns * tracker->stretch.wall_per_cpu),
                          .count = count};
}

/* Imports and the like show as a process that, from its start, keeps reading small files and now
 * and then maps another library. The time up to each new library counts. */
#define LOADING_GAP_CPU_NS (1500 * NS_PER_MS)
#define LOADING_CPU_NS_PER_READ (10 * NS_PER_MS)
#define LOADING_CHARS_PER_CPU_NS 0.1

static bool judge_loading(struct cause_tracker *tracker, struct tracked_process *process)
{
    const struct usage *gain = &process->gain;
    uint64_t cpu_ns = usage_cpu_ns(gain);
    uint64_t library_bytes = process->view->memory.library_bytes;
    bool has_grown = process->library_bytes > 0 && library_bytes > process->library_bytes;
    bool is_reading = gain->read_calls > cpu_ns / LOADING_CPU_NS_PER_READ || gain->major_faults > 0;
    process->library_bytes = library_bytes;
    process->loading_cpu_ns += cpu_ns;
    process->has_loaded |=
        process->loading_cpu_ns > LOADING_GAP_CPU_NS || !(is_reading || has_grown) ||
        (double)gain->read_chars > LOADING_CHARS_PER_CPU_NS * (double)tracker->stretch.t_ns;
    if (process->has_loaded) {
        return false;
    }
    /* On a network file system, most of that time is spent waiting. */
    bool has_waited = process->wait.kind == WAIT_FILES || gain->read_bytes > 0;
    process->loading_ns +=
        cost_of(tracker, cpu_ns, 0).t_ns +
        (has_waited && 2 * cpu_ns > usage_cpu_ns(&tracker->stretch.job) ? tracker->stretch.idle_ns
                                                                        : 0);
    if (has_grown) {
        cause_charge(
            tracker, CAUSE_LOADING, process,
            (struct cause){.t_ns = process->loading_ns, .count = !process->is_counted_as_loading});
        process->is_counted_as_loading = true;
        process->loading_ns = process->loading_cpu_ns = 0;
    }
    return process->is_counted_as_loading;
}

/* Linux does not say what a process's time in the kernel was for. It goes to the counted thing that
 * explains the most of it at these rough prices, if that explains enough. */
#define CALL_NS 500
#define FAULT_NS 700
#define SWITCH_NS 3000
#define CHARS_PER_NS 3
#define EXPLAINED_DIVISOR 20
#define SMALL_CALL_CHARS 1024

/* No counter tells of opening and deleting files. They show as other files being open at each look,
 * in a process whose counted things explain less than one part in so many. */
#define UNEXPLAINED_DIVISOR 3

static bool keeps_changing_files(struct cause_tracker *tracker, struct tracked_process *process)
{
    uint64_t began_ns = probe_begin(tracker);
    if (began_ns > 0) {
        uint64_t now = probe_open_files(process->view->pid);
        probe_end(tracker, began_ns);
        process->file_changes = process->file_changes << 1 | (now != process->open_files && now);
        process->open_files = now;
    }
    return __builtin_popcount(process->file_changes & 0xf) >= 2;
}

static void judge_kernel_time(struct cause_tracker *tracker, struct tracked_process *process)
{
    const struct usage *gain = &process->gain;
    uint64_t calls = gain->read_calls + gain->write_calls;
    uint64_t chars = usage_chars(gain);
    const struct {
        enum cause_id id;
        uint64_t count;
        uint64_t explained_ns;
    } reasons[] = {
        {CAUSE_COUNT, 0, chars / CHARS_PER_NS},
        {CAUSE_SMALL_IO, calls, chars < calls * SMALL_CALL_CHARS ? calls * CALL_NS : 0},
        {CAUSE_PAGE_FAULTS, gain->minor_faults, gain->minor_faults * FAULT_NS},
        {CAUSE_SWITCHES, gain->voluntary_switches, gain->voluntary_switches * SWITCH_NS}};
    size_t best = 0;
    for (size_t i = 1; i < ARRAY_LENGTH(reasons); i++) {
        best = reasons[i].explained_ns > reasons[best].explained_ns ? i : best;
    }
    struct cause cost = cost_of(tracker, gain->system_ns, 0);
    uint64_t explained_ns = reasons[best].explained_ns;
    if (process->wait.kind == WAIT_SYNC) {
        cause_charge(tracker, CAUSE_SYNC, process, cost);
    } else if (explained_ns < gain->system_ns / UNEXPLAINED_DIVISOR &&
               keeps_changing_files(tracker, process)) {
        cause_charge(tracker, CAUSE_MANY_FILES, process, cost);
    } else if (best > 0 && explained_ns >= gain->system_ns / EXPLAINED_DIVISOR) {
        cost.count = reasons[best].count;
        cost.bytes = reasons[best].id == CAUSE_SMALL_IO ? chars : 0;
        cause_charge(tracker, reasons[best].id, process, cost);
    }
}

/* Processes that come and go between samples did little but start if they used less CPU time than
 * this for each wake-up of their parent, and took page faults at a new program's pace. */
#define BRIEF_PROCESS_NS (5 * NS_PER_MS)
#define STARTING_NS_PER_FAULT (50 * NS_PER_US)

static bool starts_brief_processes(const struct cause_tracker *tracker,
                                   const struct tracked_process *parent)
{
    const struct usage *unseen = &tracker->stretch.unseen;
    return parent->has_reaped && !tracker->lost_busy_process &&
           usage_cpu_ns(unseen) < parent->gain.voluntary_switches * BRIEF_PROCESS_NS &&
           usage_cpu_ns(unseen) < unseen->minor_faults * STARTING_NS_PER_FAULT;
}

/* In threads that run or wait to, on average. */
#define FLAT_OUT_LOW 0.8
#define FLAT_OUT_HIGH 1.25
#define PARALLEL_LOW 1.5

/* Another process takes part in the work if it uses this much of a CPU, or moves so many bytes. A
 * parent that only waits does not. Stages work in bursts, so that holds for a while. */
#define STAGE_LOAD 0.02
#define STAGE_CHARS_PER_NS 1e-3
#define STAGE_HOLDS_NS (2 * NS_PER_S)

static double load_of(const struct usage *gain, const struct stretch *stretch)
{
    return (double)(usage_cpu_ns(gain) + gain->runqueue_wait_ns) / (double)stretch->t_ns;
}

static void judge_balance(struct cause_tracker *tracker, struct tracked_process *busiest)
{
    const struct stretch *stretch = &tracker->stretch;
    size_t flat_out = 0;
    bool has_stages = false;
    for (size_t i = 0; i < tracker->processes.count; i++) {
        const struct tracked_process *process = tracked_at(tracker, i);
        const struct usage *gain = &process->gain;
        flat_out += load_of(gain, stretch) >= FLAT_OUT_LOW;
        has_stages |=
            process != busiest && gain->voluntary_switches > 0 &&
            ((double)usage_cpu_ns(gain) >= STAGE_LOAD * (double)usage_cpu_ns(&busiest->gain) ||
             (double)usage_chars(gain) >= STAGE_CHARS_PER_NS * (double)stretch->t_ns);
    }
    bool is_alone = flat_out == 1 && load_of(&busiest->gain, stretch) <= FLAT_OUT_HIGH;
    if (is_alone && has_stages && tracker->flat_out_pid == busiest->entry.id) {
        busiest->fed_until_ns = stretch->end_ns + STAGE_HOLDS_NS;
    }
    tracker->flat_out_pid = is_alone ? busiest->entry.id : 0;
    double load = load_of(&stretch->job, stretch);
    struct cause cost = {.t_ns = stretch->t_ns, .count = (uint64_t)(load * (double)stretch->t_ns)};
    if (is_alone && stretch->end_ns < busiest->fed_until_ns) {
        cause_charge(tracker, CAUSE_BOTTLENECK, busiest, cost);
    } else if (is_alone && load <= FLAT_OUT_HIGH) {
        cause_charge(tracker, CAUSE_SERIAL, busiest, cost);
    } else if (load >= PARALLEL_LOW) {
        cause_charge(tracker, CAUSE_PARALLEL, busiest, cost);
    }
}

void causes_judge_cpu(struct cause_tracker *tracker)
{
    struct tracked_process *busiest = NULL;
    bool is_loading = false;
    uint64_t unseen_ns = usage_cpu_ns(&tracker->stretch.unseen);
    for (size_t i = 0; i < tracker->processes.count; i++) {
        struct tracked_process *process = tracked_at(tracker, i);
        const struct usage *gain = &process->gain;
        if (usage_cpu_ns(gain) == 0) {
            continue;
        }
        bool loads = !process->has_loaded && judge_loading(tracker, process);
        if (unseen_ns > 0 && starts_brief_processes(tracker, process)) {
            cause_charge(tracker, CAUSE_PROCESS_STARTS, process,
                         cost_of(tracker, unseen_ns + gain->system_ns, 0));
            unseen_ns = 0;
        } else if (!loads && gain->system_ns >= usage_cpu_ns(gain) / 8 &&
                   gain->system_ns >= usage_cpu_ns(&tracker->stretch.job) / 1000) {
            judge_kernel_time(tracker, process);
        }
        if (!busiest ||
            load_of(gain, &tracker->stretch) > load_of(&busiest->gain, &tracker->stretch)) {
            busiest = process;
            is_loading = loads;
        }
    }
    if (busiest && !is_loading) {
        judge_balance(tracker, busiest);
    }
}
