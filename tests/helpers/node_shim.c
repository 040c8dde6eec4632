/* Preloaded into timem, this stands in for a large node:
 *
 *   NODE_CPUS      how many CPUs are online
 *   NODE_UNBOUND   if set, timem may run on all of them
 *   NODE_KERNEL    the kernel's release
 *
 * An event on a CPU that does not exist becomes one that never fires, but its ring is real, and the
 * kernel charges for it. The user's pool stays that of the real CPUs, as if other ranks had used up
 * the rest. It removes itself from the environment, so the job runs without it. */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define ARGUMENTS 6

static long node_cpus;
static long real_cpus;

__attribute__((constructor)) static void choose_node(void)
{
    const char *count = getenv("NODE_CPUS");
    real_cpus = sysconf(_SC_NPROCESSORS_CONF);
    node_cpus = count ? strtol(count, NULL, 10) : real_cpus;
    unsetenv("LD_PRELOAD");
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
long syscall(long number, ...)
{
    long given[ARGUMENTS];
    va_list rest;
    va_start(rest, number);
    for (int i = 0; i < ARGUMENTS; i++) {
        given[i] = va_arg(rest, long);
    }
    va_end(rest);

    struct perf_event_attr idle;
    if (number == SYS_perf_event_open && (int)given[2] >= real_cpus) {
        const struct perf_event_attr *attr;
        memcpy((void *)&attr, &given[0], sizeof given[0]);
        idle = *attr;
        idle.disabled = 1;
        idle.enable_on_exec = 0;
        given[0] = (long)&idle;
        given[2] = 0;
    }
    long (*real)(long, ...);
    *(void **)&real = dlsym(RTLD_NEXT, "syscall");
    return real(number, given[0], given[1], given[2], given[3], given[4], given[5]);
}

int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int mode = (flags & O_TMPFILE) == O_TMPFILE || flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    if (strcmp(path, "/sys/devices/system/cpu/online") != 0) {
        return openat(AT_FDCWD, path, flags, mode);
    }
    int fd = memfd_create("online", MFD_CLOEXEC);
    dprintf(fd, "0-%ld\n", node_cpus - 1);
    return fd;
}

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *set)
{
    memset(set, 0, size);
    for (long cpu = 0; getenv("NODE_UNBOUND") && cpu < node_cpus; cpu++) {
        CPU_SET_S(cpu, size, set);
    }
    return getenv("NODE_UNBOUND") || syscall(SYS_sched_getaffinity, pid, size, set) > 0 ? 0 : -1;
}

int uname(struct utsname *system)
{
    int result = (int)syscall(SYS_uname, system);
    const char *release = getenv("NODE_KERNEL");
    if (release) {
        snprintf(system->release, sizeof system->release, "%s", release);
    }
    return result;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
