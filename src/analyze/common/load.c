#include "load.h"

#include "timem/base/pool.h"
#include "timem/tables/tables.h"

#include <stdlib.h>
#include <string.h>

static bool is_named_alone(const struct report_request *request)
{
    bool is_named = false;
    for (char *const *path = request->paths; path && *path && request->input_count == 1; path++) {
        is_named |= strcmp(*path, request->inputs->path) == 0;
    }
    return is_named && !request_wants_list(request);
}

static bool read_again(const struct loaded *loaded, const struct job_run *run,
                       enum fold_detail detail, struct run_records *records)
{
    const struct report_request *request = loaded->request;
    return run_records_load(records, &request->inputs[run->order], &request->window, detail) >= 0;
}

/* Which files are one job is known only once all are read. So that the ranks of one launch need not
 * be read twice, their tables are merged as long as the inputs may all be such ranks. */
static void merge_early(struct loaded *loaded, const struct job_run *run, const cJSON *header,
                        const cJSON *summary)
{
    const struct run_set *set = &loaded->set;
    if (loaded->merged_count + 1 == set->count && job_identity_is_rank(&run->job) &&
        !set->is_one_run && job_identity_compare_launches(&run->job, &set->runs[0]->job) == 0) {
        loaded->first_tables = loaded->first_tables ? loaded->first_tables : tables_create(NULL, 0);
        tables_merge(loaded->first_tables, header, summary, SIDE_BY_SIDE);
        loaded->merged_count++;
    }
}

/* An outline matters only to runs that share a node, and an older file must be read whole for it.
 * Ranks are expected to need theirs, except in a list. */
static enum fold_detail choose_detail(const struct report_request *request, bool is_rank)
{
    return request_wants_list(request) ? FOLD_TOTALS
           : request->input_count == 1 ? FOLD_ALL
           : is_rank                   ? FOLD_OUTLINE
                                       : FOLD_TOTALS;
}

/* One input, read and waiting for its turn. */
struct reading {
    size_t index;
    cJSON *header;
    cJSON *summary; /* NULL if it could not be read */
    enum fold_detail detail;
    uint64_t whole_ns; /* 0 unless it has a window */
};

static void add_run(struct loaded *loaded, const struct input *input, struct reading *reading)
{
    const cJSON *header = reading->header;
    struct job_run *run =
        run_set_add(&loaded->set, reading->index, input_name(input), header, reading->summary);
    run->whole_ns = reading->whole_ns > 0 ? reading->whole_ns : run->whole_ns;
    if (reading->detail != FOLD_TOTALS) {
        merge_early(loaded, run, header, reading->summary);
    }
    /* A file that holds several ranks is a launch of its own. */
    if (input_shares_file(input)) {
        run->stem = run->path;
    }
    if (loaded->set.count == 1) {
        loaded->kept_run = run;
        loaded->kept.header = cJSON_Duplicate(header, true);
        loaded->kept.summary = reading->detail == FOLD_ALL ? reading->summary : NULL;
    }
}

static void take_reading(void *context, void *result)
{
    struct loaded *loaded = context;
    struct reading *reading = result;
    const struct input *input = &loaded->request->inputs[reading->index];
    if (reading->summary) {
        add_run(loaded, input, reading);
    } else {
        json_append(loaded->unreadable, json_text(input_name(input)));
    }
    if (reading->summary != loaded->kept.summary) {
        cJSON_Delete(reading->summary);
    }
    cJSON_Delete(reading->header);
    free(reading);
}

static void read_records(const struct loaded *loaded, struct reading *reading)
{
    const struct report_request *request = loaded->request;
    const struct input *input = &request->inputs[reading->index];
    struct reader *reader;
    if (reader_open(input, &request->window, &reader) < 0) {
        return;
    }
    struct job_identity job = job_identity_decode(reader_header(reader));
    bool is_rank = job_identity_is_rank(&job);
    reading->detail = loaded->totals_only ? FOLD_TOTALS : choose_detail(request, is_rank);
    bool wants_outline = reading->detail != FOLD_TOTALS || (is_rank && !loaded->totals_only);
    if (!wants_outline) {
        reader_skip_outline(reader);
    }
    reading->summary = reader_fold(reader, reading->detail);
    reading->header = reader_close_for_header(reader);
    if (!wants_outline) {
        cJSON_DeleteItemFromObjectCaseSensitive(reading->summary, "outline");
    }
    /* No window changes which files are one job. */
    if (json_get(reading->summary, "window") && request->input_count > 1 &&
        (request->window.from || request->window.to)) {
        input_measure(input, &reading->whole_ns);
    }
}

static void read_input(void *loaded, size_t index)
{
    struct reading *reading = calloc(1, sizeof *reading);
    reading->index = index;
    read_records(loaded, reading);
    pool_leave_for_turn(take_reading, reading);
}

/* Runs that are read once more for their outlines or, if `tables` is set, to be merged into it. */
struct second_pass {
    struct loaded *loaded;
    struct job_run **runs;
    size_t count;
    size_t taken;
    struct tables *tables;
};

static void take_records(void *context, void *result)
{
    struct second_pass *pass = context;
    struct run_records *records = result;
    struct job_run *run = pass->runs[pass->taken++];
    if (records->summary && pass->tables) {
        tables_merge(pass->tables, records->header, records->summary, SIDE_BY_SIDE);
    } else if (records->summary) {
        run_set_add_outline(&pass->loaded->set, run, records->summary);
    }
    run_records_free(records);
    free(records);
}

static void read_once_more(void *context, size_t index)
{
    const struct second_pass *pass = context;
    struct run_records *records = malloc(sizeof *records);
    read_again(pass->loaded, pass->runs[index], FOLD_OUTLINE, records);
    pool_leave_for_turn(take_records, records);
}

static void make_second_pass(struct second_pass *pass)
{
    pool_run(pass->count, "merging file", read_once_more, pass);
    free(pass->runs);
}

/* Runs that turn out to have run beside others of their job need their outlines after all. */
static void load_missing_outlines(struct loaded *loaded)
{
    const struct run_set *set = &loaded->set;
    struct second_pass pass = {.loaded = loaded, .runs = calloc(set->count, sizeof *pass.runs)};
    for (size_t i = 0; i < set->count; i++) {
        struct job_run *run = set->runs[i];
        const struct launch *launch = &set->launches[run->launch];
        if (!run->memory && !run_is_left_out(run) && (launch->has_company || launch->count > 1) &&
            choose_detail(loaded->request, launch->is_of_ranks) == FOLD_TOTALS) {
            pass.runs[pass.count++] = run;
        }
    }
    make_second_pass(&pass);
}

static void load(struct loaded *loaded, const struct report_request *request, bool totals_only)
{
    *loaded = (struct loaded){
        .request = request, .totals_only = totals_only, .unreadable = cJSON_CreateArray()};
    struct run_set *set = &loaded->set;
    set->expected_count = request->input_count;
    set->drops_evidence = !request->json;
    set->is_one_run = is_named_alone(request);
    pool_run(request->input_count, "reading file", read_input, loaded);
    run_set_group(set);
    if (set->columns.is_overfull && set->count > 1) {
        log_warning("only the first %d different counters and added columns are compared",
                    LAYOUT_ADDED_MAX - (COLUMN_DERIVED_END - METRIC_COUNT));
    }
    if (set->columns.unlike && set->count > 1) {
        log_warning("the runs give %s different units or kinds, so only some of them are combined",
                    set->columns.unlike);
    }
}

void load_totals(struct loaded *loaded, const struct report_request *request)
{
    load(loaded, request, true);
}

void load_inputs(struct loaded *loaded, const struct report_request *request)
{
    load(loaded, request, false);
    load_missing_outlines(loaded);
}

void load_free(struct loaded *loaded)
{
    run_set_free(&loaded->set);
    run_records_free(&loaded->kept);
    tables_destroy(loaded->first_tables);
    cJSON_Delete(loaded->unreadable);
}

static struct tables *merge_ranks(struct loaded *loaded, const struct launch *launch,
                                  bool with_nested)
{
    struct tables *tables = loaded->first_tables;
    if (tables && launch->count == loaded->set.count && launch->count == loaded->merged_count) {
        loaded->first_tables = NULL;
        return tables;
    }
    struct second_pass pass = {.loaded = loaded,
                               .runs = calloc(launch->count, sizeof *pass.runs),
                               .tables = tables_create(NULL, 0)};
    for (struct job_run **run = launch->runs; run < launch->runs + launch->count; run++) {
        if (with_nested || (*run)->standing == STANDING_COUNTED) {
            pass.runs[pass.count++] = *run;
        }
    }
    make_second_pass(&pass);
    return pass.tables;
}

static struct tables *merge_launches(struct loaded *loaded, struct launches launches)
{
    struct tables *tables = tables_create(NULL, 0);
    for (const struct launch *launch = launches.items; launch < launches.items + launches.count;
         launch++) {
        struct run_records records;
        if (launch->is_of_ranks) {
            struct job *step = job_create(&loaded->set, launch_alone(launch));
            struct tables *own = merge_ranks(loaded, launch, false);
            job_describe_records(step, NULL, NULL, own);
            tables_merge(tables, NULL, step->view.summary, ONE_AFTER_OTHER);
            tables_destroy(own);
            job_destroy(step);
        } else if (launch->runs[0]->standing == STANDING_COUNTED &&
                   read_again(loaded, launch->runs[0], FOLD_TOTALS, &records)) {
            tables_merge(tables, records.header, records.summary, ONE_AFTER_OTHER);
            run_records_free(&records);
        }
    }
    return tables;
}

struct job *load_described_job(struct loaded *loaded, struct launches launches)
{
    const struct job_run *first = launches.items->runs[0];
    bool is_lone = launches.count == 1 && !launches.items->is_of_ranks;
    if (loaded->kept_run != first || (is_lone && !loaded->kept.summary)) {
        run_records_free(&loaded->kept);
        loaded->kept = (struct run_records){0};
        loaded->kept_run = NULL;
        if (!read_again(loaded, first, is_lone ? FOLD_ALL : FOLD_TOTALS, &loaded->kept)) {
            return NULL;
        }
        loaded->kept_run = first;
    }
    if (!is_lone && loaded->request->input_count > 1) {
        cJSON_Delete(loaded->kept.summary);
        loaded->kept.summary = NULL;
    }
    struct job *job = job_create(&loaded->set, launches);
    struct tables *tables = is_lone              ? NULL
                            : launches.count > 1 ? merge_launches(loaded, launches)
                                                 : merge_ranks(loaded, launches.items, true);
    job_describe_records(job, loaded->kept.header, is_lone ? loaded->kept.summary : NULL, tables);
    tables_destroy(tables);
    return job;
}
