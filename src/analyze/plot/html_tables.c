/* The page's tables. */
#include "html.h"

#include "timem/base/number.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A table of up to this many rows is kept on one printed page. */
#define SHORT_ROWS 24

/* A cell stays on one line up to this width, and may break anywhere beyond it. */
#define CELL_COLUMNS 20

/* More ranks than this are drawn side by side, and their table is folded. */
#define RANK_ROWS 32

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

static double profiled_ns(const struct rank_time *time)
{
    return (double)time->application_ns + (double)time->mpi_ns;
}

static void add_rank_rows(struct text *out, const struct brief *brief, double longest_ns)
{
    text_add(out, "<div class=\"rows\"><table><thead><tr><th class=\"right\">rank</th>"
                  "<th class=\"right\">application</th><th class=\"right\">MPI</th><th></th></tr>"
                  "</thead>\n");
    for (const struct rank_time *time = brief->ranks; time < brief->ranks + brief->rank_count;
         time++) {
        text_printf(out,
                    "<tr><td class=\"right\">%" PRIu64 "</td><td class=\"right\">%s</td>"
                    "<td class=\"right\">%s</td><td><div class=\"bar\">"
                    "<span style=\"width: %.1f%%\"></span><span style=\"width: %.1f%%\"></span>"
                    "</div></td></tr>\n",
                    time->rank, human_duration((double)time->application_ns).text,
                    human_duration((double)time->mpi_ns).text,
                    100 * (double)time->application_ns / longest_ns,
                    100 * (double)time->mpi_ns / longest_ns);
    }
    text_add(out, "</table></div>\n");
}

/* The outline's stroke keeps one rank in sight among thousands. */
static void add_rank_columns(struct text *out, const struct brief *brief, double longest_ns)
{
    text_printf(out,
                "<svg viewBox=\"0 0 %zu 100\" preserveAspectRatio=\"none\" role=\"img\" "
                "aria-label=\"The table below, drawn\">",
                brief->rank_count);
    for (int colour = 1; colour >= 0; colour--) {
        text_printf(out, "<path style=\"--colour: var(--line%d)\" d=\"M0 100", colour);
        for (size_t i = 0; i < brief->rank_count; i++) {
            const struct rank_time *time = &brief->ranks[i];
            double ns = colour ? profiled_ns(time) : (double)time->application_ns;
            text_printf(out, "V%.1fh1", 100 - 100 * ns / longest_ns);
        }
        text_add(out, "V100z\"/>");
    }
    text_printf(out,
                "</svg>\n<p class=\"ends aside\"><span>rank %" PRIu64 "</span><span>0 to %s</span>"
                "<span>rank %" PRIu64 "</span></p>\n",
                brief->ranks[0].rank, human_duration(longest_ns).text,
                brief->ranks[brief->rank_count - 1].rank);
}

static void add_ranks(struct text *out, const struct brief *brief)
{
    const struct rank_time *busiest = brief->ranks;
    double longest_ns = 1;
    for (size_t i = 0; i < brief->rank_count; i++) {
        longest_ns = fmax(longest_ns, profiled_ns(&brief->ranks[i]));
        busiest =
            brief->ranks[i].application_ns > busiest->application_ns ? &brief->ranks[i] : busiest;
    }
    text_add(out, "<section id=\"ranks\" class=\"table short\"><div class=\"heading\">"
                  "<h2>CPU time by rank</h2><div class=\"keys\">"
                  "<span class=\"key\" style=\"--colour: var(--line0)\">application</span>"
                  "<span class=\"key\" style=\"--colour: var(--line1)\">MPI</span></div></div>\n");
    bool is_folded = brief->rank_count > RANK_ROWS;
    if (is_folded) {
        add_rank_columns(out, brief, longest_ns);
        text_printf(out,
                    "<p>Rank %" PRIu64 " has the most application time: %s.</p>\n"
                    "<details><summary>All %zu ranks</summary>\n",
                    busiest->rank, human_duration((double)busiest->application_ns).text,
                    brief->rank_count);
    }
    add_rank_rows(out, brief, longest_ns);
    text_add(out, is_folded ? "</details></section>\n" : "</section>\n");
}

void html_add_tables(struct text *out, const struct brief *brief)
{
    text_add(out, "<div id=\"tables\">\n");
    for (size_t i = 0; i < brief->table_count; i++) {
        add_table(out, &brief->tables[i]);
    }
    if (brief->rank_count > 0) {
        add_ranks(out, brief);
    }
    html_add_lines(out, text_string(&brief->notes));
    text_add(out, "</div>\n");
}
