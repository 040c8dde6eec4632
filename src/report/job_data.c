/* What a job's report holds for scripts: its summary record, and what was worked out from it. */
#include "parts.h"

#include "timem/report/figures.h"

#include <string.h>

/* A header can claim any size. */
#define MISSING_LISTED 100000

static void set_rank(cJSON *object, const char *rank_key, const char *host_key,
                     const struct job_run *run)
{
    json_set(object, rank_key, json_u64(run->job.rank));
    json_set(object, host_key, json_text(run->host));
}

static void add_spreads(cJSON *across, const struct job *job)
{
    for (size_t column = 0; column < layout_count(&job->set->columns.layout); column++) {
        const struct column *described = layout_column(&job->set->columns.layout, column);
        const struct spread *spread = &job->spreads[column];
        if (spread->count == 0 || json_get(across, described->name)) {
            continue;
        }
        cJSON *row = json_object_at(across, described->name);
        json_set(row, "min", json_u64(spread->min->values[column]));
        json_set(row, "median", json_real(spread->median));
        json_set(row, "mean", json_real(spread->mean));
        json_set(row, "max", json_u64(spread->max->values[column]));
        json_set(row, "sum", json_u64(described->scope != SCOPE_JOB ? VALUE_UNKNOWN : spread->sum));
        set_rank(row, "min_rank", "min_host", spread->min);
        set_rank(row, "max_rank", "max_host", spread->max);
        json_set(row, "imbalance", json_real(spread->imbalance));
        json_set(row, "ranks", json_u64(spread->count));
        if (spread->quality.certainty != CERTAINTY_EXACT) {
            json_set(row, "quality", quality_create(spread->quality));
        }
    }
}

static void add_shares(cJSON *list, const struct job *job)
{
    for (size_t i = 0; i < job->share_count; i++) {
        const struct share *share = &job->shares[i];
        const struct column *column = layout_column(&job->set->columns.layout, share->column);
        const struct origin *origin = &share->run->origins[share->column];
        cJSON *entry = json_append(list, cJSON_CreateObject());
        json_set(entry, "name", json_text(column->name));
        json_set(entry, "scope", json_text(scope_name(column->scope)));
        json_set(entry, "host", json_text(share->run->host));
        json_set(entry, "instance", json_text(column->instance));
        json_set(entry, "uuid", json_text(origin->owner_is_uuid ? origin->owner : NULL));
        json_set(entry, "ranks", json_u64(share->rank_count));
        json_set(entry, "value", json_u64(share->value));
    }
}

/* Ranks are numbered within a step, so of several steps only the count is given. */
static void add_missing(cJSON *ranks, const struct job *job)
{
    json_set(ranks, "missing_count", json_u64(job->row.missing));
    cJSON *missing = json_set(ranks, "missing", cJSON_CreateArray());
    size_t cursor = 0;
    size_t listed = 0;
    for (uint64_t rank, last;
         !job->steps && launch_next_missing(job->row.main, &cursor, &rank, &last);) {
        for (; rank <= last && listed < MISSING_LISTED; rank++, listed++) {
            json_append(missing, json_u64(rank));
        }
    }
}

static cJSON *append_run(cJSON *list, const struct job_run *run)
{
    cJSON *entry = json_append(list, cJSON_CreateObject());
    set_rank(entry, "rank", "host", run);
    json_set(entry, "file", json_text(run->path));
    return entry;
}

static void add_ranks(cJSON *ranks, const struct job *job)
{
    json_set(ranks, "found", json_u64(job->count));
    add_missing(ranks, job);
    cJSON *failed = json_set(ranks, "failed", cJSON_CreateArray());
    cJSON *incomplete = json_set(ranks, "incomplete", cJSON_CreateArray());
    cJSON *duplicate = json_set(ranks, "duplicate", cJSON_CreateArray());
    for (size_t i = 0; i < job->count + job->left_out_count; i++) {
        const struct job_run *run = job->runs[i];
        if (run_is_left_out(run)) {
            append_run(duplicate, run);
        } else if (ending_is_failure(&run->ending)) {
            json_set(append_run(failed, run), "exit", ending_create_exit(&run->ending));
        } else if (!run->ending.is_complete) {
            append_run(incomplete, run);
        }
    }
}

static void add_nodes(cJSON *nodes, const struct job *job)
{
    for (size_t i = 0; i < job->node_count; i++) {
        const struct node *node = &job->nodes[i];
        cJSON *entry = json_append(nodes, cJSON_CreateObject());
        json_set(entry, "host", json_text(node->host));
        json_set(entry, "ranks", json_u64(node->rank_count));
        json_set(entry, "rss_bytes", json_u64(node->peak.bytes));
        json_set(entry, "unix_ns",
                 json_u64(node->peak.unix_ns > 0 ? node->peak.unix_ns : VALUE_UNKNOWN));
        json_set(entry, "exact", cJSON_CreateBool(node->peak.exact));
        json_set(entry, "simultaneous", cJSON_CreateBool(node->peak.simultaneous));
    }
}

static cJSON *add_member(struct document *document, const char *key, cJSON *member)
{
    document_data(document, key, member);
    return member;
}

static void add_runs(struct document *document, const struct job *job)
{
    const struct job_identity *first = &job->row.main->runs[0]->job;
    cJSON *identity = add_member(document, "job", cJSON_CreateObject());
    json_set(identity, "id", json_text(first->id));
    json_set(identity, "step", json_text(job->steps ? NULL : first->step));
    json_set(identity, "size", json_u64(first->size));
    json_set(identity, "launcher", json_text(first->launcher));
    json_set(identity, "name", json_text(first->name));
    json_set(identity, "account", json_text(first->account));
    json_set(identity, "partition", json_text(first->partition));
    json_set(identity, "attempts", json_u64(job->row.attempt_count));
    cJSON *steps = add_member(document, "steps", cJSON_CreateArray());
    for (size_t i = 0; job->steps && i < job->row.launches.count; i++) {
        json_append(steps, report_create_row(&job->steps[i]));
    }
    add_ranks(add_member(document, "ranks", cJSON_CreateObject()), job);
    add_spreads(add_member(document, "across_ranks", cJSON_CreateObject()), job);
    add_shares(add_member(document, "shared", cJSON_CreateArray()), job);
    add_nodes(add_member(document, "nodes", cJSON_CreateArray()), job);
}

static void add_run(struct document *document, const struct run_view *view)
{
    document_data(document, "header", cJSON_Duplicate(view->header, true));
    document_data(document, "derived", figures_create(&view->totals, view));
    const cJSON *stored = json_get(view->summary, "phases");
    cJSON *phases = add_member(document, "phases",
                               stored ? cJSON_Duplicate(stored, true) : cJSON_CreateArray());
    for (cJSON *phase = phases ? phases->child : NULL; phase; phase = phase->next) {
        struct sample totals;
        summary_get_totals(phase, &view->layout, &totals);
        json_set(phase, "peak_memory_bytes", json_u64(figure_peak_memory(&totals)));
        json_set(phase, "derived", figures_create(&totals, view));
    }
}

void report_add_job_data(struct document *document, const struct job *job)
{
    const struct run_view *view = &job->view;
    /* The outline is for drawing; a script gets the history from `export`. */
    for (const cJSON *member = view->summary->child; member; member = member->next) {
        if (strcmp(member->string, "outline") != 0) {
            document_data(document, member->string, cJSON_Duplicate(member, true));
        }
    }
    bool is_lone = job_is_lone_run(job);
    if (is_lone) {
        add_run(document, view);
    } else {
        add_runs(document, job);
    }
    document_data(document, "findings", findings_create_json(&job->row.findings));
    document_data(document, "efficiency", efficiency_create_json(&job->row.efficiency));
    if (!is_lone || !view->is_window) {
        document_data(document, "advice", needs_create_advice(&job->facts.needs));
    }
}
