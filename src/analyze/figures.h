/* Figures that are worked out from totals, and how totals are shown. */
#ifndef TIMEM_ANALYZE_FIGURES_H
#define TIMEM_ANALYZE_FIGURES_H

#include "timem/base/json.h"
#include "timem/base/number.h"
#include "timem/model/quality.h"
#include "timem/model/sample.h"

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
    bool is_estimate;
    struct quality quality; /* exact, or an estimate if either of its counters is inexact */
};

/* Those that the counters allow. `summary` tells which counters are estimates. Gives the count. */
size_t figures_derive(struct figure figures[FIGURES_MAX], const struct sample *totals,
                      const struct layout *layout, const cJSON *summary);

/* The same as a JSON object: name to `value` and `estimate`. */
cJSON *figures_create(const struct sample *totals, const struct layout *layout,
                      const cJSON *summary);
struct human figure_human(enum figure_form form, double value);

/* The highest sampled sum, of PSS if there is one, or the largest process if that is more. */
uint64_t figure_peak_memory(const struct sample *totals);

/* NaN for VALUE_UNKNOWN, which the human_ functions show as "n/a". */
double figure_real(uint64_t value);

/* "~" before an estimate, ">=" before a lower bound, otherwise "". */
const char *figure_sign(const cJSON *summary, const char *name);

#endif
