#include "timem/job/gpu_facts.h"

#include "rules/rule.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* No process can work on a GPU with less in use. */
#define EMPTY_DEVICE_BYTES 0x1p26F

static float figure_of(const struct run_view *run, const char *instance, enum gpu_figure figure)
{
    size_t index = layout_find(&run->layout, gpu_column_name(instance, figure).text);
    uint64_t total = index == LAYOUT_NONE ? VALUE_UNKNOWN : run->totals.values[index];
    if (total == VALUE_UNKNOWN) {
        return NAN;
    }
    bool is_partial = run->quality[index].certainty == CERTAINTY_LOWER_BOUND;
    return is_partial && !(figure == GPU_MEMORY && total > 0) ? NAN : (float)total;
}

static void read_use(struct gpu_use *use, const struct run_view *run, const char *instance,
                     const char *uuid)
{
    const char *name = uuid ? uuid : instance;
    use->id = tally_hash(name, strlen(name));
    use->memory_bytes = figure_of(run, instance, GPU_MEMORY);
    use->job_ns = figure_of(run, instance, GPU_JOB_NS);
    use->busy_ns = figure_of(run, instance, GPU_BUSY_NS);
    use->sm_ns = figure_of(run, instance, GPU_SM_NS);
    use->device_memory_bytes = figure_of(run, instance, GPU_DEVICE_MEMORY);
    use->throttled_ns = figure_of(run, instance, GPU_THROTTLED_NS);
    use->capped_ns = figure_of(run, instance, GPU_POWER_CAPPED_NS);
    use->users = use->memory_bytes > 0;
    use->is_rough =
        quality_decode(run->summary, gpu_column_name(instance, GPU_JOB_NS).text, true).certainty ==
        CERTAINTY_ESTIMATE;
}

static bool is_unused(const struct gpu_use *use)
{
    if ((use->job_ns == 0 && !use->is_rough) || use->busy_ns == 0) {
        return true;
    }
    return isnan(use->busy_ns) &&
           (use->memory_bytes == 0 || use->device_memory_bytes < EMPTY_DEVICE_BYTES);
}

static double higher(double a, double b)
{
    return b > a ? b : a;
}

#define GPU_HOLLOW_SHARE 0.1 /* of the busy time, for the mean SM */

static void add_load(struct gpu_facts *gpus, const struct gpu_use *use, double wall_ns)
{
    double work_ns = isnan(use->job_ns) || use->busy_ns < use->job_ns ? use->busy_ns : use->job_ns;
    double share = (use->is_rough ? use->busy_ns : work_ns) / wall_ns;
    gpus->job_ns += isnan(use->job_ns) ? NAN : work_ns;
    gpus->work_ns += isnan(work_ns) ? 0 : work_ns;
    if (share < NOTE_BELOW(gpu_underused, busy_below)) {
        gpus->slack++;
        gpus->busiest_slack = higher(gpus->busiest_slack, share);
    } else if (use->sm_ns < GPU_HOLLOW_SHARE * use->busy_ns) {
        gpus->hollow++;
        gpus->hollow_busy = use->busy_ns / wall_ns;
        gpus->hollow_sm = use->sm_ns / wall_ns;
    }
    double capped_ns = isnan(use->capped_ns) ? 0 : use->capped_ns;
    gpus->slowed = higher(gpus->slowed, (use->throttled_ns - capped_ns) / wall_ns);
    gpus->capped = higher(gpus->capped, capped_ns / wall_ns);
}

/* The devices of one node, each once. */
static void add_node(struct gpu_facts *gpus, const struct gpu_use *uses, size_t count,
                     uint64_t granted, double wall_ns, const char *host)
{
    uint64_t needed = 0;
    uint64_t vacant = 0;
    uint64_t crowd = 0;
    bool has_work = false;
    for (size_t i = 0; i < count; i++) {
        has_work |= !is_unused(&uses[i]);
    }
    for (const struct gpu_use *use = uses; use < uses + count; use++) {
        /* Frameworks take memory on every GPU that they see. But if none shows any work, it was
         * only too brief to show. */
        if (is_unused(use) && (has_work || use->users == 0)) {
            vacant += !(use->busy_ns > 0) && use->users == 0;
            continue;
        }
        bool is_sure = use->job_ns > 0 || use->memory_bytes > 0;
        needed++;
        gpus->working += is_sure;
        gpus->unknown += !is_sure;
        gpus->most_memory_bytes = u64_max(gpus->most_memory_bytes, u64_of_real(use->memory_bytes));
        crowd = u64_max(crowd, use->users);
        add_load(gpus, use, wall_ns);
    }
    uint64_t spare = granted > 0 ? u64_excess(granted, needed) : vacant;
    if (spare > 0 && crowd > u64_max(gpus->crowd, 1)) {
        gpus->crowd = crowd;
        gpus->spare = spare;
        gpus->crowded_host = host;
    }
    gpus->seen += count;
    gpus->granted += granted;
    gpus->most_on_a_node = u64_max(gpus->most_on_a_node, needed);
}

void gpu_facts_of_run(struct gpu_facts *gpus, const struct run_view *run, struct tally *store)
{
    struct gpu_use own[GPUS_MAX];
    size_t count = 0;
    /* The store reads the padding too. */
    memset(own, 0, sizeof own);
    for (const cJSON *row = json_first(run->header, "gpus"); row && count < GPUS_MAX;
         row = row->next) {
        const char *instance = json_get_text(row, "instance");
        if (instance) {
            read_use(&own[count++], run, instance, json_get_text(row, "uuid"));
        }
    }
    const struct tally_entry *kept = tally_add_bytes(store, own, count * sizeof *own, 0);
    *gpus = (struct gpu_facts){.own = kept ? (const void *)kept->key : NULL,
                               .own_count = kept ? count : 0};
    /* The grant is that of all the node's ranks. */
    bool is_whole = gpus->own_count > 0 && !job_identity_is_rank(&run->job) && !run->is_window;
    add_node(gpus, own, gpus->own_count, is_whole ? run->allocation.gpus : 0,
             (double)run->totals.values[METRIC_T_NS], NULL);
}

struct node {
    struct gpu_use uses[4 * GPUS_MAX];
    size_t count;
    uint64_t granted;
    bool sees_more_than_granted;
    const char *host;
};

/* Of the device's own figures, the highest is from the rank that watched longest. */
static void join(struct gpu_use *use, const struct gpu_use *other)
{
    use->memory_bytes += other->memory_bytes;
    use->job_ns += other->job_ns;
    use->users += other->users;
    use->is_rough |= other->is_rough;
    float *const highest[] = {&use->busy_ns, &use->sm_ns, &use->device_memory_bytes,
                              &use->throttled_ns, &use->capped_ns};
    const float others[] = {other->busy_ns, other->sm_ns, other->device_memory_bytes,
                            other->throttled_ns, other->capped_ns};
    for (size_t i = 0; i < ARRAY_LENGTH(others); i++) {
        *highest[i] = isnan(others[i]) || others[i] > *highest[i] ? others[i] : *highest[i];
    }
    /* The ranks' peaks need not have come together. */
    if (use->memory_bytes > use->device_memory_bytes) {
        use->memory_bytes = use->device_memory_bytes;
    }
}

static bool add_rank(struct tally *nodes, const struct facts *rank)
{
    struct tally_entry *entry = tally_add(nodes, rank->host ? rank->host : "", 0);
    if (!entry || (!entry->data && !(entry->data = calloc(1, sizeof(struct node))))) {
        return false;
    }
    struct node *node = entry->data;
    node->host = rank->host;
    node->granted = u64_max(node->granted, rank->allocation.gpus);
    node->sees_more_than_granted |= rank->gpus.own_count > rank->allocation.gpus;
    for (const struct gpu_use *use = rank->gpus.own; use < rank->gpus.own + rank->gpus.own_count;
         use++) {
        size_t at = 0;
        while (at < node->count && node->uses[at].id != use->id) {
            at++;
        }
        if (at < node->count) {
            join(&node->uses[at], use);
        } else if (at < ARRAY_LENGTH(node->uses)) {
            node->uses[node->count++] = *use;
        }
    }
    return true;
}

void gpu_facts_of_job(struct facts *job)
{
    struct tally nodes = {0};
    bool is_known = job->missing_ranks == 0;
    for (size_t i = 0; is_known && i < job->rank_count; i++) {
        const struct facts *rank = job->ranks[i];
        is_known = rank->gpus.own_count > 0 ? add_rank(&nodes, rank) : rank->allocation.gpus == 0;
    }
    for (size_t i = 0; is_known && i < nodes.count; i++) {
        const struct node *node = nodes.entries[i]->data;
        /* A task that is bound to its GPUs is told only of those. */
        uint64_t granted =
            node->sees_more_than_granted ? node->granted : u64_max(node->granted, node->count);
        add_node(&job->gpus, node->uses, node->count, job->needs.windowed ? 0 : granted,
                 (double)job->needs.wall_ns, node->host);
    }
    tally_free(&nodes);
}

void gpu_facts_set_needs(const struct gpu_facts *gpus, struct needs *needs)
{
    if (gpus->seen > 0) {
        /* On a machine that others use too, a busy GPU is no sign that the job needs it. */
        needs->knows_gpus = gpus->unknown == 0 || gpus->granted >= gpus->seen;
        needs->gpus = needs->knows_gpus ? gpus->most_on_a_node : 0;
        needs->gpu_memory_bytes = gpus->most_memory_bytes;
    }
}

uint64_t gpu_figure_total(const struct run_view *run, const struct sample *totals,
                          enum gpu_figure figure, struct quality *quality)
{
    uint64_t total = VALUE_UNKNOWN;
    struct quality worst = {0};
    bool is_known = true;
    for (size_t i = METRIC_COUNT; i < layout_count(&run->layout); i++) {
        if (gpu_figure_of(layout_column(&run->layout, i)) == figure) {
            uint64_t value = totals->values[i];
            is_known &= value != VALUE_UNKNOWN;
            total = gpu_columns[figure].kind == KIND_COUNTER || total == VALUE_UNKNOWN
                        ? amount_sum(total, value)
                        : u64_max(total, value);
            worst = quality_worse(worst, run->quality[i]);
        }
    }
    if (quality) {
        *quality = worst;
    }
    return is_known ? total : VALUE_UNKNOWN;
}
