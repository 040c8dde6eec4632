/* Stands in for libnvidia-ml.so.1. The folder FAKE_NVML holds its state, a file for each value,
 * which a test or the job may change at any time:
 *
 *   count             how many devices there are; they are the folders 0, 1, ...
 *   init              the status of nvmlInit
 *   fault             "hang" or "crash", in nvmlInit and in every reading of the memory
 *   polls             gets a byte whenever device 0 is read
 *   N/name, forbidden, lost, slices (MIG; they are the folders N.0, N.1, ...)
 *   N/used            MiB beyond those of the processes
 *   N/busy, sm, tensor     percent; without `sm` there is no GPM
 *   N/bursts          percent in the driver's own samples, if it keeps any
 *   N/watts, slowdown
 *   N/processes       lines of "PID MIB PERCENT"; N/mps likewise
 *
 * With -DOLD_DRIVER it has only the first form of each call. */
#include "../../src/sources/devices/nvml.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NOT_SUPPORTED 3
#define NO_PERMISSION 4
#define NOT_FOUND 6
#define MIB (1ULL << 20)
#define TOTAL_MIB 81920
#define RESERVED_MIB 512

#define DECLARE(ours, theirs, parameters) int theirs parameters;
NV_FUNCTIONS(DECLARE)
nv_list_processes nvmlDeviceGetComputeRunningProcesses, nvmlDeviceGetComputeRunningProcesses_v3,
    nvmlDeviceGetMPSComputeRunningProcesses_v3;

struct nvmlDevice_st {
    char folder[32];
    double joules;
    double since_s;
};

struct nvmlGpmSample_st {
    struct nvmlDevice_st device;
};

static struct nvmlDevice_st top = {.folder = "."};

static FILE *open_value(nv_device device, const char *name, const char *mode)
{
    char path[512];
    snprintf(path, sizeof path, "%s/%s/%s", getenv("FAKE_NVML"), device->folder, name);
    return fopen(path, mode);
}

static const char *text_of(nv_device device, const char *name)
{
    static char line[96];
    FILE *file = open_value(device, name, "r");
    if (!file || !fgets(line, sizeof line, file)) {
        *line = '\0';
    }
    if (file) {
        fclose(file);
    }
    line[strcspn(line, "\n")] = '\0';
    return line;
}

static long value_of(nv_device device, const char *name, long otherwise)
{
    const char *text = text_of(device, name);
    return *text ? strtol(text, NULL, 0) : otherwise;
}

static void meet_fault(void)
{
    while (strcmp(text_of(&top, "fault"), "hang") == 0) {
        usleep(10000);
    }
    if (strcmp(text_of(&top, "fault"), "crash") == 0) {
        abort();
    }
}

static unsigned list(nv_device device, const char *name, struct nv_process *processes,
                     unsigned *percents)
{
    FILE *file = open_value(device, name, "r");
    unsigned count = 0;
    for (char line[80]; file && count < 64 && fgets(line, sizeof line, file); count++) {
        char *at = line;
        processes[count] = (struct nv_process){.pid = (unsigned)strtoul(at, &at, 10)};
        processes[count].memory_bytes = strtoull(at, &at, 10) * MIB;
        percents[count] = (unsigned)strtoul(at, &at, 10);
    }
    if (file) {
        fclose(file);
    }
    return count;
}

int nvmlInit_v2(void)
{
    puts("a banner, as NVIDIA's stub prints one");
    fflush(stdout);
    meet_fault();
    return (int)value_of(&top, "init", NV_OK);
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = (unsigned)value_of(&top, "count", 0);
    return NV_OK;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, nv_device *device)
{
    *device = calloc(1, sizeof **device);
    snprintf((*device)->folder, sizeof(*device)->folder, "%u", index);
    return value_of(*device, "forbidden", 0) ? NO_PERMISSION : NV_OK;
}

int nvmlDeviceGetUUID(nv_device device, char *uuid, unsigned size)
{
    snprintf(uuid, size, "%s-%sa2b3c4d-0000", strchr(device->folder, '.') ? "MIG" : "GPU",
             device->folder);
    return NV_OK;
}

int nvmlDeviceGetName(nv_device device, char *name, unsigned size)
{
    const char *given = text_of(device, "name");
    snprintf(name, size, "%s", *given ? given : "Stand-in GPU");
    return NV_OK;
}

int nvmlDeviceGetMemoryInfo(nv_device device, struct nv_memory_v1 *memory)
{
    meet_fault();
    FILE *polls = strcmp(device->folder, "0") == 0 ? open_value(&top, "polls", "a") : NULL;
    if (polls) {
        fputc('.', polls);
        fclose(polls);
    }
    struct nv_process processes[64];
    unsigned percents[64];
    *memory = (struct nv_memory_v1){
        .total = TOTAL_MIB * MIB,
        .used = (unsigned long long)(RESERVED_MIB + value_of(device, "used", 0)) * MIB};
    for (unsigned i = list(device, "processes", processes, percents); i-- > 0;) {
        memory->used += processes[i].memory_bytes;
    }
    return value_of(device, "lost", 0) ? NV_GPU_IS_LOST : NV_OK;
}

int nvmlDeviceGetUtilizationRates(nv_device device, struct nv_utilization *utilization)
{
    *utilization = (struct nv_utilization){.gpu = (unsigned)value_of(device, "busy", 0)};
    return NV_OK;
}

int nvmlDeviceGetPowerUsage(nv_device device, unsigned *power_mw)
{
    *power_mw = (unsigned)value_of(device, "watts", 100) * 1000;
    return NV_OK;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(nv_device device, unsigned long long *causes)
{
    *causes = (unsigned long long)value_of(device, "slowdown", 0);
    return NV_OK;
}

int nvmlDeviceGetComputeRunningProcesses(nv_device device, unsigned *count, void *entries)
{
    struct nv_process processes[64];
    unsigned percents[64];
    *count = list(device, "processes", processes, percents);
    for (unsigned i = 0; i < *count; i++) {
        ((struct nv_process_v1 *)entries)[i] =
            (struct nv_process_v1){processes[i].pid, processes[i].memory_bytes};
    }
    return NV_OK;
}

#ifndef OLD_DRIVER
static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int nvmlDeviceGetMemoryInfo_v2(nv_device device, struct nv_memory *memory)
{
    struct nv_memory_v1 old;
    int status = nvmlDeviceGetMemoryInfo(device, &old);
    memory->total = old.total;
    memory->used = old.used - RESERVED_MIB * MIB;
    return memory->version == NV_MEMORY_VERSION ? status : NOT_SUPPORTED;
}

int nvmlDeviceGetComputeRunningProcesses_v3(nv_device device, unsigned *count, void *entries)
{
    unsigned percents[64];
    *count = list(device, "processes", entries, percents);
    return NV_OK;
}

int nvmlDeviceGetMPSComputeRunningProcesses_v3(nv_device device, unsigned *count, void *entries)
{
    unsigned percents[64];
    *count = list(device, "mps", entries, percents);
    return NV_OK;
}

/* The first is one that has been given before. */
int nvmlDeviceGetSamples(nv_device device, int kind, unsigned long long since_us, int *type,
                         unsigned *count, struct nv_sample *samples)
{
    long mean = value_of(device, "bursts", -1);
    unsigned long long now_us = (unsigned long long)(now_s() * 1e6);
    samples[0] = (struct nv_sample){since_us, {100}};
    samples[1] = (struct nv_sample){now_us - 1, {2 * (unsigned)mean}};
    samples[2] = (struct nv_sample){now_us, {0}};
    *count = 3;
    *type = 1;
    return mean < 0 || kind != NV_BUSY_SAMPLES ? NOT_SUPPORTED : NV_OK;
}

int nvmlDeviceGetProcessUtilization(nv_device device, struct nv_process_sample *samples,
                                    unsigned *count, unsigned long long since_us)
{
    struct nv_process processes[64];
    unsigned percents[64];
    *count = list(device, "processes", processes, percents);
    for (unsigned i = 0; i < *count; i++) {
        samples[i] = (struct nv_process_sample){
            .pid = processes[i].pid, .time_us = since_us + 1, .sm = percents[i]};
    }
    return *count > 0 ? NV_OK : NOT_FOUND;
}

int nvmlDeviceGetTotalEnergyConsumption(nv_device device, unsigned long long *energy_mj)
{
    double now = now_s();
    double watts = (double)value_of(device, "watts", 100);
    device->joules += device->since_s > 0 ? watts * (now - device->since_s) : 1e6;
    device->since_s = now;
    *energy_mj = (unsigned long long)(device->joules * 1000);
    return NV_OK;
}

int nvmlDeviceGetMigMode(nv_device device, unsigned *current, unsigned *pending)
{
    *current = *pending = value_of(device, "slices", 0) > 0;
    return NV_OK;
}

int nvmlDeviceGetMaxMigDeviceCount(nv_device device, unsigned *count)
{
    (void)device;
    *count = 7;
    return NV_OK;
}

int nvmlDeviceGetMigDeviceHandleByIndex(nv_device device, unsigned index, nv_device *slice)
{
    *slice = calloc(1, sizeof **slice);
    snprintf((*slice)->folder, sizeof(*slice)->folder, "%.8s.%u", device->folder, index);
    return index < value_of(device, "slices", 0) ? NV_OK : NOT_FOUND;
}

int nvmlDeviceGetGpuInstanceId(nv_device slice, unsigned *id)
{
    *id = 10 + (unsigned)strtoul(strchr(slice->folder, '.') + 1, NULL, 10);
    return NV_OK;
}

int nvmlGpmQueryDeviceSupport(nv_device device, struct nv_gpm_support *support)
{
    support->is_supported = value_of(device, "sm", -1) >= 0;
    return NV_OK;
}

int nvmlGpmSampleAlloc(nv_gpm_sample *sample)
{
    *sample = calloc(1, sizeof **sample);
    return NV_OK;
}

int nvmlGpmSampleGet(nv_device device, nv_gpm_sample sample)
{
    sample->device = *device;
    sample->device.since_s = now_s();
    return NV_OK;
}

int nvmlGpmMigSampleGet(nv_device device, unsigned id, nv_gpm_sample sample)
{
    struct nvmlDevice_st slice = {0};
    snprintf(slice.folder, sizeof slice.folder, "%.8s.%u", device->folder, id - 10);
    return nvmlGpmSampleGet(&slice, sample);
}

int nvmlGpmMetricsGet(struct nv_gpm_metrics *query)
{
    for (struct nv_gpm_metric *metric = query->metrics; metric < query->metrics + query->count;
         metric++) {
        const char *name = metric->id == NV_GPM_SM       ? "sm"
                           : metric->id == NV_GPM_TENSOR ? "tensor"
                                                         : "busy";
        metric->percent = (double)value_of(&query->after->device, name, 0);
    }
    return query->after->device.since_s - query->before->device.since_s > 0.1 ? NV_OK
                                                                              : NOT_SUPPORTED;
}
#endif
