/* One row for each quantity: what people call it, when it is worth a line in a report or a
 * comparison, and how it is charted. Its unit and kind come from its column. A column that has no
 * row is always shown, under its own name and on a chart of its own. */
#ifndef TIMEM_COLUMN_LABELS_H
#define TIMEM_COLUMN_LABELS_H

#include "timem/model/column.h"

enum prominence {
    PROMINENCE_MAIN,    /* always shown */
    PROMINENCE_MINOR,   /* shown where it matters */
    PROMINENCE_DETAIL,  /* left to --all */
    PROMINENCE_UNLISTED /* a counter, or a column that we cannot judge: always shown */
};

/* How much a picture shows when --metrics does not say. */
enum detail {
    DETAIL_BRIEF,
    DETAIL_USUAL,
    DETAIL_FULL
};

enum role {
    ROLE_MAIN,      /* stands for its chart */
    ROLE_EXTRA,     /* drawn where it can share its chart */
    ROLE_PEAK,      /* drawn if the samples missed what it shows */
    ROLE_WHOLE_GPU, /* drawn unless the job had its GPUs to itself */
    ROLE_NAMED      /* drawn only when asked for by name */
};

/* A chart that several quantities share. */
struct chart_group {
    const char *name; /* as --metrics takes it; NULL for one that all GPUs share */
    const char *title;
    enum detail detail;
};

struct column_label {
    const char *name;
    const char *text;
    enum prominence prominence;
    double floor;                    /* a minor total below this is a trifle */
    const struct chart_group *chart; /* may be NULL */
    enum role role;
    const char *legend; /* on the shared chart */
    const char *title;  /* of a chart that it has to itself */
};

/* In the order of the charts. */
extern const struct column_label column_labels[];
extern const size_t column_label_count;

struct column_label column_label_of(const struct column *column);

/* Whether a total of a run that took `wall_ns` is more than a trifle. Either may be NaN. */
bool column_matters(const struct column *column, double total, double wall_ns);

#endif
