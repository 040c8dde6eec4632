/* What can be drawn, how it is grouped into charts, and what --metrics selects. */
#ifndef TIMEM_PLOT_QUANTITY_H
#define TIMEM_PLOT_QUANTITY_H

#include "axis.h"

#include "timem/model/sample.h"

/* How much a picture shows when --metrics does not say. */
enum detail {
    DETAIL_BRIEF,
    DETAIL_USUAL,
    DETAIL_FULL
};

enum role {
    ROLE_MAIN,  /* stands for its group */
    ROLE_EXTRA, /* drawn where it can share its group's chart */
    ROLE_PEAK,  /* drawn if the samples missed what it shows */
    ROLE_NAMED  /* drawn only when asked for by name */
};

enum origin {
    FROM_METRIC,
    FROM_CPU_SUM,
    FROM_ADDED /* found by name, since runs may list such columns in different orders */
};

struct quantity {
    const char *name;  /* as in the recording */
    const char *title; /* of a chart that it has to itself */
    const char *label; /* in the legend of its group's chart */
    const char *group; /* that chart's title, or NULL if it never shares one */
    enum origin origin;
    enum metric_id metric;
    enum measure measure;
    enum role role;
    uint64_t window_ns; /* see struct meter */
    bool skips_exit;    /* the sample at exit cannot be compared with the others */
    bool named;         /* asked for by name, so drawn whatever it holds */
    bool leads;         /* the first of a group that was asked for: drawn even if it is flat */
    bool mapped;        /* many runs get a heat map of it */
    double floor;       /* otherwise it is drawn only if its total, or a level's peak, is above */
};

struct selection {
    struct quantity quantities[LAYOUT_MAX + 1];
    size_t count;
    bool waits;
    bool waits_named;
    bool flame;
    bool flame_named;
};

/* Chooses from what `layout` has, whose names it borrows. `list` is --metrics, or NULL. Logs what
 * is wrong with it and returns false. */
bool selection_make(struct selection *selection, const struct layout *layout, const char *list,
                    enum detail detail);

#endif
