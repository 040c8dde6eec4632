#include "timem/tables/tables.h"

#include "table_type.h"
#include "timem/model/job_identity.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In the order of the report. */
#define EACH_TABLE(DO)                                                                             \
    DO(gpus_table)                                                                                 \
    DO(placement_table)                                                                            \
    DO(threads_table)                                                                              \
    DO(programs_table)                                                                             \
    DO(commands_table)                                                                             \
    DO(profile_table)                                                                              \
    DO(waits_table)                                                                                \
    DO(blocked_table)                                                                              \
    DO(open_files_table)                                                                           \
    DO(file_servers_table)                                                                         \
    DO(syscalls_table)                                                                             \
    DO(files_table)

#define DECLARE(name) extern const struct table_type name;
#define ADDRESS(name) &(name),
EACH_TABLE(DECLARE)
static const struct table_type *const types[] = {EACH_TABLE(ADDRESS)};

#define TABLE_COUNT ARRAY_LENGTH(types)

/* The summary's `quality`. A key that is not declared here is not in the summary of a job. */
struct run_quality {
    uint64_t samples, missed, dropped, dropped_events, throttled, left_running;
    uint64_t paused_ns, sampler_cpu_ns, sampler_peak_rss_bytes, gpu_poller_cpu_ns;
    bool too_short_to_sample;
    cJSON *unavailable, *lower_bounds, *estimates, *table_notes, *notes;
};

#define QUALITY(member, rule, its_absence)                                                         \
    {                                                                                              \
        FIELD_AT(run_quality, "quality." #member, member, rule),                                   \
            .absence = its_absence##_IF_UNKNOWN                                                    \
    }

static const struct row_field quality_fields[] = {
    QUALITY(samples, SUM, NULL),
    QUALITY(missed, SUM, NULL),
    QUALITY(dropped, SUM, NULL),
    QUALITY(dropped_events, SUM, NULL),
    QUALITY(unavailable, UNION, OMIT),
    QUALITY(lower_bounds, UNION, OMIT),
    QUALITY(sampler_cpu_ns, SUM, NULL),
    QUALITY(sampler_peak_rss_bytes, MAX, NULL),
    QUALITY(gpu_poller_cpu_ns, SUM, OMIT),
    QUALITY(paused_ns, SPAN, OMIT),
    QUALITY(throttled, SUM, OMIT),
    QUALITY(left_running, SUM, OMIT),
    QUALITY(too_short_to_sample, MAX, OMIT),
    QUALITY(estimates, UNION, OMIT),
    QUALITY(table_notes, UNION, OMIT),
    QUALITY(notes, FIRST, OMIT),
};
static const struct row_type quality_type = {ROW_TYPE(run_quality, quality_fields)};

struct tables {
    struct folding run;
    void *states[TABLE_COUNT]; /* NULL for a table that is not in use */
    bool failed;

    size_t merged;
    size_t merged_with[TABLE_COUNT];
    enum merge_order order;
    struct run_quality quality;
    cJSON *only; /* the merged summary, while there is just one */
};

static const char *note_of(const cJSON *summary, const struct table_type *type)
{
    return json_get_text(json_get(json_get(summary, "quality"), "table_notes"), type->key);
}

static void set_note(cJSON *summary, const struct table_type *type, const char *note)
{
    if (note) {
        json_set(json_object_at(json_object_at(summary, "quality"), "table_notes"), type->key,
                 json_text(note));
    }
}

static void *create_state(const struct table_type *type)
{
    void *state = malloc(type->state->size);
    if (state) {
        row_read(type->state, state, NULL);
    }
    return state;
}

static void destroy_state(const struct table_type *type, void *state)
{
    if (state && type->release) {
        type->release(state);
    }
    if (state) {
        row_free(type->state, state);
    }
    free(state);
}

static void *state_at(struct tables *tables, size_t i)
{
    tables->states[i] = tables->states[i] ? tables->states[i] : create_state(types[i]);
    tables->failed |= !tables->states[i];
    return tables->states[i];
}

struct tables *tables_create(const cJSON *header, uint64_t origin_ns)
{
    struct tables *tables = calloc(1, sizeof *tables);
    if (!tables) {
        return NULL;
    }
    tables->run = (struct folding){header, origin_ns};
    row_read(&quality_type, &tables->quality, NULL);
    for (size_t i = 0; header && i < TABLE_COUNT; i++) {
        const cJSON *option = json_get(json_get(header, "config"), types[i]->option);
        if (cJSON_IsTrue(option) || cJSON_IsString(option) ||
            (types[i]->is_recorded && types[i]->is_recorded(header))) {
            state_at(tables, i);
        }
    }
    return tables;
}

void tables_destroy(struct tables *tables)
{
    if (!tables) {
        return;
    }
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        destroy_state(types[i], tables->states[i]);
    }
    row_free(&quality_type, &tables->quality);
    cJSON_Delete(tables->only);
    free(tables);
}

void tables_fold(struct tables *tables, const cJSON *event)
{
    const char *name = json_get_text(event, "type");
    for (size_t i = 0; name && i < TABLE_COUNT; i++) {
        bool is_wanted = tables->states[i] && text_equals(types[i]->also_reads, name);
        for (size_t k = 0; k < TABLE_EVENTS_MAX; k++) {
            is_wanted |= text_equals(types[i]->events[k], name);
        }
        if (is_wanted && state_at(tables, i)) {
            tables->failed |= !types[i]->fold(tables->states[i], &tables->run, name, event);
        }
    }
}

bool tables_resume(struct tables *tables, const cJSON *summary)
{
    bool can_resume = true;
    for (size_t i = 0; i < TABLE_COUNT && can_resume; i++) {
        const struct table_type *type = types[i];
        if (type->fold && json_get(summary, type->key)) {
            void *state = state_at(tables, i);
            can_resume = state && row_merge(type->state, state, summary, NULL) &&
                         (!type->resume || type->resume(state, summary));
        } else if (type->fold && tables->states[i]) {
            can_resume = type->is_sparse;
        }
    }
    return can_resume;
}

void tables_merge(struct tables *sum, const cJSON *header, const cJSON *summary,
                  enum merge_order order)
{
    struct merging run = {order, header ? job_identity_decode(header).rank : VALUE_UNKNOWN};
    cJSON_Delete(sum->only);
    sum->only = sum->merged++ == 0 ? cJSON_Duplicate(summary, true) : NULL;
    sum->order = order;
    sum->failed |= !row_merge(&quality_type, &sum->quality, summary, &run);
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        const struct table_type *type = types[i];
        void *state = json_get(summary, type->key) ? state_at(sum, i) : NULL;
        if (state) {
            sum->merged_with[i]++;
            sum->failed |= !row_merge(type->state, state, summary, &run) ||
                           (type->merge && !type->merge(state, header, summary, order));
        }
    }
}

static const char *write_table(struct tables *tables, size_t i, cJSON *summary)
{
    if (types[i]->summarize) {
        return types[i]->summarize(tables->states[i], tables->merged ? NULL : &tables->run,
                                   summary);
    }
    row_write(types[i]->state, tables->states[i], summary);
    return NULL;
}

/* Copies the member of a summary in which a dotted key begins. */
static void copy_part(cJSON *to, const cJSON *from, const char *key)
{
    char name[32];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(key, "."), key);
    if (!json_get(to, name)) {
        json_set(to, name, cJSON_Duplicate(json_get(from, name), true));
    }
}

static void write_sum(struct tables *sum, size_t i, cJSON *summary)
{
    const struct table_type *type = types[i];
    if (sum->only) {
        copy_part(summary, sum->only, type->key);
        for (size_t k = 0; k < type->state->field_count; k++) {
            copy_part(summary, sum->only, type->state->fields[k].key);
        }
        return;
    }
    set_note(summary, type, write_table(sum, i, summary));
    if (sum->merged_with[i] < sum->merged && !type->is_sparse) {
        char note[128];
        snprintf(note, sizeof note, "From %zu of %zu %s: the other files lack this table",
                 sum->merged_with[i], sum->merged, sum->order == SIDE_BY_SIDE ? "ranks" : "steps");
        set_note(summary, type, note);
    }
}

bool tables_summarize(struct tables *tables, cJSON *summary)
{
    if (tables->merged > 0) {
        row_write(&quality_type, &tables->quality, summary);
    }
    for (size_t i = 0; i < TABLE_COUNT && !tables->failed; i++) {
        if (tables->states[i] && tables->merged > 0) {
            write_sum(tables, i, summary);
        } else if (tables->states[i] && !json_get(summary, types[i]->key)) {
            const char *note = write_table(tables, i, summary);
            if (!note && events_were_dropped(summary)) {
                note = "Some events are missing from the file, so these figures may be low";
            }
            set_note(summary, types[i], note);
        }
    }
    return !tables->failed;
}

bool tables_tabulate(struct table *table, const cJSON *summary, size_t number)
{
    if (number >= TABLE_COUNT) {
        return false;
    }
    const struct table_type *type = types[number];
    if (json_get(summary, type->key)) {
        void *state = create_state(type);
        if (state && row_merge(type->state, state, summary, NULL)) {
            type->tabulate(table, state, summary);
        } else {
            table->failed = true;
        }
        destroy_state(type, state);
    }
    const char *note = note_of(summary, type);
    if (note && table->title.length > 0) {
        table_note(table, "%s", note);
    } else if (note) {
        table_title(table, "%s: %s", type->label, note);
    }
    return true;
}
