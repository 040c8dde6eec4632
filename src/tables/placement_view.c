/* The map of ranks to CPUs. Nodes that are laid out alike are shown once. */
#include "table_type.h"

#include "timem/base/cpu_list.h"
#include "timem/base/tally.h"
#include "timem/base/wording.h"

#include <inttypes.h>

#define ROWS_SHOWN 6
#define CELL_WIDTH_MAX 28

/* Ranks that follow each other on a node, and either all have the same CPUs or each as many of its
 * own. */
struct row {
    struct text ranks;
    size_t count;
    cpu_set_t cpus;
    int each;
    bool is_shared;
    bool is_in_order;
};

static cpu_set_t cpus_of(const cJSON *rank)
{
    cpu_set_t cpus;
    cpu_list_parse(json_get_text(rank, "cpus"), sizeof cpus, &cpus);
    return cpus;
}

static int lowest(const cpu_set_t *cpus)
{
    int cpu = 0;
    while (cpu < CPU_SETSIZE && !CPU_ISSET(cpu, cpus)) {
        cpu++;
    }
    return cpu;
}

static void print_ranks(struct text *out, const cJSON *rank, const cJSON *end)
{
    while (rank != end) {
        uint64_t first = amount_get(rank, "rank");
        uint64_t last = first;
        for (rank = rank->next; rank != end && amount_get(rank, "rank") == last + 1;
             rank = rank->next) {
            last++;
        }
        text_printf(out, "%s%" PRIu64, out->length ? "," : "", first);
        if (last > first) {
            text_printf(out, "-%" PRIu64, last);
        }
    }
    wording_shorten(out, 0, CELL_WIDTH_MAX);
}

static bool has_same_cpus(const cJSON *rank, const cpu_set_t *cpus)
{
    cpu_set_t own = cpus_of(rank);
    return CPU_EQUAL(&own, cpus);
}

/* Gives the first rank that does not belong to the row. */
static const cJSON *take_row(struct row *row, const cJSON *first)
{
    *row = (struct row){.count = 1, .cpus = cpus_of(first), .is_in_order = true};
    row->each = CPU_COUNT(&row->cpus);
    row->is_shared = has_same_cpus(first->next, &row->cpus);
    int last_lowest = lowest(&row->cpus);
    const cJSON *rank = first->next;
    for (; rank; rank = rank->next, row->count++) {
        cpu_set_t own = cpus_of(rank);
        cpu_set_t all;
        CPU_OR(&all, &own, &row->cpus);
        bool is_apart = CPU_COUNT(&own) == row->each && !has_same_cpus(rank->next, &own) &&
                        CPU_COUNT(&all) == CPU_COUNT(&row->cpus) + row->each;
        if (row->is_shared ? !CPU_EQUAL(&own, &row->cpus) : !is_apart) {
            break;
        }
        row->cpus = all;
        row->is_in_order &= lowest(&own) > last_lowest;
        last_lowest = lowest(&own);
    }
    print_ranks(&row->ranks, first, rank);
    return rank;
}

static void add_row(struct table *table, const struct row *row)
{
    struct text cpus = {0};
    wording_add_short(&cpus, cpu_list_of(&row->cpus).text, CELL_WIDTH_MAX);
    if (row->count > 1 && row->is_shared) {
        text_add(&cpus, ", shared");
    } else if (row->count > 1) {
        text_printf(&cpus, ", %d each%s", row->each, row->is_in_order ? " in order" : "");
    }
    table_cell(table, "%s", text_string(&row->ranks));
    table_cell(table, "%s", text_string(&cpus));
    text_free(&cpus);
}

static const cJSON *first_rank(const cJSON *node)
{
    const cJSON *ranks = json_get(node, "ranks");
    return cJSON_IsArray(ranks) ? ranks->child : NULL;
}

/* Each entry's sum is the address of the first such node. */
static void group_alike(struct tally *layouts, const cJSON *nodes)
{
    struct text key = {0};
    for (const cJSON *node = nodes ? nodes->child : NULL; node; node = node->next) {
        text_truncate(&key, 0);
        for (const cJSON *rank = first_rank(node); rank; rank = rank->next) {
            const char *cpus = json_get_text(rank, "cpus");
            text_printf(&key, "%s;", cpus ? cpus : "");
        }
        struct tally_entry *layout = tally_add(layouts, text_string(&key), 0);
        if (layout && layout->count == 1) {
            layout->sum = (uintptr_t)node;
        }
    }
    text_free(&key);
}

static void add_node(struct table *table, const cJSON *node, uint64_t alike, size_t *rows)
{
    const char *host = json_get_text(node, "host");
    const cJSON *rank = first_rank(node);
    for (; rank; ++*rows) {
        table->row_kind = *rows < ROWS_SHOWN ? ROW_MAIN : ROW_MINOR;
        struct text label = {0};
        if (rank == first_rank(node)) {
            wording_add_short(&label, host ? host : "", CELL_WIDTH_MAX);
            if (alike > 1) {
                text_printf(&label, " and %" PRIu64 " alike", alike - 1);
            }
        }
        table_cell(table, "%s", text_string(&label));
        struct row row;
        rank = take_row(&row, rank);
        add_row(table, &row);
        text_free(&row.ranks);
        text_free(&label);
    }
}

void placement_tabulate(struct table *table, void *state, const cJSON *summary)
{
    (void)state;
    struct tally layouts = {0};
    group_alike(&layouts, json_get(json_get(summary, "placement"), "nodes"));
    if (layouts.count > 0) {
        table_title(table, "Placement: the CPUs that ranks could use");
        table_column(table, "node", ALIGN_LEFT);
        table_column(table, "ranks", ALIGN_LEFT);
        table_column(table, "CPUs", ALIGN_LEFT);
    }
    for (size_t i = 0, rows = 0; i < layouts.count; i++) {
        const struct tally_entry *layout = layouts.entries[i];
        add_node(table, (const cJSON *)(uintptr_t)layout->sum, layout->count, &rows);
    }
    tally_free(&layouts);
}
