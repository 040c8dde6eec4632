#include "timem/model/added_columns.h"

#include <string.h>

#define MIB (UINT64_C(1) << 20)

bool column_is_quiet(const char *name, uint64_t total)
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
            return total < quiet[i].news_from || total == VALUE_UNKNOWN;
        }
    }
    return false;
}
