/* One self-contained page: the verdict, the picture as JSON, and the scripts in page/ that draw it.
 */
#include "../summary/summary.h"
#include "html_report.h"
#include "render.h"

#include "timem/report/render.h"

#include <math.h>
#include <string.h>

/* The rows of a list in the summary as text. */
#define TEXT_JOBS 100

/* Made by embed.sh. */
#include "src/analyze/plot/page.inc"

const bool html_available = sizeof dygraphs_script > 1;

const struct medium html_medium = {.detail = DETAIL_FULL,
                                   .heat_rows = 128,
                                   .heat_columns = 400,
                                   .shares_charts = true,
                                   .draws_flame = true,
                                   .draws_timeline = true,
                                   .has_verdict = true};

/* Without '<', nothing in the data can end its element. */
static void print_text(struct text *out, const char *string)
{
    struct text printable = {0};
    text_add_printable(&printable, string);
    text_add(out, "\"");
    for (const char *at = text_string(&printable); *at; at++) {
        size_t plain = strcspn(at, "<\"\\");
        text_add_bytes(out, at, plain);
        at += plain;
        if (!*at) {
            break;
        }
        text_printf(out, "\\u%04x", (unsigned)*at);
    }
    text_add(out, "\"");
    text_free(&printable);
}

static void print_member(struct text *out, const char *key, const char *string)
{
    text_printf(out, "\"%s\":", key);
    print_text(out, string);
    text_add(out, ",");
}

static void print_labels(struct text *out, const char *key, const struct label *labels,
                         size_t count)
{
    text_printf(out, "\"%s\":[", key);
    for (size_t i = 0; i < count; i++) {
        text_add(out, i ? "," : "");
        print_text(out, labels[i].text);
    }
    text_add(out, "]");
}

static double rounded_time(double seconds)
{
    return round(seconds * 1e6) / 1e6;
}

static void print_notes(struct text *out, const char *key, const struct notes *notes)
{
    text_printf(out, "\"%s\":[", key);
    for (size_t i = 0; i < notes->count; i++) {
        const struct note *note = &notes->items[i];
        text_printf(out, "%s[%.15g,%.15g,", i ? "," : "", rounded_time(note->start),
                    rounded_time(note->end));
        print_text(out, note->text.text);
        text_add(out, "]");
    }
    text_add(out, "]");
}

static void print_lane(struct text *out, const struct lane *lane)
{
    text_add(out, "{");
    print_member(out, "name", lane->name.text);
    print_member(out, "label", lane->label.text);
    print_notes(out, "phases", &lane->annotations.phases);
    text_add(out, ",");
    print_notes(out, "pauses", &lane->annotations.pauses);
    text_add(out, ",");
    print_notes(out, "signals", &lane->annotations.signals);
    text_add(out, "}");
}

/* Stretches without a gap, each a list of [start, end, mean] or [start, end, mean, low, high]. */
static void print_line(struct text *out, const struct line *line)
{
    text_add(out, "{");
    print_member(out, "label", line->label.text);
    text_printf(out, "\"colour\":%zu,\"stretches\":[", line->colour);
    for (size_t i = 0; i < line->series.count; i++) {
        const struct span *span = &line->series.spans[i];
        const char *opening = i == 0 ? "[" : span->after_gap ? "],[" : ",";
        text_printf(out, "%s[%.15g,%.15g,%.6g", opening,
                    rounded_time(span->instant ? span->end : span->start), rounded_time(span->end),
                    span->mean);
        if (span->low != span->high) {
            text_printf(out, ",%.6g,%.6g", span->low, span->high);
        }
        text_add(out, "]");
    }
    text_add(out, line->series.count ? "]]}" : "]}");
}

static void print_heat(struct text *out, const struct heat *heat)
{
    text_printf(out, "{\"columns\":%zu,", heat->columns);
    print_labels(out, "rows", heat->row_labels, heat->rows);
    text_add(out, ",\"values\":[");
    for (size_t i = 0; i < heat->rows * heat->columns; i++) {
        text_add(out, i ? "," : "");
        if (isnan(heat->values[i])) {
            text_add(out, "null");
        } else {
            text_printf(out, "%.4g", heat->values[i]);
        }
    }
    text_add(out, "]}");
}

static void print_bars(struct text *out, const struct panel *panel)
{
    text_add(out, "\"bars\":[");
    for (const struct bar *bar = panel->bars; bar < panel->bars + panel->bar_count; bar++) {
        text_printf(out, "%s[%zu,%zu,%.15g,%.15g,", bar > panel->bars ? "," : "", bar->row,
                    bar->colour, rounded_time(bar->note.start), rounded_time(bar->note.end));
        print_text(out, bar->note.text.text);
        text_add(out, "]");
    }
    text_add(out, "],");
}

static void print_panel(struct text *out, const struct panel *panel)
{
    text_add(out, "\n{");
    print_member(out, "title", panel->title.text);
    text_add(out, panel->is_stacked ? "\"stacked\":true," : "");
    if (panel->bars) {
        print_bars(out, panel);
    }
    text_add(out, "\"measure\":{");
    print_member(out, "scale", scale_name(panel->measure.scale));
    text_add(out, "\"unit\":");
    print_text(out, panel->measure.unit);
    text_printf(out, "},\"peak\":%.6g,\"minor\":%s,\"spread\":%s,\"lines\":[", panel->peak,
                panel->is_minor ? "true" : "false", panel->spread ? "true" : "false");
    for (size_t i = 0; i < panel->line_count; i++) {
        text_add(out, i ? "," : "");
        print_line(out, &panel->lines[i]);
    }
    text_add(out, "],\"heat\":");
    if (panel->heat.rows) {
        print_heat(out, &panel->heat);
    } else {
        text_add(out, "null");
    }
    text_add(out, "}");
}

static void print_picture(struct text *out, const struct picture *picture)
{
    text_printf(out, "{\"start\":%.15g,\"end\":%.15g,", rounded_time(picture->start),
                rounded_time(picture->end));
    text_add(out, picture->is_by_date ? "\"byDate\":true," : "");
    print_member(out, "title", picture->title.text);
    print_member(out, "subtitle", picture->subtitle.text);
    print_labels(out, "captions", picture->captions, picture->caption_count);
    text_add(out, ",\"lanes\":[");
    for (size_t i = 0; i < picture->lane_count; i++) {
        text_add(out, i ? "," : "");
        print_lane(out, &picture->lanes[i]);
    }
    text_add(out, "],\"panels\":[");
    for (size_t i = 0; i < picture->panel_count; i++) {
        text_add(out, i ? "," : "");
        print_panel(out, &picture->panels[i]);
    }
    text_add(out, "],\n\"flame\":");
    flame_print(out, &picture->flame, print_text);
    text_add(out, "}");
}

/* Prints JSON without '<', which only its strings can hold. */
static bool print_in_script(const void *page, struct text *json)
{
    struct text *out = *(struct text *const *)page;
    for (const char *at = text_string(json); *at;) {
        size_t plain = strcspn(at, "<");
        text_add_bytes(out, at, plain);
        text_add(out, at[plain] ? "\\u003c" : "");
        at += plain + (at[plain] == '<');
    }
    text_truncate(json, 0);
    return true;
}

static void print_jobs(struct text *out, const struct document *document)
{
    struct text json = {0};
    text_add(out, "<script type=\"application/json\" id=\"job-list\">\n");
    render_json(&json, document, print_in_script, &out);
    print_in_script(&out, &json);
    text_add(out, "</script>\n");
    text_free(&json);
}

static void print_page(struct text *out, const struct picture *picture,
                       const struct document *document, const char *plain, bool is_list, bool all)
{
    text_add(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<title>");
    label_add_markup(out, picture->title.text);
    text_printf(out, "</title>\n<style>\n%s</style>\n</head>\n<body>\n<main>\n", page_style);
    render_html(out, document, (const char *)page_body, is_list ? (const char *)page_jobs : NULL,
                all);
    text_add(out,
             "</main>\n<footer><details id=\"text\"><summary>The summary, as text</summary><pre>");
    label_add_markup(out, plain);
    text_add(out, "</pre></details>\n<details><summary>Drawn by timem-report " PACKAGE_VERSION
                  " with dygraphs (MIT licence)</summary><pre>");
    label_add_markup(out, (const char *)dygraphs_licence);
    text_add(out, "</pre></details></footer>\n");
    if (is_list) {
        print_jobs(out, document);
    }
    text_add(out, "<script type=\"application/json\" id=\"picture\">\n");
    print_picture(out, picture);
    text_printf(out,
                "\n</script>\n<script>\n%s</script>\n<script>\n%s</script>\n</body>\n</html>\n",
                dygraphs_script, page_script);
}

/* Most findings cannot be told from a window, whose page must not say that nothing was wrong. The
 * document borrows from `whole`. */
static void add_whole_run(struct summary *window, struct summary *whole,
                          const struct report_request *request)
{
    if (!summary_read(whole, request, (struct report_scope){0}) || !whole->job) {
        return;
    }
    const struct findings *findings = &whole->job->row.findings;
    for (size_t i = 0; i < findings->count; i++) {
        if (!findings_find(&window->job->row.findings, findings->items[i].id)) {
            document_add(&window->document, BLOCK_FINDING, NULL)->finding = &findings->items[i];
            document_say(&window->document, "Over the whole run");
        }
    }
}

bool html_render(struct text *out, const struct picture *picture, struct summary *summary,
                 const struct report_request *request)
{
    struct report_scope scope = {.all = request->all, .jobs = TEXT_JOBS, .is_for_page = true};
    struct report_request uncut = *request;
    uncut.window = (struct window){0};
    struct summary whole = {0};
    bool is_read = summary_read(summary, request, scope);
    if (is_read) {
        struct document as_text = {0};
        struct text plain = {0};
        if (!summary->job) {
            scope.is_for_page = false;
            report_of_list(&as_text, &summary->list, request->by, scope);
        }
        render_text(&plain, summary->job ? &summary->document : &as_text,
                    &(struct text_style){.all = request->all, .utf8 = true});
        if (summary->job && (request->window.from || request->window.to)) {
            add_whole_run(summary, &whole, &uncut);
        }
        print_page(out, picture, &summary->document, text_string(&plain), !summary->job,
                   request->all);
        text_free(&plain);
        document_clear(&as_text);
    }
    summary_free(&whole);
    return is_read;
}
