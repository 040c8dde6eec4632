#include "direct.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/model/sample.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

/* PERF_COUNT_SW_CGROUP_SWITCHES and PERF_PMU_TYPE_SHIFT, which headers before Linux 5.13 lack. */
#define CGROUP_SWITCHES 11
#define PMU_TYPE_SHIFT 32

/* Skips the units that are known not to be the cores', which saves a system call for each at every
 * start. */
static bool may_be_core_pmu(const char *name)
{
    static const char *const others[] = {".",     "uncore_",  "breakpoint", "kprobe", "msr",
                                         "power", "software", "tracepoint", "uprobe"};
    for (size_t i = 0; i < ARRAY_LENGTH(others); i++) {
        if (strncmp(name, others[i], strlen(others[i])) == 0) {
            return false;
        }
    }
    return true;
}

/* Units that serve some of the cores list them in `cpus`, whatever they are called (cpu_core,
 * cpu_atom, armv8_pmuv3_0, ...). Those outside the cores have `cpumask` instead. */
static bool is_core_pmu(int folder, const char *name)
{
    char path[NAME_MAX + sizeof "/cpus"];
    snprintf(path, sizeof path, "%s/cpus", name);
    return strcmp(name, "cpu") == 0 || strcmp(name, "cpum_cf") == 0 ||
           faccessat(folder, path, F_OK, 0) == 0;
}

static uint32_t read_pmu_type(int folder, const char *name)
{
    char path[NAME_MAX + sizeof "/type"];
    char text[NUMBER_SIZE];
    uint64_t type = PERF_TYPE_RAW;
    snprintf(path, sizeof path, "%s/type", name);
    int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && fd_read_text(fd, text, sizeof text) > 0) {
        number_scan_u64(&(const char *){text}, &type);
    }
    fd_close(&fd);
    return (uint32_t)type;
}

struct pmus direct_find_pmus(void)
{
    struct pmus pmus = {0};
    DIR *folder = opendir("/sys/bus/event_source/devices");
    if (!folder) {
        return pmus;
    }
    for (const struct dirent *entry; pmus.count < CORE_KINDS_MAX && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (may_be_core_pmu(name) && is_core_pmu(dirfd(folder), name)) {
            pmus.types[pmus.count++] = read_pmu_type(dirfd(folder), name);
        }
    }
    closedir(folder);
    return pmus;
}

int direct_probe(bool *kernel)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .disabled = 1};
    int fd = perf_open(&attr, 0, -1, -1);
    *kernel = fd >= 0;
    if (fd < 0) {
        attr.exclude_kernel = attr.exclude_hv = 1;
        fd = perf_open(&attr, 0, -1, -1);
    }
    return fd < 0 ? fd : close(fd);
}

bool direct_needs_pmu(const struct event_code *code)
{
    return code->type != PERF_TYPE_SOFTWARE && code->type != PERF_TYPE_TRACEPOINT;
}

bool direct_is_always_zero(const struct event_code *code)
{
    bool in_scheduler =
        code->type == PERF_TYPE_SOFTWARE &&
        (code->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
         code->config == PERF_COUNT_SW_CPU_MIGRATIONS || code->config == CGROUP_SWITCHES);
    return !code->kernel && (in_scheduler || code->type == PERF_TYPE_TRACEPOINT);
}

struct perf_event_attr direct_attr(const struct event_code *code)
{
    return (struct perf_event_attr){
        .type = code->type,
        .config = code->config,
        .config1 = code->config1,
        .config2 = code->config2,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = 1,
        .enable_on_exec = 1,
        .inherit = 1,
        .exclude_user = !code->user,
        .exclude_kernel = !code->kernel,
        .exclude_hv = !code->kernel,
    };
}

int direct_open(struct direct *direct, const struct event_code *code, const struct pmus *pmus,
                pid_t pid)
{
    struct perf_event_attr attr = direct_attr(code);
    /* On a hybrid CPU an event counts on one kind of core. A generic one can be opened on each. */
    bool hybrid = pmus->count > 1 && direct_needs_pmu(code);
    bool on_each = hybrid && (code->type == PERF_TYPE_HARDWARE || code->type == PERF_TYPE_HW_CACHE);
    *direct = (struct direct){.one_kind_of_core = hybrid && !on_each};
    for (size_t i = 0; i < (on_each ? pmus->count : 1); i++) {
        attr.config = code->config | (on_each ? (uint64_t)pmus->types[i] << PMU_TYPE_SHIFT : 0);
        int error = perf_job_open(&direct->events[direct->count], &attr, pid, -1);
        if (error) {
            direct_close(direct);
            return error;
        }
        direct->count++;
    }
    return 0;
}

void direct_close(struct direct *direct)
{
    while (direct->count > 0) {
        perf_job_close(&direct->events[--direct->count]);
    }
}

const struct event_total total_failed = {.coverage = COVERAGE_UNREADABLE, .value = VALUE_UNKNOWN};

bool direct_read_fd(int fd, struct event_reading *reading)
{
    return read(fd, reading, sizeof *reading) == sizeof *reading;
}

struct event_total direct_total(struct event_reading reading)
{
    /* The kernel's two times drift a little apart even for an event that never lost its counter. */
    if (reading.running_ns >= reading.enabled_ns - reading.enabled_ns / 1000) {
        return (struct event_total){COVERAGE_FULL, reading.count, 1};
    }
    if (reading.running_ns == 0) {
        return (struct event_total){COVERAGE_NONE, VALUE_UNKNOWN, 0};
    }
    double share = (double)reading.running_ns / (double)reading.enabled_ns;
    return (struct event_total){COVERAGE_SCALED, (uint64_t)((double)reading.count / share), share};
}

struct event_total direct_read(const struct direct *direct)
{
    struct event_reading sum = {.enabled_ns = UINT64_MAX};
    for (size_t i = 0; i < direct->count; i++) {
        uint64_t values[3];
        if (!perf_job_read(&direct->events[i], values, ARRAY_LENGTH(values))) {
            return total_failed;
        }
        struct event_reading reading = {values[0], values[1], values[2]};
        sum.count += reading.count;
        sum.running_ns += reading.running_ns;
        sum.enabled_ns = u64_min(sum.enabled_ns, reading.enabled_ns);
    }
    struct event_total total = direct_total(sum);
    if (total.coverage == COVERAGE_SCALED && direct->one_kind_of_core) {
        return (struct event_total){COVERAGE_SOME_CORES, sum.count, total.share};
    }
    return total;
}
