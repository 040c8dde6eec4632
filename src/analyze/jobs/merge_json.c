#include "merge.h"

/* A header can claim any size. */
#define MISSING_LISTED 100000

static void set_rank(cJSON *object, const char *rank_key, const char *host_key,
                     const struct loaded_run *run)
{
    json_set(object, rank_key, json_u64(run->job.rank));
    json_set(object, host_key, json_text(run->host));
}

static void add_spreads(cJSON *across, const struct merge *merge)
{
    for (size_t column = 0; column < layout_count(merge->layout); column++) {
        const struct column *described = layout_column(merge->layout, column);
        const struct spread *spread = &merge->spreads[column];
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

static void add_totals(cJSON *summary, const struct merge *merge)
{
    cJSON *totals = json_object_at(summary, "totals");
    cJSON *counters = cJSON_CreateObject();
    for (size_t column = 0; column < layout_count(merge->layout); column++) {
        const struct column *described = layout_column(merge->layout, column);
        if (!merge->layout->has[column] || runs_column_is_derived(column)) {
            continue;
        }
        const char *name = described->name;
        const struct spread *spread = &merge->spreads[column];
        json_set(described->is_event ? counters : totals, name, json_u64(spread->total));
        if (spread->total == VALUE_UNKNOWN) {
            summary_set_unavailable(summary, name, merge_total_quality(merge, column).reason);
        } else if (spread->shortfall) {
            summary_set_lower_bound(summary, name, spread->shortfall);
        }
    }
    json_set(totals, "counters", counters);
}

static void add_shares(cJSON *list, const struct merge *merge)
{
    for (size_t i = 0; i < merge->shares.count; i++) {
        const struct share *share = merge->shares.entries[i]->data;
        const struct column *column = layout_column(merge->layout, share->column);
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

static void add_missing(cJSON *ranks, const struct merge *merge)
{
    json_set(ranks, "missing_count", json_u64(merge->missing));
    cJSON *missing = json_set(ranks, "missing", cJSON_CreateArray());
    size_t cursor = 0;
    size_t listed = 0;
    for (uint64_t rank, last; merge_next_missing(merge, &cursor, &rank, &last);) {
        for (; rank <= last && listed < MISSING_LISTED; rank++, listed++) {
            json_append(missing, json_u64(rank));
        }
    }
}

static cJSON *append_run(cJSON *list, const struct loaded_run *run)
{
    cJSON *entry = json_append(list, cJSON_CreateObject());
    set_rank(entry, "rank", "host", run);
    json_set(entry, "file", json_text(run->path));
    return entry;
}

static void add_ranks(cJSON *ranks, const struct merge *merge)
{
    const struct job_runs *job = merge->job;
    json_set(ranks, "found", json_u64(job->count));
    add_missing(ranks, merge);
    cJSON *failed = json_set(ranks, "failed", cJSON_CreateArray());
    cJSON *incomplete = json_set(ranks, "incomplete", cJSON_CreateArray());
    cJSON *duplicate = json_set(ranks, "duplicate", cJSON_CreateArray());
    for (size_t i = 0; i < job->count + job->duplicate_count; i++) {
        const struct loaded_run *run = job->runs[i];
        if (run->duplicate) {
            append_run(duplicate, run);
        } else if (ending_is_failure(&run->ending)) {
            json_set(append_run(failed, run), "exit", ending_create_exit(&run->ending));
        } else if (!run->ending.is_complete) {
            append_run(incomplete, run);
        }
    }
}

static void add_nodes(cJSON *nodes, const struct merge *merge)
{
    for (size_t i = 0; i < merge->node_count; i++) {
        const struct node *node = &merge->nodes[i];
        cJSON *entry = json_append(nodes, cJSON_CreateObject());
        json_set(entry, "host", json_text(node->host));
        json_set(entry, "ranks", json_u64(node->rank_count));
        json_set(entry, "rss_bytes", json_u64(node->peak.level));
        json_set(entry, "unix_ns",
                 json_u64(node->peak.unix_ns > 0 ? node->peak.unix_ns : VALUE_UNKNOWN));
        json_set(entry, "exact", cJSON_CreateBool(node->exact));
        json_set(entry, "simultaneous", cJSON_CreateBool(node->simultaneous));
    }
}

/* That of the first rank to fail; nulls if none did but some are not known to have ended. */
static cJSON *create_exit(const struct merge *merge)
{
    if (merge->first_to_fail) {
        return ending_create_exit(&merge->first_to_fail->ending);
    }
    const struct ending unknown = {.code = -1};
    return ending_create_exit(merge->missing || merge->incomplete ? &unknown
                                                                  : &merge->job->runs[0]->ending);
}

cJSON *merge_create_summary(const struct runs *runs, const struct merge *merge)
{
    cJSON *summary = cJSON_CreateObject();
    json_set(summary, "type", json_text("summary"));
    json_set(summary, "complete", cJSON_CreateBool(merge->missing == 0 && merge->incomplete == 0));
    json_set(summary, "exit", create_exit(merge));
    json_object_at(summary, "totals");
    json_set(summary, "quality", cJSON_Duplicate(runs->tables.quality, true));
    add_totals(summary, merge);
    return summary;
}

void merge_describe(cJSON *summary, const struct merge *merge)
{
    const struct loaded_run *first = merge->job->runs[0];
    cJSON *job = json_object_at(summary, "job");
    json_set(job, "id", json_text(first->job.id));
    json_set(job, "step", json_text(first->job.step));
    json_set(job, "size", json_u64(first->job.size));
    json_set(job, "launcher", json_text(first->job.launcher));
    json_set(job, "name", json_text(first->job.name));
    json_set(job, "account", json_text(first->job.account));
    json_set(job, "partition", json_text(first->job.partition));
    add_ranks(json_object_at(summary, "ranks"), merge);
    add_spreads(json_object_at(summary, "across_ranks"), merge);
    add_shares(json_set(summary, "shared", cJSON_CreateArray()), merge);
    add_nodes(json_set(summary, "nodes", cJSON_CreateArray()), merge);
    json_set(summary, "findings", findings_create_json(&merge->findings));
    json_set(summary, "efficiency", efficiency_create_json(&merge->facts.efficiency));
}
