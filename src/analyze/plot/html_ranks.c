/* Each rank's CPU time in the application, in MPI and in OpenMP's runtime. */
#include "html.h"

#include "timem/base/number.h"

#include <inttypes.h>
#include <math.h>

/* More ranks than this are drawn side by side, and their table is folded. */
#define RANK_ROWS 32

static const char *const part_names[PART_COUNT] = {
    [PART_APPLICATION] = "application", [PART_MPI] = "MPI", [PART_OPENMP] = "OpenMP"};

struct drawing {
    const struct rank_time *ranks;
    size_t rank_count;
    size_t part_count;
    double longest_ns;
};

static double sum_ns(const struct rank_time *time, size_t parts)
{
    double sum = 0;
    for (size_t part = 0; part < parts; part++) {
        sum += (double)time->ns[part];
    }
    return sum;
}

static void add_rows(struct text *out, const struct drawing *drawing)
{
    text_add(out, "<div class=\"rows\"><table><thead><tr><th class=\"right\">rank</th>");
    for (size_t part = 0; part < PART_COUNT && part < drawing->part_count; part++) {
        text_printf(out, "<th class=\"right\">%s</th>", part_names[part]);
    }
    text_add(out, "<th></th></tr></thead>\n");
    for (size_t i = 0; i < drawing->rank_count; i++) {
        const struct rank_time *time = &drawing->ranks[i];
        text_printf(out, "<tr><td class=\"right\">%" PRIu64 "</td>", time->rank);
        for (size_t part = 0; part < drawing->part_count; part++) {
            text_printf(out, "<td class=\"right\">%s</td>",
                        human_duration((double)time->ns[part]).text);
        }
        text_add(out, "<td><div class=\"bar\">");
        for (size_t part = 0; part < drawing->part_count; part++) {
            text_printf(out, "<span style=\"width: %.1f%%\"></span>",
                        100 * (double)time->ns[part] / drawing->longest_ns);
        }
        text_add(out, "</div></td></tr>\n");
    }
    text_add(out, "</table></div>\n");
}

/* The outline's stroke keeps one rank in sight among thousands. */
static void add_columns(struct text *out, const struct drawing *drawing)
{
    text_printf(out,
                "<svg viewBox=\"0 0 %zu 100\" preserveAspectRatio=\"none\" role=\"img\" "
                "aria-label=\"The table below, drawn\">",
                drawing->rank_count);
    for (size_t parts = drawing->part_count; parts > 0; parts--) {
        text_printf(out, "<path style=\"--colour: var(--line%zu)\" d=\"M0 100", parts - 1);
        for (size_t i = 0; i < drawing->rank_count; i++) {
            text_printf(out, "V%.1fh1",
                        100 - 100 * sum_ns(&drawing->ranks[i], parts) / drawing->longest_ns);
        }
        text_add(out, "V100z\"/>");
    }
    text_printf(out,
                "</svg>\n<p class=\"ends aside\"><span>rank %" PRIu64 "</span><span>0 to %s</span>"
                "<span>rank %" PRIu64 "</span></p>\n",
                drawing->ranks[0].rank, human_duration(drawing->longest_ns).text,
                drawing->ranks[drawing->rank_count - 1].rank);
}

void html_add_ranks(struct text *out, const struct brief *brief)
{
    if (brief->rank_count == 0) {
        return;
    }
    struct drawing drawing = {brief->ranks, brief->rank_count, PART_OPENMP, 1};
    const struct rank_time *busiest = brief->ranks;
    for (const struct rank_time *time = brief->ranks; time < brief->ranks + brief->rank_count;
         time++) {
        drawing.longest_ns = fmax(drawing.longest_ns, sum_ns(time, PART_COUNT));
        drawing.part_count = time->ns[PART_OPENMP] > 0 ? PART_COUNT : drawing.part_count;
        busiest = time->ns[PART_APPLICATION] > busiest->ns[PART_APPLICATION] ? time : busiest;
    }
    text_add(out, "<section id=\"ranks\" class=\"table short\"><div class=\"heading\">"
                  "<h2>CPU time by rank</h2><div class=\"keys\">");
    for (size_t part = 0; part < drawing.part_count; part++) {
        text_printf(out, "<span class=\"key\" style=\"--colour: var(--line%zu)\">%s</span>", part,
                    part_names[part]);
    }
    text_add(out, "</div></div>\n");
    bool is_folded = brief->rank_count > RANK_ROWS;
    if (is_folded) {
        add_columns(out, &drawing);
        text_printf(out,
                    "<p>Rank %" PRIu64 " has the most application time: %s.</p>\n"
                    "<details><summary>All %zu ranks</summary>\n",
                    busiest->rank, human_duration((double)busiest->ns[PART_APPLICATION]).text,
                    brief->rank_count);
    }
    add_rows(out, &drawing);
    text_add(out, is_folded ? "</details></section>\n" : "</section>\n");
}
