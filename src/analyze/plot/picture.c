#include "picture.h"

#include "timem/base/array.h"

#include <math.h>
#include <stdlib.h>

struct panel *picture_add_panel(struct picture *picture, struct label title, struct measure measure)
{
    ARRAY_RESERVE(picture->panels, picture->panel_capacity, picture->panel_count + 1);
    struct panel *panel = &picture->panels[picture->panel_count++];
    *panel = (struct panel){.title = title, .measure = measure};
    return panel;
}

void panel_add_line(struct panel *panel, struct label label, size_t colour, struct series *series)
{
    panel->peak = fmax(panel->peak, series_peak(series));
    panel->lines[panel->line_count++] = (struct line){label, colour, *series};
    *series = (struct series){.limit = series->limit};
}

double panel_stack_height(const struct panel *panel, size_t layers, size_t span)
{
    double height = 0;
    for (size_t i = 0; i < layers; i++) {
        height += panel->lines[i].series.spans[span].mean;
    }
    return height;
}

void panel_make_heat(struct panel *panel, size_t rows, size_t columns)
{
    panel->heat = (struct heat){.rows = rows,
                                .columns = columns,
                                .values = calloc(rows * columns, sizeof(float)),
                                .row_labels = calloc(rows, sizeof(struct label))};
}

void panel_set_heat(struct panel *panel, size_t row, size_t column, double value)
{
    panel->heat.values[row * panel->heat.columns + column] = (float)value;
    panel->peak = fmax(panel->peak, (float)value);
}

struct label panel_heading(const struct panel *panel, const struct axis *axis)
{
    return axis->unit[0] ? label_printf("%s (%s)", panel->title.text, axis->unit) : panel->title;
}

double picture_column_time(const struct picture *picture, size_t column, size_t columns)
{
    return picture->start + (picture->end - picture->start) * (double)column / (double)columns;
}

size_t picture_widest_row_label(const struct picture *picture)
{
    size_t widest = 0;
    for (size_t i = 0; i < picture->panel_count; i++) {
        const struct heat *heat = &picture->panels[i].heat;
        for (size_t row = 0; row < heat->rows; row++) {
            widest = u64_max(widest, wording_width(heat->row_labels[row].text));
        }
    }
    return widest;
}

void picture_add_caption(struct picture *picture, struct label caption)
{
    if (picture->caption_count < CAPTIONS_MAX) {
        picture->captions[picture->caption_count++] = caption;
    }
}

void picture_free(struct picture *picture)
{
    for (size_t i = 0; i < picture->panel_count; i++) {
        struct panel *panel = &picture->panels[i];
        for (size_t line = 0; line < panel->line_count; line++) {
            series_free(&panel->lines[line].series);
        }
        free(panel->bars);
        free(panel->heat.values);
        free(panel->heat.row_labels);
    }
    for (size_t i = 0; i < RUNS_MAX; i++) {
        annotations_free(&picture->lanes[i].annotations);
    }
    free(picture->panels);
    flame_free(&picture->flame);
}
