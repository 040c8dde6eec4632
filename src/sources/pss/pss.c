/* --pss: memory with shared pages counted once. A reading stalls the job's mmap calls, so readings
 * are rationed, and most of the ration is kept for the moments when memory stands at a new high.
 *
 * Without the option, readings start once they could change the request, if they are cheap. They
 * then give the summary its bounds, and the samples nothing. */
#include "pss_reader.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/model/added_columns.h"
#include "timem/model/amount.h"
#include "timem/model/interim.h"
#include "timem/model/memory_highs.h"
#include "timem/sources/source.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* A reading starts only while those before it have cost less than 1% of the time so far, plus an
 * advance without which a short job's peak would go unread. */
#define BUDGET_DIVISOR 100
#define ADVANCE_NS (100 * NS_PER_MS)
#define SPACING_NS (50 * NS_PER_MS)

/* Unasked, readings get a quarter of that, and one must fit in it at about 8 ms for each GiB. */
#define UNASKED_DIVISOR 4
#define BYTES_PER_NS 128
#define DOUBT_MIN_BYTES (UINT64_C(64) << 20)

struct pss {
    const struct source_context *context;
    struct interim sent;
    size_t needed_column;
    struct pss_reader *reader; /* NULL if its thread could not start */
    bool is_asked;
    bool has_begun;
    bool running;
    struct footprint footprint;
    struct pss_bound bound;
    struct pss_reading fullest;
    bool current; /* whether bound.last can stand for now */
    int error;
    uint64_t readings;
    uint64_t spent_ns;
    uint64_t highest_read_rss;
    uint64_t faults_at_request;
    uint64_t considered_ns;
    uint64_t considered_rss;
    uint64_t considered_faults;
};

/* Before Linux 5.8, a write to a shared huge page copies all of it. One page of pointers maps it.
 */
static uint64_t pages_per_huge_copy(void)
{
    struct utsname system;
    bool is_old = uname(&system) != 0 || strverscmp(system.release, "5.8") < 0;
    return is_old ? (uint64_t)getpagesize() / sizeof(uint64_t) : 0;
}

static int open_source(struct source_context *context, void **state)
{
    const struct config *config = context->config;
    if (!config->pss) {
        struct pss *pss = config->use_sample && (config->output || config->advice)
                              ? calloc(1, sizeof *pss)
                              : NULL;
        if (pss) {
            pss->context = context;
        }
        *state = pss;
        return 0;
    }
    if (!config->use_sample) {
        return source_refuse(config, "--pss needs sampling, which is off");
    }
    if (access("/proc/self/smaps_rollup", F_OK) != 0) {
        return source_refuse(config, "--pss needs /proc/PID/smaps_rollup, which this kernel lacks");
    }
    struct pss *pss = calloc(1, sizeof *pss);
    if (!pss) {
        return source_refuse(config, "--pss: %s", strerror(ENOMEM));
    }
    pss->context = context;
    pss->is_asked = pss->has_begun = true;
    pss->bound.pages_per_huge_copy = pages_per_huge_copy();
    context->layout->has[METRIC_PSS_BYTES] = true;
    context->layout->has[METRIC_SWAP_BYTES] = true;
    *state = pss;
    return 0;
}

static void start(void *state)
{
    struct pss *pss = state;
    if (!pss->has_begun) {
        return;
    }
    pss->needed_column = layout_find(pss->context->layout, COLUMN_LEAST_NEEDED);
    pss->error = pss_reader_start(&pss->reader);
    pss->running = pss->error == 0;
}

/* Whether much of the RSS may be pages that count more than once. A cgroup that holds less than the
 * RSS has settled that, except for files, whose pages another cgroup may have paid for. */
static bool is_in_doubt(const struct pss *pss, const struct sample *sample)
{
    uint64_t rss = sample->values[METRIC_RSS_BYTES];
    if (rss == VALUE_UNKNOWN || rss < DOUBT_MIN_BYTES || sample->values[METRIC_PROCESSES] < 2) {
        return false;
    }
    bool is_settled = sample->values[METRIC_CGROUP_MEMORY_BYTES] <= rss;
    uint64_t sum = 0;
    uint64_t largest = 0;
    for (size_t i = 0, count = proctree_count(pss->context->tree); i < count; i++) {
        const struct process_view *process = proctree_process(pss->context->tree, i);
        uint64_t own = !process->alive || process->shares_memory ? 0
                       : is_settled ? u64_excess(process->memory.file_bytes, LIBRARY_BYTES)
                                    : process->rss_bytes;
        sum += own;
        largest = u64_max(largest, own);
    }
    return sum - largest >= u64_max(DOUBT_MIN_BYTES, rss / 5);
}

static bool begin_unasked(struct pss *pss, const struct sample *sample)
{
    uint64_t rss = sample->values[METRIC_RSS_BYTES];
    if (sample->trigger == TRIGGER_EXIT || !is_in_doubt(pss, sample)) {
        pss->bound.high = u64_max(pss->bound.high, amount_sum(0, rss));
        return false;
    }
    pss->has_begun = true;
    pss->bound.pages_per_huge_copy = pages_per_huge_copy();
    start(pss);
    return true;
}

static void take_result(struct pss *pss)
{
    struct pss_result result;
    if (!pss->reader || !pss_reader_take(pss->reader, &result)) {
        return;
    }
    pss->spent_ns += result.cost_ns;
    if (result.error == 0) {
        pss->readings++;
        pss->current = true;
        pss->highest_read_rss = u64_max(pss->highest_read_rss, result.reading.rss_bytes);
        pss_bound_add_reading(&pss->bound, &result.reading);
        if (result.reading.pss_bytes >= pss->fullest.pss_bytes) {
            pss->fullest = result.reading;
        }
    } else if (result.error != -EAGAIN) {
        pss->current = false;
        pss->error = result.error;
    }
}

/* Whether memory may stand higher than at any reading, and has stopped growing. Writes to shared
 * pages copy them without changing RSS; only the page faults show that. */
static bool at_new_high(const struct pss *pss, uint64_t rss, uint64_t faults)
{
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    const struct pss_reading *last = &pss->bound.last;
    uint64_t settled = rss / 1024;
    if (rss > pss->highest_read_rss + last->pss_bytes / 256) {
        return rss <= pss->considered_rss + settled;
    }
    uint64_t copied = u64_min(u64_excess(faults, pss->faults_at_request) * page,
                              u64_excess(last->rss_bytes, last->pss_bytes));
    return copied > last->pss_bytes / 8 &&
           u64_excess(faults, pss->considered_faults) * page <= settled;
}

static void consider_reading(struct pss *pss, const struct sample *sample)
{
    uint64_t now = sample->values[METRIC_T_NS];
    uint64_t rss = sample->values[METRIC_RSS_BYTES];
    uint64_t faults = sample->values[METRIC_MINOR_FAULTS];
    if (pss->considered_ns > 0 && now < pss->considered_ns + SPACING_NS) {
        return;
    }
    uint64_t budget = now / BUDGET_DIVISOR;
    budget = at_new_high(pss, rss, faults) ? budget + ADVANCE_NS : budget / 2;
    bool fits = pss->is_asked ? pss->spent_ns <= budget
                              : pss->spent_ns + rss / BYTES_PER_NS <= budget / UNASKED_DIVISOR;
    if (fits && pss_reader_request(pss->reader, pss->context->tree, rss)) {
        pss->faults_at_request = faults;
        pss_bound_note_request(&pss->bound);
    }
    pss->considered_ns = now;
    pss->considered_rss = rss;
    pss->considered_faults = faults;
}

static void put_bounds(struct pss *pss, const struct part_outlet *outlet)
{
    static const char *const keys[] = {"low_bytes", "high_bytes", "file_bytes", "shmem_bytes",
                                       "lazy_bytes"};
    uint64_t values[] = {pss->bound.low, pss_bound_high(&pss->bound), pss->fullest.file_bytes,
                         pss->fullest.shmem_bytes, pss->fullest.lazy_bytes};
    if (pss->readings == 0) {
        memset(values, 0xff, sizeof values);
    }
    summary_part_put(&(struct summary_part){"pss", NULL, keys, values, ARRAY_LENGTH(keys),
                                            u64_max(INTERIM_NOISE_BYTES, pss->bound.low / 32)},
                     outlet, &pss->sent);
}

static void take_sample(void *state, struct sample *sample)
{
    struct pss *pss = state;
    if (!pss->has_begun && !begin_unasked(pss, sample)) {
        return;
    }
    take_result(pss);
    uint64_t rss = sample->values[METRIC_RSS_BYTES];
    struct footprint_step step;
    if (!footprint_update(&pss->footprint, pss->context->tree, sample, &step)) {
        return;
    }
    pss_bound_add_step(&pss->bound, &step);
    if (pss->running) {
        consider_reading(pss, sample);
    }
    if (pss->readings > 0) {
        put_bounds(pss, &(struct part_outlet){pss->context->events, sample, NULL});
    }
    if (!pss->is_asked) {
        return;
    }
    if (pss->current) {
        /* The reading may be old, but PSS is never above RSS. */
        sample->values[METRIC_PSS_BYTES] = u64_min(pss->bound.last.pss_bytes, rss);
        sample->values[METRIC_SWAP_BYTES] =
            sample->values[METRIC_PROCESSES] > 0 ? pss->bound.last.swap_bytes : 0;
    }
    if (pss->current && pss->needed_column != LAYOUT_NONE) {
        sample->values[pss->needed_column] =
            u64_excess(pss_reading_needed(&pss->bound.last), pss->bound.since_last.fallen);
    }
}

static void stop(void *state)
{
    struct pss *pss = state;
    if (pss->running) {
        pss_reader_stop(pss->reader);
        pss->running = false;
    }
}

static void summarize(void *state, cJSON *summary)
{
    struct pss *pss = state;
    bool any = pss->readings > 0;
    if (!pss->is_asked && !any) {
        return;
    }
    cJSON *part = json_object_at(summary, "pss");
    json_set(part, "readings", json_u64(pss->readings));
    json_set(part, "cost_ns", json_u64(pss->spent_ns));
    put_bounds(pss, &(struct part_outlet){.summary = summary});
    if (!pss->is_asked) {
        return;
    }

    char reason[128];
    if (pss->error < 0) {
        snprintf(reason, sizeof reason, "a process's smaps_rollup could not be read: %s",
                 strerror(-pss->error));
    } else {
        snprintf(reason, sizeof reason, "%s",
                 any ? "the first samples precede the first reading"
                     : "the job ended before the first reading");
    }
    summary_set_unavailable(summary, metrics[METRIC_PSS_BYTES].name, reason);
    summary_set_unavailable(summary, metrics[METRIC_SWAP_BYTES].name, reason);
}

static void close_source(void *state)
{
    struct pss *pss = state;
    stop(pss);
    if (pss->reader) {
        pss_reader_free(pss->reader);
    }
    footprint_free(&pss->footprint);
    free(pss);
}

static bool needs_hold(const struct config *config)
{
    return config->pss;
}

const struct source pss_source = {
    .columns = &metrics[METRIC_PSS_BYTES],
    .column_count = METRIC_SWAP_BYTES + 1 - METRIC_PSS_BYTES,
    .needs_hold = needs_hold,
    .open = open_source,
    .start = start,
    .sample = take_sample,
    .stop = stop,
    .summarize = summarize,
    .close = close_source,
};
