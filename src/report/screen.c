#include "timem/report/screen.h"

#include "timem/base/clock.h"
#include "timem/base/wording.h"
#include "timem/model/attachment.h"
#include "timem/report/sections.h"
#include "timem/report/text_report.h"

#include <inttypes.h>
#include <string.h>

#define COMMAND_WIDTH_MAX 200
#define REQUEST_INDENT 4

static void add_text(struct text *out, const char *before, const char *text)
{
    if (text) {
        text_add(out, before);
        text_add_printable(out, text);
    }
}

/* A folder's last names say the most. */
static void add_folder(struct text *out, size_t line, const char *folder, bool whole)
{
    struct text name = {0};
    text_add_printable(&name, folder);
    size_t room =
        u64_excess(SCREEN_COLUMNS, wording_width(text_string(out) + line) + strlen(" in "));
    const char *tail = text_string(&name);
    if (whole || wording_width(tail) <= room) {
        text_printf(out, " in %s", tail);
    } else {
        while (tail && wording_width(tail) + strlen("...") > room) {
            tail = *tail ? strchr(tail + 1, '/') : NULL;
        }
        add_text(out, " in ...", tail);
    }
    text_free(&name);
}

static void print_start(struct text *out, const struct screen *screen)
{
    const cJSON *header = screen->view->header;
    uint64_t started_ns = json_get_u64(header, "started_unix_ns");
    char date[64];
    struct tm fields;
    if (started_ns == VALUE_UNKNOWN ||
        !localtime_r(&(time_t){(time_t)(started_ns / NS_PER_S)}, &fields) ||
        !strftime(date, sizeof date, "%F %T %Z", &fields)) {
        return;
    }
    size_t line = out->length;
    text_printf(out, "Started   %s", date);
    add_text(out, " on ", json_get_text(header, "host"));
    if (json_get_text(header, "cwd")) {
        add_folder(out, line, json_get_text(header, "cwd"), screen->all);
    }
    text_add(out, "\n");
    wording_wrap(out, line, SCREEN_COLUMNS, SCREEN_LABEL_WIDTH);
}

static void print_job(struct text *out, const struct job *job)
{
    if (!job->id && !job_is_rank(job)) {
        return;
    }
    size_t line = out->length;
    text_add(out, "Job       ");
    add_text(out, "", job->id);
    add_text(out, ".", job->id ? job->step : NULL);
    if (job->id && job->name) {
        add_text(out, " (", job->name);
        text_add(out, ")");
    }
    if (job_is_rank(job)) {
        text_printf(out, "%srank %" PRIu64, job->id ? ", " : "", job->rank);
    }
    if (job_is_rank(job) && job->size != VALUE_UNKNOWN) {
        text_printf(out, " of %" PRIu64, job->size);
    }
    add_text(out, ", under ", job->launcher);
    text_add(out, "\n");
    wording_wrap(out, line, SCREEN_COLUMNS, SCREEN_LABEL_WIDTH);
}

static void print_signals(struct text *out, const cJSON *signals)
{
    for (const cJSON *item = cJSON_IsObject(signals) ? signals->child : NULL; item;
         item = item->next) {
        text_add(out, item == signals->child ? "Signals   " : ", ");
        text_add_printable(out, item->string);
        if (json_as_real(item) > 1) {
            text_printf(out, " (%.0fx)", json_as_real(item));
        }
        text_add(out, item->next ? "" : "\n");
    }
}

static void print_run(struct text *out, const struct screen *screen)
{
    const struct run_view *view = screen->view;
    text_add(out, screen->colour ? "Command   \033[1m" : "Command   ");
    size_t start = out->length;
    header_print_command(out, view->header);
    wording_shorten(out, start,
                    screen->all ? COMMAND_WIDTH_MAX : SCREEN_COLUMNS - SCREEN_LABEL_WIDTH);
    text_add(out, screen->colour ? "\033[0m\n" : "\n");
    print_start(out, screen);
    print_job(out, &view->job);
    if (attachment_is_in(view->header)) {
        start = out->length;
        text_add(out, "Attached  ");
        attachment_print(out, view->header);
        text_add(out, "\n");
        wording_wrap(out, start, SCREEN_COLUMNS, SCREEN_LABEL_WIDTH);
    }

    bool is_red = screen->colour && (!view->ending.is_complete || ending_is_failure(&view->ending));
    text_add(out, is_red ? "Result    \033[1;31m" : "Result    ");
    ending_print(out, &view->ending);
    text_add(out, is_red ? "\033[0m\n" : "\n");
    print_signals(out, json_get(view->summary, "signals"));
    const cJSON *window = json_get(view->summary, "window");
    if (window) {
        text_printf(out, "Window    %s to %s\n",
                    human_duration(json_get_real(window, "from_ns")).text,
                    human_duration(json_get_real(window, "to_ns")).text);
    }
}

struct text *screen_next_part(struct text *out)
{
    if (out->length >= 2 && strcmp(out->data + out->length - 2, "\n\n") != 0) {
        text_add(out, "\n");
    }
    return out;
}

void screen_finish(struct text *out)
{
    if (!out->failed && out->length >= 2 && strcmp(out->data + out->length - 2, "\n\n") == 0) {
        text_truncate(out, out->length - 1);
    }
}

void screen_print_top(struct text *out, const struct screen *screen)
{
    print_run(out, screen);
    size_t start = screen_next_part(out)->length;
    findings_print(out, screen->findings, "", SEVERITY_NOTE);
    wording_wrap(out, start, SCREEN_COLUMNS, 0);
    start = screen_next_part(out)->length;
    efficiency_print(out, "Used      ", &screen->facts->efficiency, screen->facts->needs.wall_ns);
    screen_print_usage(out, screen);
    wording_wrap(out, start, SCREEN_COLUMNS, SCREEN_LABEL_WIDTH);
}

void screen_wrap_request(struct text *out, size_t start)
{
    const char *line = text_string(out) + start;
    const char *flags = strstr(line, ": --");
    size_t length = strcspn(line, "\n");
    if (!out->failed && length > SCREEN_COLUMNS && flags && flags < line + length) {
        struct text rest = {0};
        text_add(&rest, flags + strlen(": "));
        text_truncate(out, start + (size_t)(flags - line));
        text_printf(out, ":\n%*s%s", REQUEST_INDENT, "", text_string(&rest));
        out->failed |= rest.failed;
        text_free(&rest);
    }
    wording_wrap(out, start, SCREEN_COLUMNS, 2 * REQUEST_INDENT);
}

void screen_print_request(struct text *out, const struct screen *screen)
{
    size_t start = out->length;
    if (!screen->view->is_window) {
        needs_print_run_advice(out, screen->view);
    }
    screen_wrap_request(out, start);
}

/* The notes that timem printed, less their prefix and what this screen has said already. */
void screen_print_notes(struct text *out, const struct screen *screen)
{
    size_t start = out->length;
    cJSON *rest = cJSON_CreateObject();
    cJSON *quality = json_set(rest, "quality",
                              cJSON_Duplicate(json_get(screen->view->summary, "quality"), true));
    if (json_get_i64(quality, "throttled", 0) == 0) {
        cJSON_DeleteItemFromObjectCaseSensitive(quality, "missed");
    }
    struct text prefix = {0};
    struct text lines = {0};
    text_report_prefix(&prefix, screen->view->header);
    text_report_notes(&lines, screen->view->header, rest);
    for (const char *line = text_string(&lines); *line;) {
        line += strncmp(line, text_string(&prefix), prefix.length) == 0 ? prefix.length : 0;
        size_t length = strcspn(line, "\n");
        text_printf(out, "Note      %.*s\n", (int)length, line);
        line += length + (line[length] == '\n');
    }
    const cJSON *notes = json_get(quality, "notes");
    for (const cJSON *note = notes ? notes->child : NULL; note; note = note->next) {
        if (cJSON_IsString(note)) {
            text_add(out, "Note      ");
            text_add_printable(out, note->valuestring);
            text_add(out, "\n");
        }
    }
    wording_wrap(out, start, SCREEN_COLUMNS, SCREEN_LABEL_WIDTH);
    text_free(&prefix);
    text_free(&lines);
    cJSON_Delete(rest);
}

void screen_print_records(struct text *out, const cJSON *header, const cJSON *summary, bool colour)
{
    struct run_view view;
    run_view_decode(&view, header, summary);
    struct facts facts = facts_of_run(&view);
    struct findings findings = {0};
    findings_add(&findings, &facts);
    struct screen screen = {
        .view = &view, .facts = &facts, .findings = &findings, .colour = colour};
    screen_print_top(out, &screen);
    screen_print_columns(screen_next_part(out), &screen);
    screen_print_request(screen_next_part(out), &screen);
    sections_print(screen_next_part(out), summary);
    screen_print_notes(screen_next_part(out), &screen);
    screen_finish(out);
    findings_free(&findings);
}
