/* What the job's time on the CPUs went to: the kernel, loading code, or one process alone. */
#include "tracker.h"

#include <string.h>

static struct cause cost_of(const struct cause_tracker *tracker, uint64_t cpu_ns, uint64_t count)
{
    return (struct cause){.t_ns = (uint64_t)((double)cpu_ns * tracker->stretch.wall_per_cpu),
                          .count = count};
}

/* Imports and the like show as a process that, from its start, keeps reading small files and now
 * and then maps another library. That time counts once the next library comes, or the reading
 * stops. */
#define LOADING_GAP_CPU_NS (1500 * NS_PER_MS)
#define LOADING_CPU_NS_PER_READ (10 * NS_PER_MS)
#define LOADING_CHARS_PER_NS 0.1
#define INTERPRETER_BYTES (UINT64_C(16) << 20) /* more libraries than it starts with */

static bool judge_loading(struct cause_tracker *tracker, struct tracked_process *process)
{
    const struct usage *gain = &process->gain;
    uint64_t cpu_ns = usage_cpu_ns(gain);
    uint64_t library_bytes = process->view->memory.library_bytes;
    bool is_interpreter =
        strncmp(process->name, "python", 6) == 0 || strcmp(process->name, "R") == 0;
    bool has_grown = process->library_bytes > 0
                         ? library_bytes > process->library_bytes
                         : is_interpreter && library_bytes > INTERPRETER_BYTES;
    bool is_reading = gain->read_calls > cpu_ns / LOADING_CPU_NS_PER_READ || gain->major_faults > 0;
    process->library_bytes = library_bytes;
    process->loading_cpu_ns += cpu_ns;
    bool reads_data =
        (double)gain->read_chars > LOADING_CHARS_PER_NS * (double)tracker->stretch.t_ns;
    /* The last modules may have had no library, but reading that goes on and on was the work. */
    bool has_stopped = !(is_reading || has_grown) || reads_data;
    if (has_stopped && process->is_counted_as_loading) {
        cause_charge(tracker, CAUSE_LOADING, process->name,
                     (struct cause){.t_ns = process->loading_ns});
    }
    process->has_loaded = has_stopped || process->loading_cpu_ns > LOADING_GAP_CPU_NS;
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
            tracker, CAUSE_LOADING, process->name,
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
#define SMALL_CALL_CHARS 600
#define STORAGE_BYTES_PER_SWITCH 1024

/* A fault costs far more if it clears a huge page. No counter tells those apart, so that price is
 * for a process that is seen to give back much memory. */
#define HUGE_FAULT_NS 20000
#define FREED_BYTES (UINT64_C(4) << 20)
#define FREEING_HOLDS_NS (2 * NS_PER_S)

static uint64_t price_of_fault(const struct cause_tracker *tracker, struct tracked_process *process)
{
    if (process->freed_bytes >= FREED_BYTES) {
        process->freeing_until_ns = tracker->stretch.end_ns + FREEING_HOLDS_NS;
    }
    return tracker->stretch.end_ns < process->freeing_until_ns ? HUGE_FAULT_NS : FAULT_NS;
}

/* No counter tells of opening and deleting files. They show as other small files being open at each
 * look, in a process whose other counts explain less than one part in so many. */
#define UNEXPLAINED_DIVISOR 3
#define SMALL_FILE_CALL_CHARS (16 * 1024)
#define LARGE_CALL_CHARS (UINT64_C(1) << 20)
#define FILING_HOLDS_NS NS_PER_S

static bool keeps_changing_files(struct cause_tracker *tracker, struct tracked_process *process,
                                 bool is_unexplained)
{
    struct file_history *history = &process->files;
    if (!process->has_file_history && is_unexplained) {
        *history = tracker->files;
    }
    uint64_t began_ns = probe_begin(tracker);
    if (began_ns > 0) {
        struct open_files now = probe_open_files(process->view->pid);
        probe_end(tracker, began_ns);
        bool moves_data = usage_chars(&process->gain) / CHARS_PER_NS +
                              (process->gain.read_calls + process->gain.write_calls) * CALL_NS >=
                          process->gain.system_ns / EXPLAINED_DIVISOR;
        /* A large file passes for a small one at its start, but its path stays. */
        bool has_changed =
            (now.hash != history->last.hash && now.small_hash != history->last.small_hash) ||
            (now.has_directory && !moves_data);
        *history = (struct file_history){now, history->changes << 1 | has_changed};
        tracker->files = *history;
        process->has_file_history = true;
    }
    return __builtin_popcount(history->changes & 0xf) >= 2;
}

static void judge_kernel_time(struct cause_tracker *tracker, struct tracked_process *process)
{
    const struct usage *gain = &process->gain;
    uint64_t calls = gain->read_calls + gain->write_calls;
    uint64_t chars = usage_chars(gain);
    /* A thread that waits for the disk switches too. */
    uint64_t switches =
        u64_excess(gain->voluntary_switches,
                   (gain->read_bytes + gain->written_bytes) / STORAGE_BYTES_PER_SWITCH);
    const struct {
        enum cause_id id;
        uint64_t count;
        uint64_t bytes;
        uint64_t explained_ns;
    } reasons[] = {
        {CAUSE_COUNT, 0, 0, chars / CHARS_PER_NS},
        {CAUSE_SMALL_IO, calls, chars, chars < calls * SMALL_CALL_CHARS ? calls * CALL_NS : 0},
        {CAUSE_PAGE_FAULTS, gain->minor_faults, process->freed_bytes,
         gain->minor_faults * price_of_fault(tracker, process)},
        {CAUSE_SWITCHES, switches, 0, switches * SWITCH_NS}};
    size_t best = 0;
    for (size_t i = 1; i < ARRAY_LENGTH(reasons); i++) {
        best = reasons[i].explained_ns > reasons[best].explained_ns ? i : best;
    }
    struct cause cost = cost_of(tracker, gain->system_ns, 0);
    uint64_t explained_ns = reasons[best].explained_ns;
    bool is_unexplained = explained_ns < gain->system_ns / UNEXPLAINED_DIVISOR;
    /* cp moves a large file in one call, which no counter or offset shows until it returns. */
    process->copies_large_files |= chars > (calls + 1) * LARGE_CALL_CHARS;
    bool may_be_files =
        !process->copies_large_files && (is_unexplained || reasons[best].id == CAUSE_SMALL_IO ||
                                         (best == 0 && chars < calls * SMALL_FILE_CALL_CHARS));
    if (process->wait.kind == WAIT_SYNC) {
        cause_charge(tracker, CAUSE_SYNC, process->name, cost);
    } else if (may_be_files && keeps_changing_files(tracker, process, is_unexplained)) {
        cause_charge(tracker, CAUSE_MANY_FILES, process->name,
                     cost_of(tracker, u64_excess(gain->system_ns, chars / CHARS_PER_NS), 0));
        memcpy(tracker->filing_program, process->name, sizeof process->name);
        tracker->filing_until_ns = tracker->stretch.end_ns + FILING_HOLDS_NS;
    } else if (best > 0 && explained_ns >= gain->system_ns / EXPLAINED_DIVISOR) {
        cost.count = reasons[best].count;
        cost.bytes = reasons[best].bytes;
        cause_charge(tracker, reasons[best].id, process->name, cost);
    }
}

/* Programs such as tar and rm often end between two looks. */
static void judge_ended_processes(struct cause_tracker *tracker)
{
    const struct usage *unseen = &tracker->stretch.unseen;
    uint64_t explained_ns = usage_chars(unseen) / CHARS_PER_NS + unseen->minor_faults * FAULT_NS;
    if (tracker->stretch.end_ns < tracker->filing_until_ns &&
        explained_ns < unseen->system_ns / UNEXPLAINED_DIVISOR) {
        cause_charge(tracker, CAUSE_MANY_FILES, tracker->filing_program,
                     cost_of(tracker, unseen->system_ns, 0));
    }
}

/* Processes that come and go between samples did little but start if they used less CPU time than
 * this for each wake-up of their parent, took page faults at a new program's pace, and wrote
 * little. */
#define BRIEF_PROCESS_NS (5 * NS_PER_MS)
#define STARTING_NS_PER_FAULT (50 * NS_PER_US)
#define STARTING_NS_PER_CHAR 50

static bool starts_brief_processes(const struct cause_tracker *tracker,
                                   const struct tracked_process *parent)
{
    const struct usage *unseen = &tracker->stretch.unseen;
    return parent->has_reaped && !tracker->lost_busy_process &&
           usage_cpu_ns(unseen) < parent->gain.voluntary_switches * BRIEF_PROCESS_NS &&
           usage_cpu_ns(unseen) < unseen->minor_faults * STARTING_NS_PER_FAULT &&
           usage_cpu_ns(unseen) > unseen->written_chars * STARTING_NS_PER_CHAR;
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
        cause_charge(tracker, CAUSE_BOTTLENECK, busiest->name, cost);
    } else if (is_alone && load <= FLAT_OUT_HIGH) {
        cause_charge(tracker, CAUSE_SERIAL, busiest->name, cost);
    } else if (load >= PARALLEL_LOW && proctree_thread_states(tracker->tree)->runnable > 1) {
        /* A long wait for a CPU is counted when it ends, so the load alone can mislead. */
        cause_charge(tracker, CAUSE_PARALLEL, busiest->name, cost);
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
            cause_charge(tracker, CAUSE_PROCESS_STARTS, process->name,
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
    if (unseen_ns > 0) {
        judge_ended_processes(tracker);
    }
    if (busiest && !is_loading) {
        judge_balance(tracker, busiest);
    }
}
