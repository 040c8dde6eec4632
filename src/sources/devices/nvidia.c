/* NVIDIA's GPUs, through NVML. Every call but those that find a device may be missing. */
#include "nvml.h"
#include "vendor.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define SAMPLES_MAX 256

/* NVML takes two GPM samples only if they are over 100 ms apart. */
#define GPM_SPACING_NS (110 * NS_PER_MS)

/* The first drivers of release 535 added a member to the entries of the _v3 lists. */
#define WIDE_PROCESS_SIZE 32

#define CALL(function, ...) (nvml.function ? nvml.function(__VA_ARGS__) : -1)

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define DECLARE(ours, theirs, parameters) int(*ours) parameters;
static struct {
    NV_FUNCTIONS(DECLARE)
} nvml;

static struct process_list {
    const char *kind;
    bool has_proxy;
    nv_list_processes *call;
    size_t entry_size;
} lists[] = {{.kind = "Compute"}, {.kind = "Graphics"}, {.kind = "MPSCompute", .has_proxy = true}};

static struct device {
    nv_device handle;
    nv_device parent; /* of a MIG instance */
    unsigned mig_id;

    unsigned long long busy_until_us;

    nv_gpm_sample gpm[2]; /* NULL without GPM; the first was taken last */
    uint64_t gpm_ns;      /* when that was; 0 if it has not been */
    double gpm_shares[3];
} devices[VENDOR_DEVICES_MAX];

static void find_list(void *library, struct process_list *list)
{
    bool is_wide = dlsym(library, "nvmlDeviceGetConfComputeMemSizeInfo") &&
                   !dlsym(library, "nvmlDeviceGetRunningProcessDetailList");
    const struct {
        const char *suffix;
        size_t entry_size;
    } forms[] = {{"_v3", is_wide ? WIDE_PROCESS_SIZE : sizeof(struct nv_process)},
                 {"_v2", sizeof(struct nv_process)},
                 {"", sizeof(struct nv_process_v1)}};
    for (size_t i = 0; i < ARRAY_LENGTH(forms) && !list->call; i++) {
        char name[64];
        snprintf(name, sizeof name, "nvmlDeviceGet%sRunningProcesses%s", list->kind,
                 forms[i].suffix);
        *(void **)&list->call = dlsym(library, name);
        list->entry_size = forms[i].entry_size;
    }
}

static bool load(struct text *problem)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        return false;
    }
#define LOAD(ours, theirs, parameters) *(void **)&nvml.ours = dlsym(library, #theirs);
    NV_FUNCTIONS(LOAD)
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
        find_list(library, &lists[i]);
    }
    int status = nvml.init ? nvml.init() : -1;
    if (status == NV_DRIVER_NOT_LOADED) {
        text_add(problem, "NVIDIA's driver is not loaded");
    } else if (status != NV_OK) {
        const char *(*explain)(int);
        *(void **)&explain = dlsym(library, "nvmlErrorString");
        text_printf(problem, "NVIDIA's library did not start: %s",
                    explain ? explain(status) : "no reason was given");
    }
    return status == NV_OK;
}

/* Reads the device's memory. NVML's older call counts what the driver keeps for itself as used. */
static int read_memory(nv_device handle, uint64_t *used, uint64_t *total)
{
    struct nv_memory memory = {.version = NV_MEMORY_VERSION};
    int status = CALL(memory, handle, &memory);
    if (status != NV_OK) {
        struct nv_memory_v1 old = {0};
        status = CALL(memory_v1, handle, &old);
        memory = (struct nv_memory){.total = old.total, .used = old.used};
    }
    *used = status == NV_OK ? memory.used : VALUE_UNKNOWN;
    *total = status == NV_OK ? memory.total : VALUE_UNKNOWN;
    return status;
}

static void add_device(struct device device, struct gpu_identity *found, size_t *count)
{
    struct gpu_identity identity = {.is_slice = device.parent != NULL};
    if (*count == VENDOR_DEVICES_MAX ||
        CALL(uuid, device.handle, identity.uuid, sizeof identity.uuid) != NV_OK) {
        return;
    }
    CALL(name, device.handle, identity.name, sizeof identity.name);
    uint64_t used;
    read_memory(device.handle, &used, &identity.capacity_bytes);

    struct nv_gpm_support gpm = {.version = NV_GPM_VERSION};
    if (CALL(gpm_support, device.parent ? device.parent : device.handle, &gpm) != NV_OK ||
        !gpm.is_supported || CALL(gpm_allocate, &device.gpm[0]) != NV_OK ||
        CALL(gpm_allocate, &device.gpm[1]) != NV_OK) {
        device.gpm[0] = NULL;
    }
    devices[*count] = device;
    found[(*count)++] = identity;
}

/* Adds a device's MIG instances. Returns false if the device is not divided. */
static bool add_slices(nv_device parent, struct gpu_identity *found, size_t *count)
{
    unsigned is_split = 0;
    unsigned pending;
    unsigned slices = 0;
    if (CALL(mig_mode, parent, &is_split, &pending) != NV_OK || !is_split) {
        return false;
    }
    CALL(mig_count, parent, &slices);
    for (unsigned i = 0; i < slices; i++) {
        struct device slice = {.parent = parent};
        if (CALL(mig_handle, parent, i, &slice.handle) == NV_OK) {
            CALL(mig_id, slice.handle, &slice.mig_id);
            add_device(slice, found, count);
        }
    }
    return true;
}

static size_t find(struct gpu_identity found[VENDOR_DEVICES_MAX], struct text *problem)
{
    unsigned listed = 0;
    size_t count = 0;
    if (!load(problem) || CALL(count, &listed) != NV_OK) {
        return 0;
    }
    /* NVML's count includes the devices of other jobs, whose handles it refuses. */
    for (unsigned i = 0; i < listed; i++) {
        struct device device = {0};
        if (CALL(handle, i, &device.handle) == NV_OK && !add_slices(device.handle, found, &count)) {
            add_device(device, found, &count);
        }
    }
    return count;
}

/* The driver's own samples cover all the time since the last reading. The utilisation covers only
 * its last moment, and so can be far off for work that comes in bursts. */
static double read_busy(struct device *device)
{
    struct nv_sample samples[SAMPLES_MAX];
    unsigned count = SAMPLES_MAX;
    int type;
    unsigned long long since_us = device->busy_until_us;
    double sum = 0;
    unsigned taken = 0;
    if (CALL(samples, device->handle, NV_BUSY_SAMPLES, since_us, &type, &count, samples) != NV_OK) {
        count = 0;
    }
    for (unsigned i = 0; i < count && i < SAMPLES_MAX; i++) {
        if (samples[i].time_us > since_us && samples[i].value.percent <= 100) {
            device->busy_until_us = u64_max(device->busy_until_us, samples[i].time_us);
            sum += samples[i].value.percent;
            taken++;
        }
    }
    if (taken > 0 && since_us > 0) {
        return sum / taken / 100;
    }
    struct nv_utilization now;
    return CALL(utilization, device->handle, &now) == NV_OK && now.gpu <= 100 ? now.gpu / 100.0
                                                                              : NAN;
}

static void update_gpm(struct device *device)
{
    static const unsigned ids[] = {NV_GPM_BUSY, NV_GPM_SM, NV_GPM_TENSOR};
    static struct nv_gpm_metrics query; /* an initializer would put its 40 KiB in the program */
    query.version = NV_GPM_VERSION;
    query.count = ARRAY_LENGTH(ids);
    query.before = device->gpm[0];
    query.after = device->gpm[1];
    for (size_t i = 0; i < ARRAY_LENGTH(ids); i++) {
        query.metrics[i] = (struct nv_gpm_metric){.id = ids[i]};
    }
    int status = device->parent ? CALL(gpm_mig_sample, device->parent, device->mig_id, query.after)
                                : CALL(gpm_sample, device->handle, query.after);
    bool is_known = status == NV_OK && device->gpm_ns > 0 && CALL(gpm_metrics, &query) == NV_OK;
    for (size_t i = 0; i < ARRAY_LENGTH(ids); i++) {
        const struct nv_gpm_metric *metric = &query.metrics[i];
        device->gpm_shares[i] = is_known && metric->status == NV_OK && metric->percent >= 0
                                    ? metric->percent / 100
                                    : NAN;
    }
    device->gpm[0] = query.after;
    device->gpm[1] = query.before;
    device->gpm_ns = status == NV_OK ? clock_boot_ns() : 0;
}

/* Reads SM and tensor activity from GPM, which H100 and later have. It is exact, while the driver's
 * samples are a fifth of a second each. */
static void read_activity(struct device *device, struct gpu_reading *reading)
{
    if (device->gpm[0]) {
        if (clock_boot_ns() - device->gpm_ns > GPM_SPACING_NS) {
            update_gpm(device);
        }
        reading->busy = device->gpm_shares[0];
        reading->sm = device->gpm_shares[1];
        reading->tensor = device->gpm_shares[2];
    }
    if (isnan(reading->busy) && !device->parent) {
        reading->busy = read_busy(device);
    } else {
        device->busy_until_us = 0;
    }
}

/* A process that computes and draws is in two lists. */
static void add_client(struct gpu_reading *reading, struct gpu_client client)
{
    for (size_t i = 0; i < reading->client_count; i++) {
        if (reading->clients[i].pid == client.pid) {
            reading->clients[i].has_proxy |= client.has_proxy;
            return;
        }
    }
    reading->knows_clients &= reading->client_count < GPU_CLIENTS_MAX;
    if (reading->client_count < GPU_CLIENTS_MAX) {
        reading->clients[reading->client_count++] = client;
    }
}

static bool read_list(nv_device handle, const struct process_list *list,
                      struct gpu_reading *reading)
{
    _Alignas(struct nv_process) char entries[GPU_CLIENTS_MAX * WIDE_PROCESS_SIZE];
    unsigned count = GPU_CLIENTS_MAX;
    if (!list->call || list->call(handle, &count, entries) != NV_OK || count > GPU_CLIENTS_MAX) {
        return false;
    }
    for (unsigned i = 0; i < count; i++) {
        struct nv_process_v1 entry;
        memcpy(&entry, entries + i * list->entry_size, sizeof entry);
        add_client(reading,
                   (struct gpu_client){(pid_t)entry.pid, entry.memory_bytes, list->has_proxy});
    }
    return true;
}

static void read_clients(nv_device handle, struct gpu_reading *reading)
{
    reading->knows_clients = true;
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
        if (!read_list(handle, &lists[i], reading) && i == 0) {
            reading->knows_clients = false;
        }
    }
}

/* Some drivers give several samples for a process, each with its own time. */
static size_t list_workers(size_t index, uint64_t span_ns,
                           struct gpu_worker workers[GPU_CLIENTS_MAX])
{
    struct nv_process_sample samples[GPU_CLIENTS_MAX];
    unsigned count = GPU_CLIENTS_MAX;
    unsigned long long since_us = (clock_unix_ns() - span_ns) / NS_PER_US;
    if (CALL(process_samples, devices[index].handle, samples, &count, since_us) != NV_OK ||
        count > GPU_CLIENTS_MAX) {
        return 0;
    }
    size_t listed = 0;
    for (unsigned i = 0; i < count; i++) {
        unsigned repeats = 0;
        for (unsigned other = 0; other < count; other++) {
            repeats += samples[other].pid == samples[i].pid && samples[other].time_us > since_us;
        }
        if (samples[i].time_us > since_us && samples[i].sm <= 100) {
            workers[listed++] =
                (struct gpu_worker){(pid_t)samples[i].pid, samples[i].sm / 100.0 / repeats};
        }
    }
    return listed;
}

static enum slowdown read_slowdown(nv_device handle)
{
    unsigned long long causes;
    if (CALL(slowdown, handle, &causes) != NV_OK && CALL(slowdown_v1, handle, &causes) != NV_OK) {
        return SLOWDOWN_UNKNOWN;
    }
    if (causes & (NV_SLOWED_BY_HARDWARE | NV_SLOWED_BY_WARMTH | NV_SLOWED_BY_HEAT |
                  NV_SLOWED_BY_POWER_BRAKE)) {
        return SLOWDOWN_FAULT;
    }
    return causes & NV_SLOWED_BY_POWER_LIMIT ? SLOWDOWN_POWER_LIMIT : SLOWDOWN_NONE;
}

static void read_energy(nv_device handle, struct gpu_reading *reading)
{
    unsigned long long energy_mj;
    unsigned power_mw;
    if (CALL(energy_mj, handle, &energy_mj) == NV_OK) {
        reading->energy_uj = energy_mj * 1000;
    } else if (CALL(power_mw, handle, &power_mw) == NV_OK) {
        reading->power_uw = power_mw * UINT64_C(1000);
    }
}

static void read_device(size_t index, struct gpu_reading *reading)
{
    struct device *device = &devices[index];
    uint64_t total;
    if (read_memory(device->handle, &reading->memory_bytes, &total) == NV_GPU_IS_LOST) {
        reading->is_lost = true;
        return;
    }
    read_clients(device->handle, reading);
    read_activity(device, reading);
    reading->slowdown = read_slowdown(device->parent ? device->parent : device->handle);
    /* A slice has no energy of its own. */
    if (!device->parent) {
        read_energy(device->handle, reading);
    }
}

const struct gpu_vendor nvidia_vendor = {
    .name = "nvidia",
    .device_file = "nvidia",
    .variables = {{"CUDA_VISIBLE_DEVICES"}},
    .find = find,
    .read = read_device,
    .list_workers = list_workers,
};
