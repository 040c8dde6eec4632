/* The SVG output's frame: titles, legend, the time axis and its notes. Only presentation attributes
 * are used, which every converter and editor understands. */
#include "svg.h"

#include "render.h"

#include <math.h>

#define STRIP_HEIGHT 18
#define KEY_WIDTH 22
#define LEFT_MIN 52
#define LEFT_MAX 150
#define FULL_WIDTH (SVG_RIGHT - SVG_MARGIN)

const struct medium svg_medium = {.detail = DETAIL_USUAL,
                                  .columns = 700,
                                  .heat_rows = 64,
                                  .heat_columns = 230,
                                  .shares_charts = true};

/* These colours stay distinct for readers with any of the common kinds of colour blindness. */
const char *const svg_colours[RUNS_MAX] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                           "#e69f00", "#56b4e9", "#6a3d9a", "#444444"};

double svg_x(const struct sheet *sheet, double seconds)
{
    return sheet->left + axis_fraction(&sheet->time, seconds) * (SVG_RIGHT - sheet->left);
}

void svg_text(struct sheet *sheet, double x, double y, const char *attributes, const char *text,
              double room)
{
    struct label label = label_fit(text, (size_t)fmax(room / SVG_CHARACTER + 0.01, 0));
    text_printf(sheet->out, "<text x=\"%.1f\" y=\"%.1f\"%s%s>", x, y, *attributes ? " " : "",
                attributes);
    label_add_markup(sheet->out, label.text);
    text_add(sheet->out, "</text>\n");
}

void svg_line(struct sheet *sheet, double x1, double y1, double x2, double y2,
              const char *attributes)
{
    text_printf(sheet->out, "<path d=\"M%.1f %.1fL%.1f %.1f\" %s/>\n", x1, y1, x2, y2, attributes);
}

double svg_key_width(const char *text)
{
    return KEY_WIDTH + (double)wording_width(text) * SVG_CHARACTER;
}

void svg_key(struct sheet *sheet, double x, double y, size_t colour, const char *text, double room)
{
    svg_line(sheet, x, y - 4, x + KEY_WIDTH - 6, y - 4,
             label_printf("stroke=\"%s\" stroke-width=\"2.5\"", svg_colours[colour]).text);
    svg_text(sheet, x + KEY_WIDTH, y, "", text, room - KEY_WIDTH);
}

static void draw_titles(struct sheet *sheet)
{
    const struct picture *picture = sheet->picture;
    sheet->y = 26;
    svg_text(sheet, SVG_MARGIN, sheet->y, "font-size=\"14\" font-weight=\"bold\"",
             picture->title.text, FULL_WIDTH * 0.72);
    sheet->y += 17;
    svg_text(sheet, SVG_MARGIN, sheet->y, "fill=\"" SVG_MUTED "\"", picture->subtitle.text,
             FULL_WIDTH);
    double x = SVG_RIGHT;
    for (size_t i = 0; picture->lane_count > 1 && i < picture->lane_count; i++) {
        const char *name = picture->lanes[i].label.text;
        if (x + svg_key_width(name) > SVG_RIGHT) {
            x = SVG_MARGIN;
            sheet->y += 17;
        }
        svg_key(sheet, x, sheet->y, i, name, SVG_RIGHT - x);
        x += svg_key_width(name) + 12;
    }
    sheet->y += 10;
}

static void draw_phases(struct sheet *sheet, const struct notes *phases, const char *colour)
{
    for (size_t i = 0; i < phases->count; i++) {
        const struct note *phase = &phases->items[i];
        double x = svg_x(sheet, phase->start);
        double width = svg_x(sheet, phase->end) - x;
        text_printf(sheet->out,
                    "<rect class=\"phase\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%d\" "
                    "fill=\"%s\" fill-opacity=\"%s\"><title>",
                    x, sheet->y, fmax(width, 1), STRIP_HEIGHT, colour, i % 2 ? ".12" : ".24");
        label_add_markup(sheet->out, phase->text.text);
        text_add(sheet->out, "</title></rect>\n");
        if (width >= 3 * SVG_CHARACTER + 4) {
            svg_text(sheet, x + 4, sheet->y + 13, "", phase->text.text, width - 4);
        }
    }
    sheet->y += phases->count ? STRIP_HEIGHT + 2 : 0;
}

static void draw_signals(struct sheet *sheet, const struct notes *signals, const char *colour)
{
    double free_from = SVG_MARGIN;
    for (size_t i = 0; i < signals->count; i++) {
        const char *name = signals->items[i].text.text;
        double x = svg_x(sheet, signals->items[i].start);
        double next =
            i + 1 < signals->count ? svg_x(sheet, signals->items[i + 1].start) : SVG_WIDTH;
        double width = (double)wording_width(name) * SVG_CHARACTER * 1.2;
        text_printf(sheet->out,
                    "<path class=\"signal\" d=\"M%.1f %.1fl-4 8h8z\" fill=\"%s\"><title>", x,
                    sheet->y + 4, colour);
        label_add_markup(sheet->out, name);
        text_add(sheet->out, "</title></path>\n");
        bool after = x + 6 + width < next - 4;
        if (after || x - 6 - width > free_from) {
            svg_text(
                sheet, after ? x + 6 : x - 6, sheet->y + 12,
                label_printf("fill=\"%s\"%s", colour, after ? "" : " text-anchor=\"end\"").text,
                name, width);
        }
        free_from = x + 6 + (after ? width : 0);
    }
    sheet->y += signals->count ? STRIP_HEIGHT - 2 : 0;
}

static void draw_time_axis(struct sheet *sheet)
{
    const struct picture *picture = sheet->picture;
    const struct axis *time = &sheet->time;
    for (size_t i = 0; i < time->tick_count; i++) {
        svg_text(sheet, svg_x(sheet, axis_tick(time, i)), sheet->y + 16, "text-anchor=\"middle\"",
                 axis_tick_label(time, i).text, FULL_WIDTH);
    }
    sheet->y += 18;
    for (size_t i = 0; i < picture->lane_count; i++) {
        draw_signals(sheet, &picture->lanes[i].annotations.signals,
                     picture->lane_count > 1 ? svg_colours[i] : SVG_SIGNAL);
    }
    sheet->y += 15;
    svg_text(sheet, (sheet->left + SVG_RIGHT) / 2, sheet->y, "text-anchor=\"middle\"",
             time->is_of_dates ? "Started"
                               : label_printf("Time since the start (%s)", time->unit).text,
             FULL_WIDTH);
    sheet->y += 4;
}

static double measure_left(const struct picture *picture)
{
    size_t widest = picture_widest_row_label(picture);
    return fmin(fmax(SVG_MARGIN + (double)widest * SVG_CHARACTER + 7, LEFT_MIN), LEFT_MAX);
}

void svg_render(struct text *out, const struct picture *picture)
{
    struct text body = {0};
    struct sheet sheet = {.out = &body,
                          .picture = picture,
                          .time = axis_for_time(picture->start, picture->end,
                                                picture->is_by_date ? 20 : 11, picture->is_by_date),
                          .left = measure_left(picture)};
    draw_titles(&sheet);
    for (size_t i = 0; i < picture->lane_count; i++) {
        draw_phases(&sheet, &picture->lanes[i].annotations.phases,
                    picture->lane_count > 1 ? svg_colours[i] : SVG_MUTED);
    }
    for (size_t i = 0; i < picture->panel_count; i++) {
        svg_draw_panel(&sheet, &picture->panels[i]);
    }
    draw_time_axis(&sheet);
    for (size_t i = 0; i < picture->caption_count; i++) {
        sheet.y += 14;
        svg_text(&sheet, SVG_MARGIN, sheet.y, "font-size=\"10\" fill=\"" SVG_MUTED "\"",
                 picture->captions[i].text, FULL_WIDTH * 1.1);
    }

    int height = (int)sheet.y + 12;
    text_printf(out,
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
                "viewBox=\"0 0 %d %d\" role=\"img\" font-family=\"Helvetica, Arial, sans-serif\" "
                "font-size=\"11\" fill=\"" SVG_INK "\">\n<title>",
                SVG_WIDTH, height, SVG_WIDTH, height);
    label_add_markup(out, picture->title.text);
    text_printf(out, "</title>\n<rect width=\"%d\" height=\"%d\" fill=\"#fff\"/>\n%s</svg>\n",
                SVG_WIDTH, height, text_string(&body));
    text_free(&body);
}
