/* Waits: thread time by state and by call, from `waits` events. */
#include "table_type.h"

#include "timem/base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A longer wait for the first tick, or for one after a pause, was not observed. */
#define GAP_PERIODS 3

struct waits {
    uint64_t ticks;
    uint64_t observed_ns;
    struct tally states_ns;
    struct tally syscalls_ns;
    uint64_t last_ns;
    uint64_t period_after_pause_ns; /* 0 unless sampling has just resumed */
};

/* The threads of ranks add up, and the time for which they were observed does not. */
static const struct row_field fields[] = {
    {FIELD_AT(waits, "waits.ticks", ticks, SPAN)},
    {FIELD_AT(waits, "waits.observed_ns", observed_ns, SPAN)},
    {FIELD_AT(waits, "waits.states_ns", states_ns, SUM)},
    {FIELD_AT(waits, "waits.syscalls_ns", syscalls_ns, SUM)},
#define SUMMARY_FIELD_COUNT 4 /* Only a checkpoint has the rest, which weigh the next tick. */
    {FIELD_AT(waits, "waits.last_ns", last_ns, NONE)},
    {FIELD_AT(waits, "waits.period_after_pause_ns", period_after_pause_ns, NONE)},
};
static const struct row_type waits_type = {ROW_TYPE(waits, fields)};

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
    if (strcmp(type, "rate") == 0) {
        const char *cause = json_get_text(event, "cause");
        if (cause && (strcmp(cause, "resume") == 0 || waits->period_after_pause_ns > 0)) {
            waits->period_after_pause_ns = amount_get(event, "period_ns");
        }
        return true;
    }
    uint64_t weight_ns = weigh_tick(waits, run, amount_get(event, "t_ns"));
    waits->ticks++;
    waits->observed_ns += weight_ns;
    return counts_add(&waits->states_ns, json_get(event, "states"), weight_ns) &&
           counts_add(&waits->syscalls_ns, json_get(event, "syscalls"), weight_ns);
}

static const char *summarize(void *state, const struct folding *run, cJSON *summary)
{
    (void)run;
    const char *record = json_get_text(summary, "type");
    struct row_type type = waits_type;
    if (!record || strcmp(record, "checkpoint") != 0) {
        type.field_count = SUMMARY_FIELD_COUNT;
    }
    row_write(&type, state, summary);
    return NULL;
}

/* Blocked threads are listed by their call, and the others by their state. */
struct activity_row {
    const char *name;
    uint64_t ns;
};

struct whole {
    double thread_ns;
    double observed_ns;
};

static uint64_t time_of(const void *row)
{
    return ((const struct activity_row *)row)->ns;
}

static void show_share(struct cell *cell)
{
    cell_add_share(cell, time_of(cell->row), ((const struct whole *)cell->context)->thread_ns);
}

static void show_threads(struct cell *cell)
{
    const struct whole *whole = cell->context;
    text_printf(&cell->text, "%.2f", (double)time_of(cell->row) / whole->observed_ns);
}

static const struct row_field activity_fields[] = {
    {FIELD(activity_row, name, KEY), SHOWN_BY(1, "state", LEFT, NULL)},
    {SHOWN_BY(2, "share", RIGHT, show_share)},
    {FIELD(activity_row, ns, SUM), SHOWN(3, "thread time", NS)},
    {SHOWN_BY(4, "mean threads", RIGHT, show_threads)},
};
static const struct row_type activity_type = {ROW_TYPE(activity_row, activity_fields),
                                              .sizes = {time_of}, .held_max = SIZE_MAX,
                                              .shown_max = 8};

/* Gives the time that it added. */
static double add_activities(struct row_list *rows, const struct tally *counts, const char *lead)
{
    static const char *const wordings[][2] = {{"sleeping", NULL},
                                              {"uninterruptible", NULL},
                                              {"traced", "stopped while traced"},
                                              {"none", "blocked outside a call"},
                                              {"unreadable", "blocked, call unreadable"}};
    double added_ns = 0;
    for (size_t i = 0; i < counts->count; i++) {
        char name[128];
        struct activity_row row = {name, counts->entries[i]->sum};
        snprintf(name, sizeof name, "%s%s", lead, counts->entries[i]->key);
        for (size_t k = 0; k < ARRAY_LENGTH(wordings); k++) {
            row.name = strcmp(counts->entries[i]->key, wordings[k][0]) ? row.name : wordings[k][1];
        }
        if (row.name && row.ns > 0 && row_list_get(rows, &activity_type, &row)) {
            added_ns += (double)row.ns;
        }
    }
    return added_ns;
}

static void tabulate(struct table *table, void *state, const cJSON *summary)
{
    const struct waits *waits = state;
    struct row_list rows = {0};
    struct whole whole = {add_activities(&rows, &waits->states_ns, ""), (double)waits->observed_ns};
    whole.thread_ns += add_activities(&rows, &waits->syscalls_ns, "blocked in ");
    /* The first tick falls at the start. */
    if (waits->ticks >= 2 && rows.count > 0) {
        table_title(table, "Waits: what the job's threads were doing at %" PRIu64 " ticks",
                    waits->ticks);
        row_list_rank(&rows, &activity_type, 0);
        row_view_add_all(&(struct row_view){table, &activity_type, &rows, &whole}, true);
        const struct tally_entry *disk = tally_find(&waits->states_ns, "uninterruptible");
        if (disk && (double)disk->sum >= whole.thread_ns / 100) {
            table_note(table, "%.1f%% of the whole was uninterruptible, which usually means I/O",
                       100 * (double)disk->sum / whole.thread_ns);
        }
    } else if (json_get(summary, "window") || cJSON_IsFalse(json_get(summary, "complete"))) {
        table_title(table, "Waits: too few ticks to tell");
    } else {
        table_title(table, "Waits: the job ended too soon to tell; raise -f");
    }
    row_list_free(&rows, &activity_type);
}

const struct table_type waits_table = {
    .key = "waits",
    .label = "Waits",
    .state = &waits_type,
    .option = "waits",
    .events = {"waits"},
    .also_reads = "rate",
    .fold = fold,
    .summarize = summarize,
    .tabulate = tabulate,
};
