/* The former names of timem/tables/tables.h, until their last caller has moved. */
#ifndef TIMEM_SECTIONS_H
#define TIMEM_SECTIONS_H

#include "timem/tables/tables.h"

struct sections;

#define sections_create(header, origin) ((struct sections *)tables_create(header, origin))
#define sections_destroy(s) tables_destroy((struct tables *)(s))
#define sections_fold(s, event) tables_fold((struct tables *)(s), event)
#define sections_complete(s, summary) tables_summarize((struct tables *)(s), summary)
#define sections_merge(s, summary, rank)                                                           \
    tables_merge_folded((struct tables *)(s), summary, (const struct tables *)(rank))
#define sections_summarize_job sections_complete
#define sections_tabulate tables_tabulate

void tables_merge_folded(struct tables *sum, const cJSON *summary, const struct tables *rank);

#endif
