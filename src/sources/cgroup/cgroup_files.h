/* Finds a process's cgroups, v1 or v2, and reads their files. Values that cannot be read are
 * VALUE_UNKNOWN. */
#ifndef TIMEM_CGROUP_FILES_H
#define TIMEM_CGROUP_FILES_H

#include "timem/base/text.h"
#include "timem/model/sample.h"

#include <sys/types.h>

/* One controller's cgroup. */
struct cgroup {
    int version;        /* 0 if there is none that can be read */
    struct text folder; /* the mount point, then the path beneath it */
    size_t mount_length;
};

enum cgroup_file {
    CGROUP_OOM_EVENTS,
    CGROUP_MEMORY_USAGE,
    CGROUP_MEMORY_PEAK, /* read like the usage; v2 has it from Linux 5.19 */
    CGROUP_MEMORY_STAT,
    CGROUP_MEMORY_PRESSURE, /* v2 only */
    CGROUP_CPU_STAT,
    CGROUP_CPU_USAGE /* in v1, of the controller "cpuacct" */
};

struct cgroup_memory_parts {
    uint64_t anon_bytes;
    uint64_t tmpfs_bytes;  /* and shared memory */
    uint64_t cache_bytes;  /* of other files */
    uint64_t active_bytes; /* the part of that cache which was used a second time */
    uint64_t mapped_bytes; /* cache and tmpfs that processes map */
    uint64_t refaults;     /* pages read again after they were evicted or swapped out */
};

struct cgroup_throttling {
    uint64_t periods;
    uint64_t throttled_periods;
    uint64_t throttled_ns;
};

/* `root` is put before /proc and /sys: "" but for tests. `controller` is "memory" or "cpu".
 * A `pid` of 0 is timem's. */
void cgroup_find(struct cgroup *cgroup, const char *root, pid_t pid, const char *controller);
void cgroup_free(struct cgroup *cgroup);

/* Its path beneath the mount point, or NULL. */
const char *cgroup_path(const struct cgroup *cgroup);

/* These give the tightest limit of the cgroup and its ancestors, and move `cgroup` to the one that
 * sets it. Without a limit they give VALUE_UNKNOWN or NaN, and leave it where it is. */
uint64_t cgroup_move_to_memory_limit(struct cgroup *cgroup);
uint64_t cgroup_move_to_memory_high(struct cgroup *cgroup);
double cgroup_move_to_cpu_quota(struct cgroup *cgroup);

/* In v2 a cgroup may lack a controller's files: then the nearest ancestor that has them accounts
 * for it, and `cgroup` moves there. Gives a descriptor, or -1. */
int cgroup_open(struct cgroup *cgroup, enum cgroup_file file);

/* Each takes the descriptor of one file, as its name suggests, or -1. */
uint64_t cgroup_read_oom_kills(int fd);
uint64_t cgroup_read_memory_bytes(int fd);
struct cgroup_memory_parts cgroup_read_memory_parts(int fd);
uint64_t cgroup_read_high_events(int fd); /* from CGROUP_OOM_EVENTS */
uint64_t cgroup_read_stall_ns(int fd);
uint64_t cgroup_read_cpu_ns(int fd);
struct cgroup_throttling cgroup_read_throttling(int fd);

#endif
