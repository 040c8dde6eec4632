/* A list of jobs for scripts. CSV is the JSON's rows, flattened. */
#include "../csv_field.h"
#include "listing.h"

#include "timem/base/json_stream.h"

#include <string.h>

/* A member of a row, or one inside it, which then needs a name of its own. */
struct field {
    const char *key;
    const char *inner;
    const char *name;
};

static const struct field row_fields[] = {{.key = "file"},
                                          {.key = "job_id"},
                                          {.key = "step"},
                                          {.key = "name"},
                                          {.key = "user"},
                                          {.key = "account"},
                                          {.key = "partition"},
                                          {.key = "program"},
                                          {.key = "command_text"},
                                          {.key = "started_unix_ns"},
                                          {.key = "ranks"},
                                          {.key = "nodes"},
                                          {.key = "complete"},
                                          {"exit", "code", "exit_code"},
                                          {"exit", "signal", "exit_signal"},
                                          {.key = "t_ns"},
                                          {.key = "cpu_ns"},
                                          {"cpu_quality", "certainty", "cpu_certainty"},
                                          {.key = "idle_cpu_ns"},
                                          {.key = "memory_high_bytes"},
                                          {"efficiency", "cpu", "cpu_efficiency"},
                                          {"efficiency", "memory", "memory_efficiency"},
                                          {"efficiency", "time", "time_efficiency"},
                                          {"efficiency", "gpu", "gpu_efficiency"},
                                          {.key = "findings"},
                                          {0}};

static const struct field group_fields[] = {{.key = "key"},
                                            {.key = "jobs"},
                                            {.key = "failed"},
                                            {.key = "incomplete"},
                                            {.key = "without_grant"},
                                            {.key = "t_ns"},
                                            {.key = "cpu_ns"},
                                            {"cpu_quality", "certainty", "cpu_certainty"},
                                            {.key = "idle_cpu_ns"},
                                            {.key = "memory_high_bytes"},
                                            {"efficiency", "cpu", "cpu_efficiency"},
                                            {"efficiency", "memory", "memory_efficiency"},
                                            {"efficiency", "time", "time_efficiency"},
                                            {"efficiency", "gpu", "gpu_efficiency"},
                                            {.key = "findings"},
                                            {0}};

static void set_figures(cJSON *entry, const struct weights *weights, struct quality cpu_quality,
                        const struct efficiency *efficiency)
{
    json_set(entry, "t_ns", json_u64(weights->wall_ns));
    json_set(entry, "cpu_ns", json_u64(weights->cpu_ns));
    if (cpu_quality.certainty != CERTAINTY_EXACT) {
        json_set(entry, "cpu_quality", quality_create(cpu_quality));
    }
    json_set(entry, "idle_cpu_ns", json_u64(weights->idle_cpu_ns));
    json_set(entry, "memory_high_bytes", json_u64(weights->memory_bytes));
    json_set(entry, "efficiency", efficiency_create_json(efficiency));
}

static cJSON *create_row(const struct job_row *row)
{
    const struct loaded_run *run = row->run;
    const char *const texts[][2] = {
        {"file", run->path},     {"command_text", run->command}, {"program", run->program},
        {"user", run->user},     {"job_id", run->job.id},        {"step", run->job.step},
        {"name", run->job.name}, {"account", run->job.account},  {"partition", run->job.partition}};
    cJSON *entry = cJSON_CreateObject();
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
        json_set(entry, texts[i][0], json_text(texts[i][1]));
    }
    json_set(entry, "started_unix_ns",
             json_u64(run->started_unix_ns > 0 ? run->started_unix_ns : VALUE_UNKNOWN));
    json_set(entry, "ranks", json_u64(row->job->count));
    json_set(entry, "nodes", json_u64(row->node_count > 0 ? row->node_count : VALUE_UNKNOWN));
    json_set(entry, "complete", cJSON_CreateBool(row->complete));
    bool is_known = row->complete || ending_is_failure(&run->ending);
    json_set(entry, "exit",
             ending_create_exit(is_known ? &run->ending : &(struct ending){.code = -1}));
    set_figures(entry, &row->weights, row->cpu_quality, &row->efficiency);
    json_set(entry, "findings", findings_create_json(job_row_findings(row)));
    return entry;
}

static cJSON *create_group(const struct job_group *group)
{
    cJSON *entry = cJSON_CreateObject();
    json_set(entry, "key", json_text(group->key));
    json_set(entry, "jobs", json_u64(group->jobs));
    json_set(entry, "failed", json_u64(group->failed));
    json_set(entry, "incomplete", json_u64(group->incomplete));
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

static cJSON *create_series(const struct scaling *series)
{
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

/* Takes the tree. An item of a list gets a line. */
static bool write_tree(const struct report_request *request, struct json_stream *stream,
                       const char *key, cJSON *tree)
{
    stream->text.failed |= !tree;
    json_stream_raw(stream, key, key ? "" : "\n");
    json_print(&stream->text, tree);
    cJSON_Delete(tree);
    return report_write(request, &stream->text);
}

bool listing_write_json(const struct listing *listing, const struct report_request *request,
                        const cJSON *unreadable)
{
    struct json_stream stream = {0};
    cJSON *advice = needs_create_advice(&listing->needs);
    json_stream_open(&stream, NULL, '{');
    json_stream_text(&stream, "type", "runs");
    json_stream_tree(&stream, "unreadable", unreadable);
    bool ok = write_tree(request, &stream, "advice", advice ? advice : cJSON_CreateNull());
    if (request->by != JOB_KEY_NONE) {
        json_stream_open(&stream, "groups", '[');
        for (size_t i = 0; ok && i < listing->group_count; i++) {
            ok = write_tree(request, &stream, NULL, create_group(&listing->groups[i]));
        }
        json_stream_close(&stream, "\n]");
    }
    json_stream_open(&stream, "scaling", '[');
    for (size_t i = 0; ok && i < listing->series_count; i++) {
        ok = write_tree(request, &stream, NULL, create_series(&listing->series[i]));
    }
    json_stream_close(&stream, "\n]");
    json_stream_open(&stream, "runs", '[');
    for (size_t i = 0; ok && i < listing->count; i++) {
        ok = write_tree(request, &stream, NULL, create_row(&listing->rows[i]));
    }
    json_stream_close(&stream, "\n]}\n");
    ok = ok && report_write(request, &stream.text);
    text_free(&stream.text);
    return ok;
}

/* The only list is that of the findings, whose ids need no quotes. */
static void add_field(struct text *out, const cJSON *item, bool verbatim)
{
    if (cJSON_IsString(item)) {
        csv_field_add(out, item->valuestring, verbatim);
    } else if (cJSON_IsArray(item)) {
        for (const cJSON *finding = item->child; finding; finding = finding->next) {
            const char *id = json_get_text(finding, "id");
            text_printf(out, "%s%s", id ? id : "", finding->next ? " " : "");
        }
    } else if (item && !cJSON_IsNull(item)) {
        json_print(out, item);
    }
}

/* Takes the entry. */
static void add_line(struct text *out, const struct field *fields, cJSON *entry, bool verbatim)
{
    out->failed |= !entry;
    for (const struct field *field = fields; field->key; field++) {
        const cJSON *item = json_get(entry, field->key);
        add_field(out, field->inner ? json_get(item, field->inner) : item, verbatim);
        text_add(out, field[1].key ? "," : "\r\n");
    }
    cJSON_Delete(entry);
}

bool listing_write_csv(const struct listing *listing, const struct report_request *request)
{
    bool of_groups = request->by != JOB_KEY_NONE;
    const struct field *fields = of_groups ? group_fields : row_fields;
    struct text out = {0};
    for (const struct field *field = fields; field->key; field++) {
        text_printf(&out, "%s%s", field->name ? field->name : field->key,
                    field[1].key ? "," : "\r\n");
    }
    bool ok = true;
    for (size_t i = 0; ok && i < (of_groups ? listing->group_count : listing->count); i++) {
        add_line(&out, fields,
                 of_groups ? create_group(&listing->groups[i]) : create_row(&listing->rows[i]),
                 request->verbatim);
        ok = report_write(request, &out);
    }
    text_free(&out);
    return ok;
}
