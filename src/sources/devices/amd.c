/* AMD's GPUs, from the files of the kernel's compute driver (KFD) and of amdgpu. */
#include "sysfs.h"
#include "vendor.h"

#include "timem/base/fd.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/utsname.h>

#define KFD "/sys/class/kfd/kfd"
#define NODES_MAX 256

static struct device {
    struct path folder;
    struct path sensors; /* empty without any */
    uint64_t kfd_id;
} devices[VENDOR_DEVICES_MAX];

static uint64_t property(const char *properties, const char *key)
{
    uint64_t value;
    return fd_find_value(properties, key, &value) ? value : 0;
}

static void identify(const struct device *device, const char *properties,
                     struct gpu_identity *identity)
{
    /* A card without a serial number is known by where it sits. */
    struct utsname system;
    uname(&system);
    uint64_t serial = property(properties, "unique_id ");
    identity->capacity_bytes = sysfs_read_number(device->folder.text, "mem_info_vram_total");
    if (serial && identity->capacity_bytes == VALUE_UNKNOWN) {
        /* An MI300's partitions may share its serial number, and only the first has its files. */
        snprintf(identity->uuid, sizeof identity->uuid, "GPU-%016" PRIx64 ":%" PRIu64, serial,
                 property(properties, "drm_render_minor "));
    } else if (serial) {
        snprintf(identity->uuid, sizeof identity->uuid, "GPU-%016" PRIx64, serial);
    } else {
        snprintf(identity->uuid, sizeof identity->uuid, "%.64s:%" PRIu64, system.nodename,
                 property(properties, "drm_render_minor "));
    }
    struct path name = sysfs_read_line(device->folder.text, "product_name");
    snprintf(identity->name, sizeof identity->name, "%.90s", *name.text ? name.text : "AMD GPU");
}

/* KFD's nodes are the CPUs and GPUs, in the order in which ROCm numbers them. The nodes of other
 * jobs' GPUs cannot be read. */
static size_t find(struct gpu_identity found[VENDOR_DEVICES_MAX], struct text *problem)
{
    (void)problem;
    size_t count = 0;
    for (int number = 0; number < NODES_MAX && count < VENDOR_DEVICES_MAX; number++) {
        struct path node = sysfs_path(KFD "/topology/nodes/%d", number);
        char properties[4096];
        ssize_t length =
            fd_read_file(sysfs_join(node.text, "properties").text, properties, sizeof properties);
        if (length == -ENOENT) {
            break;
        }
        if (length <= 0 || property(properties, "simd_count ") == 0) {
            continue;
        }
        struct device *device = &devices[count];
        device->kfd_id = sysfs_read_number(node.text, "gpu_id");
        device->folder = sysfs_path("/sys/class/drm/renderD%" PRIu64 "/device",
                                    property(properties, "drm_render_minor "));
        glob_t sensors = sysfs_list(sysfs_join(device->folder.text, "hwmon/hwmon*").text);
        if (sensors.gl_pathc > 0) {
            device->sensors = sysfs_join(sensors.gl_pathv[0], ".");
        }
        globfree(&sensors);
        identify(device, properties, &found[count++]);
    }
    return count;
}

struct listing {
    const struct device *device;
    struct gpu_reading *reading;
    bool is_whole;
};

/* Every process of ROCm has a file for every device, with 0 for those that it does not use. */
static void add_client(void *context, int pid)
{
    struct listing *listing = context;
    struct gpu_reading *reading = listing->reading;
    char name[NUMBER_SIZE];
    snprintf(name, sizeof name, "vram_%" PRIu64, listing->device->kfd_id);
    uint64_t bytes = sysfs_read_number(sysfs_path(KFD "/proc/%d", pid).text, name);
    if (bytes == 0 || bytes == VALUE_UNKNOWN) {
        return;
    }
    listing->is_whole &= reading->client_count < GPU_CLIENTS_MAX;
    if (listing->is_whole) {
        reading->clients[reading->client_count++] = (struct gpu_client){pid, bytes, false};
    }
}

static void read_device(size_t index, struct gpu_reading *reading)
{
    const struct device *device = &devices[index];
    reading->memory_bytes = sysfs_read_number(device->folder.text, "mem_info_vram_used");
    reading->is_lost = reading->memory_bytes == VALUE_UNKNOWN && errno == ENODEV;
    uint64_t percent = sysfs_read_number(device->folder.text, "gpu_busy_percent");
    reading->busy = percent <= 100 ? (double)percent / 100 : NAN;
    if (*device->sensors.text) {
        reading->power_uw = sysfs_read_number(device->sensors.text, "power1_average");
        if (reading->power_uw == VALUE_UNKNOWN) {
            reading->power_uw = sysfs_read_number(device->sensors.text, "power1_input");
        }
    }
    struct listing listing = {device, reading, true};
    int error = fd_list_numbers(sysfs_path(KFD "/proc").text, add_client, &listing);
    reading->knows_clients = !error && listing.is_whole;
}

const struct gpu_vendor amd_vendor = {
    .name = "amd",
    .device_file = "kfd",
    .variables = {{"ROCR_VISIBLE_DEVICES"}, {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}},
    .find = find,
    .read = read_device,
};
