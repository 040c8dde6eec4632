/* For LD_PRELOAD: gives any machine a PMU, on which every hardware event is the task clock.
 *
 *   PMU_SHIM_SYSFS      a folder to show as /sys/bus/event_source/devices
 *   PMU_SHIM_COUNTERS   how many counters there are (6). A larger group is refused, and single
 *                       events beyond that share the time. With 0, single events never run.
 *   PMU_SHIM_REFUSE     the config of a generic hardware event that does not exist
 *   PMU_SHIM_ABSENT     there is no hardware event at all
 *   PMU_SHIM_FORBID     perf_event_open fails with EACCES
 *   PMU_SHIM_LOG        a file that gets a line for each perf_event_open
 *   PMU_SHIM_CPUINFO    a file to show as /proc/cpuinfo
 *   PMU_SHIM_SMT        a file to show as /sys/devices/system/cpu/smt/active
 *   PMU_SHIM_RATES      what each hardware event counts in a nanosecond, by its config, as in
 *                       "0=3 0x3c7=0.5"; any other then counts 0
 *
 * An event opened for one kind of core of a hybrid CPU runs for half of the time. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FDS_MAX 1024
#define NEXT(function) (__extension__(__typeof__(&(function))) dlsym(RTLD_NEXT, #function))

static struct {
    bool timed; /* its readings hold the enabled and running times */
    bool half;
    int members;
    double rate;
} events[FDS_MAX];

static long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

static long fail(int error)
{
    errno = error;
    return -1;
}

static void log_open(const struct perf_event_attr *attr)
{
    const char *path = getenv("PMU_SHIM_LOG");
    int fd = path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644) : -1;
    if (fd >= 0) {
        dprintf(fd, "%u %#llx\n", attr->type, (unsigned long long)attr->config);
        close(fd);
    }
}

static double rate_of(uint64_t config)
{
    char *at = getenv("PMU_SHIM_RATES");
    while (at && *at) {
        uint64_t key = strtoull(at, &at, 0);
        double rate = strtod(at + 1, &at);
        if (key == config) {
            return rate;
        }
    }
    return at ? 0 : 1;
}

static long open_event(const struct perf_event_attr *asked, int pid, int cpu, int group, long flags)
{
    log_open(asked);
    if (getenv("PMU_SHIM_FORBID")) {
        return fail(EACCES);
    }
    if (asked->type == PERF_TYPE_SOFTWARE || asked->type == PERF_TYPE_TRACEPOINT) {
        return NEXT(syscall)(SYS_perf_event_open, asked, pid, cpu, group, flags);
    }
    if (getenv("PMU_SHIM_ABSENT") || (asked->type == PERF_TYPE_HARDWARE &&
                                      (long)asked->config == setting("PMU_SHIM_REFUSE", -1))) {
        return fail(ENOENT);
    }
    if (group >= 0 && group < FDS_MAX && events[group].members >= setting("PMU_SHIM_COUNTERS", 6)) {
        return fail(EINVAL);
    }
    struct perf_event_attr attr = {0};
    memcpy(&attr, asked, PERF_ATTR_SIZE_VER0);
    attr.type = PERF_TYPE_SOFTWARE;
    attr.size = sizeof attr;
    attr.config = PERF_COUNT_SW_TASK_CLOCK;
    long fd = NEXT(syscall)(SYS_perf_event_open, &attr, pid, cpu, group, flags);
    if (fd >= 0 && fd < FDS_MAX) {
        events[fd].timed = attr.read_format & PERF_FORMAT_TOTAL_TIME_RUNNING;
        events[fd].rate = rate_of(asked->config);
        events[fd].half = asked->type == PERF_TYPE_HARDWARE && asked->config >> 32;
        events[group >= 0 && group < FDS_MAX ? group : fd].members++;
    }
    return fd;
}

long syscall(long sysno, ...)
{
    long words[6];
    va_list list;
    va_start(list, sysno);
    for (int i = 0; i < 6; i++) {
        words[i] = va_arg(list, long);
    }
    va_end(list);
    if (sysno == SYS_perf_event_open) {
        return open_event((void *)words[0], (int)words[1], (int)words[2], (int)words[3], words[4]);
    }
    return NEXT(syscall)(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);
}

int close(int fd)
{
    if (fd >= 0 && fd < FDS_MAX && events[fd].members + events[fd].timed) {
        memset(&events[fd], 0, sizeof events[fd]);
    }
    return NEXT(close)(fd);
}

static double share_of_time(int fd)
{
    long in_use = 0;
    for (int other = 0; other < FDS_MAX; other++) {
        in_use += events[other].timed;
    }
    long counters = setting("PMU_SHIM_COUNTERS", 6);
    return (in_use > counters ? (double)counters / (double)in_use : 1) / (events[fd].half ? 2 : 1);
}

ssize_t read(int fd, void *buf, size_t nbytes)
{
    ssize_t length = NEXT(read)(fd, buf, nbytes);
    if (fd >= 0 && fd < FDS_MAX && events[fd].timed && length == 3 * sizeof(uint64_t)) {
        uint64_t *reading = buf; /* count, enabled, running */
        reading[0] = (uint64_t)((double)reading[0] * share_of_time(fd) * events[fd].rate);
        reading[2] = (uint64_t)((double)reading[2] * share_of_time(fd));
    }
    return length;
}

DIR *opendir(const char *name)
{
    const char *sysfs = getenv("PMU_SHIM_SYSFS");
    bool redirect = sysfs && strcmp(name, "/sys/bus/event_source/devices") == 0;
    return NEXT(opendir)(redirect ? sysfs : name);
}

int open(const char *file, int oflag, ...)
{
    va_list list;
    va_start(list, oflag);
    mode_t mode = va_arg(list, mode_t);
    va_end(list);
    const char *other = strcmp(file, "/proc/cpuinfo") == 0 ? getenv("PMU_SHIM_CPUINFO")
                        : strstr(file, "/cpu/smt/active")  ? getenv("PMU_SHIM_SMT")
                                                           : NULL;
    return NEXT(open)(other ? other : file, oflag, mode);
}
