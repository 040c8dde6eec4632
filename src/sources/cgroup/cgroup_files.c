#include "cgroup_files.h"

#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/mountinfo.h"
#include "timem/base/number.h"
#include "timem/model/amount.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FILE_SIZE 4096

/* v1 writes "no limit" as the largest multiple of the page size. */
#define UNLIMITED_FROM (UINT64_C(1) << 62)

static bool list_has(const char *list, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = list; (at = strstr(at, word)); at++) {
        if ((at == list || at[-1] == ',') && (at[length] == ',' || at[length] == '\0')) {
            return true;
        }
    }
    return false;
}

/* Cuts up the text of /proc/self/cgroup. A controller is in v2 unless a v1 hierarchy has it. */
static const char *find_membership(char *lines, const char *controller, int *version)
{
    const char *unified = NULL;
    for (char *line; (line = strsep(&lines, "\n")) && lines;) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && list_has(controllers, controller)) {
            *version = 1;
            return line;
        }
        if (line && !*controllers) {
            unified = line;
        }
    }
    *version = 2;
    return unified;
}

/* The file `name` of the ancestor whose folder is the first `length` bytes of the cgroup's. */
static int open_in(const struct cgroup *cgroup, size_t length, const char *name)
{
    char path[PATH_MAX];
    int size = snprintf(path, sizeof path, "%.*s/%s", (int)length, cgroup->folder.data, name);
    return size < (int)sizeof path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

static bool try_mount(struct cgroup *cgroup, const char *root, const char *mount, const char *path)
{
    text_truncate(&cgroup->folder, 0);
    text_printf(&cgroup->folder, "%s%s", root, mount);
    cgroup->mount_length = cgroup->folder.length;
    text_add(&cgroup->folder, strcmp(path, "/") == 0 ? "" : path);
    size_t length = cgroup->folder.length;
    text_add(&cgroup->folder, "/cgroup.procs");
    bool found = !cgroup->folder.failed && access(cgroup->folder.data, F_OK) == 0;
    text_truncate(&cgroup->folder, length);
    return found;
}

static bool try_mount_line(struct cgroup *cgroup, const char *root, char *line,
                           const char *controller, const char *path)
{
    struct mountinfo mount;
    if (!mountinfo_parse(line, &mount) ||
        strcmp(mount.type, cgroup->version == 1 ? "cgroup" : "cgroup2") != 0 ||
        (cgroup->version == 1 && !list_has(mount.options, controller))) {
        return false;
    }
    /* A container may mount only its own part of the hierarchy. */
    size_t hidden = strcmp(mount.top, "/") == 0 ? 0 : strlen(mount.top);
    return strncmp(path, mount.top, hidden) == 0 && (path[hidden] == '/' || path[hidden] == '\0') &&
           try_mount(cgroup, root, mount.point, path + hidden);
}

static bool search_mounts(struct cgroup *cgroup, const char *root, const char *controller,
                          const char *path)
{
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s/proc/self/mountinfo", root);
    FILE *mounts = fopen(name, "re");
    if (!mounts) {
        return false;
    }
    char *line = NULL;
    size_t capacity = 0;
    bool found = false;
    while (!found && getline(&line, &capacity, mounts) > 0) {
        found = try_mount_line(cgroup, root, line, controller, path);
    }
    free(line);
    fclose(mounts);
    return found;
}

void cgroup_find(struct cgroup *cgroup, const char *root, pid_t pid, const char *controller)
{
    *cgroup = (struct cgroup){0};
    char name[PATH_MAX];
    char lines[FILE_SIZE];
    snprintf(name, sizeof name, pid ? "%s/proc/%d/cgroup" : "%s/proc/self/cgroup%.0d", root,
             (int)pid);
    fd_read_file(name, lines, sizeof lines);
    const char *path = find_membership(lines, controller, &cgroup->version);

    /* The usual place comes first, since a node's mount table can be long. A path that starts
     * with "/.." lies outside our cgroup namespace. */
    snprintf(name, sizeof name, cgroup->version == 1 ? "/sys/fs/cgroup/%s" : "/sys/fs/cgroup%.0s",
             controller);
    if (!path || path[0] != '/' || strncmp(path, "/..", 3) == 0 ||
        !(try_mount(cgroup, root, name, path) || search_mounts(cgroup, root, controller, path))) {
        cgroup_free(cgroup);
    }
}

void cgroup_free(struct cgroup *cgroup)
{
    text_free(&cgroup->folder);
    *cgroup = (struct cgroup){0};
}

const char *cgroup_path(const struct cgroup *cgroup)
{
    if (!cgroup->version) {
        return NULL;
    }
    const char *path = cgroup->folder.data + cgroup->mount_length;
    return *path ? path : "/";
}

/* Folders are named by their length here; 0 follows the topmost. */
static size_t parent_of(const struct cgroup *cgroup, size_t length)
{
    const char *slash =
        memrchr(cgroup->folder.data + cgroup->mount_length, '/', length - cgroup->mount_length);
    return slash ? (size_t)(slash - cgroup->folder.data) : 0;
}

static uint64_t read_value(int fd, const char *key)
{
    char content[FILE_SIZE];
    uint64_t value;
    return fd >= 0 && fd_read_text(fd, content, sizeof content) > 0 &&
                   fd_find_value(content, key, &value)
               ? value
               : VALUE_UNKNOWN;
}

/* The first `count` numbers of a file; false if it starts with "max" or "-1". */
static bool read_numbers(const struct cgroup *cgroup, size_t length, const char *name,
                         uint64_t *numbers, size_t count)
{
    char content[2 * NUMBER_SIZE];
    int fd = open_in(cgroup, length, name);
    bool found = fd >= 0 && fd_read_text(fd, content, sizeof content) > 0;
    fd_close(&fd);
    const char *cursor = content;
    for (size_t i = 0; found && i < count; i++) {
        found = number_scan_u64(&cursor, &numbers[i]);
    }
    return found;
}

static uint64_t memory_limit_at(const struct cgroup *cgroup, size_t length)
{
    uint64_t limit;
    const char *name = cgroup->version == 1 ? "memory.limit_in_bytes" : "memory.max";
    return read_numbers(cgroup, length, name, &limit, 1) && limit < UNLIMITED_FROM ? limit
                                                                                   : VALUE_UNKNOWN;
}

static uint64_t memory_high_at(const struct cgroup *cgroup, size_t length)
{
    uint64_t high;
    return cgroup->version == 2 && read_numbers(cgroup, length, "memory.high", &high, 1)
               ? high
               : VALUE_UNKNOWN;
}

/* In nanoseconds of CPU time a second. */
static uint64_t cpu_quota_at(const struct cgroup *cgroup, size_t length)
{
    uint64_t us[2];
    bool found = cgroup->version == 1
                     ? read_numbers(cgroup, length, "cpu.cfs_quota_us", &us[0], 1) &&
                           read_numbers(cgroup, length, "cpu.cfs_period_us", &us[1], 1)
                     : read_numbers(cgroup, length, "cpu.max", us, 2);
    return found && us[1] > 0 && us[0] < UINT64_MAX / NS_PER_S ? us[0] * NS_PER_S / us[1]
                                                               : VALUE_UNKNOWN;
}

/* Of equal limits the outermost is reached first, since it counts all that the others do. */
static uint64_t move_to_tightest(struct cgroup *cgroup,
                                 uint64_t (*limit_at)(const struct cgroup *, size_t))
{
    uint64_t tightest = VALUE_UNKNOWN;
    size_t holder = cgroup->folder.length;
    for (size_t length = holder; length > 0; length = parent_of(cgroup, length)) {
        uint64_t limit = limit_at(cgroup, length);
        if (limit != VALUE_UNKNOWN && limit <= tightest) {
            tightest = limit;
            holder = length;
        }
    }
    text_truncate(&cgroup->folder, holder);
    return tightest;
}

uint64_t cgroup_move_to_memory_limit(struct cgroup *cgroup)
{
    uint64_t limit = move_to_tightest(cgroup, memory_limit_at);
    if (cgroup->version == 1) {
        /* This one also covers the ancestors that a container hides. */
        int fd = cgroup_open(cgroup, CGROUP_MEMORY_STAT);
        uint64_t inherited = read_value(fd, "hierarchical_memory_limit ");
        fd_close(&fd);
        limit = inherited < UNLIMITED_FROM ? u64_min(limit, inherited) : limit;
    }
    return limit;
}

uint64_t cgroup_move_to_memory_high(struct cgroup *cgroup)
{
    return move_to_tightest(cgroup, memory_high_at);
}

double cgroup_move_to_cpu_quota(struct cgroup *cgroup)
{
    uint64_t quota = move_to_tightest(cgroup, cpu_quota_at);
    return quota == VALUE_UNKNOWN ? NAN : (double)quota / (double)NS_PER_S;
}

int cgroup_open(struct cgroup *cgroup, enum cgroup_file file)
{
    static const char *const names[][2] = {
        [CGROUP_OOM_EVENTS] = {"memory.oom_control", "memory.events"},
        [CGROUP_MEMORY_USAGE] = {"memory.usage_in_bytes", "memory.current"},
        [CGROUP_MEMORY_PEAK] = {"memory.max_usage_in_bytes", "memory.peak"},
        [CGROUP_MEMORY_STAT] = {"memory.stat", "memory.stat"},
        [CGROUP_MEMORY_PRESSURE] = {"memory.pressure", "memory.pressure"},
        [CGROUP_CPU_STAT] = {"cpu.stat", "cpu.stat"},
        [CGROUP_CPU_USAGE] = {"cpuacct.usage", "cpu.stat"},
    };
    for (size_t length = cgroup->folder.length; length > 0; length = parent_of(cgroup, length)) {
        int fd = open_in(cgroup, length, names[file][cgroup->version - 1]);
        if (fd >= 0) {
            text_truncate(&cgroup->folder, length);
            return fd;
        }
        /* v2's root has a memory.stat, which is the whole node's. */
        if (cgroup->version == 1 || file == CGROUP_MEMORY_STAT || file == CGROUP_MEMORY_PRESSURE ||
            file == CGROUP_MEMORY_PEAK) {
            break;
        }
    }
    return -1;
}

uint64_t cgroup_read_oom_kills(int fd)
{
    return read_value(fd, "oom_kill ");
}

uint64_t cgroup_read_memory_bytes(int fd)
{
    char content[NUMBER_SIZE];
    const char *cursor = content;
    uint64_t bytes;
    return fd >= 0 && fd_read_text(fd, content, sizeof content) > 0 &&
                   number_scan_u64(&cursor, &bytes)
               ? bytes
               : VALUE_UNKNOWN;
}

/* In v1, only the total_ lines include descendants. */
static uint64_t find_part(const char *content, const char *v1_key, const char *v2_key)
{
    uint64_t bytes;
    return fd_find_value(content, v1_key, &bytes) || fd_find_value(content, v2_key, &bytes)
               ? bytes
               : VALUE_UNKNOWN;
}

struct cgroup_memory_parts cgroup_read_memory_parts(int fd)
{
    char content[FILE_SIZE];
    if (fd < 0 || fd_read_text(fd, content, sizeof content) <= 0) {
        content[0] = '\0';
    }
    uint64_t tmpfs = find_part(content, "total_shmem ", "shmem ");
    uint64_t files = find_part(content, "total_cache ", "file ");
    uint64_t refaults = amount_sum(
        find_part(content, "total_workingset_refault_file ", "workingset_refault_file "),
        find_part(content, "total_workingset_refault_anon ", "workingset_refault_anon "));
    return (struct cgroup_memory_parts){
        .active_bytes = find_part(content, "total_active_file ", "active_file "),
        .mapped_bytes = find_part(content, "total_mapped_file ", "file_mapped "),
        .refaults = amount_sum(
            refaults, find_part(content, "total_workingset_refault ", "workingset_refault ")),
        .anon_bytes = find_part(content, "total_rss ", "anon "),
        .tmpfs_bytes = tmpfs,
        .cache_bytes = files == VALUE_UNKNOWN ? VALUE_UNKNOWN : u64_excess(files, tmpfs)};
}

uint64_t cgroup_read_high_events(int fd)
{
    return read_value(fd, "high ");
}

/* The first line is of the time in which some task waited: "some avg10=0.00 ... total=123". */
uint64_t cgroup_read_stall_ns(int fd)
{
    char content[FILE_SIZE];
    const char *total =
        fd >= 0 && fd_read_text(fd, content, sizeof content) > 0 ? strstr(content, "total=") : NULL;
    uint64_t us;
    return total && fd_find_value(total, "total=", &us) ? us * NS_PER_US : VALUE_UNKNOWN;
}

/* v1's file is a bare number. */
uint64_t cgroup_read_cpu_ns(int fd)
{
    uint64_t us = read_value(fd, "usage_usec ");
    return us != VALUE_UNKNOWN ? us * NS_PER_US : cgroup_read_memory_bytes(fd);
}

struct cgroup_throttling cgroup_read_throttling(int fd)
{
    char content[FILE_SIZE];
    struct cgroup_throttling read;
    if (fd >= 0 && fd_read_text(fd, content, sizeof content) > 0 &&
        fd_find_value(content, "nr_periods ", &read.periods) &&
        fd_find_value(content, "nr_throttled ", &read.throttled_periods)) {
        if (fd_find_value(content, "throttled_usec ", &read.throttled_ns)) {
            read.throttled_ns *= NS_PER_US;
            return read;
        }
        if (fd_find_value(content, "throttled_time ", &read.throttled_ns)) {
            return read;
        }
    }
    return (struct cgroup_throttling){VALUE_UNKNOWN, VALUE_UNKNOWN, VALUE_UNKNOWN};
}
