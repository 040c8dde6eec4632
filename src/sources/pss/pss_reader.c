#include "pss_reader.h"

#include "timem/base/array.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/procfs.h"
#include "timem/base/worker.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define KIB 1024

struct target {
    pid_t pid;
    pid_t tid;
    uint64_t rss_bytes;
    struct procfs_memory memory;
};

struct pss_reader {
    struct worker worker; /* owns the targets and the result while it is busy */
    bool has_request;     /* whose result has not been taken */
    struct target *targets;
    size_t count;
    size_t capacity;
    struct pss_result result;
};

static ssize_t read_file(const struct target *target, const char *name, char *content, size_t size)
{
    return fd_read_file(procfs_path(target->pid, "task/%d/%s", target->tid, name).text, content,
                        size);
}

static uint64_t bytes_or(const char *content, const char *key, uint64_t fallback)
{
    uint64_t kib;
    return fd_find_value(content, key, &kib) ? kib * KIB : fallback;
}

static int add_target(struct target *target, struct pss_reading *sum)
{
    char content[2048];
    ssize_t length = read_file(target, "smaps_rollup", content, sizeof content);
    uint64_t rss;
    uint64_t pss;
    uint64_t swap;
    if (length == 0 || length == -ESRCH || length == -ENOENT) {
        return 0;
    }
    if (length < 0) {
        return (int)length;
    }
    if (!fd_find_value(content, "Rss:", &rss) || !fd_find_value(content, "Pss:", &pss) ||
        !fd_find_value(content, "SwapPss:", &swap)) {
        return -ENODATA;
    }
    target->rss_bytes = rss * KIB;
    sum->rss_bytes += rss * KIB;
    sum->pss_bytes += pss * KIB;
    sum->swap_bytes += swap * KIB;
    /* Before Linux 5.3 PSS is not divided by kind, but no part exceeds that part of RSS. */
    sum->file_bytes +=
        bytes_or(content, "Pss_File:", u64_min(target->memory.file_bytes, pss * KIB));
    sum->shmem_bytes +=
        bytes_or(content, "Pss_Shmem:", u64_min(target->memory.shmem_bytes, pss * KIB));
    sum->lazy_bytes += bytes_or(content, "LazyFree:", 0);
    sum->huge_bytes += bytes_or(content, "AnonHugePages:", 0);
    return 0;
}

static uint64_t rss_now(const struct target *target)
{
    char content[256];
    read_file(target, "statm", content, sizeof content);
    const char *cursor = content;
    uint64_t size;
    uint64_t resident;
    return number_scan_u64(&cursor, &size) && number_scan_u64(&cursor, &resident)
               ? resident * (uint64_t)sysconf(_SC_PAGESIZE)
               : 0;
}

static int read_targets(struct pss_reader *reader, struct pss_reading *sum)
{
    *sum = (struct pss_reading){0};
    for (size_t i = 0; i < reader->count; i++) {
        if (worker_is_stopping(&reader->worker)) {
            return -EAGAIN;
        }
        int error = add_target(&reader->targets[i], sum);
        /* The files of a process that is ending belong to root. */
        if (error < 0 && rss_now(&reader->targets[i]) > 0) {
            return error;
        }
    }
    /* If processes that were read early have since given up shared pages, those count in full again
     * for a later one. The allowance is for statm, which lags behind. */
    uint64_t given_up = 0;
    for (size_t i = 0; i + 1 < reader->count; i++) {
        const struct target *target = &reader->targets[i];
        given_up += u64_excess(target->rss_bytes, rss_now(target) + KIB * KIB);
    }
    return sum->rss_bytes == 0 || given_up > sum->rss_bytes / 16 ? -EAGAIN : 0;
}

static void serve(void *state)
{
    struct pss_reader *reader = state;
    reader->result.error = read_targets(reader, &reader->result.reading);
}

int pss_reader_start(struct pss_reader **reader)
{
    static const struct worker_type type = {
        .name = "timem-pss", .run = serve, .runs_on_request = true};
    struct pss_reader *made = calloc(1, sizeof *made);
    if (!made) {
        return -ENOMEM;
    }
    int error = worker_start(&made->worker, &type, made);
    if (error < 0) {
        pss_reader_free(made);
        return error;
    }
    *reader = made;
    return 0;
}

/* A main thread that has ended shows no memory, though its process runs on. */
static pid_t live_thread_of(const struct process_view *process)
{
    pid_t tid = process->pid;
    for (size_t i = 0; i < process->thread_count; i++) {
        const struct thread_view *thread = proctree_thread(process, i);
        if (thread->state != 'Z') {
            return thread->tid;
        }
    }
    return tid;
}

bool pss_reader_request(struct pss_reader *reader, const struct proctree *tree, uint64_t rss_bytes)
{
    size_t count = proctree_count(tree);
    if (reader->has_request || !ARRAY_RESERVE(reader->targets, reader->capacity, count)) {
        return false;
    }
    reader->count = 0;
    uint64_t listed_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const struct process_view *process = proctree_process(tree, i);
        if (process->alive && process->rss_bytes > 0) {
            listed_bytes += process->rss_bytes;
            reader->targets[reader->count++] = (struct target){
                .pid = process->pid, .tid = live_thread_of(process), .memory = process->memory};
        }
    }
    if (listed_bytes > rss_bytes) {
        return false;
    }
    reader->has_request = true;
    worker_submit(&reader->worker);
    return true;
}

bool pss_reader_take(struct pss_reader *reader, struct pss_result *result)
{
    if (!reader->has_request || worker_is_busy(&reader->worker)) {
        return false;
    }
    *result = reader->result;
    result->cost_ns = reader->worker.cost_ns;
    reader->has_request = false;
    return true;
}

void pss_reader_stop(struct pss_reader *reader)
{
    worker_stop(&reader->worker, WORKER_STOP_LIMIT_NS);
}

static void destroy(void *state)
{
    free(((struct pss_reader *)state)->targets);
    free(state);
}

void pss_reader_free(struct pss_reader *reader)
{
    worker_dispose(&reader->worker, destroy, reader);
}
