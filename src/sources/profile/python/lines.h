/* A code object's table from instructions to lines. */
#ifndef TIMEM_PROFILE_PYTHON_LINES_H
#define TIMEM_PROFILE_PYTHON_LINES_H

#include "layout.h"

#include <stddef.h>

struct line_table {
    enum line_format format;
    int32_t first_line;
    const uint8_t *bytes;
    size_t size;
};

/* The line of the instruction `offset` bytes into the code; 0 if it has none. */
uint32_t line_table_find(const struct line_table *table, uint64_t offset);

#endif
