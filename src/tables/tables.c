#include "timem/tables/tables.h"

#include "section.h"
#include "timem/base/wording.h"

#include <stdlib.h>
#include <string.h>

/* In the order of the report. */
#define EACH_SECTION(DO)                                                                           \
    DO(gpus_section)                                                                               \
    DO(placement_section)                                                                          \
    DO(threads_section)                                                                            \
    DO(programs_section)                                                                           \
    DO(commands_section)                                                                           \
    DO(profile_section)                                                                            \
    DO(waits_section)                                                                              \
    DO(blocked_section)                                                                            \
    DO(syscalls_section)                                                                           \
    DO(files_section)

#define DECLARE(name) extern const struct section name;
#define ADDRESS(name) &(name),
EACH_SECTION(DECLARE)
static const struct section *const list[] = {EACH_SECTION(ADDRESS)};

#define SECTION_COUNT ARRAY_LENGTH(list)

struct tables {
    struct folding run;
    void *states[SECTION_COUNT]; /* NULL for a section that is not in use */
    bool failed;

    size_t ranks;
    size_t ranks_with[SECTION_COUNT];
    cJSON *notes; /* of the ranks, the first for each section */
};

bool section_events_were_dropped(const cJSON *summary)
{
    return amount_get(json_get(summary, "quality"), "dropped_events") > 0;
}

static const char *note_of(const cJSON *summary, const struct section *section)
{
    return json_get_text(json_get(json_get(summary, "quality"), "table_notes"), section->key);
}

static void set_note(cJSON *summary, const struct section *section, const char *note)
{
    if (note) {
        json_set(json_object_at(json_object_at(summary, "quality"), "table_notes"), section->key,
                 json_text(note));
    }
}

static void *state_at(struct tables *tables, size_t i)
{
    if (!tables->states[i]) {
        tables->states[i] = calloc(1, list[i]->state_size);
        tables->failed |= !tables->states[i];
    }
    return tables->states[i];
}

struct tables *tables_create(const cJSON *header, uint64_t origin_ns)
{
    struct tables *tables = calloc(1, sizeof *tables);
    for (size_t i = 0; tables && header && i < SECTION_COUNT; i++) {
        tables->run = (struct folding){header, origin_ns};
        if (list[i]->is_recorded && list[i]->is_recorded(header)) {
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
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        if (tables->states[i] && list[i]->release) {
            list[i]->release(tables->states[i]);
        }
        free(tables->states[i]);
    }
    cJSON_Delete(tables->notes);
    free(tables);
}

static bool owns(const struct section *section, const char *type)
{
    for (size_t i = 0; i < SECTION_TYPES_MAX && section->event_types[i]; i++) {
        if (strcmp(section->event_types[i], type) == 0) {
            return true;
        }
    }
    return false;
}

void tables_fold(struct tables *tables, const cJSON *event)
{
    const char *type = json_get_text(event, "type");
    for (size_t i = 0; type && i < SECTION_COUNT; i++) {
        if (tables->states[i] || (owns(list[i], type) && state_at(tables, i))) {
            tables->failed |= !list[i]->fold(tables->states[i], &tables->run, type, event);
        }
    }
}

static bool summarize_run(struct tables *tables, cJSON *summary)
{
    for (size_t i = 0; i < SECTION_COUNT && !tables->failed; i++) {
        if (tables->states[i] && !json_get(summary, list[i]->key)) {
            const char *note = list[i]->summarize(tables->states[i], &tables->run, summary);
            if (!note && section_events_were_dropped(summary)) {
                note = "Some events are missing from the file, so these figures may be low";
            }
            set_note(summary, list[i], note);
        }
    }
    return !tables->failed;
}

static void merge(struct tables *job, const cJSON *header, const cJSON *summary,
                  const struct tables *rank)
{
    job->ranks++;
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        const char *note = note_of(summary, list[i]);
        if (note && !note_of(job->notes, list[i])) {
            job->notes = job->notes ? job->notes : cJSON_CreateObject();
            set_note(job->notes, list[i], note);
        }
        if (json_get(summary, list[i]->key) && state_at(job, i)) {
            job->ranks_with[i]++;
            struct rank_part part = {header, summary, rank ? rank->states[i] : NULL};
            job->failed |= !list[i]->merge(job->states[i], &part);
        }
    }
}

static bool summarize_job(struct tables *job, cJSON *summary)
{
    struct text partial = {0};
    for (size_t i = 0; i < SECTION_COUNT && !job->failed; i++) {
        set_note(summary, list[i], note_of(job->notes, list[i]));
        if (!job->states[i]) {
            continue;
        }
        set_note(summary, list[i], list[i]->summarize(job->states[i], NULL, summary));
        if (job->ranks_with[i] < job->ranks && !list[i]->is_sparse) {
            text_truncate(&partial, 0);
            text_printf(&partial, "From %zu of %zu rank%s: the other files lack this table",
                        job->ranks_with[i], job->ranks, plural(job->ranks));
            set_note(summary, list[i], partial.data);
        }
    }
    text_free(&partial);
    return !job->failed;
}

void tables_merge(struct tables *sum, const cJSON *header, const cJSON *summary,
                  enum merge_order order)
{
    (void)order;
    merge(sum, header, summary, NULL);
}

void tables_merge_folded(struct tables *sum, const cJSON *summary, const struct tables *rank);
void tables_merge_folded(struct tables *sum, const cJSON *summary, const struct tables *rank)
{
    merge(sum, rank->run.header, summary, rank);
}

bool tables_summarize(struct tables *tables, cJSON *summary)
{
    return tables->ranks > 0 ? summarize_job(tables, summary) : summarize_run(tables, summary);
}

bool tables_tabulate(struct table *table, const cJSON *summary, size_t number)
{
    if (number >= SECTION_COUNT) {
        return false;
    }
    const struct section *section = list[number];
    const char *note = note_of(summary, section);
    if (json_get(summary, section->key)) {
        section->tabulate(table, summary);
    }
    if (note && table->title.length > 0) {
        table_note(table, "%s", note);
    } else if (note) {
        table_title(table, "%s: %s", section->label, note);
    }
    return true;
}

void tables_print(struct text *out, const cJSON *summary)
{
    struct table table = {0};
    for (size_t number = 0; tables_tabulate(&table, summary, number); number++) {
        size_t start = out->length;
        table_print(out, &table);
        text_add(out, out->length > start ? "\n" : "");
    }
}
