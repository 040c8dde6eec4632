#include "canvas.h"

#include <math.h>
#include <stdlib.h>

#define DOTS_ACROSS 2
#define DOTS_DOWN 4

struct dot {
    int x;
    int y;
};

size_t canvas_column_of(const struct axis *time, size_t columns, double seconds)
{
    return u64_min((size_t)(axis_fraction(time, seconds) * (double)columns), columns - 1);
}

static int dot_y(const struct canvas *canvas, double value)
{
    double height = (double)(canvas->rows - 1) * DOTS_DOWN;
    return DOTS_DOWN / 2 + (int)lround((1 - axis_fraction(canvas->values, value)) * height);
}

size_t canvas_row_of(const struct canvas *canvas, double value)
{
    return (size_t)dot_y(canvas, value) / DOTS_DOWN;
}

static struct dot dot_at(const struct canvas *canvas, double seconds, double value)
{
    size_t x = canvas_column_of(canvas->time, canvas->columns * DOTS_ACROSS, seconds);
    return (struct dot){(int)x, dot_y(canvas, value)};
}

static void set_dot(struct canvas *canvas, struct dot dot, size_t colour)
{
    static const unsigned char bits[DOTS_DOWN][DOTS_ACROSS] = {
        {0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}};
    struct canvas_cell *cell = &canvas->cells[dot.y / DOTS_DOWN][dot.x / DOTS_ACROSS];
    cell->dots |= bits[dot.y % DOTS_DOWN][dot.x % DOTS_ACROSS];
    cell->colour = (unsigned char)colour;
}

static void join_dots(struct canvas *canvas, struct dot from, struct dot to, size_t colour)
{
    int across = to.x - from.x;
    int down = to.y - from.y;
    int steps = abs(across) > abs(down) ? abs(across) : abs(down);
    for (int i = 0; i <= steps; i++) {
        double part = steps ? (double)i / steps : 0;
        set_dot(
            canvas,
            (struct dot){from.x + (int)lround(across * part), from.y + (int)lround(down * part)},
            colour);
    }
}

static void shade_band(struct canvas *canvas, const struct span *span, size_t colour)
{
    /* A band of a dot or two would take a whole cell, and so look far wider than it is. */
    if (dot_y(canvas, span->low) - dot_y(canvas, span->high) <= 2) {
        return;
    }
    size_t last_row = canvas_row_of(canvas, span->low);
    size_t column = canvas_column_of(canvas->time, canvas->columns, (span->start + span->end) / 2);
    for (size_t row = canvas_row_of(canvas, span->high); row <= last_row; row++) {
        struct canvas_cell *cell = &canvas->cells[row][column];
        cell->in_band = true;
        cell->colour = cell->dots ? cell->colour : (unsigned char)colour;
    }
}

void canvas_draw(struct canvas *canvas, const struct series *series, size_t colour)
{
    struct dot pen = {0};
    for (size_t i = 0; i < series->count; i++) {
        const struct span *span = &series->spans[i];
        struct dot start = dot_at(canvas, span->instant ? span->end : span->start, span->mean);
        struct dot end = dot_at(canvas, span->end, span->mean);
        shade_band(canvas, span, colour);
        join_dots(canvas, i == 0 || span->after_gap ? start : pen, start, colour);
        join_dots(canvas, start, end, colour);
        pen = end;
    }
}

/* Wide labels leave fewer columns than there are spans, and some then stand for two. */
static double stack_height(const struct canvas *canvas, const struct panel *panel, size_t layers,
                           size_t column)
{
    size_t spans = panel->lines[0].series.count;
    size_t first = column * spans / canvas->columns;
    size_t end = u64_max((column + 1) * spans / canvas->columns, first + 1);
    double sum = 0;
    for (size_t span = first; span < end; span++) {
        sum += panel_stack_height(panel, layers, span);
    }
    return sum / (double)(end - first);
}

static void fill_column(struct canvas *canvas, const struct panel *panel, size_t column)
{
    int most[CANVAS_ROWS_MAX] = {0};
    int base = dot_y(canvas, 0);
    for (size_t layer = 0; layer < panel->line_count; layer++) {
        int top = dot_y(canvas, stack_height(canvas, panel, layer + 1, column));
        int dots[CANVAS_ROWS_MAX] = {0};
        for (int y = top; y < base; y++) {
            int row = y / DOTS_DOWN;
            size_t colour = ++dots[row] > most[row] ? panel->lines[layer].colour
                                                    : canvas->cells[row][column].colour;
            most[row] = dots[row] > most[row] ? dots[row] : most[row];
            for (int x = 0; x < DOTS_ACROSS; x++) {
                set_dot(canvas, (struct dot){(int)column * DOTS_ACROSS + x, y}, colour);
            }
        }
        base = top;
    }
}

void canvas_draw_stack(struct canvas *canvas, const struct panel *panel)
{
    for (size_t column = 0; panel->line_count > 0 && column < canvas->columns; column++) {
        fill_column(canvas, panel, column);
    }
}
