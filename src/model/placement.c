#include "timem/model/placement.h"

#include "timem/model/amount.h"

#define FIELD_COUNT 6

struct fields {
    struct cpu_list cpus;
    struct cpu_list shared_cpus;
    struct event_value values[FIELD_COUNT];
};

static void list_fields(struct fields *fields, const struct placement *placement)
{
    *fields = (struct fields){.cpus = cpu_list_of(&placement->cpus),
                              .shared_cpus = cpu_list_of(&placement->shared_cpus),
                              .values = {{.text = NULL},
                                         {.u64 = placement->contended_ns},
                                         {.u64 = placement->shared_ns},
                                         {.text = NULL},
                                         {.u64 = placement->shared_threads},
                                         {.u64 = placement->shared_processes}}};
    fields->values[0].text = *fields->cpus.text ? fields->cpus.text : NULL;
    fields->values[3].text = *fields->shared_cpus.text ? fields->shared_cpus.text : NULL;
}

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
    struct fields fields;
    list_fields(&fields, placement);
    channel_send_event(channel, &(struct event){&placement_event, t_ns, fields.values});
}

cJSON *placement_create_json(const struct placement *placement)
{
    struct fields fields;
    list_fields(&fields, placement);
    return event_create_row(&placement_event, fields.values, VALUE_UNKNOWN);
}

static void decode_cpus(cpu_set_t *set, const cJSON *record, const char *key)
{
    if (!cpu_list_parse(json_get_text(record, key), sizeof *set, set)) {
        CPU_ZERO(set);
    }
}

struct placement placement_decode(const cJSON *record)
{
    struct placement placement = {.contended_ns = amount_get(record, "contended_ns"),
                                  .shared_ns = amount_get(record, "shared_ns"),
                                  .shared_threads = amount_get(record, "shared_threads"),
                                  .shared_processes = amount_get(record, "shared_processes")};
    decode_cpus(&placement.cpus, record, "cpus");
    decode_cpus(&placement.shared_cpus, record, "shared_cpus");
    return placement;
}
