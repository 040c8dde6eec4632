/* A document for a terminal. */
#include "timem/report/render.h"

#include "timem/base/terminal.h"
#include "timem/base/wording.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define INDENT 4
#define REASON_LABEL_WIDTH 8
#define SPARKLINE_COLUMNS 48

/* Sparklines come with a line for their axis and an empty one. */
#define SPARKLINE_FRAME_LINES 2

/* A first screen that has findings, or is too full anyway, keeps so many. */
#define SPARKLINES_KEPT 2

struct printer {
    struct text *out;
    const struct text_style *style;
    const struct block *end;
    size_t sparklines; /* that there is room for */
    bool is_in_request;
    const char *file; /* of the last finding */
};

static void wrap(const struct printer *printer, size_t start, size_t indent)
{
    size_t width = printer->style->width > 0 ? printer->style->width : SCREEN_COLUMNS;
    if (!printer->style->prefix) {
        wording_wrap(printer->out, start, width, indent);
    }
}

static void print_label(struct text *out, const char *label, size_t width)
{
    text_printf(out, "%s%*s", label, (int)u64_max(u64_excess(width, wording_width(label)), 1), "");
}

static bool is_next(const struct printer *printer, const struct block *block, enum block_kind kind)
{
    return block + 1 < printer->end && block[1].kind == kind;
}

static void print_heading(const struct printer *printer, const struct block *block)
{
    struct text *out = printer->out;
    bool is_title = block->kind == BLOCK_TITLE;
    bool stands_out = printer->style->colour && (is_title || block->is_amiss);
    size_t start = out->length;
    if (is_title && !block->is_labelled) {
        return;
    }
    if (block->is_labelled) {
        print_label(out, text_string(&block->label), SCREEN_LABEL_WIDTH);
        text_add(out, !stands_out ? "" : is_title ? "\033[1m" : "\033[1;31m");
    }
    size_t text_start = out->length;
    text_add(out, text_string(&block->text));
    if (is_title && !printer->style->all) {
        wording_shorten(out, text_start, SCREEN_COLUMNS - SCREEN_LABEL_WIDTH);
    }
    text_add(out, stands_out && block->is_labelled ? "\033[0m\n" : "\n");
    if (!is_title) {
        wrap(printer, start, block->is_labelled ? SCREEN_LABEL_WIDTH : INDENT);
    }
}

/* A path keeps the folders that fit on its line, and is left out if none does. */
static void print_joined_detail(const struct printer *printer, const struct block *block,
                                size_t line)
{
    struct text *out = printer->out;
    size_t room =
        u64_excess(SCREEN_COLUMNS, wording_width(text_string(out) + line) + strlen(block->joint));
    const char *text = text_string(&block->text);
    const char *last = strrchr(text, '/');
    if (!block->is_path || printer->style->all || wording_width(text) <= room) {
        text_printf(out, "%s%s", block->joint, text);
    } else if (last && wording_width(last) + strlen("...") <= room) {
        text_add(out, block->joint);
        wording_add_path(out, text, room);
    }
}

/* This and the functions below return the last block that they printed. */
static const struct block *print_details(const struct printer *printer, const struct block *block)
{
    size_t start = printer->out->length;
    print_label(printer->out, text_string(&block->label), SCREEN_LABEL_WIDTH);
    text_add(printer->out, text_string(&block->text));
    while (is_next(printer, block, BLOCK_DETAIL) && block[1].joint) {
        print_joined_detail(printer, ++block, start);
    }
    text_add(printer->out, "\n");
    wrap(printer, start, SCREEN_LABEL_WIDTH);
    return block;
}

static const struct block *print_line(const struct printer *printer, const struct block *block)
{
    struct text *out = printer->out;
    if (block->text.length == 0 && !is_next(printer, block, BLOCK_FIGURE)) {
        return block;
    }
    size_t start = out->length;
    size_t indent = block->is_labelled ? SCREEN_LABEL_WIDTH : INDENT;
    if (printer->is_in_request) {
        text_printf(out, "%*s", INDENT, "");
        indent = 2 * INDENT;
    }
    if (printer->style->prefix && block->part == PART_NOTES) {
        text_add(out, printer->style->prefix);
    } else if (block->is_labelled) {
        print_label(out, text_string(&block->label),
                    printer->is_in_request ? REASON_LABEL_WIDTH : SCREEN_LABEL_WIDTH);
    }
    text_add(out, text_string(&block->text));
    for (const char *comma = ""; is_next(printer, block, BLOCK_FIGURE); comma = ", ") {
        block++;
        text_printf(out, "%s%s%s%s%s", comma, text_string(&block->lead), block->mark,
                    block->value.text, text_string(&block->text));
    }
    text_add(out, "\n");
    wrap(printer, start, indent);
    return block;
}

/* One line says how much of each grant was used. */
static const struct block *print_gauges(const struct printer *printer, const struct block *block)
{
    struct text *out = printer->out;
    size_t start = out->length;
    for (; block < printer->end && block->kind == BLOCK_GAUGE; block++) {
        if (!isnan(block->fraction)) {
            text_printf(out, "%s%s of %s", out->length > start ? ", " : "Used      ",
                        render_percent(block->fraction).text, text_string(&block->text));
        }
    }
    text_add(out, out->length > start ? "\n" : "");
    wrap(printer, start, SCREEN_LABEL_WIDTH);
    return block - 1;
}

static void print_finding(struct printer *printer, const struct block *block)
{
    struct text *out = printer->out;
    const struct finding *finding = block->finding;
    const char *prefix = printer->style->prefix ? printer->style->prefix : "";
    int indent = block->text.length > 0 ? INDENT : 0;
    if (indent > 0 && strcmp(printer->file, block->text.data) != 0) {
        printer->file = block->text.data;
        text_printf(out, "%s:%s%s\n", printer->file, block->label.length > 0 ? " " : "",
                    text_string(&block->label));
    }
    size_t start = out->length;
    if (finding->rank_count > 0 || finding->launch_count > 0) {
        text_printf(out, "%s%*s", prefix, indent, "");
        render_finding_subject(out, finding);
        text_add(out, ":\n");
        indent += INDENT;
    }
    for (const char *line = text_string(&finding->text); *line;) {
        size_t length = strcspn(line, "\n");
        text_printf(out, "%s%*s%.*s\n", prefix, indent, "", (int)length, line);
        line += length + (line[length] == '\n');
    }
    if (finding->remedy.length > 0) {
        text_printf(out, "%s%*s%s\n", prefix, indent + INDENT, "", finding->remedy.data);
    }
    if (finding->site_note) {
        text_printf(out, "%s%*s%s\n", prefix, indent + INDENT, "", finding->site_note);
    }
    wrap(printer, start, 0);
}

/* The options stay on one line, so that they can be pasted. */
static void print_request(const struct printer *printer, const struct block *block)
{
    const char *words = text_string(&block->text);
    bool fits = !strchr(words, '\n') &&
                (printer->style->prefix ||
                 block->label.length + strlen(": ") + block->text.length <= SCREEN_COLUMNS);
    text_printf(printer->out, "%s:", text_string(&block->label));
    while (*words) {
        int length = (int)strcspn(words, "\n");
        text_printf(printer->out, "%s%.*s", fits ? " " : "\n    ", length, words);
        words += length + (words[length] == '\n');
    }
    text_add(printer->out, "\n");
}

static const struct block *print_sparklines(const struct printer *printer,
                                            const struct block *block)
{
    struct text *out = printer->out;
    const struct block *first = block;
    for (; block < printer->end && block->kind == BLOCK_SPARKLINE; block++) {
        if ((size_t)(block - first) >= printer->sparklines) {
            continue;
        }
        print_label(out, text_string(&block->label), SCREEN_LABEL_WIDTH);
        for (size_t i = 0; i < SPARKLINE_COLUMNS; i++) {
            double height = block->series.values[i * block->series.count / SPARKLINE_COLUMNS];
            text_add(out, terminal_bar(height, printer->style->utf8));
        }
        text_printf(out, "  %s\n", text_string(&block->text));
    }
    if (printer->sparklines > 0) {
        struct human from = human_duration(first->series.from_ns);
        text_printf(out, "%*s%s%*s\n", SCREEN_LABEL_WIDTH, "", from.text,
                    SPARKLINE_COLUMNS - (int)strlen(from.text),
                    human_duration(first->series.to_ns).text);
    }
    return block - 1;
}

static const struct block *print_block(struct printer *printer, const struct block *block)
{
    const struct text_style *style = printer->style;
    printer->is_in_request =
        block->kind == BLOCK_REQUEST || (printer->is_in_request && !block->starts_paragraph);
    switch (block->kind) {
    case BLOCK_TITLE:
    case BLOCK_OUTCOME:
        print_heading(printer, block);
        break;
    case BLOCK_DETAIL:
        return print_details(printer, block);
    case BLOCK_LINE:
        return print_line(printer, block);
    case BLOCK_GAUGE:
        return print_gauges(printer, block);
    case BLOCK_FINDING:
        print_finding(printer, block);
        break;
    case BLOCK_REQUEST:
        print_request(printer, block);
        break;
    case BLOCK_TABLE:
        table_render(printer->out, block->table,
                     (struct table_style){style->all, style->option_name});
        text_add(printer->out, style->prefix ? "\n" : "");
        break;
    case BLOCK_SPARKLINE:
        return print_sparklines(printer, block);
    default:
        break;
    }
    return block;
}

/* A paragraph's empty line is taken back if the block has nothing to show. */
static void print_blocks(struct text *out, const struct document *document,
                         const struct text_style *style, size_t sparklines, bool with_tables)
{
    struct printer printer = {out,        style, document->blocks + document->count,
                              sparklines, false, ""};
    size_t start = out->length;
    bool owes_gap = false;
    for (const struct block *block = document->blocks; block < printer.end; block++) {
        owes_gap |= block->starts_paragraph && !style->prefix;
        if ((block->is_minor && !style->all) || (block->part == PART_TABLES && !with_tables)) {
            continue;
        }
        size_t before = out->length;
        text_add(out, owes_gap && before > start ? "\n" : "");
        size_t after_gap = out->length;
        block = print_block(&printer, block);
        if (out->length > after_gap) {
            owes_gap = false;
        } else if (!out->failed) {
            text_truncate(out, before);
        }
    }
}

/* The sparklines get the lines that the first screen leaves. The tables follow that screen. */
static size_t count_sparklines(const struct document *document, const struct text_style *style)
{
    bool has[BLOCK_DATA + 1] = {false};
    for (size_t i = 0; i < document->count; i++) {
        has[document->blocks[i].kind] = true;
    }
    if (style->all || !has[BLOCK_SPARKLINE]) {
        return SIZE_MAX;
    }
    struct text screen = {0};
    print_blocks(&screen, document, style, 0, false);
    size_t lines = wording_count_lines(&screen);
    text_free(&screen);
    size_t room = u64_excess(SCREEN_LINES, lines + SPARKLINE_FRAME_LINES);
    return lines > SCREEN_LINES || has[BLOCK_FINDING] ? u64_max(room, SPARKLINES_KEPT) : room;
}

void render_text(struct text *out, const struct document *document, const struct text_style *style)
{
    out->failed |= document_has_failed(document);
    if (!out->failed && document->count > 0) {
        print_blocks(out, document, style, count_sparklines(document, style), true);
    }
}

struct human render_percent(double fraction)
{
    struct human percent;
    bool is_tiny = fraction > 0 && fraction < 0.01;
    snprintf(percent.text, sizeof percent.text, is_tiny ? "<%.0f%%" : "%.0f%%",
             is_tiny ? 1 : 100 * fraction);
    return percent;
}

void render_finding_subject(struct text *out, const struct finding *finding)
{
    if (finding->launch_count > 0) {
        text_add(out, "In ");
        text_add_printable(out, finding->launch);
    }
    if (finding->launch_count > 1) {
        text_printf(out, " and %zu more", finding->launch_count - 1);
    }
    if (finding->rank_count > 0) {
        text_printf(out, "%s %" PRIu64 "%s", finding->launch_count > 0 ? ", rank" : "Rank",
                    finding->rank, finding->host ? " on " : "");
        text_add_printable(out, finding->host ? finding->host : "");
    }
    if (finding->rank_count > 1) {
        text_printf(out, " and %zu more", finding->rank_count - 1);
    }
}
