#include "html_report.h"

#include "label.h"
#include "timem/report/render.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define TITLE_COLUMNS 400

/* A table of up to this many rows is kept on one printed page. */
#define SHORT_ROWS 24

/* A cell stays on one line up to this width, and may break anywhere beyond it. */
#define CELL_COLUMNS 20

/* More bars than this are drawn side by side, and their table is folded. */
#define BAR_ROWS 32

static const struct block *end_of(const struct document *document)
{
    return document->blocks + document->count;
}

/* Adds printable text, escaped, between two pieces of markup. */
static void add_text(struct text *out, const char *before, const char *text, const char *after)
{
    text_add(out, before);
    label_add_markup(out, text);
    text_add(out, after);
}

static void add_piece(struct text *out, const char *before, const char *text, size_t length,
                      const char *after)
{
    struct text piece = {0};
    text_add_bytes(&piece, text, length);
    add_text(out, before, text_string(&piece), after);
    text_free(&piece);
}

static void add_value(struct text *out, const struct block *block)
{
    const char *mark = strcmp(block->mark, ">=") == 0   ? "≥ "
                       : strcmp(block->mark, "<=") == 0 ? "≤ "
                                                        : block->mark;
    text_printf(out, "<b>%s", mark);
    add_text(out, "", block->value.text, "</b>");
}

static bool has_block(const struct document *document, enum block_kind kind)
{
    for (const struct block *block = document->blocks; block < end_of(document); block++) {
        if (block->kind == kind) {
            return true;
        }
    }
    return false;
}

static void add_line(struct text *out, const struct document *document, const struct block *block)
{
    const struct block *end = end_of(document);
    const struct block *figure = block + 1;
    if (block->text.length == 0 && (figure == end || figure->kind != BLOCK_FIGURE)) {
        return;
    }
    text_add(out, block->is_labelled ? "<p class=\"line\">" : "<p class=\"aside\">");
    if (block->is_labelled) {
        add_text(out, "<span>", text_string(&block->label), "</span> ");
    }
    add_text(out, "<span>", text_string(&block->text), "");
    for (; figure < end && figure->kind == BLOCK_FIGURE; figure++) {
        add_text(out, figure > block + 1 ? ", " : "", text_string(&figure->lead), "");
        add_value(out, figure);
        add_text(out, "", text_string(&figure->text), "");
    }
    text_add(out, "</span></p>\n");
}

/* Returns whether the outcome is amiss. */
static bool add_heading(struct text *out, const struct document *document)
{
    bool is_amiss = false;
    text_add(out, "<header><div>\n");
    for (const struct block *block = document->blocks; block < end_of(document); block++) {
        const char *text = text_string(&block->text);
        if (block->kind == BLOCK_TITLE) {
            struct text title = {0};
            wording_add_short(&title, text, TITLE_COLUMNS);
            add_text(out, "<h1 id=\"title\">", text_string(&title), "</h1>\n");
            text_free(&title);
        } else if (block->kind == BLOCK_OUTCOME) {
            is_amiss = block->is_amiss;
            text_printf(out, "<p id=\"outcome\"%s>", is_amiss ? " class=\"amiss\"" : "");
            if (islower((unsigned char)*text)) {
                text_printf(out, "%c", toupper((unsigned char)*text++));
            }
            add_text(out, "", text, "</p>\n");
        } else if (block->kind == BLOCK_LINE && block->part == PART_HEADING) {
            add_line(out, document, block);
        }
    }
    text_add(out, "</div><button id=\"theme\" type=\"button\" hidden>Light or dark</button>"
                  "</header>\n<dl id=\"context\">\n");
    for (const struct block *block = document->blocks; block < end_of(document); block++) {
        if (block->kind == BLOCK_DETAIL) {
            add_text(out, "<div><dt>", text_string(&block->label), "</dt> ");
            add_text(out, "<dd>", text_string(&block->text), "</dd></div>\n");
        }
    }
    text_add(out, "</dl>\n");
    return is_amiss;
}

/* Options and variables are set as code, which is not broken at its hyphens, and which a click
 * selects. Options in a row are one piece, without the punctuation after them. */
static void add_remedy(struct text *out, const char *remedy)
{
    text_add(out, "<p class=\"remedy\">");
    while (*remedy) {
        size_t before = strspn(remedy, " (");
        add_piece(out, "", remedy, before, "");
        remedy += before;
        size_t whole = strcspn(remedy, " ");
        while (strncmp(remedy, "--", 2) == 0 && strncmp(remedy + whole, " --", 3) == 0 &&
               isalnum((unsigned char)remedy[whole - 1])) {
            whole += 1 + strcspn(remedy + whole + 1, " ");
        }
        size_t length = whole;
        while (length > 0 && strchr(",;:.)", remedy[length - 1]) && !memchr(remedy, '(', length)) {
            length--;
        }
        bool is_code = strncmp(remedy, "--", 2) == 0 || memchr(remedy, '=', length);
        add_piece(out, is_code ? "<code>" : "", remedy, length, is_code ? "</code>" : "");
        add_piece(out, "", remedy + length, whole - length, "");
        remedy += whole;
    }
    text_add(out, "</p>");
}

static void add_finding(struct text *out, const struct block *block)
{
    const struct finding *finding = block->finding;
    const char *severity = severity_name(finding->severity);
    text_printf(out, "<li class=\"finding %s\"><p><strong>%s.</strong> ", severity, severity);
    if (block->text.length > 0) {
        add_text(out, "", block->text.data, ": ");
    }
    struct text text = {0};
    render_finding_subject(&text, finding);
    text_add(&text, text.length > 0 ? ": " : "");
    finding_print_sentences(&text, finding);
    add_text(out, "", text_string(&text), ".</p>");
    text_free(&text);
    if (finding->remedy.length > 0) {
        add_remedy(out, finding->remedy.data);
    }
    if (finding->site_note) {
        add_text(out, "<p class=\"site\">", finding->site_note, "</p>");
    }
    text_add(out, "</li>\n");
}

static void add_findings(struct text *out, const struct document *document, bool may_be_fine)
{
    text_add(out, "<ul id=\"findings\" aria-label=\"Findings\">\n");
    for (const struct block *block = document->blocks; block < end_of(document); block++) {
        if (block->kind == BLOCK_FINDING) {
            add_finding(out, block);
        } else if (block->kind == BLOCK_LINE && block->part == PART_FINDINGS) {
            add_text(out, "<li>", text_string(&block->text), "</li>\n");
        }
    }
    if (may_be_fine && !has_block(document, BLOCK_FINDING)) {
        text_add(out, "<li class=\"finding none\"><p>timem found nothing wrong.</p></li>\n");
    }
    text_add(out, "</ul>\n");
}

static void add_gauges(struct text *out, const struct document *document)
{
    text_add(out, "<div id=\"figures\">\n");
    for (const struct block *block = document->blocks; block < end_of(document); block++) {
        if (block->kind != BLOCK_GAUGE) {
            continue;
        }
        add_text(out, "<div class=\"figure\"><h2>", text_string(&block->label), "</h2>");
        add_value(out, block);
        if (!isnan(block->fraction)) {
            text_printf(out, "<div class=\"bar\"><span style=\"width: %.1f%%\"></span></div>",
                        100 * fmin(block->fraction, 1));
            add_text(out, "<p>", render_percent(block->fraction).text, " of ");
            add_text(out, "", text_string(&block->text), "</p>");
        }
        text_add(out, "</div>\n");
    }
    text_add(out, "</div>\n");
}

static void add_request(struct text *out, const struct document *document)
{
    const char *opening = "<section id=\"request\">";
    for (const struct block *block = document->blocks; block < end_of(document); block++) {
        if (block->part == PART_REQUEST && block->kind == BLOCK_REQUEST) {
            text_add(out, opening);
            add_text(out, "<div class=\"request\"><h2>", text_string(&block->label), "</h2>");
            add_text(out, "<code>", text_string(&block->text), "</code></div>\n");
            opening = "";
        } else if (block->part == PART_REQUEST && block->kind == BLOCK_LINE) {
            text_add(out, opening);
            add_line(out, document, block);
            opening = "";
        }
    }
    text_add(out, *opening ? "" : "</section>\n");
}

static void add_row(struct text *out, const struct table *table, const char *cell, const char *tag)
{
    size_t start = out->length;
    bool is_empty = true;
    text_add(out, "<tr>");
    for (size_t i = 0; i < table->column_count; i++, cell += strlen(cell) + 1) {
        text_printf(out, "<%s%s>", tag,
                    table->aligns[i] == ALIGN_RIGHT      ? " class=\"right\""
                    : wording_width(cell) > CELL_COLUMNS ? " class=\"long\""
                                                         : "");
        label_add_markup(out, cell);
        text_printf(out, "</%s>", tag);
        is_empty &= !*cell;
    }
    text_add(out, "</tr>\n");
    if (is_empty) {
        text_truncate(out, start);
    }
}

static void add_rows(struct text *out, const struct table *table, enum row_kind hidden)
{
    text_add(out, "<div class=\"rows\"><table><thead>");
    for (struct table_row row = {0}; table_next_row(table, &row);) {
        if (row.kind != hidden) {
            add_row(out, table, row.cells, row.number == 0 ? "th" : "td");
        }
        text_add(out, row.number == 0 ? "</thead>" : "");
    }
    text_add(out, "</table></div>\n");
}

static void add_table(struct text *out, const struct table *table, bool all)
{
    size_t minor = table_count_rows(table, ROW_MINOR);
    size_t rows = table_count_rows(table, ROW_MAIN) + minor;
    text_printf(out, "<section class=\"table%s\">\n", rows < SHORT_ROWS ? " short" : "");

    /* "Profile: 3 samples" is a name, and the rest in a lighter type. */
    const char *title = text_string(&table->title);
    size_t name = strcspn(title, ":(");
    size_t rest = strlen(title + name);
    if (*title) {
        add_piece(out, "<h2>", title, name, "");
        add_piece(out, "<span>", title + name, rest - (rest > 0 && title[name + rest - 1] == ':'),
                  "</span></h2>\n");
    }
    if (rows > 0) {
        add_rows(out, table, all ? ROW_REST : ROW_MINOR);
    }
    if (minor > 0 && !all) {
        text_printf(out, "<details><summary>All %zu rows</summary>\n", rows);
        add_rows(out, table, ROW_REST);
        text_add(out, "</details>\n");
    }
    if (table->omitted > 0) {
        text_printf(out, "<p class=\"aside\">and %zu more %s%s</p>\n", table->omitted,
                    table->row_noun ? table->row_noun : "row", plural(table->omitted));
    }
    for (const char *line = text_string(&table->notes); *line; line += strcspn(line, "\n") + 1) {
        add_piece(out, "<p class=\"aside\">", line, strcspn(line, "\n"), "</p>\n");
    }
    text_add(out, "</section>\n");
}

/* A bar's number, followed by the time of each of its parts. */
static const double *bar_at(const struct block_series *bars, size_t index)
{
    return bars->values + index * (1 + bars->part_count);
}

static double sum_ns(const double *bar, size_t parts)
{
    double sum = 0;
    for (size_t part = 1; part <= parts; part++) {
        sum += bar[part];
    }
    return sum;
}

static void add_bar_rows(struct text *out, const struct block_series *bars, double longest_ns)
{
    text_printf(out, "<div class=\"rows\"><table><thead><tr><th class=\"right\">%s</th>",
                bars->row_name);
    for (size_t part = 0; part < bars->part_count; part++) {
        text_printf(out, "<th class=\"right\">%s</th>", bars->part_names[part]);
    }
    text_add(out, "<th></th></tr></thead>\n");
    for (size_t i = 0; i < bars->count; i++) {
        const double *bar = bar_at(bars, i);
        text_printf(out, "<tr><td class=\"right\">%.0f</td>", *bar);
        for (size_t part = 1; part <= bars->part_count; part++) {
            text_printf(out, "<td class=\"right\">%s</td>", human_duration(bar[part]).text);
        }
        text_add(out, "<td><div class=\"bar\">");
        for (size_t part = 1; part <= bars->part_count; part++) {
            text_printf(out, "<span style=\"width: %.1f%%\"></span>", 100 * bar[part] / longest_ns);
        }
        text_add(out, "</div></td></tr>\n");
    }
    text_add(out, "</table></div>\n");
}

/* The outline's stroke keeps one bar in sight among thousands. */
static void add_bar_columns(struct text *out, const struct block_series *bars, double longest_ns)
{
    text_printf(out,
                "<svg viewBox=\"0 0 %zu 100\" preserveAspectRatio=\"none\" role=\"img\" "
                "aria-label=\"The table below, drawn\">",
                bars->count);
    for (size_t parts = bars->part_count; parts > 0; parts--) {
        text_printf(out, "<path style=\"--colour: var(--line%zu)\" d=\"M0 100", parts - 1);
        for (size_t i = 0; i < bars->count; i++) {
            text_printf(out, "V%.1fh1", 100 - 100 * sum_ns(bar_at(bars, i), parts) / longest_ns);
        }
        text_add(out, "V100z\"/>");
    }
    text_printf(out,
                "</svg>\n<p class=\"ends aside\"><span>%s %.0f</span><span>0 to %s</span>"
                "<span>%s %.0f</span></p>\n",
                bars->row_name, *bar_at(bars, 0), human_duration(longest_ns).text, bars->row_name,
                *bar_at(bars, bars->count - 1));
}

static void add_bars(struct text *out, const struct block *block)
{
    const struct block_series *bars = &block->series;
    double longest_ns = 1;
    for (size_t i = 0; i < bars->count; i++) {
        longest_ns = fmax(longest_ns, sum_ns(bar_at(bars, i), bars->part_count));
    }
    add_text(out, "<section class=\"bars table short\"><div class=\"heading\"><h2>",
             text_string(&block->label), "</h2><div class=\"keys\">");
    for (size_t part = 0; part < bars->part_count; part++) {
        text_printf(out, "<span class=\"key\" style=\"--colour: var(--line%zu)\">%s</span>", part,
                    bars->part_names[part]);
    }
    text_add(out, "</div></div>\n");
    bool is_folded = bars->count > BAR_ROWS;
    if (is_folded) {
        add_bar_columns(out, bars, longest_ns);
        text_printf(out, "<details><summary>All %zu %ss</summary>\n", bars->count, bars->row_name);
    }
    add_bar_rows(out, bars, longest_ns);
    text_add(out, is_folded ? "</details></section>\n" : "</section>\n");
}

/* The charts take the place of the sparklines. */
static void add_details(struct text *out, const struct document *document, const char *jobs,
                        bool all)
{
    text_add(out, "<div id=\"tables\">\n");
    for (const struct block *block = document->blocks; block < end_of(document); block++) {
        if (block->kind == BLOCK_TABLE) {
            add_table(out, block->table, all);
        } else if (block->kind == BLOCK_DATA && block->items.create && jobs) {
            text_add(out, jobs);
        } else if (block->kind == BLOCK_BARS && block->series.count > 0) {
            add_bars(out, block);
        } else if (block->kind == BLOCK_LINE && block->part >= PART_FIGURES &&
                   block->part != PART_REQUEST) {
            add_line(out, document, block);
        }
    }
    text_add(out, "</div>\n");
}

void render_html(struct text *out, const struct document *document, const char *charts,
                 const char *jobs, bool all)
{
    bool has_gauges = has_block(document, BLOCK_GAUGE);
    bool is_amiss = add_heading(out, document);
    add_findings(out, document, !is_amiss && !jobs);
    if (has_gauges) {
        add_gauges(out, document);
    }
    add_request(out, document);
    text_add(out, has_gauges ? charts : "");
    add_details(out, document, jobs, all);
    text_add(out, has_gauges ? "" : charts);
}
