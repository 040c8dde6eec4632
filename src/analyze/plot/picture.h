/* What is to be drawn, whatever the output. All text in it is safe to print. */
#ifndef TIMEM_PLOT_PICTURE_H
#define TIMEM_PLOT_PICTURE_H

#include "../common/series.h"
#include "annotations.h"
#include "flame.h"
#include "quantity.h"

/* Up to this many runs overlay, each in a colour of its own. */
#define RUNS_MAX 8
#define CAPTIONS_MAX 16

struct line {
    struct label label; /* empty where the chart's title or the picture's legend says it all */
    size_t colour;      /* below RUNS_MAX */
    struct series series;
};

/* The columns divide the picture's time evenly. */
struct heat {
    size_t rows;
    size_t columns;
    float *values; /* row by row from the top; NaN where nothing is known */
    struct label *row_labels;
};

struct bar {
    size_t row;
    size_t colour;
    struct note note;
};

/* A chart of lines, a heat map or, where the medium draws one, a timeline. */
struct panel {
    struct label title;
    struct measure measure;
    double peak;
    bool is_minor; /* an output that can fold charts away does so */
    struct line lines[RUNS_MAX];
    size_t line_count;
    bool spread;     /* its one line is a mean of runs, and the band is what matters */
    bool is_stacked; /* its lines have the same spans, and lie on each other from the first up */
    struct heat heat;
    struct bar *bars; /* a timeline's, by row and start; of the heat map it uses only the rows */
    size_t bar_count;
};

/* One of the runs that overlay; or the only run; or all ranks together. */
struct lane {
    struct label name;  /* short; this and `label` are empty unless runs overlay */
    struct label label; /* for the legend: the name, how long it ran, how it ended, the command */
    struct annotations annotations;
};

struct picture {
    struct label title;
    struct label subtitle;
    double start;
    double end;      /* after start */
    bool is_by_date; /* times are then what the local clock showed, in seconds since 1970 */
    struct lane lanes[RUNS_MAX];
    size_t lane_count; /* a legend is needed from 2 up */
    struct panel *panels;
    size_t panel_count;
    size_t panel_capacity;
    struct flame flame;
    struct label captions[CAPTIONS_MAX]; /* sentences on how to read it */
    size_t caption_count;
};

/* What an output has room for. */
struct medium {
    enum detail detail;
    size_t columns; /* of time, for lines; 0 if it can zoom, and so takes all there are */
    size_t heat_rows;
    size_t heat_columns;
    bool shares_charts; /* a group's quantities can be told apart in one chart */
    bool draws_flame;
    bool draws_timeline;
    bool has_verdict; /* the output holds the summary too, so it is useful without a chart */
};

/* Returns the new panel. The pointer is valid until the next is added. */
struct panel *picture_add_panel(struct picture *picture, struct label title,
                                struct measure measure);

/* Takes the series' spans, leaving it empty. */
void panel_add_line(struct panel *panel, struct label label, size_t colour, struct series *series);

/* The sum of the first `layers` lines of a stacked panel, in one of their spans. */
double panel_stack_height(const struct panel *panel, size_t layers, size_t span);

/* Turns the panel into a heat map, whose values and labels are yet to be set. */
void panel_make_heat(struct panel *panel, size_t rows, size_t columns);
void panel_set_heat(struct panel *panel, size_t row, size_t column, double value);

/* The time at which one of that many columns starts. */
double picture_column_time(const struct picture *picture, size_t column, size_t columns);

size_t picture_widest_row_label(const struct picture *picture);

void picture_add_caption(struct picture *picture, struct label caption);
void picture_free(struct picture *picture);

/* "Memory (MiB)" */
struct label panel_heading(const struct panel *panel, const struct axis *axis);

#endif
