/* Figures that are worked out from totals, and how totals are shown. */
#ifndef TIMEM_FIGURES_H
#define TIMEM_FIGURES_H

#include "timem/base/json.h"
#include "timem/base/number.h"
#include "timem/model/run_view.h"

#define FIGURES_MAX 12

struct figure {
    const char *name;
    const char *label;
    enum figure_form {
        FIGURE_RATIO,
        FIGURE_FRACTION,
        FIGURE_PER_SECOND
    } form;
    double value;
    bool has_line;          /* a report shows it in the line of a set of -e */
    struct quality quality; /* exact, or an estimate if either of its counters is inexact */
};

/* Those that the counters allow. `totals` are the view's, or a phase's. Gives the count. */
size_t figures_derive(struct figure figures[FIGURES_MAX], const struct sample *totals,
                      const struct run_view *view);

/* The same as a JSON object: name to `value` and `estimate`. */
cJSON *figures_create(const struct sample *totals, const struct run_view *view);
struct human figure_human(enum figure_form form, double value);

/* The highest sampled sum, of PSS if there is one, or the largest process if that is more. */
uint64_t figure_peak_memory(const struct sample *totals);

/* NaN for VALUE_UNKNOWN, which the human_ functions show as "n/a". */
double figure_real(uint64_t value);

#endif
