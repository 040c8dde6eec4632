#include "meters.h"

#include "sysfs.h"

#include "timem/base/text.h"

#include <errno.h>
#include <string.h>

#define METERS_MAX 64

/* A package's energy counter wraps round after a few minutes under load, but never sooner than
 * this. */
#define WRAP_TIME_MIN_NS (60 * NS_PER_S)

static struct meter {
    struct path folder;
    const char *file;
    uint64_t uj_per_count; /* 0 if the file holds microwatts */
    uint64_t range;        /* at which it wraps; 0 if it never does */
    uint64_t last;
} meters[METERS_MAX];

static size_t meter_count;

static bool add_meter(struct energy_report *report, const char *folder, struct meter meter)
{
    meter.folder = sysfs_join(folder, ".");
    meter.last = sysfs_read_number(folder, meter.file);
    if (meter.last == VALUE_UNKNOWN || meter_count == METERS_MAX) {
        report->is_forbidden |= errno == EACCES || errno == EPERM;
        return false;
    }
    meters[meter_count++] = meter;
    return true;
}

static const char *find_cray(struct energy_report *report)
{
    return add_meter(report, sysfs_path("/sys/cray/pm_counters").text,
                     (struct meter){.file = "energy", .uj_per_count = 1000000})
               ? "all of it"
               : NULL;
}

static bool add_zones(struct energy_report *report, const glob_t *zones, const char *name)
{
    size_t before = meter_count;
    for (size_t i = 0; i < zones->gl_pathc; i++) {
        const char *zone = zones->gl_pathv[i];
        if (text_has_prefix(sysfs_read_line(zone, "name").text, name)) {
            uint64_t range = sysfs_read_number(zone, "max_energy_range_uj");
            add_meter(report, zone,
                      (struct meter){.file = "energy_uj",
                                     .uj_per_count = 1,
                                     .range = range == VALUE_UNKNOWN ? 0 : range});
        }
    }
    return meter_count > before;
}

/* Packages and memory do not overlap. The cores are in their package, `psys` has all of them, and
 * the zones of intel-rapl-mmio repeat these. */
static const char *find_powercap(struct energy_report *report)
{
    glob_t zones = sysfs_list(sysfs_path("/sys/class/powercap/intel-rapl:*").text);
    const char *covers = NULL;
    if (add_zones(report, &zones, "package")) {
        covers = add_zones(report, &zones, "dram") ? "CPUs and memory" : "CPUs";
    } else if (add_zones(report, &zones, "psys")) {
        covers = "the platform";
    }
    globfree(&zones);
    return covers;
}

static bool add_sensors(struct energy_report *report, const char *label)
{
    static const char *const patterns[] = {"/sys/class/hwmon/hwmon*",
                                           "/sys/class/hwmon/hwmon*/device"};
    for (size_t p = 0; p < ARRAY_LENGTH(patterns) && meter_count == 0; p++) {
        glob_t sensors = sysfs_list(sysfs_path("%s", patterns[p]).text);
        for (size_t i = 0; i < sensors.gl_pathc; i++) {
            if (text_has_prefix(sysfs_read_line(sensors.gl_pathv[i], "power1_oem_info").text,
                                label)) {
                add_meter(report, sensors.gl_pathv[i], (struct meter){.file = "power1_average"});
            }
        }
        globfree(&sensors);
    }
    return meter_count > 0;
}

static const char *find_grace(struct energy_report *report)
{
    if (add_sensors(report, "Module Power Socket")) {
        return "CPUs, GPUs and their memory";
    }
    return add_sensors(report, "Grace Power Socket") ? "CPUs" : NULL;
}

static bool find(void *state)
{
    static const struct {
        const char *name;
        const char *(*find)(struct energy_report *report);
    } sources[] = {{"pm_counters", find_cray}, {"powercap", find_powercap}, {"hwmon", find_grace}};
    struct energy_report *report = state;
    polled_init(&report->energy_uj);
    for (size_t i = 0; i < ARRAY_LENGTH(sources) && !report->source; i++) {
        report->covers = sources[i].find(report);
        report->source = report->covers ? sources[i].name : NULL;
    }
    report->is_from_power = report->source && meters[0].uj_per_count == 0;
    return report->source != NULL;
}

/* The energy since the last reading that worked. */
static uint64_t read_meter(struct meter *meter, const struct poll *poll)
{
    uint64_t now = sysfs_read_number(meter->folder.text, meter->file);
    uint64_t last = meter->last;
    if (now == VALUE_UNKNOWN) {
        return now;
    }
    meter->last = now;
    if (meter->uj_per_count == 0) {
        return (uint64_t)((double)now * (double)poll->elapsed_ns / NS_PER_S);
    }
    uint64_t counts = now >= last ? now - last : u64_excess(meter->range + now, last);
    return counts * meter->uj_per_count;
}

static void poll_all(void *state, const struct poll *poll)
{
    static uint64_t total_uj;
    struct energy_report *report = state;
    bool is_whole = true;
    for (size_t i = 0; i < meter_count; i++) {
        uint64_t uj = read_meter(&meters[i], poll);
        is_whole &= uj != VALUE_UNKNOWN;
        total_uj += uj != VALUE_UNKNOWN && poll->elapsed_ns > 0 ? uj : 0;
    }
    report->has_gaps |= !is_whole;
    report->may_have_wrapped |= meters[0].range > 0 && poll->elapsed_ns > WRAP_TIME_MIN_NS;
    polled_set(&report->energy_uj, is_whole ? total_uj : VALUE_UNKNOWN, poll);
}

const struct poller_task energy_task = {"energy-poller", sizeof(struct energy_report), find,
                                        poll_all};
