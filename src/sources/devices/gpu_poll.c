#include "gpu_poll.h"

#include "job_pids.h"
#include "visible.h"

#include <math.h>
#include <stdio.h>

/* Memory that no listed process holds, beyond this, is that of processes hidden from us. */
#define UNLISTED_BYTES_MAX (UINT64_C(256) << 20)

/* One reading is taken to hold for at most this long. */
#define READING_SPAN_MAX_NS (5 * DEVICE_PERIOD_NS)

/* A process's work shows in the driver's figures for this long after it has gone. */
#define AFTERGLOW_NS (DEVICE_PERIOD_NS / 4)

#define NOT_GIVEN "the GPU or its driver does not give it"
#define NOT_YET "it needs two readings"
#define LOST "the driver lost the GPU"
#define NO_MATCH "the driver's process ids could not be matched to the job's, as in some containers"
#define NOT_APPORTIONED "other processes used the GPU too, and the driver does not say how much"

static const struct gpu_vendor *const vendors[] = {&nvidia_vendor, &amd_vendor};

static struct job_pids job_pids;

static struct last_poll {
    uint64_t energy_uj;       /* the device's counter, as last read */
    uint64_t ours_until_ns;   /* up to when work may be the job's */
    uint64_t others_until_ns; /* or someone else's */
} last_polls[GPUS_MAX];

/* Which processes are on a device now: the job's, or others. */
struct device_users {
    bool has_ours;
    bool has_others;
    bool has_proxy;
    uint64_t our_bytes;
};

static void add_gpu(struct gpu_report *report, struct gpu_state gpu)
{
    if (report->count == GPUS_MAX) {
        report->left_out++;
        return;
    }
    for (enum gpu_figure i = 0; i < GPU_FIGURE_COUNT; i++) {
        polled_init(&gpu.figures[i]);
    }
    last_polls[report->count] = (struct last_poll){.energy_uj = VALUE_UNKNOWN};
    report->gpus[report->count++] = gpu;
}

static bool find(void *state)
{
    struct gpu_report *report = state;
    struct text problem = {0};
    job_pids_init(&job_pids, report->command, report->adopter);
    for (size_t v = 0; v < ARRAY_LENGTH(vendors); v++) {
        struct gpu_identity found[VENDOR_DEVICES_MAX] = {0};
        size_t count = vendors[v]->find(found, &problem);
        struct visible visible = visible_find(vendors[v], found, count, &problem);
        for (size_t i = 0; i < visible.count; i++) {
            size_t index = visible.indexes[i];
            add_gpu(report, (struct gpu_state){
                                .identity = found[index], .vendor = vendors[v], .index = index});
        }
        if (problem.length > 0) {
            snprintf(report->problem, sizeof report->problem, "%s", problem.data);
            text_truncate(&problem, 0);
        }
    }
    text_free(&problem);
    return report->count > 0;
}

static void set_level(struct gpu_state *gpu, enum gpu_figure figure, uint64_t value,
                      const char *gap, const struct poll *poll)
{
    polled_set(&gpu->figures[figure], value, poll);
    gpu->gaps[figure] = value == VALUE_UNKNOWN ? gap : gpu->gaps[figure];
}

/* Grows a counter by `rate` for each nanosecond of the poll. */
static void add_rate(struct gpu_state *gpu, enum gpu_figure figure, double rate, const char *gap,
                     const struct poll *poll)
{
    uint64_t covered_ns = isnan(rate) ? 0 : u64_min(poll->elapsed_ns, READING_SPAN_MAX_NS);
    polled_add(&gpu->figures[figure],
               isnan(rate) ? VALUE_UNKNOWN : (uint64_t)(rate * (double)covered_ns), poll);
    gpu->missed_ns[figure] += poll->elapsed_ns - covered_ns;
    gpu->gaps[figure] = isnan(rate) ? gap : gpu->gaps[figure];
}

/* Sets a percentage, and adds its share of the poll to the time counter that is the next figure. */
static void add_share(struct gpu_state *gpu, enum gpu_figure percent, double share, const char *gap,
                      const struct poll *poll)
{
    share = share > 1 ? 1 : share;
    /* The first reading covers time before the job. */
    bool is_first = poll->elapsed_ns == 0;
    set_level(gpu, percent,
              isnan(share) || is_first ? VALUE_UNKNOWN : (uint64_t)(100 * share + 0.5),
              is_first ? NOT_YET : gap, poll);
    add_rate(gpu, percent + 1, share, gap, poll);
}

static void add_energy(struct gpu_state *gpu, struct last_poll *last,
                       const struct gpu_reading *reading, const char *gap, const struct poll *poll)
{
    if (reading->energy_uj != VALUE_UNKNOWN) {
        polled_add(&gpu->figures[GPU_ENERGY], u64_excess(reading->energy_uj, last->energy_uj),
                   poll);
        last->energy_uj = reading->energy_uj;
        return;
    }
    bool has_power = reading->power_uw != VALUE_UNKNOWN;
    add_rate(gpu, GPU_ENERGY, has_power ? (double)reading->power_uw / NS_PER_S : NAN, gap, poll);
    gpu->energy_is_from_power |= has_power;
    last->energy_uj = has_power ? VALUE_UNKNOWN : last->energy_uj;
}

static void add_slowdown(struct gpu_state *gpu, enum slowdown slowdown, const char *gap,
                         const struct poll *poll)
{
    double unknown = slowdown == SLOWDOWN_UNKNOWN ? NAN : 0;
    add_rate(gpu, GPU_THROTTLED_NS, slowdown >= SLOWDOWN_POWER_LIMIT ? 1 : unknown, gap, poll);
    add_rate(gpu, GPU_POWER_CAPPED_NS, slowdown == SLOWDOWN_POWER_LIMIT ? 1 : unknown, gap, poll);
}

static uint64_t add_bytes(uint64_t sum, uint64_t bytes)
{
    return sum == VALUE_UNKNOWN || bytes == VALUE_UNKNOWN ? VALUE_UNKNOWN : sum + bytes;
}

static struct device_users find_users(const struct gpu_state *gpu,
                                      const struct gpu_reading *reading)
{
    struct device_users users = {0};
    uint64_t listed_bytes = 0;
    for (size_t i = 0; i < reading->client_count; i++) {
        const struct gpu_client *client = &reading->clients[i];
        listed_bytes = add_bytes(listed_bytes, client->memory_bytes);
        if (job_pids_have(&job_pids, client->pid, gpu->vendor->device_file)) {
            users.has_ours = true;
            users.has_proxy |= client->has_proxy;
            users.our_bytes = add_bytes(users.our_bytes, client->memory_bytes);
        } else {
            users.has_others = true;
        }
    }
    /* In a container, the driver may list only the processes inside it. */
    if (job_pids.is_contained && reading->memory_bytes != VALUE_UNKNOWN) {
        users.has_others |= u64_excess(reading->memory_bytes, listed_bytes) > UNLISTED_BYTES_MAX;
    }
    return users;
}

/* The job's part of the work that the driver ascribes to processes; NaN if it ascribes none. This
 * is rough: NVIDIA's driver gives each fifth of a second whole to one process. */
static double find_our_part(const struct gpu_state *gpu, double busy, const struct poll *poll)
{
    struct gpu_worker workers[GPU_CLIENTS_MAX];
    size_t count = gpu->vendor->list_workers
                       ? gpu->vendor->list_workers(gpu->index, poll->elapsed_ns, workers)
                       : 0;
    double ours = 0;
    double all = 0;
    for (size_t i = 0; i < count; i++) {
        all += workers[i].share;
        ours += job_pids_have(&job_pids, workers[i].pid, gpu->vendor->device_file)
                    ? workers[i].share
                    : 0;
    }
    /* In a container, some drivers give the host's pids in this list alone, and others leave out
     * the processes outside. */
    if (job_pids.is_contained) {
        return ours > 0 ? ours / (all > busy ? all : busy) : NAN;
    }
    return all > 0 ? ours / all : NAN;
}

/* The job's share of the device's busy time. A job that is alone on a device gets all of it, which
 * is known far better than the work of each process. */
static double find_job_share(struct gpu_state *gpu, const struct gpu_reading *reading,
                             const struct device_users *users, struct last_poll *last,
                             const struct poll *poll)
{
    uint64_t now_ns = clock_boot_ns();
    uint64_t began_ns = now_ns - poll->elapsed_ns;
    uint64_t until_ns = now_ns + DEVICE_PERIOD_NS + AFTERGLOW_NS;
    last->ours_until_ns = users->has_ours ? until_ns : last->ours_until_ns;
    last->others_until_ns = users->has_others ? until_ns : last->others_until_ns;
    bool may_be_ours = last->ours_until_ns > began_ns;
    bool may_be_others = last->others_until_ns > began_ns;

    if (!may_be_ours) {
        /* A process can come and go between two readings. */
        if (!may_be_others && reading->busy > 0) {
            gpu->missed_ns[GPU_JOB_NS] += (uint64_t)(reading->busy * (double)poll->elapsed_ns);
        }
        return isnan(reading->busy) ? NAN : 0;
    }
    if (!may_be_others || !(reading->busy > 0)) {
        return reading->busy;
    }
    double part = users->has_proxy ? NAN : find_our_part(gpu, reading->busy, poll);
    gpu->job_was_apportioned |= !isnan(part);
    return reading->busy * part;
}

static void add_job(struct gpu_state *gpu, const struct gpu_reading *reading,
                    struct last_poll *last, const char *gap, const struct poll *poll)
{
    struct device_users users = find_users(gpu, reading);
    gpu->had_clients |= !reading->knows_clients || users.has_ours || users.has_others;
    if (!reading->knows_clients || !job_pids.pids_match) {
        gap = reading->knows_clients ? NO_MATCH : gap;
        set_level(gpu, GPU_MEMORY, VALUE_UNKNOWN, gap, poll);
        add_share(gpu, GPU_JOB_PERCENT, NAN, gap, poll);
        /* If the driver's pids later turn out to match ours, the job was not yet on the device, and
         * nothing was missed. */
        gpu->missed_ns[GPU_JOB_NS] -= reading->knows_clients ? poll->elapsed_ns : 0;
        return;
    }
    set_level(gpu, GPU_MEMORY, users.our_bytes, gap, poll);
    add_share(gpu, GPU_JOB_PERCENT, find_job_share(gpu, reading, &users, last, poll),
              isnan(reading->busy) ? gap : NOT_APPORTIONED, poll);
}

static void poll_gpu(struct gpu_state *gpu, struct last_poll *last, const struct poll *poll)
{
    struct gpu_reading reading = {.busy = NAN,
                                  .sm = NAN,
                                  .tensor = NAN,
                                  .memory_bytes = VALUE_UNKNOWN,
                                  .energy_uj = VALUE_UNKNOWN,
                                  .power_uw = VALUE_UNKNOWN};
    gpu->vendor->read(gpu->index, &reading);
    gpu->is_lost |= reading.is_lost;
    const char *gap = reading.is_lost ? LOST : poll->elapsed_ns ? NOT_GIVEN : NOT_YET;
    add_share(gpu, GPU_BUSY_PERCENT, reading.busy, gap, poll);
    add_share(gpu, GPU_SM_PERCENT, reading.sm, gap, poll);
    add_share(gpu, GPU_TENSOR_PERCENT, reading.tensor, gap, poll);
    set_level(gpu, GPU_DEVICE_MEMORY, reading.memory_bytes, gap, poll);
    add_energy(gpu, last, &reading, gap, poll);
    add_slowdown(gpu, reading.slowdown, gap, poll);
    add_job(gpu, &reading, last, gap, poll);
}

static void poll_all(void *state, const struct poll *poll)
{
    struct gpu_report *report = state;
    for (size_t i = 0; i < report->count; i++) {
        poll_gpu(&report->gpus[i], &last_polls[i], poll);
    }
    report->pids_match = job_pids.pids_match;
    report->watched_ns += poll->elapsed_ns;
}

const struct poller_task gpu_task = {"gpu-poller", sizeof(struct gpu_report), find, poll_all};
