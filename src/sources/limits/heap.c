/* The heaps of the runtimes in heap_rules.h: the summary's `usage.heap`. It describes the heap that
 * needs the largest grant; `collector_ns` and `runtime_ns` are sums over all JVMs.
 *
 * A worker looks at the libraries of each process that may be a runtime. A JVM's counters stay
 * open, so their last values can be read after it has ended. For other runtimes, the process's
 * private memory stands in for the heap. */
#include "jvm_counters.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/worker.h"
#include "timem/model/heap_rules.h"
#include "timem/model/interim.h"
#include "timem/sources/proctree.h"
#include "timem/sources/source.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A runtime has at least these before it runs a program, or else goes by its own name. */
#define RUNTIME_THREADS 5
#define RUNTIME_BYTES (UINT64_C(20) << 20)

#define PROCESSES_MAX 64
#define BUFFER_BYTES ((size_t)128 << 10)

/* The worker takes at most this share of a CPU. */
#define COST_DIVISOR 1000
#define SPACING_NS (50 * NS_PER_MS)
#define SPACING_MAX_NS NS_PER_S

/* With this share of its time in collections, a JVM whose heap is nearly full is struggling. */
#define STRUGGLING_DIVISOR 4

enum {
    PERCENT,
    MAX_BYTES,
    USED_BYTES,
    KEPT_BYTES,
    FREED_BYTES, /* the largest fall from the highest use */
    LAST_FULL_COLLECTIONS,
    STRUGGLING,
    COLLECTOR_NS,
    RUNTIME_NS,
    SET_BYTES,     /* by an option */
    COLLECTOR_SET, /* by an option */
    FIGURES
};

static const char *const keys[FIGURES] = {"percent",    "max_bytes",    "used_bytes",
                                          "kept_bytes", "freed_bytes",  "last_full_collections",
                                          "struggling", "collector_ns", "runtime_ns",
                                          "set_bytes",  "collector_set"};

struct heap {
    const struct heap_rule *rule; /* NULL if the process is no runtime */
    uint64_t figures[FIGURES];
};

struct process {
    pid_t pid;
    uint64_t start_ns;
    bool is_known;
    bool has_ended;
    int counters_fd;
    uint64_t file_bytes; /* the most seen, as is the next */
    uint64_t private_bytes;
    struct heap heap;
};

/* The worker owns this while it is busy. */
struct heaps {
    struct worker worker;
    struct process processes[PROCESSES_MAX];
    size_t count;
    struct heap ended; /* stands for the processes that have left the list */
    char buffer[BUFFER_BYTES];
};

struct heap_source {
    const struct source_context *context;
    struct heaps *heaps; /* NULL until there is a process to look at */
    bool is_off;
    uint64_t next_ns;
    struct heap largest;
    struct interim sent;
};

static int open_counters(pid_t pid, const char *file)
{
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%s%.*s", procfs_path(pid, "root").text, (int)strcspn(file, "\n"),
             file);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY);
    if (fd >= 0 && (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))) {
        fd_close(&fd);
    }
    return fd;
}

/* Node.js is often one static program. */
static void read_maps(struct process *process, char *line)
{
    FILE *maps = fopen(procfs_path(process->pid, "maps").text, "re");
    while (maps && process->counters_fd < 0 && fgets(line, PATH_MAX, maps)) {
        const char *file = strchr(line, '/');
        for (const struct heap_rule *rule = heap_rules; file && rule->name; rule++) {
            const char *name = strrchr(file, '/') + 1;
            if (strstr(file, rule->library) ||
                (strncmp(name, rule->name, strlen(rule->name)) == 0 &&
                 name[strlen(rule->name)] == '\n')) {
                process->heap.rule = process->heap.rule ? process->heap.rule : rule;
            }
        }
        if (file && strstr(file, "/hsperfdata_")) {
            process->heap.rule = heap_rule_find("java");
            process->counters_fd = open_counters(process->pid, file);
        }
    }
    if (maps) {
        fclose(maps);
    }
}

static void identify(struct process *process, char *buffer)
{
    static const char *const files[] = {"cmdline", "environ"};
    read_maps(process, buffer);
    process->is_known = true;
    const struct heap_rule *rule = process->heap.rule;
    uint64_t *figures = process->heap.figures;
    figures[PERCENT] = rule ? rule->percent : 0;
    for (size_t i = 0; rule && i < ARRAY_LENGTH(files); i++) {
        ssize_t size =
            fd_read_file(procfs_path(process->pid, "%s", files[i]).text, buffer, BUFFER_BYTES);
        if (size > 0 && figures[PERCENT] == rule->percent) {
            figures[PERCENT] = heap_rule_percent(rule, buffer, (size_t)size);
            figures[SET_BYTES] = heap_rule_set_bytes(rule, buffer, (size_t)size);
        }
        figures[COLLECTOR_SET] |=
            size > 0 && heap_rule_has_set_collector(rule, buffer, (size_t)size);
    }
}

static void measure(struct process *process, char *buffer)
{
    uint64_t *figures = process->heap.figures;
    struct jvm_counters jvm;
    ssize_t size =
        process->counters_fd >= 0 ? pread(process->counters_fd, buffer, BUFFER_BYTES, 0) : 0;
    if (size <= 0 || !jvm_counters_parse(buffer, (size_t)size, &jvm)) {
        figures[USED_BYTES] = figures[MAX_BYTES] > 0 ? figures[USED_BYTES] : process->private_bytes;
        return;
    }
    figures[USED_BYTES] = u64_max(figures[MAX_BYTES] > 0 ? figures[USED_BYTES] : 0, jvm.used_bytes);
    figures[PERCENT] = jvm.percent;
    figures[MAX_BYTES] = jvm.max_bytes;
    figures[KEPT_BYTES] = u64_max(figures[KEPT_BYTES], jvm.kept_bytes);
    figures[FREED_BYTES] = u64_max(figures[FREED_BYTES], figures[USED_BYTES] - jvm.used_bytes);
    /* A program may take long to end after its heap has filled with what it keeps. */
    bool has_filled =
        jvm.ended_in_full_collection || figures[KEPT_BYTES] >= jvm.max_bytes / 100 * 95;
    figures[LAST_FULL_COLLECTIONS] = has_filled ? jvm.full_collections : 0;
    figures[STRUGGLING] = jvm.full_collections > 2 && jvm.used_bytes >= jvm.max_bytes / 10 * 8 &&
                          jvm.collector_ns >= jvm.age_ns / STRUGGLING_DIVISOR;
    figures[COLLECTOR_NS] = jvm.collector_ns;
    figures[RUNTIME_NS] = jvm.age_ns;
}

static uint64_t grant_for(const struct heap *heap)
{
    uint64_t bytes = heap->figures[USED_BYTES];
    return heap->figures[PERCENT] > 0 ? limit_for_heap(heap->rule, heap->figures[PERCENT], bytes)
                                      : bytes;
}

static void cover(struct heap *largest, const struct heap *heap)
{
    uint64_t collector_ns = largest->figures[COLLECTOR_NS] + heap->figures[COLLECTOR_NS];
    uint64_t runtime_ns = largest->figures[RUNTIME_NS] + heap->figures[RUNTIME_NS];
    if (heap->rule && (!largest->rule || grant_for(heap) >= grant_for(largest))) {
        *largest = *heap;
    }
    largest->figures[COLLECTOR_NS] = collector_ns;
    largest->figures[RUNTIME_NS] = runtime_ns;
}

static void look(void *state)
{
    struct heaps *heaps = state;
    for (size_t i = heaps->count; i-- > 0;) {
        struct process *process = &heaps->processes[i];
        if (!process->is_known && !process->has_ended) {
            identify(process, heaps->buffer);
        }
        measure(process, heaps->buffer);
        if (process->has_ended) {
            cover(&heaps->ended, &process->heap);
            fd_close(&process->counters_fd);
            *process = heaps->processes[--heaps->count];
        }
    }
}

static const struct worker_type looker = {"timem-heap", look, .runs_on_request = true};

static int open_source(struct source_context *context, void **state)
{
    const struct config *config = context->config;
    struct heap_source *source =
        config->output || config->advice ? calloc(1, sizeof *source) : NULL;
    if (source) {
        source->context = context;
    }
    *state = source;
    return 0;
}

static bool has_worker(struct heap_source *source)
{
    if (!source->heaps) {
        source->heaps = calloc(1, sizeof *source->heaps);
        source->is_off =
            !source->heaps || worker_start(&source->heaps->worker, &looker, source->heaps) < 0;
    }
    return !source->is_off;
}

static void add_process(struct heaps *heaps, const struct process_view *view)
{
    for (size_t i = 0; i < heaps->count; i++) {
        if (heaps->processes[i].pid == view->pid) {
            return;
        }
    }
    if (heaps->count < PROCESSES_MAX) {
        heaps->processes[heaps->count++] =
            (struct process){.pid = view->pid, .start_ns = view->start_ns, .counters_fd = -1};
    }
}

/* Whether the worker has anything to do. */
static bool update_processes(struct heap_source *source)
{
    const struct proctree *tree = source->context->tree;
    for (size_t i = 0, count = proctree_count(tree); i < count; i++) {
        const struct process_view *view = proctree_process(tree, i);
        if (view->alive && view->rss_bytes >= RUNTIME_BYTES &&
            (view->thread_count >= RUNTIME_THREADS || heap_rule_find(view->name)) &&
            has_worker(source)) {
            add_process(source->heaps, view);
        }
    }
    bool has_work = false;
    for (size_t i = 0; source->heaps && i < source->heaps->count; i++) {
        struct process *process = &source->heaps->processes[i];
        const struct process_view *view = proctree_find(tree, process->pid);
        process->has_ended = !view || !view->alive || view->start_ns != process->start_ns;
        if (!process->has_ended) {
            /* A process that is ending has unmapped its files, but its peak still has them. */
            process->file_bytes = u64_max(process->file_bytes, view->memory.file_bytes);
            process->private_bytes =
                u64_max(u64_max(process->private_bytes, view->memory.anon_bytes),
                        u64_excess(view->peak_rss_bytes, process->file_bytes));
        }
        has_work |= process->has_ended || !process->is_known || process->heap.rule;
    }
    return has_work;
}

static void take_result(struct heap_source *source)
{
    source->largest = source->heaps->ended;
    for (size_t i = 0; i < source->heaps->count; i++) {
        cover(&source->largest, &source->heaps->processes[i].heap);
    }
}

static void put_part(struct heap_source *source, const struct part_outlet *outlet)
{
    if (source->largest.rule) {
        /* The times rise at every look, so no change is urgent. */
        summary_part_put(&(struct summary_part){"usage.heap", source->largest.rule->name, keys,
                                                source->largest.figures, FIGURES, UINT64_MAX},
                         outlet, &source->sent);
    }
}

static void take_sample(void *state, struct sample *sample)
{
    struct heap_source *source = state;
    uint64_t t_ns = sample->values[METRIC_T_NS];
    if (source->is_off || t_ns < source->next_ns || sample->trigger == TRIGGER_EXIT ||
        (source->heaps && worker_is_busy(&source->heaps->worker))) {
        return;
    }
    source->next_ns = t_ns + SPACING_NS;
    if (update_processes(source)) {
        take_result(source);
        put_part(source, &(struct part_outlet){source->context->events, sample, NULL});
        uint64_t cost_ns = source->heaps->worker.cost_ns;
        source->next_ns += u64_min(u64_min(cost_ns * COST_DIVISOR, t_ns / 16), SPACING_MAX_NS);
        worker_submit(&source->heaps->worker);
    }
}

/* The last look reads only the counters that are open. */
static void stop(void *state)
{
    struct heap_source *source = state;
    struct heaps *heaps = source->heaps;
    if (heaps && !source->is_off && worker_stop(&heaps->worker, WORKER_STOP_LIMIT_NS)) {
        for (size_t i = 0; i < heaps->count; i++) {
            heaps->processes[i].has_ended = true;
        }
        look(heaps);
        take_result(source);
    }
    source->is_off = true;
}

static void summarize(void *state, cJSON *summary)
{
    put_part(state, &(struct part_outlet){.summary = summary});
}

static void destroy_heaps(void *state)
{
    struct heaps *heaps = state;
    for (size_t i = 0; i < heaps->count; i++) {
        fd_close(&heaps->processes[i].counters_fd);
    }
    free(heaps);
}

static void close_source(void *state)
{
    struct heap_source *source = state;
    stop(source);
    if (source->heaps) {
        worker_dispose(&source->heaps->worker, destroy_heaps, source->heaps);
    }
    free(source);
}

const struct source heap_source = {.open = open_source,
                                   .sample = take_sample,
                                   .stop = stop,
                                   .summarize = summarize,
                                   .close = close_source};
