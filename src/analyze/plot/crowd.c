#include "crowd.h"

#include <inttypes.h>
#include <math.h>

/* Ranks end at about the same time, so with this much to spare the columns rarely have to widen. */
#define ROOM_TO_SPARE 1.1

size_t crowd_runs_per_row(const struct crowd *crowd)
{
    return crowd->heat_rows ? (crowd->roster->count + crowd->heat_rows - 1) / crowd->heat_rows : 1;
}

bool crowd_add(struct crowd *crowd, size_t index, const struct series *series, double start,
               double end)
{
    if (series->count == 0) {
        return true;
    }
    size_t per_row = crowd_runs_per_row(crowd);
    if (!crowd->spread.cells) {
        /* A window that starts at a mark starts at another time in each run. */
        double margin = fmin(start, (end - start) * (ROOM_TO_SPARE - 1));
        double length = (end - start + margin) * ROOM_TO_SPARE;
        size_t rows = (crowd->roster->count + per_row - 1) / per_row;
        if (!grid_init(&crowd->spread, 1, start - margin, length) ||
            (crowd->heat_rows && !grid_init(&crowd->heat, rows, start - margin, length))) {
            return false;
        }
    }
    for (size_t i = 0; i < series->count; i++) {
        grid_add_span(&crowd->spread, 0, &series->spans[i]);
    }
    if (crowd->heat_rows) {
        grid_add_means(&crowd->heat, index / per_row, series);
    }
    return true;
}

bool crowd_draw_spread(const struct crowd *crowd, const struct quantity *quantity,
                       struct picture *picture)
{
    const char *noun = crowd->roster->one_job ? "rank" : "run";
    struct panel *panel = picture_add_panel(
        picture, label_printf("%s, per %s", quantity->title, noun), quantity->measure);
    if (!panel) {
        return false;
    }
    struct series series = {.limit = GRID_COLUMNS};
    grid_copy_row(&crowd->spread, 0, picture->end, &series);
    bool failed = series.failed;
    panel->spread = true;
    panel_add_line(panel, label_of("mean"), 0, &series);
    return !failed;
}

static struct label name_row(const struct crowd *crowd, size_t row)
{
    const struct roster *roster = crowd->roster;
    size_t first = row * crowd_runs_per_row(crowd);
    size_t last = u64_min(first + crowd_runs_per_row(crowd), roster->count) - 1;
    if (!roster->one_job) {
        struct label name = roster_name(roster, first);
        return last > first ? label_printf("%s +%zu", name.text, last - first) : name;
    }
    uint64_t rank = roster->entries[first].rank;
    return last > first ? label_printf("%" PRIu64 "-%" PRIu64, rank, roster->entries[last].rank)
                        : label_printf("%" PRIu64, rank);
}

/* A mean of many runs would hide the one that differs, which is what a heat map is for. */
static double shown_value(const struct crowd *crowd, size_t row, double start, double end)
{
    struct cell cell = grid_read(&crowd->heat, row, start, end);
    if (cell.seconds == 0) {
        return NAN;
    }
    if (crowd_runs_per_row(crowd) == 1) {
        return cell.sum / cell.seconds;
    }
    struct cell all = grid_read(&crowd->spread, 0, start, end);
    double mean = all.sum / all.seconds;
    return mean - cell.low > cell.high - mean ? cell.low : cell.high;
}

bool crowd_draw_heat(const struct crowd *crowd, const struct quantity *quantity,
                     struct picture *picture, size_t columns)
{
    const char *noun = crowd->roster->one_job ? "rank" : "run";
    struct panel *panel = picture_add_panel(
        picture, label_printf("%s, by %s", quantity->title, noun), quantity->measure);
    if (!panel || !panel_make_heat(panel, crowd->heat.rows, columns)) {
        return false;
    }
    for (size_t row = 0; row < crowd->heat.rows; row++) {
        panel->heat.row_labels[row] = name_row(crowd, row);
        for (size_t column = 0; column < columns; column++) {
            panel_set_heat(panel, row, column,
                           shown_value(crowd, row, picture_column_time(picture, column, columns),
                                       picture_column_time(picture, column + 1, columns)));
        }
    }
    return true;
}

void crowd_free(struct crowd *crowd)
{
    grid_free(&crowd->spread);
    grid_free(&crowd->heat);
}
