#include "timem/model/thread_totals.h"

#include "timem/model/amount.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIELD_COUNT 10

/* `allowed` holds a text of the values. */
static void list_values(struct event_value values[FIELD_COUNT], struct cpu_list *allowed,
                        const struct thread_total *total)
{
    bool is_one = total->tid > 0;
    *allowed = cpu_list_of(&total->allowed_cpus);
    const struct event_value all[FIELD_COUNT] = {
        {.u64 = is_one ? total->pid : VALUE_UNKNOWN},
        {.u64 = is_one ? total->tid : VALUE_UNKNOWN},
        {.text = is_one ? total->name : NULL},
        {.u64 = total->threads},
        {.u64 = total->from_ns},
        {.u64 = total->cpu_ns},
        {.u64 = total->wait_ns},
        {.text = *allowed->text ? allowed->text : NULL},
        {.u64 = is_one ? total->last_cpu : VALUE_UNKNOWN},
        {.boolean = total->has_ended},
    };
    memcpy(values, all, sizeof all);
}

void thread_total_send(struct channel *channel, const struct thread_total *total, uint64_t t_ns)
{
    struct event_value values[FIELD_COUNT];
    struct cpu_list allowed;
    list_values(values, &allowed, total);
    channel_send_event(channel, &(struct event){&thread_event, t_ns, values});
}

void thread_total_decode(struct thread_total *total, const cJSON *record)
{
    const char *name = json_get_text(record, "name");
    *total = (struct thread_total){.rank = json_get_u64(record, "rank"),
                                   .pid = amount_get(record, "pid"),
                                   .tid = amount_get(record, "tid"),
                                   .threads = amount_get(record, "threads"),
                                   .from_ns = amount_get(record, "from_ns"),
                                   .cpu_ns = amount_get(record, "cpu_ns"),
                                   .wait_ns = amount_get(record, "wait_ns"),
                                   .last_cpu = json_get_u64(record, "last_cpu"),
                                   .has_ended = cJSON_IsTrue(json_get(record, "ended"))};
    snprintf(total->name, sizeof total->name, "%s", name ? name : "");
    cpu_list_parse(json_get_text(record, "allowed_cpus"), sizeof total->allowed_cpus,
                   &total->allowed_cpus);
}

static struct thread_total figures_of(const struct thread_row *row)
{
    struct thread_total total = row->total;
    total.cpu_ns = u64_excess(total.cpu_ns, row->base_cpu_ns);
    total.wait_ns = u64_excess(total.wait_ns, row->base_wait_ns);
    return total;
}

void thread_total_add(struct thread_total *sum, const struct thread_total *part)
{
    sum->threads = amount_sum(sum->threads, part->threads);
    sum->cpu_ns = amount_sum(sum->cpu_ns, part->cpu_ns);
    sum->wait_ns = amount_sum(sum->wait_ns, part->wait_ns);
}

/* A row that is no longer followed and has less than `cpu_ns` makes room, if need be. */
static struct thread_row *find_room(struct thread_totals *totals, uint64_t cpu_ns)
{
    if (totals->count < THREAD_ROWS_MAX) {
        return &totals->rows[totals->count++];
    }
    struct thread_row *least = NULL;
    for (struct thread_row *row = totals->rows; row < totals->rows + totals->count; row++) {
        if (row->total.cpu_ns < cpu_ns && idmap_get(&totals->living, row->total.tid) != row) {
            least = row;
            cpu_ns = row->total.cpu_ns;
        }
    }
    if (least) {
        struct thread_total figures = figures_of(least);
        thread_total_add(&totals->left_out, &figures);
    }
    return least;
}

static void begin_row(struct thread_row *row, const struct thread_total *total, uint64_t origin_ns)
{
    bool is_older = total->from_ns < origin_ns;
    row->base_cpu_ns = is_older ? total->cpu_ns : 0;
    row->base_wait_ns = is_older ? total->wait_ns : 0;
}

bool thread_totals_update(struct thread_totals *totals, const struct thread_total *total)
{
    if (total->tid == 0) {
        if (!totals->has_unlisted) {
            begin_row(&totals->unlisted, total, totals->origin_ns);
        }
        totals->unlisted.total = *total;
        totals->has_unlisted = true;
        return true;
    }
    struct thread_row *row = idmap_take(&totals->living, total->tid);
    if (!row || row->total.from_ns != total->from_ns) {
        row = find_room(totals, UINT64_MAX);
        if (!row) {
            return true;
        }
        begin_row(row, total, totals->origin_ns);
    }
    row->total = *total;
    return total->has_ended || idmap_put(&totals->living, total->tid, row);
}

void thread_totals_merge(struct thread_totals *totals, const cJSON *part, uint64_t rank)
{
    struct thread_total total;
    const cJSON *item;
    const cJSON *items = json_get(part, "listed");
    cJSON_ArrayForEach(item, items)
    {
        thread_total_decode(&total, item);
        total.rank = rank;
        struct thread_row *row = find_room(totals, total.cpu_ns);
        if (row) {
            *row = (struct thread_row){.total = total};
        } else {
            thread_total_add(&totals->left_out, &total);
        }
    }
    thread_total_decode(&total, json_get(part, "others"));
    thread_total_add(&totals->left_out, &total);
}

static int by_falling_cpu(const void *left, const void *right)
{
    const struct thread_row *a = *(const struct thread_row *const *)left;
    const struct thread_row *b = *(const struct thread_row *const *)right;
    uint64_t a_ns = u64_excess(a->total.cpu_ns, a->base_cpu_ns);
    uint64_t b_ns = u64_excess(b->total.cpu_ns, b->base_cpu_ns);
    return a_ns != b_ns ? (a_ns < b_ns) - (a_ns > b_ns) : (a > b) - (a < b);
}

cJSON *thread_totals_create_json(const struct thread_totals *totals)
{
    const struct thread_row *order[THREAD_ROWS_MAX];
    for (size_t i = 0; i < totals->count; i++) {
        order[i] = &totals->rows[i];
    }
    qsort(order, totals->count, sizeof(const struct thread_row *), by_falling_cpu);
    cJSON *part = cJSON_CreateObject();
    cJSON *listed = json_set(part, "listed", cJSON_CreateArray());
    for (size_t i = 0; i < totals->count; i++) {
        struct thread_total total = figures_of(order[i]);
        struct event_value values[FIELD_COUNT];
        struct cpu_list allowed;
        list_values(values, &allowed, &total);
        json_append(listed, event_create_row(&thread_event, values, total.rank));
    }
    struct thread_total sum = figures_of(&totals->unlisted);
    thread_total_add(&sum, &totals->left_out);
    cJSON *others = json_object_at(part, "others");
    json_set(others, "threads", json_u64(sum.threads));
    json_set(others, "cpu_ns", json_u64(sum.cpu_ns));
    json_set(others, "wait_ns", json_u64(sum.wait_ns));
    return part;
}

void thread_totals_free(struct thread_totals *totals)
{
    idmap_free(&totals->living, NULL);
}
