#include "grid.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Less than this share of a column is rounding. */
#define SLIVER 1e-6

bool grid_init(struct grid *grid, size_t rows, double origin, double length)
{
    *grid = (struct grid){.cells = calloc(rows * GRID_COLUMNS, sizeof *grid->cells),
                          .rows = rows,
                          .origin = origin,
                          .step = fmax(length, 1e-6) / GRID_COLUMNS};
    return grid->cells != NULL;
}

void grid_free(struct grid *grid)
{
    free(grid->cells);
    *grid = (struct grid){0};
}

static void cell_merge(struct cell *cell, struct cell other)
{
    if (other.seconds > 0) {
        cell->low = cell->seconds > 0 && cell->low < other.low ? cell->low : other.low;
        cell->high = cell->seconds > 0 && cell->high > other.high ? cell->high : other.high;
        cell->sum += other.sum;
        cell->seconds += other.seconds;
    }
}

static void reach(struct grid *grid, double time)
{
    while (time - grid->origin > grid->step * GRID_COLUMNS) {
        for (size_t row = 0; row < grid->rows; row++) {
            struct cell *cells = grid->cells + row * GRID_COLUMNS;
            for (size_t i = 0; i < GRID_COLUMNS / 2; i++) {
                cells[i] = cells[2 * i];
                cell_merge(&cells[i], cells[2 * i + 1]);
            }
            memset(cells + GRID_COLUMNS / 2, 0, GRID_COLUMNS / 2 * sizeof *cells);
        }
        grid->step *= 2;
    }
}

/* A stretch of time, measured in columns. It touches those from `first` up to `end`. */
struct stretch {
    double from;
    double to;
    size_t first;
    size_t end;
};

static struct stretch stretch_of(const struct grid *grid, double start, double end)
{
    double from = fmin(fmax((start - grid->origin) / grid->step, 0), GRID_COLUMNS);
    double to = fmin(fmax((end - grid->origin) / grid->step, 0), GRID_COLUMNS);
    size_t first = (size_t)fmin(from + SLIVER, GRID_COLUMNS - 1);
    return (struct stretch){from, to, first, (size_t)fmax(ceil(to - SLIVER), (double)first + 1)};
}

/* Never 0, so that a lone reading, which has no length, still shows. */
static double share_of(const struct stretch *stretch, size_t column)
{
    double from = stretch->from > (double)column ? stretch->from : (double)column;
    double to = stretch->to < (double)column + 1 ? stretch->to : (double)column + 1;
    return to - from > SLIVER ? to - from : SLIVER;
}

static void spread_span(const struct grid *grid, struct cell *cells, const struct span *span)
{
    struct stretch stretch = stretch_of(grid, span->start, span->end);
    for (size_t i = stretch.first; i < stretch.end; i++) {
        double seconds = share_of(&stretch, i) * grid->step;
        cell_merge(&cells[i], (struct cell){span->mean * seconds, seconds, span->low, span->high});
    }
}

void grid_add_span(struct grid *grid, size_t row, const struct span *span)
{
    reach(grid, span->end);
    spread_span(grid, grid->cells + row * GRID_COLUMNS, span);
}

void grid_add_means(struct grid *grid, size_t row, const struct series *series)
{
    if (series->count == 0) {
        return;
    }
    reach(grid, series->spans[series->count - 1].end);
    struct cell own[GRID_COLUMNS] = {0};
    for (size_t i = 0; i < series->count; i++) {
        spread_span(grid, own, &series->spans[i]);
    }
    for (size_t i = 0; i < GRID_COLUMNS; i++) {
        if (own[i].seconds > 0) {
            own[i].low = own[i].high = (float)(own[i].sum / own[i].seconds);
            cell_merge(&grid->cells[row * GRID_COLUMNS + i], own[i]);
        }
    }
}

struct cell grid_read(const struct grid *grid, size_t row, double start, double end)
{
    struct cell total = {0};
    struct stretch stretch = stretch_of(grid, start, end);
    for (size_t i = stretch.first; i < stretch.end && stretch.from < GRID_COLUMNS; i++) {
        struct cell cell = grid->cells[row * GRID_COLUMNS + i];
        cell.sum *= share_of(&stretch, i);
        cell.seconds *= share_of(&stretch, i);
        cell_merge(&total, cell);
    }
    return total;
}

void grid_copy_row(const struct grid *grid, size_t row, double end, struct series *series)
{
    const struct cell *cells = grid->cells + row * GRID_COLUMNS;
    for (size_t i = 0; i < GRID_COLUMNS; i++) {
        double start = grid->origin + (double)i * grid->step;
        if (cells[i].seconds > 0) {
            series_add(series, (struct span){.start = fmin(start, end),
                                             .end = fmin(start + grid->step, end),
                                             .mean = cells[i].sum / cells[i].seconds,
                                             .low = cells[i].low,
                                             .high = cells[i].high,
                                             .after_gap = i == 0 || cells[i - 1].seconds == 0});
        }
    }
}
