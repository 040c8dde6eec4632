/* Makes the small record that is kept of each run. grouping.c sorts the records into jobs. */
#include "parts.h"

#include "timem/base/array.h"
#include "timem/base/wording.h"
#include "timem/fold/outline.h"
#include "timem/model/amount.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define COMMAND_SHOWN 120
#define ANCESTORS_MAX 64

/* Shared out among the runs, to bound the memory that their outlines take. */
#define CURVE_POINTS ((size_t)1 << 19)
#define CURVE_POINTS_MIN 16

/* Gives the set's own copy, which is the same for equal bytes. */
static const void *keep_bytes(struct run_set *set, const void *bytes, size_t size)
{
    const struct tally_entry *entry = tally_add_bytes(&set->strings, bytes, size, 0);
    set->failed |= !entry;
    return entry ? entry->key : NULL;
}

static const char *keep(struct run_set *set, const char *string)
{
    return string ? keep_bytes(set, string, strlen(string)) : NULL;
}

/* Also empties the text. */
static const char *keep_text(struct run_set *set, struct text *text)
{
    set->failed |= text->failed;
    const char *kept = keep(set, text_string(text));
    text_truncate(text, 0);
    return kept;
}

/* The name up to ".rank<N>", or else the folder. */
static size_t stem_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *end = slash ? slash : path;
    for (const char *at = end; (at = strstr(at, ".rank")); at++) {
        end = at;
    }
    return (size_t)(end - path);
}

static const uint64_t *keep_ancestors(struct run_set *set, const cJSON *list)
{
    uint64_t pids[ANCESTORS_MAX + 1];
    size_t count = 0;
    if (!cJSON_IsArray(list)) {
        return NULL;
    }
    for (const cJSON *item = list->child; item && count < ANCESTORS_MAX; item = item->next) {
        pids[count++] = amount_as(item);
    }
    pids[count++] = 0;
    return keep_bytes(set, pids, count * sizeof *pids);
}

static void take_header(struct run_set *set, struct job_run *run, const struct run_view *view,
                        struct text *scratch)
{
    const cJSON *header = view->header;
    struct job_identity *job = &run->job;
    *job = view->job;
    const char **const strings[] = {&job->id,         &job->step,     &job->array_id,
                                    &job->array_task, &job->launcher, &job->launch,
                                    &job->name,       &job->account,  &job->partition};
    for (size_t i = 0; i < ARRAY_LENGTH(strings); i++) {
        *strings[i] = keep(set, *strings[i]);
    }
    const char *host = json_get_text(header, "host");
    run->host = keep(set, host && *host ? host : NULL);
    run->cpu_model = keep(set, json_get_text(json_get(header, "machine"), "cpu_model"));
    run->input_bytes = json_get_u64(header, "input_bytes");
    run->user = keep(set, json_get_text(header, "user"));
    run->program = keep(set, task_program(header));
    run->stem = keep_bytes(set, run->path, stem_length(run->path));
    run->pid = json_get_u64(header, "pid");
    run->ancestors = keep_ancestors(set, json_get(header, "ancestors"));
    run->started_unix_ns = amount_get(header, "started_unix_ns");

    header_print_command(scratch, header);
    wording_shorten(scratch, 0, COMMAND_SHOWN);
    run->command = keep_text(set, scratch);
    run->width = task_describe(scratch, header);
    run->task = scratch->length > 0 ? keep_text(set, scratch) : NULL;
}

/* Gives the run a value for each of the set's columns, and copies its origins to `origins`. */
static bool widen(struct run_set *set, struct job_run *run, struct origin *origins)
{
    size_t count = layout_count(&set->columns.layout);
    uint64_t *values = reallocarray(run->values, count, sizeof *values);
    if (!values) {
        set->failed = true;
        return false;
    }
    run->values = values;
    /* keep_bytes compares the padding too. */
    memset(origins, 0, count * sizeof *origins);
    if (run->origins) {
        memcpy(origins, run->origins, run->value_count * sizeof *origins);
    }
    for (; run->value_count < count; run->value_count++) {
        values[run->value_count] = VALUE_UNKNOWN;
        origins[run->value_count].certainty = CERTAINTY_UNKNOWN;
    }
    return true;
}

static void take_value(struct run_set *set, uint64_t *kept, struct origin *origin, uint64_t value,
                       struct quality quality)
{
    *kept = value;
    origin->certainty = quality.certainty;
    origin->reason = keep(set, quality.reason);
}

static void take_values(struct run_set *set, struct job_run *run, const struct run_view *view,
                        struct text *scratch)
{
    struct layout *all = &set->columns.layout;
    struct origin origins[LAYOUT_MAX];
    size_t places[LAYOUT_MAX];
    set->failed |= !layout_union_add(&set->columns, &view->layout, places);
    if (set->failed || !widen(set, run, origins)) {
        return;
    }
    for (size_t i = 0; i < layout_count(&view->layout); i++) {
        size_t at = places[i];
        if (at == LAYOUT_NONE) {
            continue;
        }
        take_value(set, &run->values[at], &origins[at], view->totals.values[i], view->quality[i]);
        origins[at].is_listed = view->layout.has[i];
        all->has[at] |= run->values[at] != VALUE_UNKNOWN;
        if (layout_column(all, at)->scope != SCOPE_JOB && run->values[at] != VALUE_UNKNOWN) {
            run_view_print_owner(scratch, view, i);
            origins[at].owner = keep_text(set, scratch);
            origins[at].owner_is_uuid = run_view_device_uuid(view, layout_column(&view->layout, i));
        }
    }
    take_value(set, &run->values[COLUMN_CPU_NS], &origins[COLUMN_CPU_NS],
               sample_cpu_ns(&view->totals), run_view_cpu_quality(view));
    for (size_t at = COLUMN_APPLICATION_NS; at <= COLUMN_MPI_NS; at++) {
        const cJSON *profile = json_get(view->summary, "profile");
        uint64_t value = json_get_u64(profile, layout_column(all, at)->name);
        take_value(set, &run->values[at], &origins[at], value,
                   quality_decode(view->summary, "profile", value != VALUE_UNKNOWN));
    }
    run->origins = keep_bytes(set, origins, run->value_count * sizeof *origins);
}

void run_set_add_outline(struct run_set *set, struct job_run *run, const cJSON *summary)
{
    size_t points = CURVE_POINTS / u64_max(set->expected_count, set->count);
    free(run->memory);
    run->memory = rss_curve_create(summary, u64_max(points, CURVE_POINTS_MIN));
}

static void add_derived_columns(struct layout *layout)
{
    static const char *const names[] = {"cpu_ns", "application_ns", "mpi_ns"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        layout_add(layout, &(struct column){.name = names[i], .unit = UNIT_NS});
    }
}

struct job_run *run_set_add(struct run_set *set, size_t order, const char *path,
                            const cJSON *header, const cJSON *summary)
{
    struct job_run *run = calloc(1, sizeof *run);
    if (!run || !ARRAY_RESERVE(set->runs, set->capacity, set->count + 1)) {
        free(run);
        set->failed = true;
        return NULL;
    }
    if (set->count == 0) {
        add_derived_columns(&set->columns.layout);
    }
    set->runs[set->count++] = run;
    run->order = order;
    run->path = path;

    struct run_view view;
    struct text scratch = {0};
    run_view_decode(&view, header, summary);
    take_header(set, run, &view, &scratch);
    take_values(set, run, &view, &scratch);
    text_free(&scratch);

    run->ending = view.ending;
    run->facts = facts_of_run(&view, &set->strings);
    findings_add(&run->findings, &run->facts);
    findings_store(&run->findings, &set->strings, !set->drops_evidence);
    run->facts.run = NULL;
    run->facts.host = run->host;
    uint64_t from_ns = amount_get(json_get(summary, "window"), "from_ns");
    run->from_unix_ns = amount_sum(run->started_unix_ns, from_ns);
    run->whole_ns = from_ns + run->facts.needs.wall_ns;
    if (!set->is_one_run && (job_identity_is_rank(&run->job) || run->job.id)) {
        run_set_add_outline(set, run, summary);
    }
    return set->failed ? NULL : run;
}

bool run_set_widen(struct run_set *set)
{
    struct origin origins[LAYOUT_MAX];
    for (size_t i = 0; i < set->count && !set->failed; i++) {
        struct job_run *run = set->runs[i];
        if (run->value_count < layout_count(&set->columns.layout) && widen(set, run, origins)) {
            run->origins = keep_bytes(set, origins, run->value_count * sizeof *origins);
        }
    }
    return !set->failed;
}

void run_set_free(struct run_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        findings_free(&set->runs[i]->findings);
        free(set->runs[i]->memory);
        free(set->runs[i]->values);
        free(set->runs[i]);
    }
    free(set->runs);
    free(set->sorted);
    free(set->launches);
    free(set->jobs);
    layout_union_free(&set->columns);
    tally_free(&set->strings);
}

void run_warn_of_left_out(const struct run_set *set, const struct job_run *run)
{
    if (job_identity_is_rank(&run->job)) {
        log_warning("%s is left out: rank %" PRIu64 " has another file", run->path, run->job.rank);
    } else {
        log_warning("%s is left out: it is the same run as %s", run->path,
                    set->launches[run->launch].runs[0]->path);
    }
}

void run_set_warn_of_left_out(const struct run_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        if (run_is_left_out(set->runs[i])) {
            run_warn_of_left_out(set, set->runs[i]);
        }
    }
}

struct quality run_quality(const struct job_run *run, size_t column)
{
    return (struct quality){.certainty = run->origins[column].certainty,
                            .reason = run->origins[column].reason};
}
