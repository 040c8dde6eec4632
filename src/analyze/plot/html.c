/* One self-contained page: the verdict, the picture as JSON, and the scripts in page/ that draw it.
 */
#include "../summary/summary.h"
#include "html_report.h"
#include "render.h"

#include "timem/report/render.h"

#include <math.h>
#include <string.h>

/* Of a list of jobs, the page shows so many rows, and so many findings below an error. */
#define PAGE_JOBS 100
#define PAGE_WARNINGS 12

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

static void print_page(struct text *out, const struct picture *picture,
                       const struct document *document, bool all)
{
    text_add(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<title>");
    label_add_markup(out, picture->title.text);
    text_printf(out, "</title>\n<style>\n%s</style>\n</head>\n<body>\n<main>\n", page_style);
    render_html(out, document, (const char *)page_body, all);
    text_add(out,
             "</main>\n<footer><details id=\"text\"><summary>The summary, as text</summary><pre>");
    struct text plain = {0};
    render_text(&plain, document, &(struct text_style){.all = all, .utf8 = true});
    label_add_markup(out, text_string(&plain));
    text_free(&plain);
    text_add(out, "</pre></details>\n<details><summary>Drawn by timem-report " PACKAGE_VERSION
                  " with dygraphs (MIT licence)</summary><pre>");
    label_add_markup(out, (const char *)dygraphs_licence);
    text_add(out, "</pre></details></footer>\n<script type=\"application/json\" id=\"picture\">\n");
    print_picture(out, picture);
    text_printf(out,
                "\n</script>\n<script>\n%s</script>\n<script>\n%s</script>\n</body>\n</html>\n",
                dygraphs_script, page_script);
}

bool html_render(struct text *out, const struct picture *picture,
                 const struct report_request *request)
{
    struct report_scope scope = {.all = request->all,
                                 .jobs = PAGE_JOBS,
                                 .warnings = request->all ? SIZE_MAX : PAGE_WARNINGS};
    struct summary summary = {0};
    bool is_read = summary_read(&summary, request, scope);
    if (is_read) {
        print_page(out, picture, &summary.document, request->all);
    }
    summary_free(&summary);
    return is_read;
}
