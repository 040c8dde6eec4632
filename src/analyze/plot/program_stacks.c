#include "program_stacks.h"

#include "../common/bins.h"

#include "timem/base/array.h"
#include "timem/model/amount.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A program takes 24 KiB. Those beyond the limit share the empty name, and count as "others". */
#define PROGRAMS_KEPT 1024

#define LAYERS_MAX 6
#define LAYER_SHARE_MIN 0.005
#define NAME_COLUMNS 32

enum row {
    ROW_CPU,
    ROW_MEMORY,
    ROW_COUNT
};

struct program {
    struct bins bins;
    double size[ROW_COUNT]; /* its CPU seconds, and its highest memory */
    bool is_known;          /* it has had an event in the run being read */
    double held_bytes;
    double held_since;
};

static struct program *program_at(const struct program_stacks *stacks, size_t i)
{
    return stacks->programs.entries[i]->data;
}

static struct program *find_program(struct program_stacks *stacks, const char *name, double origin)
{
    bool has_room = stacks->programs.count < PROGRAMS_KEPT || tally_find(&stacks->programs, name);
    struct tally_entry *entry = tally_add(&stacks->programs, has_room ? name : "", 0);
    if (!entry->data) {
        struct program *program = entry->data = calloc(1, sizeof *program);
        bins_init(&program->bins, ROW_COUNT, origin, 0.001);
    }
    return entry->data;
}

static void hold_until(struct program *program, double time, const struct annotations *annotations)
{
    if (program->held_bytes > 0 && time > program->held_since &&
        !annotations_paused(annotations, program->held_since, time)) {
        bins_add_span(&program->bins, ROW_MEMORY,
                      &(struct span){program->held_since, time, .mean = program->held_bytes});
    }
    program->held_since = fmax(program->held_since, time);
}

void program_stacks_add(struct program_stacks *stacks, const cJSON *event, double origin,
                        const struct annotations *annotations)
{
    const char *name = json_get_text(event, "name");
    double start = seconds_of(amount_get(event, "from_ns"));
    double end = seconds_of(amount_get(event, "t_ns"));
    if (!name || end <= start || end < origin) {
        return;
    }
    struct program *program = find_program(stacks, name, origin);
    double cpu = seconds_of(amount_get(event, "cpu_ns"));
    bins_add_span(&program->bins, ROW_CPU, &(struct span){start, end, .mean = cpu / (end - start)});
    program->size[ROW_CPU] += cpu;

    double bytes = (double)amount_get(event, "rss_bytes");
    if (!program->is_known) {
        /* An idle program has events only now and then, so its first in a window may come late. */
        bool was_there = origin > 0 && seconds_of(amount_get(event, "wall_ns")) >= end - origin;
        program->held_bytes = was_there ? bytes : 0;
        program->held_since = origin;
        program->is_known = true;
    }
    hold_until(program, end, annotations);
    program->held_bytes = bytes;
    program->size[ROW_MEMORY] = fmax(program->size[ROW_MEMORY], bytes);
}

void program_stacks_end_run(struct program_stacks *stacks, double end,
                            const struct annotations *annotations)
{
    for (size_t i = 0; i < stacks->programs.count; i++) {
        struct program *program = program_at(stacks, i);
        if (program->is_known) {
            hold_until(program, end, annotations);
            program->is_known = false;
        }
    }
}

static int by_first_appearance(const void *a, const void *b)
{
    return COMPARE((*(struct tally_entry *const *)a)->index,
                   (*(struct tally_entry *const *)b)->index);
}

/* The first program to start is the bottom layer, since it most often lasts. A program is large by
 * its share of the CPU time, or by its memory beside the largest. */
static void choose_layers(struct program_stacks *stacks)
{
    double cpu = 0;
    double bytes = 0;
    for (size_t i = 0; i < stacks->programs.count; i++) {
        cpu += program_at(stacks, i)->size[ROW_CPU];
        bytes = fmax(bytes, program_at(stacks, i)->size[ROW_MEMORY]);
    }
    size_t count = 0;
    for (size_t i = 0; i < stacks->programs.count; i++) {
        struct tally_entry *entry = stacks->programs.entries[i];
        const double *size = program_at(stacks, i)->size;
        double share = size[ROW_CPU] / fmax(cpu, 1e-9) + size[ROW_MEMORY] / fmax(bytes, 1) / 2;
        bool is_large = *entry->key && share >= LAYER_SHARE_MIN;
        entry->sum = is_large ? (uint64_t)(share * 1e9) : 0;
        count += is_large;
    }
    tally_sort(&stacks->programs);
    stacks->layer_count = u64_min(count, LAYERS_MAX);
    qsort(stacks->programs.entries, stacks->layer_count, sizeof *stacks->programs.entries,
          by_first_appearance);
}

/* Adds the programs from `first` up to `end` as one layer. */
static void add_layer(const struct program_stacks *stacks, const struct picture *picture,
                      struct panel *panel, enum row row, size_t columns, size_t first, size_t end)
{
    struct series series = {.limit = 2 * columns + 8};
    for (size_t column = 0; column < columns; column++) {
        struct span span = {.start = picture_column_time(picture, column, columns),
                            .end = picture_column_time(picture, column + 1, columns)};
        for (size_t i = first; i < end; i++) {
            span.mean += bins_read(&program_at(stacks, i)->bins, row, span.start, span.end).sum;
        }
        span.mean /= span.end - span.start;
        span.low = span.high = (float)span.mean;
        series_add(&series, span);
    }
    bool is_layer = first < stacks->layer_count;
    if (series.count == columns) {
        struct label name = label_of(is_layer ? stacks->programs.entries[first]->key : "others");
        panel_add_line(panel, label_fit(name.text, NAME_COLUMNS),
                       is_layer ? first : COLOUR_OF_OTHERS, &series);
    }
    series_free(&series);
}

void program_stacks_draw(struct program_stacks *stacks, struct picture *picture, size_t columns,
                         bool of_ranks)
{
    static const char *const titles[ROW_COUNT] = {"CPU", "Memory"};
    const struct measure measures[ROW_COUNT] = {{SCALE_CPUS, "CPUs"},
                                                measure_of_column(&metrics[METRIC_RSS_BYTES])};
    choose_layers(stacks);
    size_t count = stacks->programs.count;
    for (enum row row = ROW_CPU; row < ROW_COUNT; row++) {
        struct panel *panel = picture_add_panel(
            picture, label_printf("%s by program%s", titles[row], of_ranks ? ", all ranks" : ""),
            measures[row]);
        panel->is_stacked = true;
        for (size_t i = 0; i <= stacks->layer_count && i < count; i++) {
            add_layer(stacks, picture, panel, row, columns, i,
                      i < stacks->layer_count ? i + 1 : count);
        }
        for (size_t column = 0; panel->line_count > 0 && column < columns; column++) {
            panel->peak = fmax(panel->peak, panel_stack_height(panel, panel->line_count, column));
        }
    }
    picture_add_caption(picture, label_of("Stacks by program are means, so a brief peak is lower "
                                          "there."));
}

size_t program_stacks_colour(const struct program_stacks *stacks, const char *name)
{
    for (size_t i = 0; i < stacks->layer_count; i++) {
        if (strcmp(stacks->programs.entries[i]->key, name) == 0) {
            return i;
        }
    }
    return COLOUR_OF_OTHERS;
}

void program_stacks_free(struct program_stacks *stacks)
{
    for (size_t i = 0; i < stacks->programs.count; i++) {
        bins_free(&program_at(stacks, i)->bins);
    }
    tally_free(&stacks->programs);
}
