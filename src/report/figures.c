#include "timem/report/figures.h"

#include "timem/model/event_sets.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Each operand lists the names that PAPI and perf give it. No denominator means wall time. */
static const struct recipe {
    const char *name;
    const char *label;
    enum figure_form form;
    const char *numerator;
    const char *denominator;
} recipes[] = {
    {"instructions_per_cycle", "Instructions per cycle", FIGURE_RATIO,
     "PAPI_TOT_INS INSTRUCTIONS core_instructions",
     "PAPI_TOT_CYC CYCLES CPU-CYCLES CPU_CYCLES core_cycles"},
    {"branch_miss_rate", "Branch miss rate", FIGURE_FRACTION,
     "PAPI_BR_MSP BRANCH-MISSES BRANCH_MISSES",
     "PAPI_BR_INS PAPI_BR_CN BRANCHES BRANCH-INSTRUCTIONS BRANCH_INSTRUCTIONS"},
    {"cache_miss_rate", "Cache miss rate", FIGURE_FRACTION, "CACHE-MISSES CACHE_MISSES",
     "CACHE-REFERENCES CACHE_REFERENCES"},
    {"l1_data_miss_rate", "L1 data miss rate", FIGURE_FRACTION, "PAPI_L1_DCM", "PAPI_L1_DCA"},
    {"l1_load_miss_rate", "L1 load miss rate", FIGURE_FRACTION, "L1-DCACHE-LOAD-MISSES",
     "L1-DCACHE-LOADS"},
    {"l2_data_miss_rate", "L2 data miss rate", FIGURE_FRACTION, "PAPI_L2_DCM", "PAPI_L2_DCA"},
    {"l2_miss_rate", "L2 miss rate", FIGURE_FRACTION, "PAPI_L2_TCM", "PAPI_L2_TCA"},
    {"l3_miss_rate", "L3 miss rate", FIGURE_FRACTION, "PAPI_L3_TCM", "PAPI_L3_TCA"},
    {"flops", "FLOP rate", FIGURE_PER_SECOND, "flop PAPI_FP_OPS", NULL},
    {"memory_stall_share", "Waiting for memory", FIGURE_FRACTION, "memory_stall_cycles",
     "core_cycles"},
    {"single_precision_flops", "FLOP rate, single", FIGURE_PER_SECOND, "PAPI_SP_OPS", NULL},
    {"double_precision_flops", "FLOP rate, double", FIGURE_PER_SECOND, "PAPI_DP_OPS", NULL},
};
_Static_assert(ARRAY_LENGTH(recipes) <= FIGURES_MAX, "every figure needs a place");

static const char *skip_prefix(const char *name, const char *prefix)
{
    return strncasecmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : name;
}

/* LAYOUT_NONE if none has one of the names. */
static size_t find_counter(const struct layout *layout, const char *names)
{
    while (*names) {
        size_t length = strcspn(names, " ");
        for (size_t i = METRIC_COUNT; i < layout_count(layout); i++) {
            const char *name = skip_prefix(skip_prefix(layout_column(layout, i)->name, "perf::"),
                                           "PERF_COUNT_HW_");
            if (strlen(name) == length && strncasecmp(name, names, length) == 0 &&
                (layout_column(layout, i)->is_event ||
                 column_is_of_set(layout_column(layout, i)))) {
                return i;
            }
        }
        names += length + (names[length] == ' ');
    }
    return LAYOUT_NONE;
}

/* Some ranks may have only one count of a ratio, so both are scaled up to the whole job. */
static double operand(const char *names, bool is_ratio, const struct sample *totals,
                      const struct run_view *view, struct quality *quality)
{
    if (!names) {
        return figure_real(totals->values[METRIC_T_NS]) / 1e9;
    }
    size_t index = find_counter(&view->layout, names);
    if (index == LAYOUT_NONE || view->quality[index].certainty == CERTAINTY_UNKNOWN) {
        return NAN;
    }
    *quality = quality_worse(*quality, view->quality[index]);
    return figure_real(totals->values[index]) / (is_ratio ? view->covered[index] : 1);
}

size_t figures_derive(struct figure figures[FIGURES_MAX], const struct sample *totals,
                      const struct run_view *view)
{
    size_t count = 0;
    for (const struct recipe *recipe = recipes; recipe < recipes + ARRAY_LENGTH(recipes);
         recipe++) {
        struct figure figure = {.name = recipe->name, .label = recipe->label, .form = recipe->form};
        bool is_ratio = recipe->denominator != NULL;
        double above = operand(recipe->numerator, is_ratio, totals, view, &figure.quality);
        double below = operand(recipe->denominator, is_ratio, totals, view, &figure.quality);
        if (!isnan(above) && below > 0) {
            figure.value = above / below;
            figure.has_line =
                recipe != recipes && find_counter(&view->layout, recipe->numerator) >=
                                         METRIC_COUNT + layout_event_count(&view->layout);
            if (figure.quality.certainty != CERTAINTY_EXACT) {
                figure.quality.certainty = CERTAINTY_ESTIMATE;
            }
            figures[count++] = figure;
        }
    }
    return count;
}

cJSON *figures_create(const struct sample *totals, const struct run_view *view)
{
    struct figure figures[FIGURES_MAX];
    size_t count = figures_derive(figures, totals, view);
    cJSON *object = cJSON_CreateObject();
    for (size_t i = 0; i < count; i++) {
        cJSON *item = json_object_at(object, figures[i].name);
        json_set(item, "value", json_real(figures[i].value));
        json_set(item, "estimate",
                 cJSON_CreateBool(figures[i].quality.certainty != CERTAINTY_EXACT));
    }
    return object;
}

struct human figure_human(enum figure_form form, double value)
{
    struct human shown = human_count(value);
    if (isfinite(value) && form == FIGURE_PER_SECOND) {
        strncat(shown.text, "/s", sizeof shown.text - strlen(shown.text) - 1);
    } else if (value < 1e6) {
        snprintf(shown.text, sizeof shown.text, form == FIGURE_RATIO ? "%.2f" : "%.2f%%",
                 form == FIGURE_RATIO ? value : 100 * value);
    }
    return shown;
}

uint64_t figure_peak_memory(const struct sample *totals)
{
    uint64_t pss = totals->values[METRIC_PSS_BYTES];
    uint64_t sum = pss != VALUE_UNKNOWN ? pss : totals->values[METRIC_RSS_BYTES];
    uint64_t largest = totals->values[METRIC_PEAK_RSS_BYTES];
    return sum == VALUE_UNKNOWN ? largest : largest == VALUE_UNKNOWN ? sum : u64_max(sum, largest);
}

double figure_real(uint64_t value)
{
    return value == VALUE_UNKNOWN ? NAN : (double)value;
}
