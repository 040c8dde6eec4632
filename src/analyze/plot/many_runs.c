#include "many_runs.h"

#include "timem/base/array.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Ranks end at about the same time, so with this much to spare the columns rarely have to widen. */
#define ROOM_TO_SPARE 1.1

/* A peak is rare if it stands this far above the highest values of this share of the bins. */
#define RARE_PEAK_RATIO 1.25
#define USUAL_SHARE 0.9

size_t many_runs_per_row(const struct many_runs *runs)
{
    return runs->heat_rows ? (runs->list->count + runs->heat_rows - 1) / runs->heat_rows : 1;
}

void many_runs_add(struct many_runs *runs, size_t index, const struct series *series, double start,
                   double end)
{
    if (series->count == 0) {
        return;
    }
    size_t per_row = many_runs_per_row(runs);
    if (!runs->spread.all) {
        /* A window that starts at a mark starts at another time in each run. */
        double margin = fmin(start, (end - start) * (ROOM_TO_SPARE - 1));
        double length = (end - start + margin) * ROOM_TO_SPARE;
        size_t rows = (runs->list->count + per_row - 1) / per_row;
        bins_init(&runs->spread, 1, start - margin, length);
        if (runs->heat_rows) {
            bins_init(&runs->heat, rows, start - margin, length);
            bins_init(&runs->extremes, rows, start - margin, length);
        }
    }
    for (size_t i = 0; i < series->count; i++) {
        bins_add_span(&runs->spread, 0, &series->spans[i]);
        if (runs->heat_rows) {
            bins_add_span(&runs->extremes, index / per_row, &series->spans[i]);
        }
    }
    if (runs->heat_rows) {
        bins_add_means(&runs->heat, index / per_row, series);
    }
}

void many_runs_draw_spread(const struct many_runs *runs, const struct quantity *quantity,
                           struct picture *picture)
{
    const char *noun = runs->list->are_ranks ? "rank" : "run";
    /* A figure of a node or a device may be shared between runs, so it is not "per rank". */
    bool is_own = quantity->column->scope == SCOPE_JOB;
    struct label title =
        label_printf(is_own ? "%s, per %s" : "%s, as each %s saw it", quantity->title.text, noun);
    struct panel *panel = picture_add_panel(picture, title, quantity->measure);
    struct series series = {.limit = BINS_PER_ROW};
    bins_copy_row(&runs->spread, 0, picture->end, &series);
    panel->spread = true;
    panel_add_line(panel, label_of("mean"), 0, &series);
}

static struct label name_row(const struct many_runs *runs, size_t row)
{
    const struct run_list *list = runs->list;
    size_t first = row * many_runs_per_row(runs);
    size_t last = u64_min(first + many_runs_per_row(runs), list->count) - 1;
    if (!list->are_ranks) {
        struct label name = run_list_name(list, first);
        return last > first ? label_printf("%s +%zu", name.text, last - first) : name;
    }
    uint64_t rank = list->runs[first]->job.rank;
    return last > first ? label_printf("%" PRIu64 "-%" PRIu64, rank, list->runs[last]->job.rank)
                        : label_printf("%" PRIu64, rank);
}

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const float *)left, *(const float *)right);
}

/* The level above which a cell shows its peak. Any peak of memory can end a job. For the rest, the
 * mean tells a rank that works half the time from a busy one, so only rare peaks replace it.  */
static double peak_threshold(const struct many_runs *runs, const struct column *column)
{
    if (column->kind != KIND_COUNTER && column->unit == UNIT_BYTES) {
        return 0;
    }
    size_t bin_count = runs->extremes.rows * BINS_PER_ROW;
    float *highs = calloc(bin_count, sizeof *highs);
    size_t count = 0;
    for (size_t i = 0; i < bin_count; i++) {
        if (runs->extremes.all[i].seconds > 0) {
            highs[count++] = runs->extremes.all[i].high;
        }
    }
    qsort(highs, count, sizeof *highs, by_value);
    double usual = highs[(size_t)((double)count * USUAL_SHARE)];
    free(highs);
    return usual * RARE_PEAK_RATIO;
}

/* A mean of many runs would hide the one that differs, which is what a heat map is for. */
static double shown_value(const struct many_runs *runs, size_t row, double start, double end,
                          double threshold)
{
    struct bin bin = bins_read(&runs->heat, row, start, end);
    if (bin.seconds == 0) {
        return NAN;
    }
    double peak = bins_read(&runs->extremes, row, start, end).high;
    if (peak > threshold) {
        return peak;
    }
    if (many_runs_per_row(runs) == 1) {
        return bin.sum / bin.seconds;
    }
    struct bin all = bins_read(&runs->spread, 0, start, end);
    double mean = all.sum / all.seconds;
    return mean - bin.low > bin.high - mean ? bin.low : bin.high;
}

void many_runs_draw_heat(const struct many_runs *runs, const struct quantity *quantity,
                         struct picture *picture, size_t columns)
{
    const char *noun = runs->list->are_ranks ? "rank" : "run";
    struct panel *panel = picture_add_panel(
        picture, label_printf("%s, by %s", quantity->title.text, noun), quantity->measure);
    double threshold = peak_threshold(runs, quantity->column);
    panel_make_heat(panel, runs->heat.rows, columns);
    for (size_t row = 0; row < runs->heat.rows; row++) {
        panel->heat.row_labels[row] = name_row(runs, row);
        for (size_t column = 0; column < columns; column++) {
            panel_set_heat(panel, row, column,
                           shown_value(runs, row, picture_column_time(picture, column, columns),
                                       picture_column_time(picture, column + 1, columns),
                                       threshold));
        }
    }
}

void many_runs_free(struct many_runs *runs)
{
    bins_free(&runs->spread);
    bins_free(&runs->heat);
    bins_free(&runs->extremes);
}
