#include "tasks.h"

#include "thread_clocks.h"
#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/sources/perf.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>

/* A process that forks, execs and exits takes about 150 bytes. */
#define WANTED_RING_BYTES ((size_t)512 * 1024)
#define LEAST_RING_BYTES ((size_t)4 * 1024)
#define RECORD_BYTES_MAX 128 /* with the record of a loss before it */

struct name_body {
    uint32_t pid, tid;
    char name[];
};

struct tasks {
    pid_t command;
    bool first_thread_exited;
    int sweeps_due;
    struct perf_rings *rings;
    struct thread_clocks *clocks;
    struct pollfd *polled; /* the waiter's own, then all rings */
    size_t polled_count;
};

struct drain {
    struct tasks *tasks;
    struct process_table *table;
    uint64_t start_ns;
};

static void poll_rings(struct tasks *tasks, const struct perf_rings *rings)
{
    for (size_t i = 0; i < perf_rings_count(rings); i++) {
        tasks->polled[tasks->polled_count++] =
            (struct pollfd){.fd = perf_rings_fd(rings, i), .events = POLLIN};
    }
}

static int prepare_polling(struct tasks *tasks)
{
    tasks->polled = calloc(1 + perf_rings_count(tasks->rings) + tasks_clock_parts(tasks),
                           sizeof *tasks->polled);
    if (!tasks->polled) {
        return -ENOMEM;
    }
    tasks->polled_count = 1;
    poll_rings(tasks, tasks->rings);
    poll_rings(tasks, thread_clocks_rings(tasks->clocks));
    return 0;
}

int tasks_open(pid_t command, unsigned percent, bool is_urgent, struct tasks **tasks)
{
    const struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = 1,
        .enable_on_exec = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .task = 1,
        .comm = 1,
        .comm_exec = 1,
        .wakeup_watermark = is_urgent ? 1 : 0,
    };
    struct tasks *made = malloc(sizeof *made);
    if (!made) {
        return -ENOMEM;
    }
    *made = (struct tasks){.command = command};
    const struct perf_ring_needs needs = {
        .least_bytes = LEAST_RING_BYTES, .wanted_bytes = WANTED_RING_BYTES, .percent = percent / 2};
    int error = perf_rings_open(&attr, command, &needs, &made->rings);
    if (!error) {
        error = thread_clocks_open(command, percent / 2, &made->clocks);
    }
    if (!error) {
        error = prepare_polling(made);
    }
    if (error) {
        tasks_close(made);
        return error;
    }
    *tasks = made;
    return 0;
}

void tasks_close(struct tasks *tasks)
{
    if (tasks) {
        thread_clocks_close(tasks->clocks);
        perf_rings_close(tasks->rings);
        free(tasks->polled);
        free(tasks);
    }
}

bool tasks_wait(struct tasks *tasks, int wake_fd, const struct timespec *timeout)
{
    tasks->polled[0] = (struct pollfd){.fd = wake_fd, .events = POLLIN};
    if (ppoll(tasks->polled, tasks->polled_count, timeout, NULL) <= 0) {
        return false;
    }
    for (size_t i = 1; i < tasks->polled_count; i++) {
        if (tasks->polled[i].revents & ~POLLIN) {
            tasks->polled[i].fd = -1; /* the job is gone, and the hang-up would never end */
        }
    }
    return tasks->polled[0].revents != 0;
}

uint32_t tasks_clock_parts(const struct tasks *tasks)
{
    return (uint32_t)perf_rings_count(thread_clocks_rings(tasks->clocks));
}

static void take_clocks(const struct drain *drain, uint64_t before_ns)
{
    const struct thread_clock *clock;
    while ((clock = thread_clocks_take(drain->tasks->clocks, before_ns))) {
        process_table_thread_clock(drain->table, u64_excess(clock->boot_ns, drain->start_ns),
                                   clock->pid, clock->cpu_ns, clock->parts);
    }
}

static void take_exit(const struct drain *drain, uint64_t t_ns, const struct task_body *task)
{
    struct tasks *tasks = drain->tasks;
    uint64_t cpu_ns;
    /* Only once: another thread that calls exec takes over the first one's id. */
    if ((pid_t)task->tid == tasks->command && !tasks->first_thread_exited) {
        tasks->first_thread_exited = true;
        if (thread_clocks_read_first(tasks->clocks, &cpu_ns)) {
            process_table_thread_clock(drain->table, t_ns, tasks->command, cpu_ns,
                                       tasks_clock_parts(tasks));
        }
    }
    process_table_thread_exit(drain->table, t_ns, (pid_t)task->pid);
}

static void take_record(void *context, const struct perf_record *record)
{
    const struct drain *drain = context;
    const struct task_body *task = record->body;
    const struct name_body *named = record->body;
    uint64_t t_ns = u64_excess(record->boot_ns, drain->start_ns);
    take_clocks(drain, record->boot_ns);
    if (record->type == PERF_RECORD_FORK && task->pid == task->tid) {
        process_table_fork(drain->table, t_ns, (pid_t)task->pid, (pid_t)task->parent_pid);
    } else if (record->type == PERF_RECORD_FORK) {
        process_table_thread_start(drain->table, (pid_t)task->pid);
    } else if (record->type == PERF_RECORD_EXIT) {
        take_exit(drain, t_ns, task);
    } else if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC)) {
        process_table_exec(drain->table, t_ns, (pid_t)named->pid, named->name);
    } else if (record->type == PERF_RECORD_COMM && named->pid == named->tid) {
        process_table_rename(drain->table, (pid_t)named->pid, named->name);
    } else if (record->type == PERF_RECORD_LOST) {
        process_table_doubt_reads(drain->table);
        drain->tasks->sweeps_due = 2;
    }
}

static bool process_exists(pid_t pid)
{
    return kill(pid, 0) == 0 || errno != ESRCH;
}

void tasks_drain(struct tasks *tasks, struct process_table *table, uint64_t start_ns)
{
    struct drain drain = {tasks, table, start_ns};
    /* Clocks first: the fork of each thread that they report is then in the rings. */
    thread_clocks_collect(tasks->clocks);
    /* The kernel tells of a loss only with the next record that fits. */
    bool was_full = perf_rings_any_full(tasks->rings, RECORD_BYTES_MAX);
    if (was_full) {
        process_table_doubt_reads(table);
    }
    perf_rings_drain(tasks->rings, take_record, &drain);
    if (was_full) {
        process_table_doubt_reads(table);
    }
    take_clocks(&drain, UINT64_MAX);
    if (tasks->sweeps_due > 0) {
        tasks->sweeps_due--;
        process_table_sweep(table, u64_excess(clock_boot_ns(), start_ns), process_exists);
    }
}

uint64_t tasks_lost(const struct tasks *tasks, const struct process_table *table, bool *exact)
{
    bool clocks_exact;
    uint64_t clocks = perf_rings_lost(thread_clocks_rings(tasks->clocks), &clocks_exact);
    uint64_t others = perf_rings_lost(tasks->rings, exact);
    *exact = *exact && clocks_exact;
    return others + u64_max(clocks, process_table_missing_clocks(table));
}

uint64_t tasks_unwatched_ns(const struct tasks *tasks)
{
    return u64_max(perf_rings_unwatched_ns(tasks->rings),
                   perf_rings_unwatched_ns(thread_clocks_rings(tasks->clocks)));
}
