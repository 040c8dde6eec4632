/* A chart's area on a terminal. Each cell has the two by four dots of a braille character. */
#ifndef TIMEM_PLOT_CANVAS_H
#define TIMEM_PLOT_CANVAS_H

#include "picture.h"

#include "timem/base/terminal.h"

#define CANVAS_COLUMNS_MAX TERMINAL_WIDTH_MAX
#define CANVAS_ROWS_MAX 9

struct canvas_cell {
    unsigned char dots;   /* the bits of U+2800 to U+28FF */
    unsigned char colour; /* of the last line through it, or else of the last band */
    bool in_band;
};

/* Set all but the cells, which start at zero. An axis' ends lie in the middle of the outer rows. */
struct canvas {
    size_t columns;
    size_t rows;
    const struct axis *time;
    const struct axis *values;
    struct canvas_cell cells[CANVAS_ROWS_MAX][CANVAS_COLUMNS_MAX];
};

void canvas_draw(struct canvas *canvas, const struct series *series, size_t colour);

/* Fills a stacked panel. A cell takes the colour of the layer that has most of it. */
void canvas_draw_stack(struct canvas *canvas, const struct panel *panel);

/* Counted from the top and the left. */
size_t canvas_row_of(const struct canvas *canvas, double value);
size_t canvas_column_of(const struct axis *time, size_t columns, double seconds);

#endif
