/* The top of the page. */
#include "html.h"

#include "timem/base/number.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define COMMAND_COLUMNS 400
#define FINDINGS_SHOWN 12

/* The summary of unrelated jobs opens with a paragraph on them all. */
static void add_outcome(struct text *out, const struct brief *brief)
{
    const char *outcome = brief->has_figures ? text_string(&brief->outcome) : brief->text;
    text_printf(out, "<p id=\"outcome\"%s>", brief->is_amiss ? " class=\"amiss\"" : "");
    if (islower((unsigned char)*outcome)) {
        text_printf(out, "%c", toupper((unsigned char)*outcome++));
    }
    size_t length = strcspn(outcome, "\n");
    html_add_text(out, "", outcome, length, "</p>\n");
    const char *end = strstr(outcome, "\n\n");
    struct text rest = {0};
    text_add_bytes(&rest, outcome + length, end ? (size_t)(end - outcome) - length : 0);
    html_add_lines(out, text_string(&rest));
    text_free(&rest);
}

static void add_header(struct text *out, const struct brief *brief)
{
    struct text title = {0};
    wording_add_short(&title, text_string(&brief->command), COMMAND_COLUMNS);
    html_add_string(out, "<header><div>\n<h1 id=\"title\">", text_string(&title), "</h1>\n");
    text_free(&title);
    add_outcome(out, brief);
    text_add(out, "</div><button id=\"theme\" type=\"button\" hidden>Light or dark</button>"
                  "</header>\n<dl id=\"context\">\n");
    const char *cell = text_string(&brief->context.cells);
    for (size_t i = 0; i < brief->context.cell_count; i++, cell += strlen(cell) + 1) {
        html_add_string(out, i % 2 ? "<dd>" : "<div><dt>", cell,
                        i % 2 ? "</dd></div>\n" : "</dt> ");
    }
    text_add(out, "</dl>\n");
}

/* Options and variables are set as code, which is not broken at its hyphens. */
static void add_remedy(struct text *out, const char *remedy)
{
    text_add(out, "<p class=\"remedy\">");
    while (*remedy) {
        size_t length = strcspn(remedy, " ");
        bool is_code = strncmp(remedy, "--", 2) == 0 || memchr(remedy, '=', length);
        html_add_text(out, is_code ? "<code>" : "", remedy, length, is_code ? "</code>" : "");
        text_add(out, remedy[length] ? " " : "");
        remedy += length + (remedy[length] == ' ');
    }
    text_add(out, "</p>");
}

static void add_finding(struct text *out, const cJSON *finding, const char *severity)
{
    text_printf(out, "<li class=\"finding %s\"><p><strong>%s.</strong> ", severity, severity);
    if (json_get_text(finding, "file")) {
        html_add_string(out, "<samp>", json_get_text(finding, "file"), "</samp>: ");
    }
    if (json_get(finding, "ranks")) {
        text_printf(out, "Rank %.0f", json_get_real(finding, "rank"));
        if (json_get_text(finding, "host")) {
            html_add_string(out, " on ", json_get_text(finding, "host"), "");
        }
        if (json_get_real(finding, "ranks") > 1) {
            text_printf(out, " and %.0f more", json_get_real(finding, "ranks") - 1);
        }
        text_add(out, ": ");
    }
    html_add_string(out, "", json_get_text(finding, "text"), ".</p>");
    if (json_get_text(finding, "remedy")) {
        add_remedy(out, json_get_text(finding, "remedy"));
    }
    text_add(out, "</li>\n");
}

static void add_findings(struct text *out, const struct brief *brief)
{
    static const char *const severities[] = {"error", "warning", "note"};
    size_t count = 0;
    text_add(out, "<ul id=\"findings\" aria-label=\"Findings\">\n");
    for (size_t i = 0; i < ARRAY_LENGTH(severities); i++) {
        for (const cJSON *finding = brief->findings->child; finding; finding = finding->next) {
            const char *severity = json_get_text(finding, "severity");
            if (severity && strcmp(severity, severities[i]) == 0 && count++ < FINDINGS_SHOWN) {
                add_finding(out, finding, severities[i]);
            }
        }
    }
    if (count > FINDINGS_SHOWN) {
        text_printf(out, "<li class=\"aside\">and %zu more</li>\n", count - FINDINGS_SHOWN);
    } else if (count == 0 && !brief->is_amiss) {
        text_add(out, "<li class=\"finding none\"><p>timem found nothing wrong.</p></li>\n");
    }
    text_add(out, "</ul>\n");
}

/* `grant` follows "45% of". */
static void add_figure(struct text *out, const char *heading, struct label value, struct use use,
                       struct label grant)
{
    double percent = 100 * use_fraction(use);
    html_add_string(out, "<div class=\"figure\"><h2>", heading, "</h2>");
    html_add_string(out, "<b>", value.text, "</b>");
    if (!isnan(percent)) {
        bool is_tiny = percent > 0 && percent < 1;
        text_printf(out,
                    "<div class=\"bar\"><span style=\"width: %.1f%%\"></span></div>"
                    "<p>%s%.0f%% of %s</p>",
                    fmin(percent, 100), is_tiny ? "&lt;" : "", is_tiny ? 1 : percent, grant.text);
    }
    text_add(out, "</div>\n");
}

static void add_figures(struct text *out, const struct brief *brief)
{
    const struct efficiency *efficiency = &brief->efficiency;
    const struct needs *needs = &brief->needs;
    const char *granted = efficiency->is_share ? "as this rank's share" : "granted";
    double wall_ns = (double)needs->wall_ns;
    text_add(out, "<div id=\"figures\">\n");
    if (wall_ns > 0 && brief->cpu_ns != VALUE_UNKNOWN) {
        bool is_bound = brief->cpu_quality.certainty == CERTAINTY_LOWER_BOUND;
        double cpus = (double)brief->cpu_ns / wall_ns;
        double granted_cpus = round(100 * efficiency->cpu.granted / wall_ns) / 100;
        add_figure(out, "CPUs busy, on average",
                   label_printf("%s%.*f", is_bound ? "≥ " : quality_sign(brief->cpu_quality),
                                cpus < 10 ? 2 : 1, cpus),
                   efficiency->cpu, label_printf("%.8g %s", granted_cpus, granted));
    }
    if (needs->memory_high_bytes > 0) {
        bool is_range = needs->memory_low_bytes < needs->memory_high_bytes / 10 * 9;
        add_figure(out, label_printf("Peak memory%s", brief->memory_scope).text,
                   label_printf("%s%s", is_range ? "≤ " : "",
                                human_bytes((double)needs->memory_high_bytes).text),
                   efficiency->memory,
                   label_printf("%s %s", human_bytes(efficiency->memory.granted).text, granted));
    }
    if (wall_ns > 0) {
        add_figure(out, "Time", label_of(human_duration(wall_ns).text), efficiency->time,
                   label_printf("the limit of %s", human_duration(efficiency->time.granted).text));
    }
    if (efficiency->gpu.granted > 0) {
        add_figure(out, "GPUs busy, on average",
                   label_printf("%.0f%%", 100 * use_fraction(efficiency->gpu)), efficiency->gpu,
                   label_of("those granted"));
    }
    text_add(out, "</div>\n");
}

/* The text is "Request: FLAGS", and then its reasons, indented. */
static void add_request(struct text *out, const char *text)
{
    const char *flags = strstr(text, ": ");
    if (!flags) {
        return;
    }
    html_add_text(out, "<section id=\"request\"><div><h2>", text, (size_t)(flags - text), "</h2>");
    flags += strlen(": ");
    size_t length = strcspn(flags, "\n");
    html_add_text(out, "<code>", flags, length, "</code></div>\n");
    html_add_lines(out, flags + length);
    text_add(out, "</section>\n");
}

void html_add_verdict(struct text *out, const struct brief *brief)
{
    add_header(out, brief);
    add_findings(out, brief);
    if (brief->has_figures) {
        add_figures(out, brief);
        add_request(out, text_string(&brief->request));
    }
}
