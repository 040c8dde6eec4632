/* Waits: thread time by state and by call, from the `waits` event of each tick. */
#include "section.h"

#include "timem/base/clock.h"
#include "timem/base/tally.h"

#include <inttypes.h>
#include <string.h>

#define ROWS_SHOWN 8

/* More than there are system calls. */
#define NAMES_MAX 2048

/* A longer wait for the first tick, or for one after a pause, was not observed. */
#define GAP_PERIODS 3

struct waits {
    uint64_t ticks;
    uint64_t observed_ns;
    struct tally states_ns;
    struct tally calls_ns;
    uint64_t last_ns;
    uint64_t period_after_pause_ns; /* 0 unless sampling has just resumed */
};

static bool is_recorded(const cJSON *header)
{
    return cJSON_IsTrue(json_get(json_get(header, "config"), "waits"));
}

static bool add_amounts(struct tally *sums, const cJSON *amounts, uint64_t factor)
{
    for (const cJSON *item = first_member(amounts); item; item = item->next) {
        bool fits = sums->count < NAMES_MAX || tally_find(sums, item->string);
        struct tally_entry *entry = tally_add(sums, fits ? item->string : "other", 0);
        uint64_t amount;
        if (!entry) {
            return false;
        }
        if (!__builtin_mul_overflow(amount_as(item), factor, &amount)) {
            entry->sum = amount_sum(entry->sum, amount);
        }
    }
    return true;
}

/* As in the recorder, a tick stands for the time since the one before, but not for a pause. */
static uint64_t weigh_tick(struct waits *waits, const struct folding *run, uint64_t t_ns)
{
    uint64_t period_ns = waits->period_after_pause_ns;
    double frequency = json_get_real(json_get(run->header, "config"), "sample_freq");
    if (period_ns == 0 && waits->ticks == 0 && run->origin_ns == 0 && frequency > 1e-9) {
        period_ns = (uint64_t)((double)NS_PER_S / frequency);
    }
    uint64_t elapsed_ns = u64_excess(t_ns, u64_max(waits->last_ns, run->origin_ns));
    waits->last_ns = u64_max(waits->last_ns, t_ns);
    waits->period_after_pause_ns = 0;
    return period_ns > 0 && elapsed_ns / GAP_PERIODS > period_ns ? period_ns : elapsed_ns;
}

static bool fold(void *state, const struct folding *run, const char *type, const cJSON *event)
{
    struct waits *waits = state;
    const char *cause = strcmp(type, "rate") == 0 ? json_get_text(event, "cause") : NULL;
    if (cause && (strcmp(cause, "resume") == 0 || waits->period_after_pause_ns > 0)) {
        waits->period_after_pause_ns = amount_get(event, "period_ns");
    }
    if (strcmp(type, "waits") != 0) {
        return true;
    }
    uint64_t weight_ns = weigh_tick(waits, run, amount_get(event, "t_ns"));
    waits->ticks++;
    waits->observed_ns += weight_ns;
    return add_amounts(&waits->states_ns, json_get(event, "states"), weight_ns) &&
           add_amounts(&waits->calls_ns, json_get(event, "syscalls"), weight_ns);
}

/* Ranks run side by side, so their threads add up and their time does not. */
static bool merge(void *state, const struct rank_part *rank)
{
    struct waits *waits = state;
    const cJSON *part = json_get(rank->summary, "waits");
    waits->ticks = u64_max(waits->ticks, amount_get(part, "ticks"));
    waits->observed_ns = u64_max(waits->observed_ns, amount_get(part, "observed_ns"));
    return add_amounts(&waits->states_ns, json_get(part, "states_ns"), 1) &&
           add_amounts(&waits->calls_ns, json_get(part, "syscalls_ns"), 1);
}

static void set_sums(cJSON *object, const struct tally *sums)
{
    for (size_t i = 0; i < sums->count; i++) {
        json_set(object, sums->entries[i]->key, json_u64(sums->entries[i]->sum));
    }
}

static const char *summarize(void *state, const struct folding *run, cJSON *summary)
{
    (void)run;
    const struct waits *waits = state;
    cJSON *part = json_object_at(summary, "waits");
    json_set(part, "ticks", json_u64(waits->ticks));
    json_set(part, "observed_ns", json_u64(waits->observed_ns));
    set_sums(json_object_at(part, "states_ns"), &waits->states_ns);
    set_sums(json_object_at(part, "syscalls_ns"), &waits->calls_ns);
    return NULL;
}

static void release(void *state)
{
    struct waits *waits = state;
    tally_free(&waits->states_ns);
    tally_free(&waits->calls_ns);
}

static void count_as(struct tally *rows, const char *prefix, const char *name, uint64_t amount)
{
    struct text label = {0};
    text_add(&label, prefix);
    text_add(&label, name);
    if (amount > 0) {
        tally_add(rows, text_string(&label), amount);
    }
    text_free(&label);
}

/* Blocked threads are listed by their call, and the others by their state. */
static void gather(struct tally *rows, const cJSON *waits)
{
    const cJSON *item;
    const cJSON *states = json_get(waits, "states_ns");
    cJSON_ArrayForEach(item, states)
    {
        if (item->string && strcmp(item->string, "sleeping") != 0 &&
            strcmp(item->string, "uninterruptible") != 0) {
            bool traced = strcmp(item->string, "traced") == 0;
            count_as(rows, traced ? "stopped while " : "", item->string, amount_as(item));
        }
    }
    const cJSON *calls = json_get(waits, "syscalls_ns");
    cJSON_ArrayForEach(item, calls)
    {
        const char *name = item->string ? item->string : "";
        if (strcmp(name, "none") == 0) {
            count_as(rows, "blocked outside a call", "", amount_as(item));
        } else if (strcmp(name, "unreadable") == 0) {
            count_as(rows, "blocked, call unreadable", "", amount_as(item));
        } else {
            count_as(rows, "blocked in ", name, amount_as(item));
        }
    }
    tally_sort(rows);
}

static double sum_from(const struct tally *rows, size_t first)
{
    double sum = 0;
    for (size_t i = first; i < rows->count; i++) {
        sum += (double)rows->entries[i]->sum;
    }
    return sum;
}

static void add_figures(struct table *table, double ns, double total_ns, double observed_ns)
{
    table_cell(table, "%.1f%%", 100 * ns / total_ns);
    table_cell(table, "%s", human_duration(ns).text);
    table_cell(table, "%.2f", ns / observed_ns);
}

static void add_rows(struct table *table, const cJSON *waits, const struct tally *rows)
{
    double total_ns = sum_from(rows, 0);
    double observed_ns = (double)json_get_u64(waits, "observed_ns");
    table_column(table, "state", ALIGN_LEFT);
    table_column(table, "share", ALIGN_RIGHT);
    table_column(table, "thread time", ALIGN_RIGHT);
    table_column(table, "mean threads", ALIGN_RIGHT);
    for (size_t i = 0; i < rows->count && i < ROWS_SHOWN; i++) {
        table_cell(table, "%s", rows->entries[i]->key);
        add_figures(table, (double)rows->entries[i]->sum, total_ns, observed_ns);
    }
    if (rows->count > ROWS_SHOWN) {
        table_cell(table, "(%zu more)", rows->count - ROWS_SHOWN);
        add_figures(table, sum_from(rows, ROWS_SHOWN), total_ns, observed_ns);
    }
    double disk_ns = (double)amount_get(json_get(waits, "states_ns"), "uninterruptible");
    if (disk_ns >= total_ns / 100) {
        table_note(table, "%.1f%% of the whole was uninterruptible, which usually means I/O",
                   100 * disk_ns / total_ns);
    }
}

static void tabulate(struct table *table, const cJSON *summary)
{
    const cJSON *waits = json_get(summary, "waits");
    struct tally rows = {0};
    gather(&rows, waits);
    uint64_t ticks = amount_get(waits, "ticks");
    /* The first tick falls at the start. */
    if (ticks >= 2 && rows.count > 0) {
        table_title(table, "Waits: what the job's threads were doing at %" PRIu64 " ticks", ticks);
        add_rows(table, waits, &rows);
    } else if (json_get(summary, "window") || cJSON_IsFalse(json_get(summary, "complete"))) {
        table_title(table, "Waits: too few ticks to tell");
    } else {
        table_title(table, "Waits: the job ended too soon to tell; raise -f");
    }
    tally_free(&rows);
}

const struct section waits_section = {
    .key = "waits",
    .label = "Waits",
    .state_size = sizeof(struct waits),
    .is_recorded = is_recorded,
    .event_types = {"waits"},
    .fold = fold,
    .merge = merge,
    .summarize = summarize,
    .release = release,
    .tabulate = tabulate,
};
