#include "canvas.h"
#include "render.h"

#include <math.h>
#include <string.h>

/* Left of the charts stand a label, a space and the axis. Only a heat map's labels may be wider. */
#define LABEL_COLUMNS 11
#define AXIS_COLUMNS 2
#define KEY_COLUMNS 4

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define PLAIN "\033[0m"
#define GREY 244

struct glyphs {
    const char *axis;
    const char *axis_tick;
    const char *corner;
    const char *base;
    const char *base_tick;
    const char *band;
    const char *phase;
    const char *phase_start;
    const char *pause;
    const char *signal;
    const char *levels[8];
};

static const struct glyphs utf8_glyphs = {
    "│", "┤", "└", "─", "┬", "░", "─", "├", "╌", "▲", {"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇"}};
static const struct glyphs ascii_glyphs = {
    "|", "+", "+", "-", "+", ":", "-", "|", "~", "^", {".", ":", "-", "=", "+", "*", "#", "@"}};

/* Of the 256 colours, ones that can be read on both light and dark backgrounds. */
static const int line_colours[RUNS_MAX] = {32, 166, 35, 169, 178, 99, 37, GREY};
static const int heat_colours[8] = {GREY, 61, 32, 37, 71, 178, 208, 196};
static const char markers[RUNS_MAX] = {'*', 'o', 'x', '#', '@', '%', '=', '&'};

struct screen {
    struct text *out;
    const struct picture *picture;
    const struct terminal *terminal;
    const struct glyphs *glyphs;
    struct axis time;
    size_t label_columns;
    size_t columns;
    bool braille;
    int ink; /* the colour in force, or 0 */
};

struct medium terminal_medium(const struct terminal *terminal)
{
    size_t columns = terminal->width - LABEL_COLUMNS - AXIS_COLUMNS;
    return (struct medium){
        .detail = DETAIL_BRIEF, .columns = 2 * columns, .heat_rows = 16, .heat_columns = columns};
}

static void set_ink(struct screen *screen, int ink)
{
    if (screen->terminal->colour && ink != screen->ink) {
        if (ink) {
            text_printf(screen->out, "\033[38;5;%dm", ink);
        } else {
            text_add(screen->out, PLAIN);
        }
        screen->ink = ink;
    }
}

static void end_line(struct screen *screen)
{
    struct text *out = screen->out;
    while (out->length > 0 && out->data[out->length - 1] == ' ') {
        text_truncate(out, out->length - 1);
    }
    set_ink(screen, 0);
    text_add(out, "\n");
}

static void repeat(struct screen *screen, const char *glyph, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        text_add(screen->out, glyph);
    }
}

static struct label fit(const struct screen *screen, const char *text, size_t columns)
{
    return label_fit(screen->terminal->utf8 ? text : label_in_ascii(text).text, columns);
}

/* Prints the text, and returns its width in columns. `style` may be NULL. */
static size_t add_text(struct screen *screen, const char *style, const char *text, size_t columns)
{
    struct label label = fit(screen, text, columns);
    bool styled = style && screen->terminal->colour;
    text_printf(screen->out, "%s%s%s", styled ? style : "", label.text, styled ? PLAIN : "");
    return wording_width(label.text);
}

static void add_paragraph(struct screen *screen, const char *text)
{
    size_t width = screen->terminal->width;
    while (*text) {
        size_t length = strlen(text);
        if (length > width) {
            const char *space = memrchr(text, ' ', width + 1);
            length = space ? (size_t)(space - text) : width;
        }
        add_text(screen, DIM, label_printf("%.*s", (int)length, text).text, width);
        end_line(screen);
        text += length + (text[length] == ' ');
    }
}

static void add_gutter(struct screen *screen, const char *text, const char *axis)
{
    struct label label = fit(screen, text, screen->label_columns);
    repeat(screen, " ", screen->label_columns - wording_width(label.text));
    text_printf(screen->out, "%s %s", label.text, axis);
}

static void add_heading(struct screen *screen, const struct label *heading, const char *remark)
{
    size_t width = screen->terminal->width;
    size_t used = add_text(screen, BOLD, heading->text, width);
    if (used + 2 + wording_width(remark) <= width) {
        repeat(screen, " ", width - used - wording_width(remark));
        add_text(screen, DIM, remark, width);
    }
    end_line(screen);
}

static void add_cell(struct screen *screen, struct canvas_cell cell)
{
    if (!cell.dots && !cell.in_band) {
        text_add(screen->out, " ");
        return;
    }
    bool plain_band = !cell.dots && screen->picture->lane_count == 1;
    set_ink(screen, plain_band ? GREY : line_colours[cell.colour]);
    if (!cell.dots) {
        text_add(screen->out, screen->glyphs->band);
    } else if (screen->braille) {
        text_printf(screen->out, "\xe2%c%c", 0xa0 | cell.dots >> 6, 0x80 | (cell.dots & 0x3f));
    } else {
        text_add_bytes(screen->out, &markers[cell.colour], 1);
    }
}

static void add_key(struct screen *screen, size_t colour)
{
    for (int cell = 0; cell < KEY_COLUMNS - 1; cell++) {
        add_cell(screen, (struct canvas_cell){.dots = 0x36, .colour = (unsigned char)colour});
    }
    set_ink(screen, 0);
    text_add(screen->out, " ");
}

/* Prints a legend for a chart whose lines have names. */
static void draw_keys(struct screen *screen, const struct panel *panel)
{
    size_t width = screen->terminal->width;
    size_t used = 0;
    for (size_t i = 0; (panel->line_count > 1 || panel->is_stacked) && i < panel->line_count; i++) {
        const char *name = panel->lines[i].label.text;
        if (used > 0 && used + 2 + KEY_COLUMNS + wording_width(name) > width) {
            end_line(screen);
            used = 0;
        }
        if (*name) {
            repeat(screen, " ", used ? 2 : 0);
            add_key(screen, panel->lines[i].colour);
            used +=
                (used ? 2 : 0) + KEY_COLUMNS + add_text(screen, NULL, name, width - KEY_COLUMNS);
        }
    }
    if (used > 0) {
        end_line(screen);
    }
}

static void draw_chart(struct screen *screen, const struct panel *panel)
{
    /* Every tick falls on a row of its own. */
    struct axis values = axis_for_values(panel->measure, panel->peak, 3);
    size_t steps = (size_t)ceil(values.high / values.step - 1e-6);
    bool among_first = panel < screen->picture->panels + 2 || panel->is_stacked;
    size_t rows_per_step = u64_max((among_first ? CANVAS_ROWS_MAX - 1 : 4) / steps, 1);
    size_t rows_used = (size_t)ceil(values.high / values.step * (double)rows_per_step - 0.25);
    values.high = values.step * (double)rows_used / (double)rows_per_step;

    struct canvas canvas = {.columns = screen->columns,
                            .rows = rows_used + 1,
                            .time = &screen->time,
                            .values = &values};
    if (panel->is_stacked) {
        canvas_draw_stack(&canvas, panel);
    }
    for (size_t i = 0; !panel->is_stacked && i < panel->line_count; i++) {
        canvas_draw(&canvas, &panel->lines[i].series, panel->lines[i].colour);
    }
    struct label heading = panel_heading(panel, &values);
    add_heading(
        screen, &heading,
        panel->is_stacked
            ? ""
            : label_printf("highest %s", measure_format(panel->measure, panel->peak).text).text);
    draw_keys(screen, panel);
    for (size_t row = 0; row < canvas.rows; row++) {
        size_t height = rows_used - row;
        if (height % rows_per_step == 0) {
            add_gutter(screen, axis_tick_label(&values, height / rows_per_step).text,
                       screen->glyphs->axis_tick);
        } else {
            add_gutter(screen, "", screen->glyphs->axis);
        }
        for (size_t column = 0; column < canvas.columns; column++) {
            add_cell(screen, canvas.cells[row][column]);
        }
        end_line(screen);
    }
}

/* Wide labels leave fewer columns than the heat map has, and some then stand for two. */
static double heat_value(const struct heat *heat, size_t row, size_t column, size_t columns)
{
    double value = NAN;
    for (size_t i = column * heat->columns / columns; i < (column + 1) * heat->columns / columns;
         i++) {
        value = fmax(value, heat->values[row * heat->columns + i]);
    }
    return value;
}

static void draw_heat(struct screen *screen, const struct panel *panel)
{
    const struct heat *heat = &panel->heat;
    const char *const *levels = screen->glyphs->levels;
    struct text scale = {0};
    text_add(&scale, "0 ");
    for (size_t level = 0; level < ARRAY_LENGTH(heat_colours); level++) {
        text_add(&scale, levels[level]);
    }
    text_printf(&scale, " %s", measure_format(panel->measure, panel->peak).text);
    add_heading(screen, &panel->title, text_string(&scale));
    text_free(&scale);

    size_t top = ARRAY_LENGTH(heat_colours) - 1;
    for (size_t row = 0; row < heat->rows; row++) {
        add_gutter(screen, heat->row_labels[row].text, screen->glyphs->axis);
        for (size_t column = 0; column < screen->columns; column++) {
            double value = heat_value(heat, row, column, screen->columns);
            size_t level = value > 0 ? (size_t)lround(value / panel->peak * (double)top) : 0;
            set_ink(screen, heat_colours[level]);
            text_add(screen->out, isnan(value) ? " " : levels[level]);
        }
        end_line(screen);
    }
}

static size_t column_of(const struct screen *screen, double seconds)
{
    return canvas_column_of(&screen->time, screen->columns, seconds);
}

static void draw_time_axis(struct screen *screen)
{
    const struct axis *time = &screen->time;
    add_gutter(screen, "", screen->glyphs->corner);
    size_t at = 0;
    for (size_t i = 0; i < time->tick_count; i++) {
        size_t column = column_of(screen, axis_tick(time, i));
        if (column >= at) {
            repeat(screen, screen->glyphs->base, column - at);
            text_add(screen->out, screen->glyphs->base_tick);
            at = column + 1;
        }
    }
    repeat(screen, screen->glyphs->base, screen->columns - at);
    end_line(screen);

    add_gutter(screen, time->is_of_dates ? "started" : label_printf("time (%s)", time->unit).text,
               " ");
    at = 0;
    for (size_t i = 0; i < time->tick_count; i++) {
        struct human label = axis_tick_label(time, i);
        size_t length = strlen(label.text);
        size_t column = u64_min(u64_excess(column_of(screen, axis_tick(time, i)), (length - 1) / 2),
                                u64_excess(screen->columns, length));
        if (column >= at + (at > 0) && length <= screen->columns) {
            text_printf(screen->out, "%*s%s", (int)(column - at), "", label.text);
            at = column + length;
        }
    }
    end_line(screen);
}

/* Each note is `opening`, its text as far as there is room, and `filling` up to its end. */
static void draw_notes(struct screen *screen, const char *name, size_t lane,
                       const struct notes *notes, const char *opening, const char *filling)
{
    if (notes->count == 0) {
        return;
    }
    bool overlaid = screen->picture->lane_count > 1;
    set_ink(screen, overlaid ? line_colours[lane] : 0);
    bool marked = overlaid && !screen->braille;
    add_gutter(screen, marked ? label_printf("%c %s", markers[lane], name).text : name, " ");
    size_t at = 0;
    for (const struct note *note = notes->items; note < notes->items + notes->count; note++) {
        size_t start = column_of(screen, note->start);
        size_t end =
            note->end >= screen->time.high ? screen->columns : column_of(screen, note->end);
        bool last = note + 1 == notes->items + notes->count;
        if (start < at || (end <= start && !last)) {
            continue;
        }
        size_t width = wording_width(note->text.text);
        bool is_signal = opening == screen->glyphs->signal;
        end = is_signal && last ? screen->columns : u64_max(end, start + 1);
        size_t room = end - start - 1;
        bool named_before = is_signal && width > room && start - at > width;
        repeat(screen, " ", start - at - (named_before ? width : 0));
        add_text(screen, NULL, note->text.text, named_before ? width : 0);
        text_add(screen->out, opening);
        size_t used = add_text(screen, NULL, note->text.text, named_before || room < 3 ? 0 : room);
        repeat(screen, filling, is_signal ? 0 : room - used);
        at = is_signal ? start + 1 + used : end;
    }
    end_line(screen);
}

static void draw_legend(struct screen *screen)
{
    const struct picture *picture = screen->picture;
    for (size_t i = 0; picture->lane_count > 1 && i < picture->lane_count; i++) {
        add_key(screen, i);
        add_text(screen, NULL, picture->lanes[i].label.text, screen->terminal->width - KEY_COLUMNS);
        end_line(screen);
    }
}

/* Without colour, only a character of its own can tell one line from another. */
static bool can_use_braille(const struct terminal *terminal, size_t lines)
{
    return terminal->utf8 && (terminal->colour || lines == 1);
}

void terminal_render(struct text *out, const struct picture *picture,
                     const struct terminal *terminal)
{
    size_t label_columns =
        u64_max(u64_min(picture_widest_row_label(picture), terminal->width / 4), LABEL_COLUMNS);
    size_t columns = terminal->width - label_columns - AXIS_COLUMNS;
    const struct glyphs *glyphs = terminal->utf8 ? &utf8_glyphs : &ascii_glyphs;
    struct screen screen = {
        .out = out,
        .picture = picture,
        .terminal = terminal,
        .glyphs = glyphs,
        .time = axis_for_time(picture->start, picture->end, (int)u64_max(columns / 6, 3),
                              picture->is_by_date),
        .label_columns = label_columns,
        .columns = columns,
        .braille = can_use_braille(terminal, picture->lane_count),
    };
    add_text(&screen, BOLD, picture->title.text, terminal->width);
    end_line(&screen);
    add_paragraph(&screen, picture->subtitle.text);
    draw_legend(&screen);
    for (size_t i = 0; i < picture->panel_count; i++) {
        end_line(&screen);
        const struct panel *panel = &picture->panels[i];
        screen.braille = can_use_braille(terminal, u64_max(picture->lane_count, panel->line_count));
        (panel->heat.rows ? draw_heat : draw_chart)(&screen, panel);
    }
    draw_time_axis(&screen);
    for (size_t i = 0; i < picture->lane_count; i++) {
        const struct annotations *annotations = &picture->lanes[i].annotations;
        draw_notes(&screen, "phases", i, &annotations->phases, glyphs->phase_start, glyphs->phase);
        draw_notes(&screen, "pauses", i, &annotations->pauses, glyphs->pause, glyphs->pause);
        draw_notes(&screen, "signals", i, &annotations->signals, glyphs->signal, " ");
    }
    for (size_t i = 0; i < picture->caption_count; i++) {
        add_paragraph(&screen, picture->captions[i].text);
    }
}
