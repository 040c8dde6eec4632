/* A summary's tables as a terminal shows them. */
#ifndef TIMEM_TESTS_RENDERED_TABLES_H
#define TIMEM_TESTS_RENDERED_TABLES_H

#include "timem/tables/tables.h"

static inline void render_tables(struct text *out, const cJSON *summary, bool all)
{
    struct table table = {0};
    for (size_t number = 0; tables_tabulate(&table, summary, number); number++) {
        table_render(out, &table, (struct table_style){.all = all});
        table_free(&table);
    }
}

#endif
