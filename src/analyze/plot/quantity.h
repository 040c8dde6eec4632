/* What can be drawn, how it is grouped into charts, and what --metrics selects. */
#ifndef TIMEM_PLOT_QUANTITY_H
#define TIMEM_PLOT_QUANTITY_H

#include "axis.h"
#include "label.h"

#include "timem/model/layout.h"
#include "timem/report/column_labels.h"

struct quantity {
    const struct column *column;
    struct label title;     /* of a chart that it has to itself */
    const char *label;      /* in the legend of its group's chart */
    const char *group;      /* as --metrics names it, or NULL */
    const char *chart;      /* the title of its group's chart, or NULL if it never shares one */
    struct measure measure; /* the same for all that share a chart */
    enum role role;
    enum detail detail;
    bool named;   /* asked for by name, so drawn whatever it holds */
    bool leads;   /* the first of a group that was asked for: drawn even if it is flat */
    bool mapped;  /* many runs get a heat map of it */
    double floor; /* otherwise it is drawn only if its total, or a level's peak, is above */
};

struct selection {
    struct quantity quantities[LAYOUT_MAX];
    size_t count;
    struct label left_out; /* what only --metrics will show, of the columns that are not built in */
    bool waits;
    bool waits_named;
    bool programs;
    bool programs_named;
    bool flame;
    bool flame_named;
};

/* Stands for user plus system time. */
extern const struct column cpu_column;

bool quantities_share_chart(const struct quantity *a, const struct quantity *b);

/* Chooses from what `layout` has, whose columns it borrows. `list` is --metrics, or NULL. Logs what
 * is wrong with it and returns false. */
bool selection_make(struct selection *selection, const struct layout *layout, const char *list,
                    enum detail detail);

#endif
