/* The page's tables. */
#include "html.h"

#include <string.h>

/* A table of up to this many rows is kept on one printed page. */
#define SHORT_ROWS 24

/* A cell stays on one line up to this width, and may break anywhere beyond it. */
#define CELL_COLUMNS 20

/* "Profile: 3 samples" is a name, and the rest in a lighter type. */
static void add_title(struct text *out, const char *title)
{
    size_t name = strcspn(title, ":(");
    size_t rest = strlen(title + name);
    if (*title) {
        html_add_text(out, "<h2>", title, name, "");
        html_add_text(out, "<span>", title + name,
                      rest - (rest > 0 && title[name + rest - 1] == ':'), "</span></h2>\n");
    }
}

static const char *add_row(struct text *out, const struct table *table, const char *cell,
                           const char *tag)
{
    size_t start = out->length;
    bool is_empty = true;
    text_add(out, "<tr>");
    for (size_t i = 0; i < table->column_count; i++, cell += strlen(cell) + 1) {
        text_printf(out, "<%s%s>", tag,
                    table->aligns[i] == ALIGN_RIGHT      ? " class=\"right\""
                    : wording_width(cell) > CELL_COLUMNS ? " class=\"long\""
                                                         : "");
        html_add_string(out, "", cell, "");
        text_printf(out, "</%s>", tag);
        is_empty &= !*cell;
    }
    text_add(out, "</tr>\n");
    if (is_empty) {
        text_truncate(out, start);
    }
    return cell;
}

static void add_table(struct text *out, const struct table *table)
{
    size_t rows = table->column_count ? table->cell_count / table->column_count : 0;
    if (rows <= 1 && table->title.length == 0) {
        return;
    }
    text_printf(out, "<section class=\"table%s\">\n", rows <= SHORT_ROWS ? " short" : "");
    add_title(out, text_string(&table->title));
    if (rows > 1) {
        text_add(out, "<div class=\"rows\"><table><thead>");
        const char *cell = add_row(out, table, table->cells.data, "th");
        text_add(out, "</thead>");
        for (size_t row = 1; row < rows; row++) {
            cell = add_row(out, table, cell, "td");
        }
        text_add(out, "</table></div>\n");
    }
    html_add_lines(out, text_string(&table->notes));
    text_add(out, "</section>\n");
}

void html_add_tables(struct text *out, const struct brief *brief)
{
    text_add(out, "<div id=\"tables\">\n");
    for (size_t i = 0; i < brief->table_count; i++) {
        add_table(out, &brief->tables[i]);
    }
    html_add_ranks(out, brief);
    html_add_lines(out, text_string(&brief->notes));
    text_add(out, "</div>\n");
}
