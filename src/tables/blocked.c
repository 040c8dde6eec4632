/* Blocked: which process waited long for what, from `blocked` events. */
#include "timem/tables/blocked.h"

#include "table_type.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define STORED_MAX ((size_t)32)

/* A wait's size has its time in the low bits, which hold nine years. */
#define TIME_BITS 58
#define TIME_MAX ((UINT64_C(1) << TIME_BITS) - 1)

static const char *const kind_names[BLOCKER_KINDS] = {
    [BLOCKER_CHILD] = "child",   [BLOCKER_OTHER] = "other",       [BLOCKER_FUTEX] = "futex",
    [BLOCKER_TIMER] = "timer",   [BLOCKER_TERMINAL] = "terminal", [BLOCKER_PIPE] = "pipe",
    [BLOCKER_SOCKET] = "socket", [BLOCKER_FILE] = "file",         [BLOCKER_LOCK] = "lock"};

struct wait_row {
    uint64_t rank;
    struct blockage blockage; /* but for what the next two say */
    char kind[16];
    uint64_t until_ns; /* VALUE_UNKNOWN while it lasts */
};

/* A wait that has not ended was seen at `now_ns`. */
static struct blockage blockage_of(const struct wait_row *row, uint64_t now_ns)
{
    struct blockage blockage = row->blockage;
    blockage.has_ended = row->until_ns != VALUE_UNKNOWN;
    blockage.seen_ns = blockage.has_ended ? row->until_ns : now_ns;
    blockage.blocker.kind = (enum blocker_kind)TEXT_FIND(row->kind, kind_names, BLOCKER_OTHER);
    return blockage;
}

static uint64_t size_of(const void *row)
{
    struct blockage wait = blockage_of(row, 0);
    return wait.has_ended ? u64_min(u64_excess(wait.seen_ns, wait.from_ns) + 1, TIME_MAX)
                          : ((wait.blocker.kind + UINT64_C(1)) << TIME_BITS) +
                                u64_excess(TIME_MAX, wait.from_ns);
}

static void show_process(struct cell *cell)
{
    const struct wait_row *row = cell->row;
    if (row->rank != VALUE_UNKNOWN) {
        text_printf(&cell->text, "rank %" PRIu64 ": ", row->rank);
    }
    blockage_print_process(&cell->text, &row->blockage);
}

static void show_end(struct cell *cell)
{
    text_add(&cell->text,
             cell->number == VALUE_UNKNOWN ? "the end" : human_duration((double)cell->number).text);
}

/* The context is what follows. */
static void show_blocker(struct cell *cell)
{
    struct blockage blockage = blockage_of(cell->row, 0);
    blockage_print_blocker(&cell->text, &blockage, true);
    text_add(&cell->text, cell->context);
}

#define BLOCKAGE(member, rule) FIELD_AT(wait_row, #member, blockage.member, rule)
#define BLOCKER(member, its_absence)                                                               \
    FIELD_AT(wait_row, #member, blockage.blocker.member, FIRST), .absence = (its_absence)

static const struct row_field wait_fields[] = {
    {FIELD(wait_row, rank, RANK), .absence = OMIT_IF_UNKNOWN},
    {BLOCKAGE(pid, FIRST), SHOWN_BY(1, "process", LEFT, show_process)},
    {BLOCKAGE(tid, KEY)},
    {BLOCKAGE(name, FIRST)},
    {BLOCKER(call, NULL_IF_ZERO)},
    {FIELD(wait_row, kind, FIRST), SHOWN_BY(4, "waiting", LEFT, show_blocker)},
    {BLOCKER(object, NULL_IF_ZERO)},
    {BLOCKER(holder_pid, NULL_IF_ZERO)},
    {BLOCKER(holder_name, NULL_IF_ZERO)},
    {BLOCKER(holders, NULL_IF_UNKNOWN)},
    {BLOCKAGE(from_ns, KEY), SHOWN(2, "from", NS)},
    {FIELD(wait_row, until_ns, FIRST), .absence = NULL_IF_UNKNOWN,
     SHOWN_BY(3, "to", RIGHT, show_end)},
};
static const struct row_type wait_type = {ROW_TYPE(wait_row, wait_fields), .sizes = {size_of},
                                          .held_max = 4 * STORED_MAX, .stored_max = STORED_MAX,
                                          .shown_max = 6};

static const struct row_field fields[] = {
    {FIELD_AT(blockages, "blocked", waits, SUM), .rows = &wait_type},
};
const struct row_type blockages_type = {ROW_TYPE(blockages, fields)};

static bool replace(struct blockages *blockages, const struct wait_row *report)
{
    struct wait_row *row = row_list_get(&blockages->waits, &wait_type, report);
    if (row) {
        *row = *report;
    }
    return row != NULL;
}

void blockages_report(struct blockages *blockages, const struct blockage *blockage,
                      struct channel *channel, uint64_t t_ns)
{
    struct wait_row row = {VALUE_UNKNOWN, *blockage, "",
                           blockage->has_ended ? blockage->seen_ns : VALUE_UNKNOWN};
    snprintf(row.kind, sizeof row.kind, "%s", kind_names[blockage->blocker.kind]);
    row_send(&wait_type, &row, channel, &blocked_event, t_ns);
    replace(blockages, &row);
}

static bool fold(void *state, const struct folding *run, const char *type, const cJSON *event)
{
    (void)type;
    struct wait_row row;
    row_read(&wait_type, &row, event);
    return blockage_of(&row, amount_get(event, "t_ns")).seen_ns < run->origin_ns ||
           replace(state, &row);
}

/* The most telling wait that held at `at_ns`, of that process unless `pid` is 0. */
static bool find_at(struct blockage *found, const cJSON *summary, uint64_t at_ns, uint64_t pid)
{
    bool is_found = false;
    for (const cJSON *item = json_first(summary, "blocked"); item; item = item->next) {
        struct wait_row row;
        row_read(&wait_type, &row, item);
        struct blockage each = blockage_of(&row, at_ns);
        if (each.from_ns <= at_ns && at_ns <= each.seen_ns && (pid == 0 || each.pid == pid) &&
            (!is_found || each.blocker.kind > found->blocker.kind)) {
            *found = each;
            is_found = true;
        }
    }
    return is_found;
}

bool blockages_print_at(struct text *out, const cJSON *summary, uint64_t at_ns)
{
    struct blockage first;
    struct blockage holder;
    if (!find_at(&first, summary, at_ns, 0)) {
        return false;
    }
    blockage_print_process(out, &first);
    text_add(out, " waits ");
    blockage_print_blocker(out, &first, true);
    uint64_t holder_pid = first.blocker.holder_pid;
    if (holder_pid > 0 && holder_pid != first.pid && first.blocker.holders == 1 &&
        find_at(&holder, summary, at_ns, holder_pid)) {
        text_add(out, ", which waits ");
        blockage_print_blocker(out, &holder, true);
    }
    return true;
}

bool blockages_print_longest(struct text *out, const cJSON *summary, double least_share)
{
    uint64_t run_ns = amount_get(json_get(summary, "totals"), "t_ns");
    struct blockage longest = {0};
    for (const cJSON *item = json_first(summary, "blocked"); item; item = item->next) {
        struct wait_row row;
        row_read(&wait_type, &row, item);
        struct blockage each = blockage_of(&row, run_ns);
        if (each.blocker.kind > BLOCKER_FUTEX &&
            u64_excess(each.seen_ns, each.from_ns) > longest.seen_ns - longest.from_ns) {
            longest = each;
        }
    }
    double ns = (double)(longest.seen_ns - longest.from_ns);
    if (ns <= least_share * (double)run_ns) {
        return false;
    }
    blockage_print_process(out, &longest);
    text_printf(out, " for %s ", human_duration(ns).text);
    blockage_print_blocker(out, &longest, true);
    return true;
}

/* Counts the waits that differ from this one only in their ids and times. */
static struct tally_entry *count_alike(struct tally *groups, const struct wait_row *row,
                                       bool is_new)
{
    struct blockage blockage = blockage_of(row, 0);
    struct text key = {0};
    text_printf(&key, "%d%s\n", blockage.has_ended, blockage.name);
    blockage_print_blocker(&key, &blockage, false);
    struct tally_entry *group = tally_add(groups, text_string(&key), is_new);
    text_free(&key);
    return group;
}

/* In a brief report, the first of each group stands for the group. */
static void tabulate(struct table *table, void *state, const cJSON *summary)
{
    (void)summary;
    const struct row_list *waits = &((struct blockages *)state)->waits;
    char more[2 * NUMBER_SIZE];
    struct row_view view = {table, &wait_type, waits, more};
    struct tally groups = {0};
    for (size_t i = 0; i < waits->count; i++) {
        count_alike(&groups, waits->entries[i].row, true);
    }
    if (waits->count > 0) {
        table_title(table, "Blocked: the longest waits");
        row_view_add_columns(&view);
    }
    for (size_t i = 0; i < waits->count; i++) {
        const struct tally_entry *group = count_alike(&groups, waits->entries[i].row, false);
        bool leads = group && group->count == group->sum + 1 && group->index < wait_type.shown_max;
        *more = '\0';
        table->row_kind = leads && group->sum == 1 ? ROW_MAIN : ROW_MINOR;
        row_view_add(&view, waits->entries[i].row, NULL);
        if (leads && group->sum > 1) {
            snprintf(more, sizeof more, "; %s%" PRIu64 " more like it",
                     waits->count >= STORED_MAX ? "at least " : "", group->sum - 1);
            table->row_kind = ROW_REST;
            row_view_add(&view, waits->entries[i].row, NULL);
        }
    }
    if (groups.count > wait_type.shown_max) {
        table->row_kind = ROW_REST;
        table_cell(table, "(%zu more)", groups.count - wait_type.shown_max);
        table_end_row(table);
    }
    tally_free(&groups);
}

const struct table_type blocked_table = {
    .key = "blocked",
    .label = "Blocked",
    .state = &blockages_type,
    .is_sparse = true,
    .events = {"blocked"},
    .fold = fold,
    .tabulate = tabulate,
};
