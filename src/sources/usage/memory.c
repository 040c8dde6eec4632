/* Memory outside RSS, and the highs that bound what the job needed. */
#include "meminfo.h"
#include "timem/sources/footprint.h"

#include "timem/model/added_columns.h"
#include "timem/model/amount.h"
#include "timem/model/interim.h"
#include "timem/model/memory_highs.h"
#include "timem/sources/source.h"

#include <stdlib.h>
#include <unistd.h>

#define MIB (UINT64_C(1) << 20)

/* Less than this is within the noise of the node's counters, and changes no request much. */
#define TRIFLE_BYTES (16 * MIB)

enum {
    HUGETLB,
    PAGE_TABLES,
    LEAST_NEEDED
};

static const struct column columns[] = {
    [HUGETLB] = {COLUMN_HUGETLB, "Reserved huge pages in use, which RSS leaves out",
                 .unit = UNIT_BYTES, .kind = KIND_GAUGE},
    [PAGE_TABLES] = {COLUMN_PAGE_TABLES, "Page tables, which RSS leaves out", .unit = UNIT_BYTES,
                     .kind = KIND_GAUGE},
    [LEAST_NEEDED] = {COLUMN_LEAST_NEEDED, "A lower bound on the memory that the job needs",
                      .unit = UNIT_BYTES, .kind = KIND_GAUGE},
};

/* Of the job's processes. */
struct census {
    struct procfs_memory sum;
    uint64_t largest_anon;
    uint64_t largest_mapped;
    uint64_t largest_hugetlb;
    uint64_t largest_libraries;
};

struct watch {
    const struct source_context *context;
    size_t first_column;
    bool wants_bounds; /* only advice needs them */
    struct footprint footprint;
    struct memory_highs highs;
    struct interim sent;
    uint64_t highest_private; /* of one process, less the lazily freed */
    bool has_meminfo;
    struct meminfo at_start;
    uint64_t lazy_bytes;
};

static int open_source(struct source_context *context, void **state)
{
    struct watch *watch = calloc(1, sizeof *watch);
    if (!watch) {
        return 0;
    }
    watch->context = context;
    watch->wants_bounds = context->config->output || context->config->advice;
    watch->has_meminfo = watch->wants_bounds && meminfo_read(&watch->at_start);
    struct source wanted = {.columns = columns, .column_count = LEAST_NEEDED + watch->wants_bounds};
    *state = watch;
    return source_add_columns(context, &wanted, NULL, &watch->first_column);
}

static struct census take_census(const struct proctree *tree)
{
    struct census census = {0};
    for (size_t i = 0, count = proctree_count(tree); i < count; i++) {
        const struct process_view *process = proctree_process(tree, i);
        const struct procfs_memory *own = &process->memory;
        if (!process->alive || process->shares_memory) {
            continue;
        }
        census.sum.shmem_bytes += own->shmem_bytes;
        census.sum.file_bytes += u64_excess(own->file_bytes, LIBRARY_BYTES);
        census.largest_libraries =
            u64_max(census.largest_libraries, u64_min(own->file_bytes, LIBRARY_BYTES));
        census.sum.swap_bytes += own->swap_bytes;
        census.sum.page_table_bytes += own->page_table_bytes;
        census.sum.hugetlb_bytes += own->hugetlb_bytes;
        census.largest_anon = u64_max(census.largest_anon, own->anon_bytes);
        census.largest_mapped = u64_max(census.largest_mapped, own->file_bytes + own->shmem_bytes);
        census.largest_hugetlb = u64_max(census.largest_hugetlb, own->hugetlb_bytes);
    }
    /* Huge pages count for each mapping of them, but the job has no more than the node. */
    struct meminfo node;
    if (census.sum.hugetlb_bytes > 0 && meminfo_read(&node) && node.hugetlb_bytes > 0) {
        census.sum.hugetlb_bytes = u64_min(census.sum.hugetlb_bytes, node.hugetlb_bytes);
        census.largest_hugetlb = u64_min(census.largest_hugetlb, node.hugetlb_bytes);
    }
    return census;
}

/* Only the largest process's own pages are sure to count once. What the node has had given back
 * lazily since the start may all be the job's; that is looked up only before a new high. */
static uint64_t find_private(struct watch *watch, uint64_t anon)
{
    uint64_t private = u64_excess(anon, watch->lazy_bytes);
    struct meminfo node;
    if (private > TRIFLE_BYTES && watch->has_meminfo) {
        if (private <= watch->highest_private + watch->highest_private / 256 ||
            !meminfo_read(&node)) {
            return u64_min(private, watch->highest_private);
        }
        uint64_t lazy = meminfo_lazy_growth(&watch->at_start, &node);
        watch->lazy_bytes = lazy > TRIFLE_BYTES ? u64_min(lazy, anon) : 0;
        private = anon - watch->lazy_bytes;
    }
    watch->highest_private = u64_max(watch->highest_private, private);
    return private;
}

static void put_highs(struct watch *watch, const struct part_outlet *outlet)
{
    struct summary_part part = {"usage.highest",    NULL,       memory_high_names,
                                watch->highs.bytes, HIGH_COUNT, INTERIM_NOISE_BYTES};
    if (watch->highs.readings > 0) {
        summary_part_put(&part, outlet, &watch->sent);
    }
}

static void raise_highest(struct watch *watch, const struct census *census,
                          const struct footprint_step *step, const struct sample *sample)
{
    struct memory_reading reading = {.page_bytes = (uint64_t)getpagesize(),
                                     .spike_bytes = step->level - step->rss,
                                     .hugetlb_bytes = census->sum.hugetlb_bytes,
                                     .page_table_bytes = census->sum.page_table_bytes,
                                     .swap_bytes = census->sum.swap_bytes,
                                     .shmem_bytes = census->sum.shmem_bytes,
                                     .mapped_bytes = census->largest_mapped,
                                     .file_bytes =
                                         census->sum.file_bytes + census->largest_libraries,
                                     .lazy_bytes = watch->lazy_bytes,
                                     .faulted_bytes = step->faulted,
                                     .faulted_unseen_bytes = step->faulted_unseen,
                                     .any_ended = step->any_ended};
    memory_highs_raise(&watch->highs, sample, &reading);
    put_highs(watch, &(struct part_outlet){watch->context->events, sample, NULL});
}

static void take_sample(void *state, struct sample *sample)
{
    struct watch *watch = state;
    uint64_t *values = sample->values + watch->first_column;
    if (sample->values[METRIC_RSS_BYTES] == VALUE_UNKNOWN) {
        return;
    }
    struct census census = take_census(watch->context->tree);
    struct footprint_step step;
    values[HUGETLB] = census.sum.hugetlb_bytes;
    values[PAGE_TABLES] = census.sum.page_table_bytes;
    if (watch->wants_bounds &&
        footprint_update(&watch->footprint, watch->context->tree, sample, &step)) {
        /* --pss has put its own figure there. */
        uint64_t read = values[LEAST_NEEDED] == VALUE_UNKNOWN ? 0 : values[LEAST_NEEDED];
        values[LEAST_NEEDED] = u64_max(read, find_private(watch, census.largest_anon)) +
                               census.largest_hugetlb + census.sum.page_table_bytes;
        raise_highest(watch, &census, &step, sample);
    }
}

static void explain_nulls(cJSON *summary, size_t count)
{
    const char *rss = metrics[METRIC_RSS_BYTES].name;
    cJSON *totals = json_get(summary, "totals");
    const char *reason = json_get_text(json_get(json_get(summary, "quality"), "unavailable"), rss);
    for (size_t i = 0; reason && i < count; i++) {
        summary_set_unavailable(summary, columns[i].name, reason);
        if (json_get_u64(totals, rss) == VALUE_UNKNOWN) {
            json_set(totals, columns[i].name, cJSON_CreateNull());
        }
    }
}

static void summarize(void *state, cJSON *summary)
{
    struct watch *watch = state;
    explain_nulls(summary, LEAST_NEEDED + watch->wants_bounds);
    put_highs(watch, &(struct part_outlet){.summary = summary});
}

static void close_source(void *state)
{
    struct watch *watch = state;
    footprint_free(&watch->footprint);
    free(watch);
}

const struct source memory_source = {
    .columns = columns,
    .column_count = ARRAY_LENGTH(columns),
    .open = open_source,
    .sample = take_sample,
    .summarize = summarize,
    .close = close_source,
};
