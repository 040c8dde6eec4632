#include "job_pids.h"

#include "sysfs.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/procfs.h"

#include <string.h>
#include <unistd.h>

/* The kernel gives the first pid namespace this number. */
#define HOST_NAMESPACE "pid:[4026531836]"

/* A limit on the walk up through parents, since pids that are reused meanwhile could make a
 * circle. */
#define DEPTH_MAX 1024

void job_pids_init(struct job_pids *job_pids, pid_t command, pid_t adopter)
{
    struct path space;
    fd_read_link(sysfs_path("/proc/self/ns/pid").text, space.text, sizeof space.text);
    bool is_host = strcmp(space.text, HOST_NAMESPACE) == 0;
    *job_pids = (struct job_pids){
        .command = command, .adopter = adopter, .is_contained = !is_host, .pids_match = is_host};
}

static bool descends(const struct job_pids *job_pids, pid_t pid, struct procfs_stat stat)
{
    for (int depth = 0; depth < DEPTH_MAX; depth++) {
        if (pid == job_pids->command || stat.parent == job_pids->adopter) {
            return true;
        }
        pid = stat.parent;
        if (pid <= 0 || !procfs_read_stat(pid, &stat)) {
            break;
        }
    }
    return false;
}

struct search {
    pid_t pid;
    const char *start;
    bool is_found;
};

static void try_descriptor(void *context, int fd)
{
    struct search *search = context;
    struct path target;
    fd_read_link(procfs_path(search->pid, "fd/%d", fd).text, target.text, sizeof target.text);
    search->is_found |= strncmp(basename(target.text), search->start, strlen(search->start)) == 0;
}

static bool has_open(pid_t pid, const char *device_file)
{
    struct search search = {.pid = pid, .start = device_file};
    fd_list_numbers(procfs_path(pid, "fd").text, try_descriptor, &search);
    return search.is_found;
}

bool job_pids_have(struct job_pids *job_pids, pid_t pid, const char *device_file)
{
    struct procfs_stat stat;
    bool exists = pid > 0 && procfs_read_stat(pid, &stat);
    for (size_t i = 0; i < u64_min(job_pids->seen_count, JOB_PIDS_REMEMBERED); i++) {
        if (job_pids->seen[i].pid == pid &&
            (!exists || job_pids->seen[i].start_ticks == stat.start_ticks)) {
            return true;
        }
    }
    /* The helper has the device open too. */
    if (!exists || pid == getpid() || !descends(job_pids, pid, stat) ||
        !(job_pids->pids_match || has_open(pid, device_file))) {
        return false;
    }
    job_pids->pids_match = true;
    size_t place = job_pids->seen_count++ % JOB_PIDS_REMEMBERED;
    job_pids->seen[place].pid = pid;
    job_pids->seen[place].start_ticks = stat.start_ticks;
    return true;
}
