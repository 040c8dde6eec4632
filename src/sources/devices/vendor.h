/* What a maker of GPUs has to provide. All of it runs in the helper, so it may block or crash. */
#ifndef TIMEM_DEVICES_VENDOR_H
#define TIMEM_DEVICES_VENDOR_H

#include "timem/model/devices.h"

#include <sys/types.h>

#define VENDOR_DEVICES_MAX 64
#define GPU_CLIENTS_MAX 256

struct gpu_identity {
    char uuid[96];
    char name[96];
    uint64_t capacity_bytes;
    bool is_slice; /* a MIG instance */
};

/* A process that has the device open. */
struct gpu_client {
    pid_t pid;
    uint64_t memory_bytes;
    bool has_proxy; /* an MPS server does its work */
};

struct gpu_worker {
    pid_t pid;
    double share;
};

enum slowdown {
    SLOWDOWN_UNKNOWN,
    SLOWDOWN_NONE,
    SLOWDOWN_POWER_LIMIT,
    SLOWDOWN_FAULT /* heat, or the power supply */
};

/* One reading of a GPU. Shares cover the time since the last reading. Every value starts as
 * unknown: NaN or VALUE_UNKNOWN. */
struct gpu_reading {
    bool is_lost;
    double busy;
    double sm;
    double tensor;
    uint64_t memory_bytes;
    uint64_t energy_uj; /* a counter, with any origin */
    uint64_t power_uw;  /* for a device that has no energy counter */
    enum slowdown slowdown;

    bool knows_clients;
    size_t client_count;
    struct gpu_client clients[GPU_CLIENTS_MAX];
};

struct gpu_vendor {
    const char *name;
    const char *device_file; /* the start of the name of a file that its clients open */

    /* The variables that narrow the list of devices, applied row by row. In each row, the first
     * that is set counts. */
    const char *variables[2][2];

    /* The devices that this process may use, numbered as those variables do. With none, `problem`
     * may say what is wrong with a driver that is there. */
    size_t (*find)(struct gpu_identity found[VENDOR_DEVICES_MAX], struct text *problem);

    void (*read)(size_t device, struct gpu_reading *reading);

    /* Lists the processes that kept the device busy lately, some of which may have ended, and
     * returns how many. May be NULL. */
    size_t (*list_workers)(size_t device, uint64_t span_ns,
                           struct gpu_worker workers[GPU_CLIENTS_MAX]);
};

extern const struct gpu_vendor nvidia_vendor, amd_vendor;

#endif
