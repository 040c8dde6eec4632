#include "timem/job/core_use.h"

#include <math.h>

/* No miss that goes to main memory stalls a core for longer. */
#define STALL_CYCLES_PER_MISS_MAX 1000

struct core_use core_use_of(const struct run_view *view, const struct sample *totals)
{
    struct core_use use = {.seconds = (double)totals->values[METRIC_T_NS] / 1e9};
    for (enum set_column column = 0; column < SET_COLUMNS; column++) {
        size_t index = layout_find(&view->layout, set_columns[column].name);
        bool is_known = index != LAYOUT_NONE && totals->values[index] != VALUE_UNKNOWN &&
                        view->quality[index].certainty != CERTAINTY_UNKNOWN;
        use.totals[column] = is_known ? (double)totals->values[index] : NAN;
        use.scaled[column] = is_known ? use.totals[column] / view->covered[index] : NAN;
        use.quality[column] = is_known ? view->quality[index] : (struct quality){0};
    }
    return use;
}

/* An estimate can put a part a little above its whole. */
static double share(double part, double whole)
{
    return !(whole > 0) ? NAN : part > whole ? 1 : part / whole;
}

double core_use_share(const struct core_use *use, enum set_column part, enum set_column whole)
{
    return share(use->scaled[part], use->scaled[whole]);
}

bool core_use_waits_for_caches(const struct core_use *use)
{
    return use->scaled[SET_CACHE_MISSES] * STALL_CYCLES_PER_MISS_MAX <
           use->scaled[SET_MEMORY_STALLS];
}

double core_use_vector_share(const struct core_use *use)
{
    return share(use->scaled[SET_VECTOR], use->scaled[SET_SCALAR] + use->scaled[SET_VECTOR]);
}
