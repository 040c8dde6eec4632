/* The SVG output's charts and heat maps. */
#include "svg.h"

#include <math.h>

#define HEADING_HEIGHT 26
#define CHART_HEIGHT 100
#define HEAT_HEIGHT_MAX 160
#define HEAT_ROW_MAX 15
#define HEAT_LEVELS 32
#define SCALE_WIDTH 96
#define KEYS_HEIGHT 15

struct box {
    struct sheet *sheet;
    struct axis values;
    double top;
    double height;
};

static double box_y(const struct box *box, double value)
{
    return box->top + (1 - axis_fraction(&box->values, value)) * box->height;
}

static void add_point(const struct box *box, char command, double seconds, double value)
{
    text_printf(box->sheet->out, "%c%.1f %.1f", command, svg_x(box->sheet, seconds),
                box_y(box, value));
}

static double first_time(const struct span *span)
{
    return span->instant ? span->end : span->start;
}

/* The end of the spans that follow `first` without a gap. */
static const struct span *stretch_end(const struct series *series, const struct span *first)
{
    const struct span *end = first + 1;
    while (end < series->spans + series->count && !end->after_gap) {
        end++;
    }
    return end;
}

enum outline {
    OUTLINE_LINE,
    OUTLINE_AREA, /* between the line and zero */
    OUTLINE_BAND
};

static void add_stretch(const struct box *box, const struct span *first, const struct span *end,
                        enum outline outline)
{
    for (const struct span *span = first; span < end; span++) {
        double value = outline == OUTLINE_BAND ? span->high : span->mean;
        add_point(box, span == first ? 'M' : 'L', first_time(span), value);
        /* A lone value needs a line segment too, or it would not be drawn as a dot. */
        if (!span->instant || end == first + 1) {
            text_printf(box->sheet->out, "H%.1f", svg_x(box->sheet, span->end));
        }
    }
    if (outline == OUTLINE_AREA) {
        add_point(box, 'L', end[-1].end, 0);
        add_point(box, 'L', first_time(first), 0);
    }
    for (const struct span *span = end; outline == OUTLINE_BAND && span > first;) {
        span--;
        add_point(box, 'L', span->end, span->low);
        text_printf(box->sheet->out, "H%.1f", svg_x(box->sheet, first_time(span)));
    }
    text_add(box->sheet->out, outline == OUTLINE_LINE ? "" : "Z");
}

static void draw_outline(const struct box *box, const struct line *line, enum outline outline)
{
    const struct series *series = &line->series;
    const char *colour = svg_colours[line->colour];
    struct text *out = box->sheet->out;
    if (series->count == 0) {
        return;
    }
    if (outline == OUTLINE_LINE) {
        text_printf(out,
                    "<path class=\"line\" fill=\"none\" stroke=\"%s\" stroke-width=\"%s\" "
                    "stroke-linejoin=\"round\" stroke-linecap=\"round\" d=\"",
                    colour, series->count == 1 && series->spans[0].instant ? "5" : "1.4");
    } else if (outline == OUTLINE_AREA) {
        text_printf(out, "<path class=\"area\" fill=\"%s\" fill-opacity=\".1\" d=\"", colour);
    } else {
        /* The stroke keeps a peak in sight however narrow it is. */
        text_printf(out,
                    "<path class=\"band\" fill=\"%s\" fill-opacity=\".22\" stroke=\"%s\" "
                    "stroke-opacity=\".3\" stroke-width=\".6\" stroke-linejoin=\"round\" d=\"",
                    colour, colour);
    }
    for (const struct span *first = series->spans; first < series->spans + series->count;) {
        const struct span *end = stretch_end(series, first);
        add_stretch(box, first, end, outline);
        first = end;
    }
    text_add(out, "\"/>\n");
}

static bool has_band(const struct box *box, const struct series *series)
{
    for (size_t i = 0; i < series->count; i++) {
        if (box_y(box, series->spans[i].low) - box_y(box, series->spans[i].high) > 1) {
            return true;
        }
    }
    return false;
}

static void draw_moments(const struct box *box, const struct notes *notes, const char *colour)
{
    /* More notes than this would hide the chart. */
    for (size_t i = 0; notes->count <= 48 && i < notes->count; i++) {
        double x = svg_x(box->sheet, notes->items[i].start);
        svg_line(box->sheet, x, box->top, x, box->top + box->height,
                 label_printf("stroke=\"%s\" stroke-opacity=\".6\" stroke-width=\".8\" "
                              "stroke-dasharray=\"3 3\"",
                              colour)
                     .text);
    }
}

static void draw_pauses(const struct box *box, const struct notes *pauses, const char *colour,
                        bool named)
{
    struct sheet *sheet = box->sheet;
    for (size_t i = 0; i < pauses->count; i++) {
        double x = svg_x(sheet, pauses->items[i].start);
        double width = svg_x(sheet, pauses->items[i].end) - x;
        text_printf(sheet->out,
                    "<rect class=\"pause\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" "
                    "fill=\"%s\" fill-opacity=\".13\"/>\n",
                    x, box->top, width, box->height, colour);
        if (named && width > 7 * SVG_CHARACTER) {
            svg_text(sheet, x + width / 2, box->top + box->height - 6,
                     "text-anchor=\"middle\" fill=\"" SVG_MUTED "\"", "paused", width);
        }
    }
}

static void draw_time_marks(const struct box *box, bool named)
{
    struct sheet *sheet = box->sheet;
    const struct picture *picture = sheet->picture;
    bool overlaid = picture->lane_count > 1;
    for (size_t i = 0; i < picture->lane_count; i++) {
        const struct annotations *annotations = &picture->lanes[i].annotations;
        draw_pauses(box, &annotations->pauses, overlaid ? svg_colours[i] : SVG_MUTED, named);
        if (!overlaid) {
            draw_moments(box, &annotations->phases, SVG_MUTED);
        }
        draw_moments(box, &annotations->signals, overlaid ? svg_colours[i] : SVG_SIGNAL);
    }
    double bottom = box->top + box->height;
    svg_line(sheet, sheet->left, bottom, SVG_RIGHT, bottom, "stroke=\"" SVG_MUTED "\"");
    for (size_t i = 0; i < sheet->time.tick_count; i++) {
        double x = svg_x(sheet, axis_tick(&sheet->time, i));
        svg_line(sheet, x, bottom, x, bottom + 4, "stroke=\"" SVG_MUTED "\"");
    }
}

/* Returns the x at which the drawing starts. */
static double draw_legend(const struct box *box, const struct panel *panel)
{
    double x = SVG_RIGHT;
    for (size_t i = panel->line_count; i-- > 0;) {
        const struct line *line = &panel->lines[i];
        if (line->label.text[0]) {
            x -= svg_key_width(line->label.text);
            svg_key(box->sheet, x, box->top - 8, line->colour, line->label.text, SVG_WIDTH);
            x -= 8;
        }
    }
    return x;
}

/* A stack's names are too long to stand beside its heading. Returns the height that they take. */
static double draw_stack_keys(struct sheet *sheet, const struct panel *panel, double top)
{
    double x = sheet->left;
    double height = KEYS_HEIGHT;
    for (const struct line *line = panel->lines; line < panel->lines + panel->line_count; line++) {
        if (x > sheet->left && x + svg_key_width(line->label.text) > SVG_RIGHT) {
            x = sheet->left;
            height += KEYS_HEIGHT;
        }
        svg_key(sheet, x, top + height - 8, line->colour, line->label.text, SVG_RIGHT - x);
        x += svg_key_width(line->label.text) + 14;
    }
    return height;
}

static void draw_layer(const struct box *box, const struct panel *panel, size_t layer)
{
    const struct series *series = &panel->lines[layer].series;
    struct text *out = box->sheet->out;
    text_printf(out, "<path class=\"layer\" fill=\"%s\" d=\"",
                svg_colours[panel->lines[layer].colour]);
    for (size_t i = 0; i < series->count; i++) {
        add_point(box, i ? 'L' : 'M', series->spans[i].start,
                  panel_stack_height(panel, layer + 1, i));
        text_printf(out, "H%.1f", svg_x(box->sheet, series->spans[i].end));
    }
    for (size_t i = series->count; i-- > 0;) {
        add_point(box, 'L', series->spans[i].end, panel_stack_height(panel, layer, i));
        text_printf(out, "H%.1f", svg_x(box->sheet, series->spans[i].start));
    }
    text_add(out, "Z\"/>\n");
}

static void draw_chart(const struct box *box, const struct panel *panel)
{
    struct sheet *sheet = box->sheet;
    for (size_t i = 0; i < box->values.tick_count; i++) {
        double y = box_y(box, axis_tick(&box->values, i));
        svg_line(sheet, sheet->left, y, SVG_RIGHT, y,
                 "stroke=\"" SVG_RULE "\" stroke-width=\".7\"");
        svg_text(sheet, sheet->left - 7, y + 4, "text-anchor=\"end\"",
                 axis_tick_label(&box->values, i).text, SVG_WIDTH);
    }
    for (size_t i = 0; panel->is_stacked && i < panel->line_count; i++) {
        draw_layer(box, panel, i);
    }
    draw_time_marks(box, panel == sheet->picture->panels);
    if (panel->is_stacked) {
        return;
    }
    for (size_t i = 0; i < panel->line_count; i++) {
        if (panel->spread || has_band(box, &panel->lines[i].series)) {
            draw_outline(box, &panel->lines[i], OUTLINE_BAND);
        } else if (sheet->picture->lane_count == 1) {
            draw_outline(box, &panel->lines[i], OUTLINE_AREA);
        }
    }
    for (size_t i = panel->line_count; i-- > 0;) {
        draw_outline(box, &panel->lines[i], OUTLINE_LINE);
    }
}

/* A heat map's colours go from pale to dark, so that it can be read in grey too. */
static unsigned heat_colour(int level)
{
    static const unsigned char stops[][3] = {
        {252, 246, 207}, {160, 216, 179}, {58, 166, 185}, {37, 92, 165}, {22, 28, 92}};
    size_t last = ARRAY_LENGTH(stops) - 1;
    double place = (double)level / HEAT_LEVELS * (double)last;
    size_t stop = u64_min((size_t)place, last - 1);
    unsigned colour = 0;
    for (size_t part = 0; part < 3; part++) {
        double from = stops[stop][part];
        double to = stops[stop + 1][part];
        colour = colour << 8 | (unsigned)lround(from + (to - from) * (place - (double)stop));
    }
    return colour;
}

static int heat_level(const struct box *box, double value)
{
    return isnan(value) ? -1 : (int)lround(axis_fraction(&box->values, value) * HEAT_LEVELS);
}

/* One path holds all cells of a colour, measured in cells, with equal neighbours joined. */
static void draw_heat_level(const struct box *box, const struct heat *heat, int level)
{
    struct text *out = box->sheet->out;
    bool started = false;
    for (size_t row = 0; row < heat->rows; row++) {
        const float *values = heat->values + row * heat->columns;
        for (size_t column = 0; column < heat->columns; column++) {
            size_t first = column;
            while (column < heat->columns && heat_level(box, values[column]) == level) {
                column++;
            }
            if (column > first && !started) {
                text_printf(out, "<path fill=\"#%06x\" d=\"", heat_colour(level));
                started = true;
            }
            if (column > first) {
                text_printf(out, "M%zu %zuH%zuv1H%zuz", first, row, column, first);
            }
        }
    }
    text_add(out, started ? "\"/>\n" : "");
}

/* Returns the x at which the drawing starts. */
static double draw_heat_scale(const struct box *box)
{
    struct sheet *sheet = box->sheet;
    const struct axis *values = &box->values;
    struct human top = human_count(values->high / values->divisor);
    if (values->high / values->divisor >= 999.5) {
        number_format_u64(top.text, (uint64_t)llround(values->high / values->divisor));
    }
    double x = SVG_RIGHT - (double)wording_width(top.text) * SVG_CHARACTER - 5 - SCALE_WIDTH;
    double step = (double)SCALE_WIDTH / (HEAT_LEVELS + 1);
    for (int level = 0; level <= HEAT_LEVELS; level++) {
        text_printf(sheet->out,
                    "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"9\" fill=\"#%06x\"/>\n",
                    x + level * step, box->top - 16, SCALE_WIDTH - level * step,
                    heat_colour(level));
    }
    svg_text(sheet, x - 5, box->top - 8, "text-anchor=\"end\"", "0", SVG_WIDTH);
    svg_text(sheet, x + SCALE_WIDTH + 5, box->top - 8, "", top.text, SVG_WIDTH);
    return x - 20;
}

static void draw_heat(const struct box *box, const struct heat *heat)
{
    struct sheet *sheet = box->sheet;
    double row_height = box->height / (double)heat->rows;
    text_printf(sheet->out,
                "<g class=\"heat\" shape-rendering=\"crispEdges\" "
                "transform=\"translate(%.1f %.1f) scale(%.5f %.5f)\">\n",
                sheet->left, box->top, (SVG_RIGHT - sheet->left) / (double)heat->columns,
                row_height);
    for (int level = 0; level <= HEAT_LEVELS; level++) {
        draw_heat_level(box, heat, level);
    }
    text_add(sheet->out, "</g>\n");
    size_t stride = 1;
    while ((double)stride * row_height < 12) {
        stride *= 2;
    }
    for (size_t row = 0; row < heat->rows; row += stride) {
        svg_text(sheet, sheet->left - 7, box->top + ((double)row + 0.5) * row_height + 4,
                 "text-anchor=\"end\"", heat->row_labels[row].text, sheet->left - 7 - SVG_MARGIN);
    }
    draw_time_marks(box, false);
}

void svg_draw_panel(struct sheet *sheet, const struct panel *panel)
{
    const struct heat *heat = &panel->heat;
    struct box box = {.sheet = sheet,
                      .values = axis_for_values(panel->measure, panel->peak, 4),
                      .top = sheet->y + HEADING_HEIGHT,
                      .height = CHART_HEIGHT};
    text_add(sheet->out, "<g class=\"panel\">\n");
    if (heat->rows) {
        box.height = fmin((double)heat->rows * HEAT_ROW_MAX, HEAT_HEIGHT_MAX);
    }
    double legend = heat->rows          ? draw_heat_scale(&box)
                    : panel->is_stacked ? SVG_RIGHT
                                        : draw_legend(&box, panel);
    svg_text(sheet, SVG_MARGIN, box.top - 10, "class=\"heading\" font-weight=\"bold\"",
             panel_heading(panel, &box.values).text, (legend - SVG_MARGIN) * 0.9);
    box.top += panel->is_stacked ? draw_stack_keys(sheet, panel, box.top) : 0;
    if (heat->rows) {
        draw_heat(&box, heat);
    } else {
        draw_chart(&box, panel);
    }
    text_add(sheet->out, "</g>\n");
    sheet->y = box.top + box.height +
               (panel + 1 < sheet->picture->panels + sheet->picture->panel_count ? 6 : 0);
}
