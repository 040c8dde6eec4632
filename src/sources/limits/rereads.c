/* The files that the job reads over and over: the summary's `usage.rereads`. A cgroup
 * counts such pages only if the job was the first to cache them, and there may be no cgroup.
 *
 * A worker looks at the files that the busiest reader has open. If the same ones stay open while
 * it and the processes after it read twice their size, with no other source that could be as large,
 * the job rereads them. */
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/worker.h"
#include "timem/model/amount.h"
#include "timem/model/interim.h"
#include "timem/sources/proctree.h"
#include "timem/sources/source.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Smaller files change no request. Nor does a job that has read less than twice this. */
#define FILE_BYTES_MIN (UINT64_C(16) << 20)
#define DESCRIPTORS_MAX 128
#define SPACING_NS (100 * NS_PER_MS)

struct open_files {
    pid_t pid;
    uint64_t start_ns;
    uint64_t read_chars; /* of the process, so far */
    uint64_t identity;   /* of the large files together */
    uint64_t bytes;
    bool has_stream; /* a pipe, a socket or a device, apart from the standard three */
    size_t descriptors;
    uint64_t inodes[DESCRIPTORS_MAX];
};

/* The worker owns this while it is busy. */
struct rereads {
    struct worker worker;
    struct open_files now;
    struct open_files last;
    uint64_t read_chars;      /* since the first look that found these files */
    uint64_t latest_start_ns; /* of the processes looked at, so that none counts twice */
    uint64_t bytes;
};

struct reread_source {
    const struct source_context *context;
    struct rereads *rereads; /* NULL until the job has read much */
    bool is_off;
    uint64_t next_ns;
    uint64_t read_chars; /* of the job, at the last look */
    uint64_t bytes;
    struct interim sent;
};

static void add_descriptor(void *context, int fd)
{
    struct open_files *files = context;
    struct stat link;
    struct statx file;
    struct procfs_path path = procfs_path(files->pid, "fd/%d", fd);
    /* The link's mode shows whether the file is open for reading. */
    if (files->descriptors == DESCRIPTORS_MAX || lstat(path.text, &link) != 0 ||
        !(link.st_mode & S_IRUSR) ||
        statx(AT_FDCWD, path.text, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO | STATX_SIZE,
              &file) != 0) {
        return;
    }
    files->has_stream |=
        fd > 2 && (S_ISFIFO(file.stx_mode) || S_ISCHR(file.stx_mode) || S_ISSOCK(file.stx_mode));
    bool is_new = S_ISREG(file.stx_mode) && file.stx_size >= FILE_BYTES_MIN;
    for (size_t i = 0; i < files->descriptors; i++) {
        is_new &= files->inodes[i] != file.stx_ino;
    }
    files->inodes[files->descriptors++] = file.stx_ino;
    files->bytes += is_new ? file.stx_size : 0;
    files->identity += is_new ? file.stx_ino : 0;
}

static void look(void *state)
{
    struct rereads *rereads = state;
    struct open_files *now = &rereads->now;
    const struct open_files *last = &rereads->last;
    fd_list_numbers(procfs_path(now->pid, "fd").text, add_descriptor, now);
    if (now->identity == 0 && now->pid != last->pid) {
        return; /* it may have just ended */
    }
    if (now->identity != last->identity || now->has_stream) {
        rereads->read_chars = 0;
    } else if (now->pid == last->pid) {
        rereads->read_chars += u64_excess(now->read_chars, last->read_chars);
    } else if (now->start_ns > rereads->latest_start_ns) {
        rereads->read_chars += u64_min(now->read_chars, now->bytes);
    }
    if (rereads->read_chars / 2 >= now->bytes) {
        rereads->bytes = u64_max(rereads->bytes, now->bytes);
    }
    rereads->last = *now;
    rereads->latest_start_ns = u64_max(rereads->latest_start_ns, now->start_ns);
}

static const struct worker_type looker = {"timem-rereads", look, .runs_on_request = true};

static int open_source(struct source_context *context, void **state)
{
    const struct config *config = context->config;
    struct reread_source *source =
        config->output || config->advice ? calloc(1, sizeof *source) : NULL;
    if (source) {
        source->context = context;
    }
    *state = source;
    return 0;
}

/* A parent's count takes in that of each child that it reaps, so one that mostly reaps is left out.
 */
static const struct process_view *busiest_reader(const struct proctree *tree)
{
    const struct process_view *busiest = NULL;
    for (size_t i = 0, count = proctree_count(tree); i < count; i++) {
        const struct process_view *process = proctree_process(tree, i);
        bool reaps_much = process->children.user_ns + process->children.system_ns >
                          process->own.user_ns + process->own.system_ns;
        if (process->alive && process->reread && process->knows_io && !reaps_much &&
            (!busiest || process->own.read_chars > busiest->own.read_chars)) {
            busiest = process;
        }
    }
    return busiest;
}

static void put_part(struct reread_source *source, const struct part_outlet *outlet)
{
    static const char *const key = "file_bytes";
    if (source->bytes > 0) {
        summary_part_put(&(struct summary_part){"usage.rereads", NULL, &key, &source->bytes, 1,
                                                INTERIM_NOISE_BYTES},
                         outlet, &source->sent);
    }
}

static void take_sample(void *state, struct sample *sample)
{
    struct reread_source *source = state;
    uint64_t t_ns = sample->values[METRIC_T_NS];
    uint64_t read_chars = amount_sum(0, sample->values[METRIC_READ_CHARS]);
    if (source->is_off || t_ns < source->next_ns || sample->trigger == TRIGGER_EXIT ||
        (source->rereads && worker_is_busy(&source->rereads->worker))) {
        return;
    }
    source->bytes = source->rereads ? source->rereads->bytes : 0;
    put_part(source, &(struct part_outlet){source->context->events, sample, NULL});
    const struct process_view *reader = read_chars >= source->read_chars + 2 * FILE_BYTES_MIN
                                            ? busiest_reader(source->context->tree)
                                            : NULL;
    if (reader && !source->rereads) {
        source->rereads = calloc(1, sizeof *source->rereads);
        source->is_off = !source->rereads ||
                         worker_start(&source->rereads->worker, &looker, source->rereads) < 0;
    }
    if (reader && !source->is_off) {
        source->read_chars = read_chars;
        source->next_ns = t_ns + SPACING_NS + t_ns / 16;
        source->rereads->now = (struct open_files){
            .pid = reader->pid, .start_ns = reader->start_ns, .read_chars = reader->own.read_chars};
        worker_submit(&source->rereads->worker);
    }
}

static void stop(void *state)
{
    struct reread_source *source = state;
    if (source->rereads && !source->is_off &&
        worker_stop(&source->rereads->worker, WORKER_STOP_LIMIT_NS)) {
        source->bytes = source->rereads->bytes;
    }
    source->is_off = true;
}

static void summarize(void *state, cJSON *summary)
{
    put_part(state, &(struct part_outlet){.summary = summary});
}

static void close_source(void *state)
{
    struct reread_source *source = state;
    stop(source);
    if (source->rereads) {
        worker_dispose(&source->rereads->worker, free, source->rereads);
    }
    free(source);
}

const struct source rereads_source = {.open = open_source,
                                      .sample = take_sample,
                                      .stop = stop,
                                      .summarize = summarize,
                                      .close = close_source};
