/* These records cannot share the per-CPU rings. An exiting thread would write to the ring of every
 * CPU from its own, which the kernel does not guard against: in a storm of forks the rings stall,
 * with no word of a loss. One clock for all CPUs gives one record a thread, and since Linux 5.13
 * writes it under a lock. */
#include "thread_clocks.h"

#include "timem/fd.h"
#include "timem/number.h"
#include "timem/perf.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define WANTED_BYTES ((size_t)512 * 1024)
#define LEAST_BYTES ((size_t)16 * 1024)

/* A PERF_RECORD_READ. The only other kind here, PERF_RECORD_LOST, has the same size, so none wraps
 * and a damaged one cannot throw the reader out of step. */
struct record {
    struct perf_event_header header;
    uint32_t pid;
    uint32_t tid;
    uint64_t value;
    uint64_t time;
};

struct thread_clocks {
    /* An inherited event for all CPUs can have no ring of its own, but may use that of the first
     * thread's clock. That one is needed anyway: without an event that is not inherited, the kernel
     * swaps the command's events with a child's, whose exit then goes unreported. */
    int first_fd;
    int inherited_fd;
    struct perf_event_mmap_page *control;
    const struct record *records;
    size_t ring_bytes;
    size_t page_bytes;
    uint64_t tail;
};

static int open_clock(pid_t command, bool inherited, size_t ring_bytes)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = 1,
        .disabled = 1,
        .enable_on_exec = 1,
        .exclude_kernel = 1, /* a clock runs in both modes all the same */
        .exclude_hv = 1,
        .inherit = inherited,
        .inherit_stat = inherited,
        .use_clockid = 1,
        .clockid = CLOCK_BOOTTIME,
        .watermark = 1,
        .wakeup_watermark = (uint32_t)(ring_bytes / 4),
    };
    return perf_open(&attr, command, -1, -1);
}

static int open_ring(struct thread_clocks *clocks, pid_t command, size_t bytes)
{
    int fd = open_clock(command, false, bytes);
    if (fd < 0) {
        return fd;
    }
    char *memory =
        mmap(NULL, clocks->page_bytes + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        int error = errno == EPERM || errno == ENOMEM ? -ENOBUFS : -errno;
        close(fd);
        return error;
    }
    clocks->first_fd = fd;
    clocks->control = (void *)memory;
    clocks->records = (void *)(memory + clocks->page_bytes);
    clocks->ring_bytes = bytes;
    return 0;
}

static int open_events(struct thread_clocks *clocks, pid_t command)
{
    size_t least = u64_max(LEAST_BYTES, clocks->page_bytes);
    int error = -ENOBUFS;
    for (size_t bytes = WANTED_BYTES; error == -ENOBUFS && bytes >= least; bytes /= 2) {
        error = open_ring(clocks, command, bytes);
    }
    if (error) {
        return error;
    }
    clocks->inherited_fd = open_clock(command, true, clocks->ring_bytes);
    if (clocks->inherited_fd < 0) {
        return clocks->inherited_fd;
    }
    return ioctl(clocks->inherited_fd, PERF_EVENT_IOC_SET_OUTPUT, clocks->first_fd) ? -errno : 0;
}

int thread_clocks_open(pid_t command, struct thread_clocks **clocks)
{
    struct thread_clocks *made = malloc(sizeof *made);
    if (!made) {
        return -ENOMEM;
    }
    *made = (struct thread_clocks){
        .first_fd = -1, .inherited_fd = -1, .page_bytes = (size_t)sysconf(_SC_PAGESIZE)};
    int error = open_events(made, command);
    if (error) {
        thread_clocks_close(made);
        return error;
    }
    *clocks = made;
    return 0;
}

void thread_clocks_close(struct thread_clocks *clocks)
{
    if (!clocks) {
        return;
    }
    if (clocks->control) {
        munmap(clocks->control, clocks->page_bytes + clocks->ring_bytes);
    }
    fd_close(&clocks->inherited_fd);
    fd_close(&clocks->first_fd);
    free(clocks);
}

int thread_clocks_fd(const struct thread_clocks *clocks)
{
    return clocks->inherited_fd;
}

bool thread_clocks_take(struct thread_clocks *clocks, uint64_t boot_ns, struct thread_clock *clock)
{
    while (clocks->tail < __atomic_load_n(&clocks->control->data_head, __ATOMIC_ACQUIRE)) {
        struct record record = clocks->records[clocks->tail % clocks->ring_bytes / sizeof record];
        bool is_clock = record.header.type == PERF_RECORD_READ;
        if (is_clock && record.time >= boot_ns) {
            return false;
        }
        clocks->tail += sizeof record;
        __atomic_store_n(&clocks->control->data_tail, clocks->tail, __ATOMIC_RELEASE);
        if (is_clock) {
            *clock = (struct thread_clock){(pid_t)record.pid, record.value, record.time};
            return true;
        }
    }
    return false;
}

bool thread_clocks_read_first(const struct thread_clocks *clocks, uint64_t *cpu_ns)
{
    return read(clocks->first_fd, cpu_ns, sizeof *cpu_ns) == sizeof *cpu_ns;
}
