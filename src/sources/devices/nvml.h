/* The part of NVIDIA's management library that timem calls, declared here so that building needs no
 * CUDA. A test holds it against NVIDIA's own header. */
#ifndef TIMEM_DEVICES_NVML_H
#define TIMEM_DEVICES_NVML_H

enum {
    NV_OK = 0,
    NV_DRIVER_NOT_LOADED = 9,
    NV_GPU_IS_LOST = 15
};

enum {
    NV_BUSY_SAMPLES = 1,
    NV_MEMORY_VERSION = 0x02000028,
    NV_GPM_VERSION = 1,
    NV_GPM_BUSY = 1,
    NV_GPM_SM = 2,
    NV_GPM_TENSOR = 5,
    NV_GPM_METRICS_ROOM = 1024 /* the library's array has grown with its releases */
};

enum {
    NV_SLOWED_BY_POWER_LIMIT = 0x4,
    NV_SLOWED_BY_HARDWARE = 0x8,
    NV_SLOWED_BY_WARMTH = 0x20,
    NV_SLOWED_BY_HEAT = 0x40,
    NV_SLOWED_BY_POWER_BRAKE = 0x80
};

typedef struct nvmlDevice_st *nv_device;
typedef struct nvmlGpmSample_st *nv_gpm_sample;

struct nv_memory_v1 {
    unsigned long long total, free, used;
};

struct nv_memory {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

struct nv_utilization {
    unsigned gpu, memory;
};

struct nv_sample {
    unsigned long long time_us;
    union {
        unsigned percent;
        double widest;
    } value;
};

struct nv_process_v1 {
    unsigned pid;
    unsigned long long memory_bytes;
};

struct nv_process {
    unsigned pid;
    unsigned long long memory_bytes;
    unsigned gpu_instance, compute_instance;
};

struct nv_process_sample {
    unsigned pid;
    unsigned long long time_us;
    unsigned sm, memory, encoder, decoder;
};

struct nv_gpm_support {
    unsigned version, is_supported;
};

struct nv_gpm_metric {
    unsigned id;
    int status;
    double percent;
    char *names[3];
};

struct nv_gpm_metrics {
    unsigned version, count;
    nv_gpm_sample before, after;
    struct nv_gpm_metric metrics[NV_GPM_METRICS_ROOM];
};

/* ROW(our name, the library's, parameters). Each returns a status. */
/* clang-format off */
#define NV_FUNCTIONS(ROW) \
    ROW(init, nvmlInit_v2, (void)) \
    ROW(count, nvmlDeviceGetCount_v2, (unsigned *)) \
    ROW(handle, nvmlDeviceGetHandleByIndex_v2, (unsigned, nv_device *)) \
    ROW(uuid, nvmlDeviceGetUUID, (nv_device, char *, unsigned)) \
    ROW(name, nvmlDeviceGetName, (nv_device, char *, unsigned)) \
    ROW(memory_v1, nvmlDeviceGetMemoryInfo, (nv_device, struct nv_memory_v1 *)) \
    ROW(memory, nvmlDeviceGetMemoryInfo_v2, (nv_device, struct nv_memory *)) \
    ROW(utilization, nvmlDeviceGetUtilizationRates, (nv_device, struct nv_utilization *)) \
    ROW(samples, nvmlDeviceGetSamples, \
        (nv_device, int, unsigned long long, int *, unsigned *, struct nv_sample *)) \
    ROW(process_samples, nvmlDeviceGetProcessUtilization, \
        (nv_device, struct nv_process_sample *, unsigned *, unsigned long long)) \
    ROW(energy_mj, nvmlDeviceGetTotalEnergyConsumption, (nv_device, unsigned long long *)) \
    ROW(power_mw, nvmlDeviceGetPowerUsage, (nv_device, unsigned *)) \
    ROW(slowdown, nvmlDeviceGetCurrentClocksEventReasons, (nv_device, unsigned long long *)) \
    ROW(slowdown_v1, nvmlDeviceGetCurrentClocksThrottleReasons, (nv_device, unsigned long long *)) \
    ROW(mig_mode, nvmlDeviceGetMigMode, (nv_device, unsigned *, unsigned *)) \
    ROW(mig_count, nvmlDeviceGetMaxMigDeviceCount, (nv_device, unsigned *)) \
    ROW(mig_handle, nvmlDeviceGetMigDeviceHandleByIndex, (nv_device, unsigned, nv_device *)) \
    ROW(mig_id, nvmlDeviceGetGpuInstanceId, (nv_device, unsigned *)) \
    ROW(gpm_support, nvmlGpmQueryDeviceSupport, (nv_device, struct nv_gpm_support *)) \
    ROW(gpm_allocate, nvmlGpmSampleAlloc, (nv_gpm_sample *)) \
    ROW(gpm_sample, nvmlGpmSampleGet, (nv_device, nv_gpm_sample)) \
    ROW(gpm_mig_sample, nvmlGpmMigSampleGet, (nv_device, unsigned, nv_gpm_sample)) \
    ROW(gpm_metrics, nvmlGpmMetricsGet, (struct nv_gpm_metrics *))
/* clang-format on */

/* nvmlDeviceGet{Compute,Graphics,MPSCompute}RunningProcesses, bare or with _v2 or _v3. */
typedef int nv_list_processes(nv_device, unsigned *count, void *processes);

#endif
