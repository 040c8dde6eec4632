#include "budget.h"
#include "cpus.h"
#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/sources/perf_job.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define RECORD_BYTES_MAX 65536
#define FUTURE_NS_MAX (3600 * NS_PER_S)
#define UNWATCHED_CHECK_NS NS_PER_S

/* PERF_FORMAT_LOST, which headers before Linux 6.0 lack. */
#define FORMAT_LOST (1U << 4)

/* What PERF_SAMPLE_TID and _TIME put at the start of a sample, and at the end of other records. */
struct origin {
    uint32_t pid;
    uint32_t tid;
    uint64_t time;
};

struct ring {
    int cpu;
    int fd; /* that was mapped */
    struct perf_job events;
    int own_fd; /* -1, or an event on timem that holds the ring for a running job's */
    struct perf_event_mmap_page *control;
    const char *data;
    size_t size;
    uint64_t head;
    uint64_t tail;
    bool has_hung_up;
    bool was_crowded;
    bool was_damaged;

    /* The header of the record at `tail`. */
    struct perf_event_header header;
    struct origin origin;
};

struct perf_rings {
    struct ring *rings;
    size_t count;
    struct ring **pending; /* those with a record to deliver in this drain */
    struct pollfd *polled; /* the rings, then wake_fd */
    int wake_fd;
    bool is_stopped; /* atomic */
    size_t page_bytes;
    size_t own_bytes;
    bool kernel_counts_lost;
    uint64_t lost;

    /* For each CPU without a ring, a clock of the job's time there. */
    struct perf_job *unwatched;
    size_t unwatched_count;
    uint64_t unwatched_ns; /* as of the last check */
    uint64_t next_check_ns;

    struct perf_job anchors; /* see open_anchors */

    uint64_t unwrapped[RECORD_BYTES_MAX / sizeof(uint64_t)];
};

/* What the rings are to be opened on. */
struct request {
    struct perf_event_attr attr;
    pid_t pid;
    const struct perf_ring_needs *needs;
    struct cpus cpus;
};

/* Opens a dummy event on timem itself to own a ring. An event on a thread of the job would report a
 * hang-up once that thread had ended. */
static int open_holder(const struct perf_event_attr *like, int cpu)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1,
                                   .watermark = like->watermark,
                                   .wakeup_watermark = like->wakeup_watermark,
                                   .use_clockid = 1,
                                   .clockid = like->clockid};
    return perf_open(&attr, 0, cpu, -1);
}

/* Opens the events of one CPU, and returns the descriptor to map. */
static int open_events(struct perf_rings *rings, const struct request *request, int cpu,
                       struct ring *ring)
{
    const size_t size = ring->size;
    struct perf_event_attr attr = request->attr;
    attr.watermark = !request->needs->wakes_for_samples;
    attr.wakeup_events = request->needs->wakes_for_samples ? 1 : attr.wakeup_events;
    attr.wakeup_watermark = attr.wakeup_watermark ? attr.wakeup_watermark : (uint32_t)(size / 4);
    attr.sample_stack_user = perf_stack_in_ring(attr.sample_stack_user, size);
    attr.read_format |= rings->kernel_counts_lost ? FORMAT_LOST : 0;
    int error = perf_job_open(&ring->events, &attr, request->pid, cpu);
    if (error == -EINVAL && rings->kernel_counts_lost) {
        rings->kernel_counts_lost = false;
        return open_events(rings, request, cpu, ring);
    }
    if (error || !perf_job_running(request->pid)) {
        return error ? error : ring->events.fds[0];
    }
    ring->own_fd = open_holder(&attr, cpu);
    return ring->own_fd;
}

static int map_ring(const struct perf_rings *rings, struct ring *ring)
{
    char *memory =
        mmap(NULL, rings->page_bytes + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
    if (memory == MAP_FAILED) {
        return errno == EPERM || errno == ENOMEM ? -ENOBUFS : -errno;
    }
    ring->control = (void *)memory;
    ring->data = memory + rings->page_bytes;
    return ring->own_fd < 0 ? 0
                            : perf_job_ioctl(&ring->events, PERF_EVENT_IOC_SET_OUTPUT, ring->fd);
}

static void close_ring(const struct perf_rings *rings, struct ring *ring)
{
    if (ring->control) {
        munmap(ring->control, rings->page_bytes + ring->size);
    }
    perf_job_close(&ring->events);
    fd_close(&ring->own_fd);
}

static int open_ring(struct perf_rings *rings, const struct request *request, int cpu, size_t size)
{
    struct ring ring = {.cpu = cpu, .own_fd = -1, .size = size};
    ring.fd = open_events(rings, request, cpu, &ring);
    int error = ring.fd < 0 ? ring.fd : map_ring(rings, &ring);
    if (error) {
        close_ring(rings, &ring);
        return error;
    }
    rings->polled[rings->count] = (struct pollfd){.fd = ring.fd, .events = POLLIN};
    rings->rings[rings->count++] = ring;
    return 0;
}

static int open_unwatched_clock(struct perf_rings *rings, const struct request *request, int cpu)
{
    int error = perf_job_open_clock(&rings->unwatched[rings->unwatched_count], request->pid, cpu);
    rings->unwatched_count += !error;
    return error;
}

/* The kernel swaps a thread's events with its child's unless it has one that is not inherited. The
 * child's exit would then go unreported. */
static int open_anchors(struct perf_rings *rings, pid_t pid)
{
    const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1};
    return perf_job_open(&rings->anchors, &attr, pid, -1);
}

static void close_rings(struct perf_rings *rings)
{
    while (rings->count > 0) {
        close_ring(rings, &rings->rings[--rings->count]);
    }
    while (rings->unwatched_count > 0) {
        perf_job_close(&rings->unwatched[--rings->unwatched_count]);
    }
}

static int open_planned(struct perf_rings *rings, const struct request *request,
                        struct ring_plan plan)
{
    close_rings(rings);
    rings->own_bytes = plan.own_bytes;
    for (int cpu = 0; cpu < CPUS_MAX; cpu++) {
        if (!cpus_is_online(&request->cpus, cpu)) {
            continue;
        }
        size_t size = cpus_is_own(&request->cpus, cpu) ? plan.own_bytes : plan.other_bytes;
        int error =
            size ? open_ring(rings, request, cpu, size) : open_unwatched_clock(rings, request, cpu);
        if (error && error != -ENODEV) { /* ENODEV: the CPU has just gone offline */
            return error;
        }
    }
    return rings->count > 0 ? 0 : -ENODEV;
}

/* Opens the largest rings that the kernel allows. Only trying shows how much of the locked-memory
 * pool is left. */
static int open_largest_rings(struct perf_rings *rings, const struct request *request)
{
    const struct perf_ring_needs *needs = request->needs;
    const struct cpus *cpus = &request->cpus;
    struct budget budget = budget_find(cpus->own_count, cpus->other_count);
    struct ring_plan plan = budget_plan(&budget, needs, cpus->own_count, cpus->other_count);
    uint64_t ceiling = budget_charged() + budget_allowance(&budget, needs);
    int error;
    do {
        error = open_planned(rings, request, plan);
    } while ((error == -ENOBUFS || (!error && budget_charged() > ceiling)) &&
             budget_shrink(&budget, needs, &plan));
    if (error == -ENOBUFS && plan.other_bytes > 0 && cpus->other_count > 0) {
        plan.other_bytes = 0;
        error = open_planned(rings, request, plan);
    }
    return error;
}

int perf_rings_open(const struct perf_event_attr *attr, pid_t pid,
                    const struct perf_ring_needs *needs, struct perf_rings **rings)
{
    struct request request = {.attr = *attr, .pid = pid, .needs = needs};
    cpus_find(&request.cpus, perf_job_running(pid));
    size_t cpu_count = request.cpus.own_count + request.cpus.other_count;
    struct perf_rings *made = calloc(1, sizeof *made);
    if (!made) {
        return -ENOMEM;
    }
    made->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    made->rings = calloc(cpu_count, sizeof *made->rings);
    made->pending = calloc(cpu_count, sizeof *made->pending);
    made->polled = calloc(cpu_count + 1, sizeof *made->polled);
    made->unwatched = calloc(cpu_count, sizeof *made->unwatched);
    made->wake_fd = eventfd(0, EFD_CLOEXEC);
    int error = made->wake_fd < 0 ? -errno : 0;
    if (!made->rings || !made->pending || !made->polled || !made->unwatched) {
        error = -ENOMEM;
    }

    struct perf_event_attr *full = &request.attr;
    full->inherit = full->sample_id_all = full->watermark = full->use_clockid = 1;
    full->clockid = CLOCK_BOOTTIME;
    full->sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    /* Ask the kernel to count lost records, unless that would change the layout of values that the
     * caller reads. */
    made->kernel_counts_lost = !attr->read_format;

    if (!error && attr->inherit_stat && perf_job_running(pid)) {
        error = open_anchors(made, pid);
    }
    if (!error) {
        error = open_largest_rings(made, &request);
    }
    if (error) {
        perf_rings_close(made);
        return error;
    }
    made->polled[made->count] = (struct pollfd){.fd = made->wake_fd, .events = POLLIN};
    *rings = made;
    return 0;
}

void perf_rings_close(struct perf_rings *rings)
{
    if (rings) {
        close_rings(rings);
        fd_close(&rings->wake_fd);
        free(rings->rings);
        free(rings->pending);
        free(rings->polled);
        free(rings->unwatched);
        perf_job_close(&rings->anchors);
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
            rings->rings[i].has_hung_up = true;
        }
    }
    if (rings->polled[rings->count].revents) {
        eventfd_read(rings->wake_fd, &(eventfd_t){0});
    }
    bool is_stopped = __atomic_load_n(&rings->is_stopped, __ATOMIC_ACQUIRE);
    if (is_stopped) {
        perf_rings_wake(rings); /* so that no later call waits either */
    }
    return !is_stopped;
}

void perf_rings_mute(struct perf_rings *rings, size_t index, bool is_muted)
{
    const struct ring *ring = &rings->rings[index];
    rings->polled[index].fd = is_muted || ring->has_hung_up ? -1 : ring->fd;
}

void perf_rings_wake(struct perf_rings *rings)
{
    eventfd_write(rings->wake_fd, 1);
}

void perf_rings_stop(struct perf_rings *rings)
{
    for (size_t i = 0; i < rings->count; i++) {
        perf_job_ioctl(&rings->rings[i].events, PERF_EVENT_IOC_DISABLE, 0);
    }
    for (size_t i = 0; i < rings->unwatched_count; i++) {
        perf_job_ioctl(&rings->unwatched[i], PERF_EVENT_IOC_DISABLE, 0);
    }
    __atomic_store_n(&rings->is_stopped, true, __ATOMIC_RELEASE);
    perf_rings_wake(rings);
}

static void copy_from(const struct ring *ring, uint64_t position, void *out, size_t size)
{
    size_t start = position & (ring->size - 1);
    size_t first = u64_min(size, ring->size - start);
    memcpy(out, ring->data + start, first);
    memcpy((char *)out + first, ring->data, size - first);
}

static void copy_out(const struct ring *ring, size_t offset, void *out, size_t size)
{
    copy_from(ring, ring->tail + offset, out, size);
}

bool perf_rings_peek(const struct perf_rings *rings, size_t index, uint64_t *position, void *body,
                     size_t body_size, struct perf_record *record)
{
    const struct ring *ring = &rings->rings[index];
    uint64_t at = u64_max(*position, __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE));
    *position = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    struct {
        struct perf_event_header header;
        struct origin origin;
    } head;
    bool found = false;
    for (; at < *position; at += head.header.size) {
        copy_from(ring, at, &head, sizeof head);
        if (head.header.size < sizeof head || head.header.size > ring->size) {
            return false;
        }
        if (head.header.type == PERF_RECORD_SAMPLE) {
            *record =
                (struct perf_record){.type = PERF_RECORD_SAMPLE,
                                     .pid = head.origin.pid,
                                     .tid = head.origin.tid,
                                     .boot_ns = head.origin.time,
                                     .ring = index,
                                     .body = body,
                                     .size = u64_min(head.header.size - sizeof head, body_size)};
            copy_from(ring, at + sizeof head, body, record->size);
            found = true;
        }
    }
    return found;
}

bool perf_rings_is_filling(const struct perf_rings *rings, size_t index)
{
    const struct ring *ring = &rings->rings[index];
    uint64_t tail = __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE);
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) - tail >= ring->size / 4;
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
        .ring = (size_t)(ring - rings->rings),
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

uint64_t perf_rings_unwatched_ns(const struct perf_rings *rings)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < rings->unwatched_count; i++) {
        uint64_t ns;
        sum += perf_job_read(&rings->unwatched[i], &ns, 1) ? ns : 0;
    }
    return sum;
}

/* Whether the job has been on a CPU without a ring since the last check. */
static bool has_strayed(struct perf_rings *rings, uint64_t now_ns)
{
    if (now_ns < rings->next_check_ns) {
        return false;
    }
    uint64_t before = rings->unwatched_ns;
    rings->next_check_ns = now_ns + UNWATCHED_CHECK_NS;
    rings->unwatched_ns = perf_rings_unwatched_ns(rings);
    return rings->unwatched_ns > before;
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
    if (has_strayed(rings, horizon_ns)) {
        visit(context, &(struct perf_record){.type = PERF_RECORD_LOST, .boot_ns = horizon_ns});
    }
}

bool perf_rings_any_full(const struct perf_rings *rings, size_t record_bytes)
{
    for (const struct ring *ring = rings->rings; ring < rings->rings + rings->count; ring++) {
        uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
        if (head - ring->tail + record_bytes > ring->size) {
            return true;
        }
    }
    return false;
}

uint64_t perf_rings_lost(const struct perf_rings *rings, bool *exact)
{
    uint64_t counted = 0;
    bool certain = perf_rings_unwatched_ns(rings) == 0;
    for (size_t i = 0; i < rings->count; i++) {
        uint64_t values[2]; /* the count, and the records lost */
        if (rings->kernel_counts_lost &&
            perf_job_read(&rings->rings[i].events, values, ARRAY_LENGTH(values))) {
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

size_t perf_rings_bytes(const struct perf_rings *rings)
{
    return rings->own_bytes;
}

uint32_t perf_stack_in_ring(uint32_t stack_bytes, size_t ring_bytes)
{
    return (uint32_t)u64_min(stack_bytes, ring_bytes / 4 * 3);
}

size_t perf_rings_count(const struct perf_rings *rings)
{
    return rings->count;
}

int perf_rings_fd(const struct perf_rings *rings, size_t index)
{
    return rings->rings[index].fd;
}

int perf_rings_cpu(const struct perf_rings *rings, size_t index)
{
    return rings->rings[index].cpu;
}

size_t perf_rings_size(const struct perf_rings *rings, size_t index)
{
    return rings->rings[index].size;
}
