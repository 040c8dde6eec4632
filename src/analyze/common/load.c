#include "load.h"

#include "timem/base/pool.h"
#include "timem/tables/tables.h"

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

static struct job_run *add_run(struct loaded *loaded, size_t index, const cJSON *header,
                               cJSON *summary, enum fold_detail detail)
{
    const struct input *input = &loaded->request->inputs[index];
    struct job_run *run = run_set_add(&loaded->set, index, input_name(input), header, summary);
    if (run && detail != FOLD_TOTALS) {
        merge_early(loaded, run, header, summary);
    }
    /* A file that holds several ranks is a launch of its own. */
    if (run && input_shares_file(input)) {
        run->stem = run->path;
    }
    if (run && loaded->set.count == 1) {
        loaded->kept_run = run;
        loaded->kept.header = cJSON_Duplicate(header, true);
        loaded->kept.summary = detail == FOLD_ALL ? cJSON_Duplicate(summary, true) : NULL;
    }
    return run;
}

static void load_input(void *context, size_t index)
{
    struct loaded *loaded = context;
    const struct report_request *request = loaded->request;
    const struct input *input = &request->inputs[index];
    struct reader *reader;
    cJSON *summary = NULL;
    enum fold_detail detail = FOLD_TOTALS;
    if (reader_open(input, &request->window, &reader) == 0) {
        struct job_identity job = job_identity_decode(reader_header(reader));
        bool is_rank = job_identity_is_rank(&job);
        detail = loaded->totals_only ? FOLD_TOTALS : choose_detail(request, is_rank);
        bool wants_outline = detail != FOLD_TOTALS || (is_rank && !loaded->totals_only);
        if (!wants_outline) {
            reader_skip_outline(reader);
        }
        summary = reader_fold(reader, detail);
        if (!wants_outline) {
            cJSON_DeleteItemFromObjectCaseSensitive(summary, "outline");
        }
    }
    pool_wait_turn();
    struct job_run *run =
        summary ? add_run(loaded, index, reader_header(reader), summary, detail) : NULL;
    if (!run) {
        json_append(loaded->unreadable, json_text(input_name(input)));
    }
    pool_pass_turn();
    /* No window changes which files are one job. */
    if (run && run->facts.needs.windowed && request->input_count > 1 &&
        (request->window.from || request->window.to)) {
        input_measure(input, &run->whole_ns);
    }
    cJSON_Delete(summary);
    reader_close(reader);
}

/* Runs that turn out to have run beside others of their job need their outlines after all. */
static void load_missing_outlines(struct loaded *loaded)
{
    struct run_set *set = &loaded->set;
    for (size_t i = 0; i < set->count; i++) {
        struct job_run *run = set->runs[i];
        const struct launch *launch = &set->launches[run->launch];
        struct run_records records;
        if (!run->memory && !run_is_left_out(run) && (launch->has_company || launch->count > 1) &&
            choose_detail(loaded->request, launch->is_of_ranks) == FOLD_TOTALS &&
            read_again(loaded, run, FOLD_OUTLINE, &records)) {
            run_set_add_outline(set, run, records.summary);
            run_records_free(&records);
        }
    }
}

static void load(struct loaded *loaded, const struct report_request *request, bool totals_only)
{
    *loaded = (struct loaded){
        .request = request, .totals_only = totals_only, .unreadable = cJSON_CreateArray()};
    struct run_set *set = &loaded->set;
    set->expected_count = request->input_count;
    set->drops_evidence = !request->json;
    set->is_one_run = is_named_alone(request);
    pool_run(request->input_count, "reading file", load_input, loaded);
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
    tables = tables_create(NULL, 0);
    for (struct job_run **run = launch->runs; run < launch->runs + launch->count; run++) {
        struct run_records records;
        if ((with_nested || (*run)->standing == STANDING_COUNTED) &&
            read_again(loaded, *run, FOLD_OUTLINE, &records)) {
            tables_merge(tables, records.header, records.summary, SIDE_BY_SIDE);
            run_records_free(&records);
        }
    }
    return tables;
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
