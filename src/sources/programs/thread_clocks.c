/* These records cannot share rings with the task records. An exiting thread writes to the ring of
 * every CPU from its own, and the kernel does not guard that against the CPU's own writes: in a
 * storm of forks the rings stall, with no word of a loss. Among themselves, the clocks' records are
 * written under a lock since Linux 5.13. */
#include "thread_clocks.h"

#include "timem/base/array.h"
#include "timem/base/fd.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* A thread takes 48 bytes in each ring. */
#define WANTED_RING_BYTES ((size_t)256 * 1024)
#define LEAST_RING_BYTES ((size_t)4 * 1024)

/* The body of PERF_RECORD_READ. */
struct read_body {
    uint32_t pid, tid;
    uint64_t value;
};

struct thread_clocks {
    struct perf_rings *rings;

    /* A clock of the first thread that is not inherited. It also stops the kernel from swapping the
     * command's events with a child's, whose exit would then go unreported. */
    int first_thread_fd;

    struct thread_clock *collected;
    size_t count;
    size_t capacity;
    size_t taken;
    uint32_t last_tid; /* a thread's parts mostly come together, and are summed here */
};

int thread_clocks_open(pid_t command, unsigned percent, struct thread_clocks **clocks)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .disabled = 1,
        .enable_on_exec = 1,
        .exclude_kernel = 1, /* a clock runs in both modes all the same */
        .exclude_hv = 1,
    };
    struct thread_clocks *made = calloc(1, sizeof *made);
    if (!made) {
        return -ENOMEM;
    }
    int error = made->first_thread_fd = perf_open(&attr, command, -1, -1);
    if (error >= 0) {
        attr.inherit_stat = 1;
        const struct perf_ring_needs needs = {.least_bytes = LEAST_RING_BYTES,
                                              .wanted_bytes = WANTED_RING_BYTES,
                                              .percent = percent,
                                              .is_broadcast = true};
        error = perf_rings_open(&attr, command, &needs, &made->rings);
    }
    if (error) {
        thread_clocks_close(made);
        return error;
    }
    *clocks = made;
    return 0;
}

void thread_clocks_close(struct thread_clocks *clocks)
{
    if (clocks) {
        perf_rings_close(clocks->rings);
        fd_close(&clocks->first_thread_fd);
        free(clocks->collected);
        free(clocks);
    }
}

const struct perf_rings *thread_clocks_rings(const struct thread_clocks *clocks)
{
    return clocks->rings;
}

static void collect_record(void *context, const struct perf_record *record)
{
    struct thread_clocks *clocks = context;
    const struct read_body *body = record->body;
    if (record->type != PERF_RECORD_READ || record->size < sizeof *body) {
        return;
    }
    if (clocks->count == 0 || clocks->last_tid != body->tid) {
        if (!ARRAY_RESERVE(clocks->collected, clocks->capacity, clocks->count + 1)) {
            return; /* the process table will count it as missing */
        }
        clocks->collected[clocks->count++] = (struct thread_clock){.pid = (pid_t)body->pid};
        clocks->last_tid = body->tid;
    }
    struct thread_clock *clock = &clocks->collected[clocks->count - 1];
    clock->parts++;
    clock->cpu_ns += body->value;
    clock->boot_ns = record->boot_ns;
}

void thread_clocks_collect(struct thread_clocks *clocks)
{
    clocks->count = clocks->taken = 0;
    perf_rings_drain(clocks->rings, collect_record, clocks);
}

const struct thread_clock *thread_clocks_take(struct thread_clocks *clocks, uint64_t boot_ns)
{
    bool due = clocks->taken < clocks->count && clocks->collected[clocks->taken].boot_ns < boot_ns;
    return due ? &clocks->collected[clocks->taken++] : NULL;
}

bool thread_clocks_read_first(const struct thread_clocks *clocks, uint64_t *cpu_ns)
{
    return read(clocks->first_thread_fd, cpu_ns, sizeof *cpu_ns) == sizeof *cpu_ns;
}
