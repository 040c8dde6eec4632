/* Placement: a run's is made from `placement` events and has no table. A job's is the map of which
 * rank could use which CPUs. */
#include "table_type.h"

#include "timem/base/array.h"
#include "timem/model/job_identity.h"
#include "timem/model/placement.h"

#include <stdlib.h>

struct placed_rank {
    uint64_t rank; /* first, for compare_u64 */
    size_t node;
    const char *cpus; /* in `lists` */
};

struct placing {
    struct placement sum;
    cJSON *nodes; /* the map of the step with the most ranks */
    size_t mapped_ranks;

    struct tally hosts;
    struct tally lists;
    struct placed_rank *ranks;
    size_t count;
    size_t capacity;
};

static const struct row_field placement_fields[] = {
    {FIELD(placement, cpus, NONE)},           {FIELD(placement, contended_ns, NONE)},
    {FIELD(placement, shared_ns, NONE)},      {FIELD(placement, shared_cpus, NONE)},
    {FIELD(placement, shared_threads, NONE)}, {FIELD(placement, shared_processes, NONE)},
};
static const struct row_type placement_type = {ROW_TYPE(placement, placement_fields)};

static const struct row_field fields[] = {{FIELD_AT(placing, "placement.nodes", nodes, NONE)}};
static const struct row_type placing_type = {ROW_TYPE(placing, fields)};

void placement_add(struct placement *sum, const struct placement *later)
{
    if (CPU_COUNT(&later->cpus) > 0) {
        sum->cpus = later->cpus;
    }
    sum->contended_ns = amount_sum(sum->contended_ns, later->contended_ns);
    if (later->shared_ns > 0) {
        sum->shared_ns = amount_sum(sum->shared_ns, later->shared_ns);
        sum->shared_cpus = later->shared_cpus;
        sum->shared_threads = later->shared_threads;
        sum->shared_processes = later->shared_processes;
    }
}

void placement_send(struct channel *channel, const struct placement *placement, uint64_t t_ns)
{
    row_send(&placement_type, placement, channel, &placement_event, t_ns);
}

cJSON *placement_create_json(struct placement placement)
{
    return row_write(&placement_type, &placement, cJSON_CreateObject());
}

struct placement placement_decode(const cJSON *record)
{
    struct placement placement;
    row_read(&placement_type, &placement, record);
    return placement;
}

static const char *launch_cpus(const cJSON *header)
{
    return json_get_text(json_get(header, "machine"), "allowed_cpu_list");
}

static bool is_recorded(const cJSON *header)
{
    struct job_identity job = job_identity_decode(header);
    return job_identity_is_rank(&job) && launch_cpus(header);
}

static bool fold(void *state, const struct folding *run, const char *type, const cJSON *event)
{
    (void)run, (void)type;
    struct placement later = placement_decode(event);
    placement_add(&((struct placing *)state)->sum, &later);
    return true;
}

static bool resume(void *state, const cJSON *summary)
{
    return fold(state, NULL, NULL, json_get(summary, "placement"));
}

static void keep_larger_map(struct placing *placing, const cJSON *nodes)
{
    size_t ranks = 0;
    for (const cJSON *node = nodes ? nodes->child : NULL; node; node = node->next) {
        ranks += (size_t)cJSON_GetArraySize(json_get(node, "ranks"));
    }
    if (ranks > placing->mapped_ranks) {
        cJSON_Delete(placing->nodes);
        placing->nodes = cJSON_Duplicate(nodes, true);
        placing->mapped_ranks = ranks;
    }
}

static bool merge(void *state, const cJSON *header, const cJSON *summary, enum merge_order order)
{
    struct placing *placing = state;
    const char *host = json_get_text(header, "host");
    const char *cpus = json_get_text(json_get(summary, "placement"), "cpus");
    keep_larger_map(placing, json_get(json_get(summary, "placement"), "nodes"));
    if (!host || !cpus || order != SIDE_BY_SIDE) {
        return true;
    }
    const struct tally_entry *node = tally_add(&placing->hosts, host, 0);
    const struct tally_entry *list = tally_add(&placing->lists, cpus, 0);
    if (!node || !list || !ARRAY_RESERVE(placing->ranks, placing->capacity, placing->count + 1)) {
        return false;
    }
    placing->ranks[placing->count++] =
        (struct placed_rank){job_identity_decode(header).rank, node->index, list->key};
    return true;
}

static void add_nodes(cJSON *nodes, struct placing *placing)
{
    struct idmap ranks_by_node = {0};
    qsort(placing->ranks, placing->count, sizeof *placing->ranks, compare_u64);
    for (const struct placed_rank *rank = placing->ranks; rank < placing->ranks + placing->count;
         rank++) {
        cJSON *ranks = idmap_get(&ranks_by_node, rank->node);
        if (!ranks) {
            cJSON *node = json_append(nodes, cJSON_CreateObject());
            json_set(node, "host", json_text(placing->hosts.entries[rank->node]->key));
            ranks = json_set(node, "ranks", cJSON_CreateArray());
        }
        if (ranks && idmap_put(&ranks_by_node, rank->node, ranks)) {
            cJSON *row = json_append(ranks, cJSON_CreateObject());
            json_set(row, "rank", json_u64(rank->rank));
            json_set(row, "cpus", json_text(rank->cpus));
        }
    }
    idmap_free(&ranks_by_node, NULL);
}

static const char *summarize(void *state, const struct folding *run, cJSON *summary)
{
    struct placing *placing = state;
    if (!run && placing->count > 0) {
        add_nodes(json_set(json_object_at(summary, "placement"), "nodes", cJSON_CreateArray()),
                  placing);
    } else if (placing->nodes) {
        row_write(&placing_type, placing, summary);
    } else if (run) {
        /* Without an event the CPUs are those of the launch, unless one came before the window. */
        cpu_set_t *cpus = &placing->sum.cpus;
        if (CPU_COUNT(cpus) == 0 && run->origin_ns == 0 &&
            !cpu_list_parse(launch_cpus(run->header), sizeof *cpus, cpus)) {
            CPU_ZERO(cpus);
        }
        json_set(summary, "placement", placement_create_json(placing->sum));
    }
    return NULL;
}

static void release(void *state)
{
    struct placing *placing = state;
    tally_free(&placing->hosts);
    tally_free(&placing->lists);
    free(placing->ranks);
}

const struct table_type placement_table = {
    .key = "placement",
    .label = "Placement",
    .state = &placing_type,
    .is_sparse = true,
    .is_recorded = is_recorded,
    .events = {"placement"},
    .fold = fold,
    .resume = resume,
    .merge = merge,
    .summarize = summarize,
    .release = release,
    .tabulate = placement_tabulate,
};
