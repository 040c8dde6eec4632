/* What people call a column, and when it is worth a line. */
#ifndef TIMEM_COLUMN_LABELS_H
#define TIMEM_COLUMN_LABELS_H

#include "timem/model/column.h"

enum prominence {
    PROMINENCE_MAIN,    /* always shown */
    PROMINENCE_MINOR,   /* shown where it matters */
    PROMINENCE_DETAIL,  /* left to --all */
    PROMINENCE_UNLISTED /* a counter, or a column that we cannot judge: always shown */
};

struct column_label {
    const char *text; /* the column's own name if it is unlisted */
    enum prominence prominence;
    double floor;
};

struct column_label column_label_of(const struct column *column);

/* Whether a total of a run that took `wall_ns` is more than a trifle. Either may be NaN. */
bool column_matters(const struct column *column, double total, double wall_ns);

#endif
