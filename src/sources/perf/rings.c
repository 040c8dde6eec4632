#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/sources/perf.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define CPUS_MAX 8192
#define RECORD_BYTES_MAX 65536
#define FUTURE_NS_MAX (3600 * NS_PER_S)
#define NODE_BYTES_WANTED ((uint64_t)32 << 20)

/* PERF_FORMAT_LOST, which headers before Linux 6.0 lack. */
#define FORMAT_LOST (1U << 4)

/* What PERF_SAMPLE_TID and _TIME put at the start of a sample, and at the end of other records. */
struct origin {
    uint32_t pid;
    uint32_t tid;
    uint64_t time;
};

struct ring {
    int fd;
    struct perf_event_mmap_page *control;
    const char *data;
    size_t size;
    uint64_t head;
    uint64_t tail;
    bool was_crowded;
    bool was_damaged;

    /* Of the record at `tail`. */
    struct perf_event_header header;
    struct origin origin;
};

struct perf_rings {
    struct ring *rings;
    size_t count;
    struct ring **pending; /* those with a record to deliver in this drain */
    struct pollfd *polled; /* the rings, then stop_fd */
    int stop_fd;
    size_t page_bytes;
    bool kernel_counts_lost;
    uint64_t lost;
    uint64_t unwrapped[RECORD_BYTES_MAX / sizeof(uint64_t)];
};

struct cpus {
    cpu_set_t online[CPUS_MAX / CPU_SETSIZE];
    cpu_set_t allowed[CPUS_MAX / CPU_SETSIZE];
    size_t online_count;
    size_t allowed_count;
};

static void find_cpus(struct cpus *cpus)
{
    const size_t size = sizeof cpus->online;
    char list[4096];
    memset(cpus, 0, sizeof *cpus);
    if (fd_read_file("/sys/devices/system/cpu/online", list, sizeof list) <= 0) {
        strcpy(list, "0-");
        number_format_u64(list + 2, (uint64_t)sysconf(_SC_NPROCESSORS_CONF) - 1);
    }
    uint64_t first;
    for (const char *at = list; number_scan_u64(&at, &first); at += *at == ',') {
        uint64_t last = first;
        if (*at == '-') {
            at++;
            number_scan_u64(&at, &last);
        }
        for (uint64_t cpu = first; cpu <= last && cpu < CPUS_MAX; cpu++) {
            CPU_SET_S(cpu, size, cpus->online);
        }
    }
    if (sched_getaffinity(0, size, cpus->allowed) != 0) {
        memcpy(cpus->allowed, cpus->online, size);
    }
    /* Containers can show a shortened list of online CPUs. */
    CPU_OR_S(size, cpus->online, cpus->online, cpus->allowed);
    cpus->online_count = (size_t)CPU_COUNT_S(size, cpus->online);
    cpus->allowed_count = (size_t)CPU_COUNT_S(size, cpus->allowed);
}

/* The kernel charges rings first to a pool that all of a user's processes share, then to this
 * process's own limit. Take a quarter of our CPUs' part of the one and half of the other, so that
 * there is room for other ranks and for a second set of rings. */
static uint64_t fair_share_bytes(const struct cpus *cpus)
{
    struct rlimit limit = {0};
    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur < limit.rlim_max) {
        /* The command is already forked, and keeps the limit that it was given. */
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_MEMLOCK, &limit);
    }
    int64_t pool_kib = 0;
    perf_read_setting("mlock_kb", &pool_kib);
    return (uint64_t)pool_kib * 1024 * cpus->allowed_count / 4 + limit.rlim_cur / 2;
}

/* Clusters set no limit on locked memory, but each rank's rings are memory that the job lacks. */
static uint64_t modest_share_bytes(void)
{
    static const char *const ranks_on_node[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                                "PALS_LOCAL_SIZE", "SLURM_STEP_TASKS_PER_NODE"};
    for (size_t i = 0; i < ARRAY_LENGTH(ranks_on_node); i++) {
        const char *value = getenv(ranks_on_node[i]);
        uint64_t ranks;
        if (value && number_scan_u64(&value, &ranks) && ranks > 0) {
            return NODE_BYTES_WANTED / ranks;
        }
    }
    return NODE_BYTES_WANTED;
}

static int open_ring(struct perf_rings *rings, struct perf_event_attr *attr, pid_t pid, int cpu,
                     size_t size)
{
    attr->wakeup_watermark = (uint32_t)(size / 4);
    int fd = perf_open(attr, pid, cpu, -1);
    if (fd == -EINVAL && rings->kernel_counts_lost) {
        rings->kernel_counts_lost = false;
        attr->read_format &= ~(uint64_t)FORMAT_LOST;
        fd = perf_open(attr, pid, cpu, -1);
    }
    if (fd < 0) {
        return fd;
    }
    char *memory = mmap(NULL, rings->page_bytes + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        int error = errno == EPERM || errno == ENOMEM ? -ENOBUFS : -errno;
        close(fd);
        return error;
    }
    rings->polled[rings->count] = (struct pollfd){.fd = fd, .events = POLLIN};
    rings->rings[rings->count++] = (struct ring){
        .fd = fd, .control = (void *)memory, .data = memory + rings->page_bytes, .size = size};
    return 0;
}

static void close_rings(struct perf_rings *rings)
{
    while (rings->count > 0) {
        struct ring *ring = &rings->rings[--rings->count];
        munmap(ring->control, rings->page_bytes + ring->size);
        close(ring->fd);
    }
}

static int open_rings(struct perf_rings *rings, struct perf_event_attr *attr, pid_t pid,
                      const struct cpus *cpus, size_t size, size_t least)
{
    for (int cpu = 0; cpu < CPUS_MAX; cpu++) {
        if (!CPU_ISSET_S(cpu, sizeof cpus->online, cpus->online)) {
            continue;
        }
        bool allowed = CPU_ISSET_S(cpu, sizeof cpus->allowed, cpus->allowed);
        int error = open_ring(rings, attr, pid, cpu, allowed ? size : least);
        if (error && error != -ENODEV) { /* ENODEV: the CPU has just gone offline */
            close_rings(rings);
            return error;
        }
    }
    return rings->count > 0 ? 0 : -ENODEV;
}

static int open_largest_rings(struct perf_rings *rings, struct perf_event_attr *attr, pid_t pid,
                              const struct cpus *cpus, size_t wanted, size_t least)
{
    least = u64_max(least, rings->page_bytes);
    size_t size = u64_max(wanted, least);
    uint64_t share =
        u64_excess(fair_share_bytes(cpus), (cpus->online_count - cpus->allowed_count) * least);
    share = u64_min(share, u64_max(modest_share_bytes(), 2 * least * cpus->allowed_count));
    while (size > least && size * cpus->allowed_count > share) {
        size /= 2;
    }
    int error;
    while ((error = open_rings(rings, attr, pid, cpus, size, least)) == -ENOBUFS && size > least) {
        size /= 2;
    }
    return error;
}

int perf_rings_open(const struct perf_event_attr *attr, pid_t pid, size_t wanted_bytes,
                    size_t least_bytes, struct perf_rings **rings)
{
    struct cpus cpus;
    find_cpus(&cpus);
    struct perf_rings *made = calloc(1, sizeof *made);
    if (!made) {
        return -ENOMEM;
    }
    made->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    made->rings = calloc(cpus.online_count, sizeof *made->rings);
    made->pending = calloc(cpus.online_count, sizeof *made->pending);
    made->polled = calloc(cpus.online_count + 1, sizeof *made->polled);
    made->stop_fd = eventfd(0, EFD_CLOEXEC);
    int error = made->stop_fd < 0 ? -errno : 0;
    if (!made->rings || !made->pending || !made->polled) {
        error = -ENOMEM;
    }

    struct perf_event_attr full = *attr;
    full.inherit = full.sample_id_all = full.watermark = full.use_clockid = 1;
    full.clockid = CLOCK_BOOTTIME;
    full.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    /* Not where it would change the layout of values that the caller reads. */
    made->kernel_counts_lost = !attr->read_format;
    full.read_format |= made->kernel_counts_lost ? FORMAT_LOST : 0;

    if (!error) {
        error = open_largest_rings(made, &full, pid, &cpus, wanted_bytes, least_bytes);
    }
    if (error) {
        perf_rings_close(made);
        return error;
    }
    made->polled[made->count] = (struct pollfd){.fd = made->stop_fd, .events = POLLIN};
    *rings = made;
    return 0;
}

void perf_rings_close(struct perf_rings *rings)
{
    if (rings) {
        close_rings(rings);
        fd_close(&rings->stop_fd);
        free(rings->rings);
        free(rings->pending);
        free(rings->polled);
        free(rings);
    }
}

bool perf_rings_wait(struct perf_rings *rings, int timeout_ms)
{
    if (poll(rings->polled, rings->count + 1, timeout_ms) <= 0) {
        return true;
    }
    for (size_t i = 0; i < rings->count; i++) {
        /* Once the whole job is gone, a ring reports a hang-up for ever. */
        if (rings->polled[i].revents & ~POLLIN) {
            rings->polled[i].fd = -1;
        }
    }
    return !rings->polled[rings->count].revents;
}

void perf_rings_stop(struct perf_rings *rings)
{
    for (size_t i = 0; i < rings->count; i++) {
        ioctl(rings->rings[i].fd, PERF_EVENT_IOC_DISABLE, 0);
    }
    eventfd_write(rings->stop_fd, 1);
}

static void copy_out(const struct ring *ring, size_t offset, void *out, size_t size)
{
    size_t start = (ring->tail + offset) & (ring->size - 1);
    size_t first = u64_min(size, ring->size - start);
    memcpy(out, ring->data + start, first);
    memcpy((char *)out + first, ring->data, size - first);
}

/* Writers on several CPUs can garble a ring, and then no record's start is known. */
static bool discard_damaged(struct ring *ring)
{
    ring->was_damaged = true;
    ring->tail = ring->head;
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
    return false;
}

/* Looks at the ring's next record; false if there is none up to `horizon_ns`. */
static bool peek(struct ring *ring, uint64_t horizon_ns)
{
    if (ring->tail == ring->head) {
        return false;
    }
    copy_out(ring, 0, &ring->header, sizeof ring->header);
    size_t size = ring->header.size;
    if (size < sizeof ring->header + sizeof ring->origin || size % 8 != 0 ||
        size > u64_min(ring->head - ring->tail, ring->size)) {
        return discard_damaged(ring);
    }
    size_t offset = ring->header.type == PERF_RECORD_SAMPLE
                        ? sizeof ring->header
                        : ring->header.size - sizeof ring->origin;
    copy_out(ring, offset, &ring->origin, sizeof ring->origin);
    if (u64_excess(ring->origin.time, horizon_ns) > FUTURE_NS_MAX) {
        return discard_damaged(ring);
    }
    return ring->origin.time <= horizon_ns;
}

static void deliver(struct perf_rings *rings, struct ring *ring, perf_visitor *visit, void *context)
{
    const size_t framing = sizeof ring->header + sizeof ring->origin;
    size_t offset = ring->header.type == PERF_RECORD_SAMPLE ? framing : sizeof ring->header;
    size_t start = (ring->tail + offset) & (ring->size - 1);
    struct perf_record record = {
        .type = ring->header.type,
        .misc = ring->header.misc,
        .pid = ring->origin.pid,
        .tid = ring->origin.tid,
        .boot_ns = ring->origin.time,
        .body = ring->data + start,
        .size = ring->header.size - framing,
    };
    if (start + record.size > ring->size) {
        copy_out(ring, offset, rings->unwrapped, record.size);
        record.body = rings->unwrapped;
    }
    if (record.type == PERF_RECORD_LOST) {
        rings->lost += ((const uint64_t *)record.body)[1];
    }
    visit(context, &record);
    ring->tail += ring->header.size;
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

void perf_rings_drain(struct perf_rings *rings, perf_visitor *visit, void *context)
{
    /* The clock is read before the heads: whatever led to a record from before this instant is then
     * visible too, on whichever CPU it happened. */
    uint64_t horizon_ns = clock_boot_ns();
    size_t count = 0;
    for (size_t i = 0; i < rings->count; i++) {
        struct ring *ring = &rings->rings[i];
        ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
        if (peek(ring, horizon_ns)) {
            ring->was_crowded = ring->head - ring->tail > ring->size / 2;
            rings->pending[count++] = ring;
        }
    }
    while (count > 0) {
        size_t oldest = 0;
        for (size_t i = 1; i < count; i++) {
            if (rings->pending[i]->origin.time < rings->pending[oldest]->origin.time) {
                oldest = i;
            }
        }
        deliver(rings, rings->pending[oldest], visit, context);
        if (!peek(rings->pending[oldest], horizon_ns)) {
            rings->pending[oldest] = rings->pending[--count];
        }
    }
}

uint64_t perf_rings_lost(const struct perf_rings *rings, bool *exact)
{
    uint64_t counted = 0;
    bool certain = true;
    for (size_t i = 0; i < rings->count; i++) {
        uint64_t values[2]; /* the count, and the records lost */
        if (rings->kernel_counts_lost &&
            read(rings->rings[i].fd, values, sizeof values) == sizeof values) {
            counted += values[1];
        } else if (rings->rings[i].was_crowded) {
            certain = false;
        }
        certain &= !rings->rings[i].was_damaged;
    }
    if (exact) {
        *exact = certain;
    }
    return u64_max(counted, rings->lost);
}

size_t perf_rings_count(const struct perf_rings *rings)
{
    return rings->count;
}

int perf_rings_fd(const struct perf_rings *rings, size_t index)
{
    return rings->rings[index].fd;
}
