/* Placement: a run's is made from `placement` events and has no table. A job's is the map of which
 * rank could use which CPUs. */
#include "section.h"

#include "timem/base/array.h"
#include "timem/base/tally.h"
#include "timem/model/job.h"
#include "timem/model/placement.h"

#include <stdlib.h>

struct placed_rank {
    uint64_t rank;
    size_t node;
    const char *cpus; /* in `lists` */
};

struct placing {
    struct placement sum;

    struct tally hosts;
    struct tally lists;
    struct placed_rank *ranks;
    size_t count;
    size_t capacity;
};

static const char *launch_cpus(const cJSON *header)
{
    return json_get_text(json_get(header, "machine"), "allowed_cpu_list");
}

static bool is_recorded(const cJSON *header)
{
    struct job job = job_decode(header);
    return job_is_rank(&job) && launch_cpus(header);
}

static bool fold(void *state, const struct folding *run, const char *type, const cJSON *event)
{
    (void)run;
    if (event_type_find(type) == &placement_event) {
        struct placement news = placement_decode(event);
        placement_add(&((struct placing *)state)->sum, &news);
    }
    return true;
}

static bool merge(void *state, const struct rank_part *rank)
{
    struct placing *placing = state;
    const char *host = json_get_text(rank->header, "host");
    const char *cpus = json_get_text(json_get(rank->summary, "placement"), "cpus");
    if (!host || !cpus) {
        return true;
    }
    const struct tally_entry *node = tally_add(&placing->hosts, host, 0);
    const struct tally_entry *list = tally_add(&placing->lists, cpus, 0);
    if (!node || !list || !ARRAY_RESERVE(placing->ranks, placing->capacity, placing->count + 1)) {
        return false;
    }
    placing->ranks[placing->count++] =
        (struct placed_rank){job_decode(rank->header).rank, node->index, list->key};
    return true;
}

static int by_rank(const void *left, const void *right)
{
    uint64_t a = ((const struct placed_rank *)left)->rank;
    uint64_t b = ((const struct placed_rank *)right)->rank;
    return (a > b) - (a < b);
}

static void add_nodes(cJSON *nodes, struct placing *placing)
{
    struct idmap ranks_by_node = {0};
    qsort(placing->ranks, placing->count, sizeof *placing->ranks, by_rank);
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
    } else if (run) {
        /* Without an event the CPUs are those of the launch, unless one came before the window. */
        cpu_set_t *cpus = &placing->sum.cpus;
        if (CPU_COUNT(cpus) == 0 && run->origin_ns == 0 &&
            !cpu_list_parse(launch_cpus(run->header), sizeof *cpus, cpus)) {
            CPU_ZERO(cpus);
        }
        json_set(summary, "placement", placement_create_json(&placing->sum));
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

const struct section placement_section = {
    .key = "placement",
    .label = "Placement",
    .state_size = sizeof(struct placing),
    .is_sparse = true,
    .is_recorded = is_recorded,
    .event_types = {"placement"},
    .fold = fold,
    .merge = merge,
    .summarize = summarize,
    .release = release,
    .tabulate = placement_tabulate,
};
