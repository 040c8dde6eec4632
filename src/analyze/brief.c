#include "brief.h"

#include "digest.h"
#include "timem/base/array.h"
#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/model/attachment.h"
#include "timem/model/records.h"
#include "timem/report/screen.h"

#include <inttypes.h>
#include <stdlib.h>

void brief_add_context(struct brief *brief, const char *label, const char *value)
{
    if (value) {
        table_cell(&brief->context, "%s", label);
        table_cell(&brief->context, "%s", value);
    }
}

void brief_add_start(struct brief *brief, uint64_t unix_ns)
{
    char date[64];
    struct tm fields;
    if (unix_ns > 0 && unix_ns != VALUE_UNKNOWN &&
        localtime_r(&(time_t){(time_t)(unix_ns / NS_PER_S)}, &fields) &&
        strftime(date, sizeof date, "%F %T %Z", &fields)) {
        brief_add_context(brief, "Started", date);
    }
}

void brief_add_placement(struct brief *brief, const struct job *job)
{
    brief_add_context(brief, "Job", job->id);
    brief_add_context(brief, "Step", job->id ? job->step : NULL);
    brief_add_context(brief, "Name", job->name);
    brief_add_context(brief, "Account", job->account);
    brief_add_context(brief, "Partition", job->partition);
    brief_add_context(brief, "Launcher", job->launcher);
}

void brief_add_findings(struct brief *brief, const struct findings *findings, const char *file)
{
    cJSON *list = findings_create_json(findings);
    brief->failed |= findings->failed || !list;
    while (list && list->child) {
        cJSON *finding = json_append(brief->findings, cJSON_DetachItemFromArray(list, 0));
        json_set(finding, "file", json_text(file));
    }
    cJSON_Delete(list);
}

void brief_set_figures(struct brief *brief, const struct facts *facts, struct quality cpu_quality)
{
    brief->has_figures = true;
    brief->needs = facts->needs;
    brief->efficiency = facts->efficiency;
    brief->cpu_ns = facts->cpu_ns;
    brief->cpu_quality = (struct quality){.certainty = cpu_quality.certainty};
}

static void add_run_context(struct brief *brief, const struct run_view *view)
{
    const cJSON *window = json_get(view->summary, "window");
    if (window) {
        table_cell(&brief->context, "Window");
        table_cell(&brief->context, "%s to %s",
                   human_duration(json_get_real(window, "from_ns")).text,
                   human_duration(json_get_real(window, "to_ns")).text);
    }
    brief_add_start(brief, json_get_u64(view->header, "started_unix_ns"));
    if (attachment_is_in(view->header)) {
        struct text before = {0};
        attachment_print(&before, view->header);
        brief_add_context(brief, "Attached", text_string(&before));
        text_free(&before);
    }
    brief_add_context(brief, "Host", json_get_text(view->header, "host"));
    brief_add_context(brief, "User", json_get_text(view->header, "user"));
    brief_add_context(brief, "Folder", json_get_text(view->header, "cwd"));
    brief_add_placement(brief, &view->job);
    if (job_is_rank(&view->job)) {
        table_cell(&brief->context, "Rank");
        table_cell(&brief->context, "%" PRIu64, view->job.rank);
    }
    const cJSON *threading = json_get(view->header, "threading");
    for (const cJSON *item = cJSON_IsObject(threading) ? threading->child : NULL; item;
         item = item->next) {
        brief_add_context(brief, item->string, cJSON_GetStringValue(item));
    }
}

void brief_note_run(struct brief *brief, const struct digest *digest)
{
    if (!brief) {
        return;
    }
    const struct run_view *view = &digest->view;
    struct screen screen = {.view = view, .facts = &digest->facts, .findings = &digest->findings};
    header_print_command(&brief->command, view->header);
    ending_print(&brief->outcome, &view->ending);
    brief->is_amiss = !view->ending.is_complete || ending_is_failure(&view->ending);
    add_run_context(brief, view);
    brief_add_findings(brief, &digest->findings, NULL);
    brief_set_figures(brief, &digest->facts, run_view_cpu_quality(view));
    if (!view->is_window) {
        needs_print_run_advice(&brief->request, view);
    }
    screen_print_notes(&brief->notes, &screen);
}

static void keep_table(void *context, struct table *table)
{
    struct brief *brief = context;
    if (ARRAY_RESERVE(brief->tables, brief->table_capacity, brief->table_count + 1)) {
        brief->tables[brief->table_count++] = *table;
        *table = (struct table){0};
    } else {
        brief->failed = true;
    }
}

bool brief_read(struct brief *brief, const struct report_request *request)
{
    size_t length;
    struct report_request summary = *request;
    summary.out = open_memstream(&brief->text, &length);
    summary.output_path = NULL;
    summary.brief = brief;
    brief->findings = cJSON_CreateArray();
    brief->memory_scope = "";
    enum report_status status = REPORT_OK;
    if (summary.out) {
        table_keep_printed(keep_table, brief);
        bool is_many = summary.input_count > 1 || request_wants_list(&summary);
        status = is_many ? report_summary_many(&summary) : report_summary(&summary);
        table_keep_printed(NULL, NULL);
    }
    brief->failed |= !summary.out || fclose(summary.out) != 0 || !brief->findings ||
                     brief->command.failed || brief->outcome.failed || brief->request.failed ||
                     brief->notes.failed || brief->context.failed || brief->context.cells.failed;
    if (brief->failed) {
        log_error("out of memory");
    }
    return !brief->failed && status != REPORT_TROUBLE;
}

void brief_free(struct brief *brief)
{
    for (size_t i = 0; i < brief->table_count; i++) {
        table_free(&brief->tables[i]);
    }
    text_free(&brief->command);
    text_free(&brief->outcome);
    text_free(&brief->request);
    text_free(&brief->notes);
    table_free(&brief->context);
    cJSON_Delete(brief->findings);
    free(brief->ranks);
    free(brief->tables);
    free(brief->text);
}
