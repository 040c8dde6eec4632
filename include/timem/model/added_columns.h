/* The added columns that every recording has, and that advice rests on. */
#ifndef TIMEM_ADDED_COLUMNS_H
#define TIMEM_ADDED_COLUMNS_H

#include "timem/model/sample.h"

#define COLUMN_HUGETLB "hugetlb_bytes"
#define COLUMN_PAGE_TABLES "page_table_bytes"
#define COLUMN_LEAST_NEEDED "least_needed_bytes"

/* The total from which such a column is news; 0 for all other columns. */
uint64_t column_news_from(const char *name);

/* Whether a report that was not asked for everything leaves the column out: its total is unknown or
 * a trifle, or has its place in the advice. False for all other columns. */
bool column_is_quiet(const char *name, uint64_t total);

#endif
