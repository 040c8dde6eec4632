#include "runs.h"

#include "timem/base/number.h"
#include "timem/base/wording.h"

#include <stdlib.h>
#include <string.h>

#define COMMAND_SHOWN 120

/* Shared out among the inputs; it bounds the memory that long recordings can take. */
#define TIMELINE_POINTS ((size_t)2 << 20)

struct loader {
    struct runs *runs;
    const struct report_request *request;
    struct text scratch;
    struct activity_tracker activity;  /* of the run that is being read */
    struct origin origins[LAYOUT_MAX]; /* of the run at hand */
    bool is_list;                      /* the runs are known not to be merged as one job */
    bool failed;
};

static const char *keep(struct loader *loader, const char *string)
{
    const struct tally_entry *entry = string ? tally_add(&loader->runs->strings, string, 0) : NULL;
    loader->failed |= string && !entry;
    return entry ? entry->key : NULL;
}

static struct text *fresh_scratch(struct loader *loader)
{
    loader->failed |= loader->scratch.failed;
    text_truncate(&loader->scratch, 0);
    return &loader->scratch;
}

static void take_header(struct loader *loader, struct loaded_run *run, const cJSON *header)
{
    const struct member *member =
        grouping_add(&loader->runs->grouping, &loader->request->inputs[run->order], header);
    loader->failed |= !member;
    if (member) {
        run->job = member->job;
        run->host = member->host;
        run->started_unix_ns = member->started_unix_ns;
    }
    struct text *command = fresh_scratch(loader);
    header_print_command(command, header);
    wording_shorten(command, 0, COMMAND_SHOWN);
    run->command = keep(loader, text_string(command));
    run->user = keep(loader, json_get_text(header, "user"));
    run->program = keep(loader, task_program(header));
    struct text *task = fresh_scratch(loader);
    run->width = task_describe(task, header);
    run->task = task->length > 0 ? keep(loader, task->data) : NULL;
}

/* Makes room for the columns that later runs have brought, and makes it the run at hand. */
static bool widen(struct loader *loader, struct loaded_run *run)
{
    size_t count = layout_count(run->layout);
    uint64_t *values = reallocarray(run->values, count, sizeof *values);
    if (!values) {
        return false;
    }
    run->values = values;
    /* Their padding is compared too. */
    memset(loader->origins, 0, count * sizeof *loader->origins);
    if (run->origins) {
        memcpy(loader->origins, run->origins, run->value_count * sizeof *run->origins);
    }
    for (; run->value_count < count; run->value_count++) {
        values[run->value_count] = VALUE_UNKNOWN;
        loader->origins[run->value_count].certainty = CERTAINTY_UNKNOWN;
    }
    return true;
}

static bool keep_origins(struct loader *loader, struct loaded_run *run)
{
    const struct tally_entry *entry = tally_add_bytes(&loader->runs->origins, loader->origins,
                                                      run->value_count * sizeof *run->origins, 0);
    run->origins = entry ? (const void *)entry->key : NULL;
    return entry != NULL;
}

static void take_value(struct loader *loader, struct loaded_run *run, size_t place, uint64_t value,
                       struct quality quality)
{
    run->values[place] = value;
    loader->origins[place].certainty = quality.certainty;
    loader->origins[place].reason = value == VALUE_UNKNOWN ? NULL : keep(loader, quality.reason);
}

static void take_column(struct loader *loader, struct loaded_run *run, size_t place,
                        const struct run_view *view, size_t index)
{
    const struct column *column = layout_column(&view->layout, index);
    struct origin *origin = &loader->origins[place];
    take_value(loader, run, place, view->totals.values[index], view->quality[index]);
    origin->is_listed = view->layout.has[index];
    if (layout_column(run->layout, place)->scope != SCOPE_JOB &&
        run->values[place] != VALUE_UNKNOWN) {
        run_view_print_owner(fresh_scratch(loader), view, index);
        origin->owner = keep(loader, text_string(&loader->scratch));
        origin->owner_is_uuid = run_view_device_uuid(view, column) != NULL;
    }
}

static bool take_values(struct loader *loader, struct loaded_run *run, const struct run_view *view)
{
    struct layout_union *columns = &loader->runs->columns;
    size_t places[LAYOUT_MAX];
    run->layout = &columns->layout;
    if (!layout_union_add(columns, &view->layout, places) || !widen(loader, run)) {
        return false;
    }
    for (size_t i = 0; i < layout_count(&view->layout); i++) {
        if (places[i] != LAYOUT_NONE) {
            take_column(loader, run, places[i], view, i);
            columns->layout.has[places[i]] |= view->totals.values[i] != VALUE_UNKNOWN;
        }
    }
    take_value(loader, run, COLUMN_CPU_NS, sample_cpu_ns(&view->totals),
               run_view_cpu_quality(view));
    for (size_t i = COLUMN_APPLICATION_NS; i <= COLUMN_MPI_NS; i++) {
        uint64_t value =
            json_get_u64(json_get(view->summary, "profile"), layout_column(run->layout, i)->name);
        take_value(loader, run, i, value,
                   quality_decode(view->summary, "profile", value != VALUE_UNKNOWN));
    }
    return keep_origins(loader, run);
}

static void take_summary(struct loader *loader, struct loaded_run *run, const struct reader *reader,
                         struct sections *sections)
{
    cJSON *summary = cJSON_Duplicate(reader_summary(reader), true);
    loader->failed |= !summary || !sections_complete(sections, summary);
    activity_complete(&loader->activity, summary);
    struct run_view view;
    run_view_decode(&view, reader_header(reader), summary);
    run->facts = facts_of_run(&view);
    findings_add(&run->findings, &run->facts);
    run->facts.run = NULL;
    run->facts.host = run->host;
    run->ending = view.ending;
    if (!take_values(loader, run, &view)) {
        loader->failed = true;
    }
    if (!loader->is_list) {
        loader->failed |= !job_tables_add(&loader->runs->tables, summary, sections);
    }
    cJSON_Delete(summary);
}

static int read_records(struct loader *loader, struct loaded_run *run, struct reader *reader,
                        struct sections *sections)
{
    struct record record;
    int result;
    run->cadence = cadence_create(reader_header(reader));
    activity_start(&loader->activity, reader_header(reader), reader_layout(reader),
                   reader_origin_ns(reader));
    while ((result = reader_next(reader, &record)) > 0) {
        const struct sample *sample = record.sample;
        sections_fold(sections, record.event);
        if (sample) {
            activity_add(&loader->activity, sample);
        } else if (record_is(&record, "rate")) {
            cadence_add_rate(&run->cadence, record.event);
        }
        if (sample && sample->unix_ns > 0 && sample->unix_ns != VALUE_UNKNOWN &&
            sample->values[METRIC_RSS_BYTES] != VALUE_UNKNOWN) {
            uint64_t unix_ns = cadence_moment(&run->cadence, sample, run->memory.end_unix_ns);
            loader->failed |=
                !timeline_add(&run->memory, unix_ns, sample->values[METRIC_RSS_BYTES]);
        }
    }
    return result;
}

/* A run without a history may have held its peak at any time. */
static bool assume_constant_memory(struct loaded_run *run)
{
    uint64_t rss = run->values[METRIC_RSS_BYTES];
    uint64_t bytes = rss != VALUE_UNKNOWN && rss > 0 ? rss : run->facts.needs.memory_high_bytes;
    timeline_free(&run->memory);
    run->memory = timeline_create(0);
    run->memory.exact = false;
    return timeline_add(&run->memory, run->started_unix_ns, bytes) &&
           timeline_add(&run->memory, run->started_unix_ns + run->facts.needs.wall_ns, 0) &&
           timeline_pack(&run->memory);
}

static bool may_be_merged(const struct runs *runs, const cJSON *header)
{
    struct job job = job_decode(header);
    return job_is_rank(&job) &&
           (runs->count == 0 || job_compare_launches(&job, &runs->items->job) == 0);
}

static void load_input(struct loader *loader, size_t index)
{
    const struct report_request *request = loader->request;
    struct runs *runs = loader->runs;
    struct loaded_run *run = &runs->items[runs->count];
    *run = (struct loaded_run){.path = input_name(&request->inputs[index]),
                               .order = index,
                               .memory = timeline_create(TIMELINE_POINTS / request->input_count)};
    struct reader *reader = NULL;
    if (reader_open(&request->inputs[index], &request->window, &reader) < 0) {
        json_append(runs->unreadable, json_text(run->path));
        return;
    }
    bool is_list = loader->is_list || !may_be_merged(runs, reader_header(reader));
    if (is_list) {
        reader_skip_history(reader);
    }
    struct sections *sections = sections_create(reader_header(reader), reader_origin_ns(reader));
    if (!sections) {
        loader->failed = true;
    } else if (read_records(loader, run, reader, sections) < 0) {
        json_append(runs->unreadable, json_text(run->path));
        timeline_free(&run->memory);
    } else {
        loader->is_list = is_list;
        take_header(loader, run, reader_header(reader));
        take_summary(loader, run, reader, sections);
        if (!loader->failed) {
            loader->failed = run->memory.count == 0 || is_list ? !assume_constant_memory(run)
                                                               : !timeline_pack(&run->memory);
        }
        runs->count++;
    }
    sections_destroy(sections);
    reader_close(reader);
}

bool runs_load(struct runs *runs, const struct report_request *request)
{
    *runs = (struct runs){.items = calloc(request->input_count, sizeof *runs->items),
                          .unreadable = cJSON_CreateArray()};
    struct loader loader = {.runs = runs,
                            .request = request,
                            .is_list = request_wants_list(request),
                            .failed = !runs->items || !runs->unreadable};
    static const char *const derived[] = {"cpu_ns", "application_ns", "mpi_ns"};
    for (size_t i = 0; i < ARRAY_LENGTH(derived); i++) {
        layout_add(&runs->columns.layout, &(struct column){.name = derived[i], .unit = UNIT_NS});
    }
    for (size_t i = 0; i < request->input_count && !loader.failed; i++) {
        load_input(&loader, i);
    }
    for (size_t i = 0; i < runs->count && !loader.failed; i++) {
        struct loaded_run *run = &runs->items[i];
        loader.failed = run->value_count < layout_count(run->layout) &&
                        !(widen(&loader, run) && keep_origins(&loader, run));
    }
    if (runs->columns.is_overfull) {
        log_warning("only the first %zu different counters and added columns are compared",
                    LAYOUT_ADDED_MAX - ARRAY_LENGTH(derived));
    }
    if (runs->columns.unlike) {
        log_warning("the runs give %s different units or kinds, so only some of them are combined",
                    runs->columns.unlike);
    }
    text_free(fresh_scratch(&loader));
    return !loader.failed;
}

bool runs_forget_histories(struct runs *runs)
{
    bool ok = true;
    for (size_t i = 0; ok && i < runs->count; i++) {
        ok = assume_constant_memory(&runs->items[i]);
    }
    return ok;
}

void runs_free(struct runs *runs)
{
    for (size_t i = 0; i < runs->count; i++) {
        timeline_free(&runs->items[i].memory);
        findings_free(&runs->items[i].findings);
        free(runs->items[i].values);
    }
    free(runs->items);
    layout_union_free(&runs->columns);
    grouping_free(&runs->grouping);
    tally_free(&runs->strings);
    tally_free(&runs->origins);
    job_tables_free(&runs->tables);
    cJSON_Delete(runs->unreadable);
}

struct quality run_quality(const struct loaded_run *run, size_t column)
{
    return (struct quality){.certainty = run->origins[column].certainty,
                            .reason = run->origins[column].reason};
}
