#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/sources/perf.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The highest value of kernel.perf_event_paranoid that lets users watch their own processes. */
#define PARANOID_OWN_PROCESSES 2

int perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd)
{
    attr->size = sizeof *attr;
    long fd = syscall(SYS_perf_event_open, attr, pid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

bool perf_read_setting(const char *name, int64_t *value)
{
    char path[96];
    char text[NUMBER_SIZE];
    snprintf(path, sizeof path, "/proc/sys/kernel/perf_event_%s", name);
    if (fd_read_file(path, text, sizeof text) <= 0) {
        return false;
    }
    text[strcspn(text, "\n")] = '\0';
    return number_parse_i64(text, value);
}

static void explain_denial(struct perf_reason *reason, int error)
{
    int64_t paranoid;
    bool filtered = prctl(PR_GET_SECCOMP) > 0;
    const char *filter = "a seccomp filter is in force, as in most containers, and must allow "
                         "perf_event_open";
    if (!perf_read_setting("paranoid", &paranoid)) {
        snprintf(reason->text, sizeof reason->text, "%s",
                 filtered ? filter
                          : "this kernel offers no perf events (kernel.perf_event_paranoid is "
                            "missing)");
    } else if (paranoid > PARANOID_OWN_PROCESSES) {
        snprintf(reason->text, sizeof reason->text,
                 "kernel.perf_event_paranoid is %" PRId64
                 "; an administrator can allow it with `sysctl kernel.perf_event_paranoid=2`%s%s",
                 paranoid, filtered ? "; also, " : "", filtered ? filter : "");
    } else {
        snprintf(reason->text, sizeof reason->text,
                 "perf_event_open: %s, although kernel.perf_event_paranoid is %" PRId64
                 ", which allows events in user mode; %s",
                 strerror(-error), paranoid,
                 filtered ? filter
                          : "the event needs privilege, or a security module such as SELinux "
                            "forbids it");
    }
}

static void explain_locked_memory(struct perf_reason *reason)
{
    int64_t kib;
    char value[NUMBER_SIZE] = "unknown";
    if (perf_read_setting("mlock_kb", &kib)) {
        snprintf(value, sizeof value, "%" PRId64, kib);
    }
    snprintf(reason->text, sizeof reason->text,
             "no locked memory is left for perf's buffers; raise `ulimit -l` or "
             "kernel.perf_event_mlock_kb (now %s for each CPU, shared by all your processes)",
             value);
}

static const char *hint_for(int error)
{
    switch (-error) {
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
        return " (this machine does not offer the event)";
    case EINVAL:
    case E2BIG:
        return " (this kernel does not support the event as it was asked for)";
    case EMFILE:
        return " (raise `ulimit -n`)";
    case EBUSY:
        return " (another program holds the counters)";
    default:
        return "";
    }
}

struct perf_reason perf_explain(int error)
{
    struct perf_reason reason;
    if (error == -EACCES || error == -EPERM || error == -ENOSYS) {
        explain_denial(&reason, error);
    } else if (error == -ENOBUFS) {
        explain_locked_memory(&reason);
    } else {
        snprintf(reason.text, sizeof reason.text, "perf_event_open: %s%s", strerror(-error),
                 hint_for(error));
    }
    return reason;
}
