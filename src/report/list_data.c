/* What the report of a list of jobs holds for scripts. */
#include "parts.h"

static void set_figures(cJSON *entry, const struct weights *weights, struct quality cpu_quality,
                        const struct efficiency *efficiency)
{
    json_set(entry, "t_ns", json_u64(weights->wall_ns));
    json_set(entry, "cpu_ns", json_u64(weights->cpu_ns));
    if (cpu_quality.certainty != CERTAINTY_EXACT) {
        json_set(entry, "cpu_quality", quality_create(cpu_quality));
    }
    json_set(entry, "idle_cpu_ns", json_u64(weights->idle_cpu_ns));
    json_set(entry, "idle_memory_byte_seconds", json_real(weights->idle_memory_byte_seconds));
    json_set(entry, "idle_gpu_ns", json_u64(weights->idle_gpu_ns));
    json_set(entry, "memory_high_bytes", json_u64(weights->memory_bytes));
    json_set(entry, "efficiency", efficiency_create_json(efficiency));
}

cJSON *report_create_row(const struct job_row *row)
{
    const struct job_run *run = row->run;
    const char *const texts[][2] = {{"file", run->path},
                                    {"command_text", run->command},
                                    {"program", run->program},
                                    {"user", run->user},
                                    {"job_id", run->job.id},
                                    {"step", row->launches.count > 1 ? NULL : run->job.step},
                                    {"name", run->job.name},
                                    {"account", run->job.account},
                                    {"partition", run->job.partition}};
    cJSON *entry = cJSON_CreateObject();
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
        json_set(entry, texts[i][0], json_text(texts[i][1]));
    }
    json_set(entry, "started_unix_ns",
             json_u64(row->started_unix_ns > 0 ? row->started_unix_ns : VALUE_UNKNOWN));
    json_set(entry, "ranks", json_u64(row->found));
    json_set(entry, "nodes", json_u64(row->node_count > 0 ? row->node_count : VALUE_UNKNOWN));
    json_set(entry, "complete", cJSON_CreateBool(row->incomplete == 0 && row->missing == 0));
    json_set(entry, "exit", ending_create_exit(&row->ending));
    struct weights weights = job_row_weights(row);
    set_figures(entry, &weights, row->cpu_quality, &row->efficiency);
    json_set(entry, "findings", findings_create_json(&row->findings));
    json_set(entry, "attempt", json_u64(run->job.attempt));
    json_set(entry, "attempts", json_u64(row->attempt_count));
    json_set(entry, "steps", json_u64(row->launches.count));
    json_set(entry, "array_id", json_text(run->job.array_id));
    json_set(entry, "array_task", json_text(run->job.array_task));
    json_set(entry, "input_bytes", json_u64(run->input_bytes));
    return entry;
}

cJSON *report_create_group(const struct job_group *group)
{
    cJSON *entry = cJSON_CreateObject();
    json_set(entry, "key", json_text(group->key));
    json_set(entry, "jobs", json_u64(group->jobs));
    json_set(entry, "failed", json_u64(group->failed));
    json_set(entry, "incomplete", json_u64(group->incomplete));
    json_set(entry, "unknown", json_u64(group->unknown));
    json_set(entry, "without_grant", json_u64(group->without_grant));
    set_figures(entry, &group->weights, group->cpu_quality, &group->efficiency);
    cJSON *findings = json_set(entry, "findings", cJSON_CreateArray());
    for (size_t i = 0; i < group->findings.count; i++) {
        cJSON *finding = json_append(findings, cJSON_CreateObject());
        json_set(finding, "id", json_text(group->findings.entries[i]->key));
        json_set(finding, "jobs", json_u64(group->findings.entries[i]->sum));
    }
    return entry;
}

static cJSON *create_series_at(const void *list, size_t index)
{
    const struct scaling_series *series = (const struct scaling_series *)list + index;
    cJSON *entry = cJSON_CreateObject();
    json_set(entry, "command_text", json_text(series->points->run->command));
    cJSON *points = json_set(entry, "points", cJSON_CreateArray());
    for (size_t i = 0; i < series->count; i++) {
        const struct scaling_point *point = &series->points[i];
        cJSON *item = json_append(points, cJSON_CreateObject());
        json_set(item, "ranks", json_u64(point->ranks));
        json_set(item, "threads", json_u64(point->threads));
        json_set(item, "runs", json_u64(point->runs));
        json_set(item, "t_ns", json_u64(point->wall_ns));
        json_set(item, "speedup", json_real(point->speedup));
        json_set(item, "efficiency", json_real(point->efficiency));
    }
    return entry;
}

static cJSON *create_row_at(const void *list, size_t index)
{
    return report_create_row((const struct job_row *)list + index);
}

static cJSON *create_group_at(const void *list, size_t index)
{
    return report_create_group((const struct job_group *)list + index);
}

void report_add_list_data(struct document *document, const struct job_list *list, enum job_key by)
{
    document_data(document, "type", json_text("runs"));
    document_data(document, "advice", needs_create_advice(&list->needs));
    if (by != JOB_KEY_NONE) {
        document_add(document, BLOCK_DATA, "groups")->items =
            (struct block_items){create_group_at, list->groups, list->group_count};
    }
    document_add(document, BLOCK_DATA, "scaling")->items =
        (struct block_items){create_series_at, list->scaling.series, list->scaling.count};
    document_add(document, BLOCK_DATA, "runs")->items =
        (struct block_items){create_row_at, list->rows, list->count};
}
