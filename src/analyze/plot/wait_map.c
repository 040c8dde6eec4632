#include "wait_map.h"

#include "timem/model/sample.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* More than the kernel has states and blocking calls. One more row holds the time sampled. */
#define NAMES_MAX 128
#define SAMPLED_ROW NAMES_MAX
#define ROWS_DRAWN 10

#define CALL_PREFIX "in "

static void add_counts(struct wait_map *waits, const cJSON *counts, const char *prefix,
                       struct span span)
{
    for (const cJSON *item = cJSON_IsObject(counts) ? counts->child : NULL; item;
         item = item->next) {
        char name[LABEL_SIZE];
        snprintf(name, sizeof name, "%s%s", prefix,
                 strcmp(item->string, "none") == 0 ? "no call" : item->string);
        uint64_t threads = json_as_u64(item);
        if (threads == 0 || threads > UINT32_MAX ||
            (waits->rows.count == NAMES_MAX && !tally_find(&waits->rows, name))) {
            continue;
        }
        span.mean = (double)threads;
        double weight = fmin(span.mean * (span.end - span.start) * 1e6, 1e15);
        const struct tally_entry *row = tally_add(&waits->rows, name, u64_of_real(weight));
        bins_add_span(&waits->bins, row->index, &span);
    }
}

void wait_map_add(struct wait_map *waits, const cJSON *event, const struct annotations *annotations)
{
    uint64_t t_ns = json_get_u64(event, "t_ns");
    double time = seconds_of(t_ns);
    if (t_ns == VALUE_UNKNOWN || time < waits->last_time) {
        return;
    }
    bool first = !waits->bins.all;
    if (first) {
        bins_init(&waits->bins, NAMES_MAX + 1, time, 0.001);
    }
    bool alone = first || annotations_paused(annotations, waits->last_time, time);
    struct span span = {.start = alone ? time : waits->last_time, .end = time};
    waits->last_time = time;
    bins_add_span(&waits->bins, SAMPLED_ROW, &span);
    add_counts(waits, json_get(event, "states"), "", span);
    add_counts(waits, json_get(event, "syscalls"), CALL_PREFIX, span);
}

static void fill_row(const struct wait_map *waits, const struct tally_entry *source,
                     const struct picture *picture, struct panel *panel, size_t row)
{
    size_t columns = panel->heat.columns;
    panel->heat.row_labels[row] = label_of(source->key);
    for (size_t column = 0; column < columns; column++) {
        double start = picture_column_time(picture, column, columns);
        double end = picture_column_time(picture, column + 1, columns);
        double sampled = bins_read(&waits->bins, SAMPLED_ROW, start, end).seconds;
        double threads = bins_read(&waits->bins, source->index, start, end).sum / sampled;
        panel_set_heat(panel, row, column, sampled > 0 && end > waits->bins.origin ? threads : NAN);
    }
}

void wait_map_draw(struct wait_map *waits, struct picture *picture, const struct medium *medium)
{
    size_t rows = u64_min(waits->rows.count, ROWS_DRAWN);
    if (rows == 0) {
        return;
    }
    struct panel *panel = picture_add_panel(picture, label_of("Threads by state and system call"),
                                            (struct measure){SCALE_COUNT, ""});
    panel_make_heat(panel, rows, medium->heat_columns);
    tally_sort(&waits->rows);
    size_t row = 0;
    for (int calls = 0; calls <= 1; calls++) {
        for (size_t i = 0; i < rows; i++) {
            const struct tally_entry *source = waits->rows.entries[i];
            if ((strncmp(source->key, CALL_PREFIX, strlen(CALL_PREFIX)) == 0) == calls) {
                fill_row(waits, source, picture, panel, row++);
            }
        }
    }
    if (rows < waits->rows.count) {
        picture_add_caption(picture, label_printf("Only the %zu commonest states and system calls "
                                                  "are shown.",
                                                  rows));
    }
}

void wait_map_free(struct wait_map *waits)
{
    tally_free(&waits->rows);
    bins_free(&waits->bins);
}
