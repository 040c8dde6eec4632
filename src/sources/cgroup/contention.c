/* What findings need of the cgroup beyond its hard limits: whether memory.high held the job back,
 * and how much CPU time all of a batch job's commands used meanwhile. Each is read at the start and
 * at the end, and only where it applies. */
#include "cgroup_files.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/sources/source.h"

#include <stdlib.h>
#include <string.h>

enum {
    HIGH_EVENTS,
    MEMORY_STALL,
    CPU_TIME,
    COUNTS
};

static const struct {
    const char *key;
    uint64_t (*read)(int fd);
} counts[COUNTS] = {
    [HIGH_EVENTS] = {"memory_high_events", cgroup_read_high_events},
    [MEMORY_STALL] = {"memory_stall_ns", cgroup_read_stall_ns},
    [CPU_TIME] = {"cpu_ns", cgroup_read_cpu_ns},
};

struct contention {
    pid_t pid; /* 0 unless timem is attached */
    bool has_begun;
    uint64_t high_bytes;
    int fds[COUNTS];
    uint64_t first[COUNTS];
};

/* Whether a cgroup's path is one that Slurm, PBS, LSF or HTCondor gives to a job. */
static bool is_batch_job(const char *path)
{
    static const char *const marks[] = {"/job_", "slurmstepd.scope/", "/jobid/", "/job.",
                                        "/htcondor/"};
    for (size_t i = 0; path && i < ARRAY_LENGTH(marks); i++) {
        if (strstr(path, marks[i])) {
            return true;
        }
    }
    return false;
}

static void begin(void *state)
{
    struct contention *contention = state;
    if (contention->has_begun) {
        return;
    }
    contention->has_begun = true;
    struct cgroup cgroup;
    cgroup_find(&cgroup, "", contention->pid, "memory");
    bool is_job = is_batch_job(cgroup_path(&cgroup));
    contention->high_bytes = cgroup_move_to_memory_high(&cgroup);
    if (contention->high_bytes != VALUE_UNKNOWN) {
        contention->fds[HIGH_EVENTS] = cgroup_open(&cgroup, CGROUP_OOM_EVENTS);
        contention->fds[MEMORY_STALL] = cgroup_open(&cgroup, CGROUP_MEMORY_PRESSURE);
    }
    cgroup_free(&cgroup);
    if (is_job) {
        cgroup_find(&cgroup, "", contention->pid, "cpuacct");
        if (is_batch_job(cgroup_path(&cgroup))) {
            contention->fds[CPU_TIME] = cgroup_open(&cgroup, CGROUP_CPU_USAGE);
        }
        cgroup_free(&cgroup);
    }
    for (size_t i = 0; i < COUNTS; i++) {
        contention->first[i] = counts[i].read(contention->fds[i]);
    }
}

static int open_source(struct source_context *context, void **state)
{
    struct contention *contention = malloc(sizeof *contention);
    if (contention) {
        *contention = (struct contention){
            .pid = context->config->pid, .high_bytes = VALUE_UNKNOWN, .fds = {-1, -1, -1}};
        if (context->config->output) {
            begin(contention);
        }
    }
    *state = contention;
    return 0;
}

static void describe(void *state, cJSON *record)
{
    const struct contention *contention = state;
    if (contention->high_bytes != VALUE_UNKNOWN) {
        json_set(json_object_at(record, "cgroup"), "memory_high_bytes",
                 json_u64(contention->high_bytes));
    }
}

static void summarize(void *state, cJSON *summary)
{
    const struct contention *contention = state;
    describe(state, summary);
    for (size_t i = 0; i < COUNTS; i++) {
        uint64_t last = counts[i].read(contention->fds[i]);
        if (last != VALUE_UNKNOWN && contention->first[i] != VALUE_UNKNOWN) {
            json_set(json_object_at(summary, "cgroup"), counts[i].key,
                     json_u64(u64_excess(last, contention->first[i])));
        }
    }
}

static void close_source(void *state)
{
    struct contention *contention = state;
    for (size_t i = 0; i < COUNTS; i++) {
        fd_close(&contention->fds[i]);
    }
    free(contention);
}

const struct source contention_source = {.open = open_source,
                                         .describe = describe,
                                         .start = begin,
                                         .summarize = summarize,
                                         .close = close_source};
