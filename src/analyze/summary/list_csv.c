/* A list of jobs as CSV: the rows of its JSON, flattened. */
#include "list_csv.h"

#include "../common/csv_field.h"
#include "timem/report/report.h"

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
                                          {.key = "attempts"},
                                          {.key = "steps"},
                                          {.key = "array_id"},
                                          {.key = "array_task"},
                                          {.key = "input_bytes"},
                                          {.key = "idle_memory_byte_seconds"},
                                          {.key = "idle_gpu_ns"},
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
                                            {.key = "unknown"},
                                            {.key = "idle_memory_byte_seconds"},
                                            {.key = "idle_gpu_ns"},
                                            {0}};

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
    for (const struct field *field = fields; field->key; field++) {
        const cJSON *item = json_get(entry, field->key);
        add_field(out, field->inner ? json_get(item, field->inner) : item, verbatim);
        text_add(out, field[1].key ? "," : "\r\n");
    }
    cJSON_Delete(entry);
}

bool list_write_csv(const struct job_list *list, const struct report_request *request)
{
    bool of_groups = request->by != JOB_KEY_NONE;
    const struct field *fields = of_groups ? group_fields : row_fields;
    struct text out = {0};
    for (const struct field *field = fields; field->key; field++) {
        text_printf(&out, "%s%s", field->name ? field->name : field->key,
                    field[1].key ? "," : "\r\n");
    }
    bool ok = true;
    for (size_t i = 0; ok && i < (of_groups ? list->group_count : list->count); i++) {
        add_line(&out, fields,
                 of_groups ? report_create_group(&list->groups[i])
                           : report_create_row(&list->rows[i]),
                 request->verbatim);
        ok = report_write(request, &out);
    }
    text_free(&out);
    return ok;
}
