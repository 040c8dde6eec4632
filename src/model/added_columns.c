#include "timem/model/added_columns.h"

#include <string.h>

#define MIB (UINT64_C(1) << 20)

uint64_t column_news_from(const char *name)
{
    static const struct {
        const char *name;
        uint64_t news_from;
    } quiet[] = {{COLUMN_HUGETLB, MIB},
                 {COLUMN_PAGE_TABLES, 32 * MIB},
                 {COLUMN_LEAST_NEEDED, VALUE_UNKNOWN},
                 {CANCELLED_WRITTEN_BYTES, MIB}};
    for (size_t i = 0; i < ARRAY_LENGTH(quiet); i++) {
        if (strcmp(name, quiet[i].name) == 0) {
            return quiet[i].news_from;
        }
    }
    return 0;
}

bool column_is_quiet(const char *name, uint64_t total)
{
    uint64_t news_from = column_news_from(name);
    return news_from > 0 && (total < news_from || total == VALUE_UNKNOWN);
}
