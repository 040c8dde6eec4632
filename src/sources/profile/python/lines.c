#include "lines.h"

#define RANGE_WITHOUT_LINE (-128)

/* The kinds of location entry that change the line. Entries of lower kinds stay on the same
 * line. */
enum {
    LOCATION_SAME_LINE = 10, /* and 11 and 12 go one and two lines on */
    LOCATION_NO_COLUMNS = 13,
    LOCATION_LONG = 14,
    LOCATION_NONE = 15
};

static int64_t find_in_steps(const struct line_table *table, uint64_t offset)
{
    int64_t line = table->first_line;
    uint64_t start = 0;
    for (size_t at = 0; at + 1 < table->size; at += 2) {
        start += table->bytes[at];
        if (start > offset) {
            break;
        }
        line += (int8_t)table->bytes[at + 1];
    }
    return line;
}

static int64_t find_in_ranges(const struct line_table *table, uint64_t offset)
{
    int64_t line = table->first_line;
    uint64_t end = 0;
    for (size_t at = 0; at + 1 < table->size; at += 2) {
        bool has_line = (int8_t)table->bytes[at + 1] != RANGE_WITHOUT_LINE;
        line += has_line ? (int8_t)table->bytes[at + 1] : 0;
        end += table->bytes[at];
        if (end > offset) {
            return has_line ? line : 0;
        }
    }
    return 0;
}

/* Decodes a varint: six bits in each byte, lowest first, and a seventh that says that more follow.
 * The number's lowest bit is its sign. */
static int64_t signed_number(const struct line_table *table, size_t at)
{
    int64_t value = 0;
    for (int shift = 0; at < table->size && shift < 32; at++, shift += 6) {
        value |= (int64_t)(table->bytes[at] & 63) << shift;
        if (!(table->bytes[at] & 64)) {
            break;
        }
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only an entry's first byte has the top bit. Below it are the kind, and the length less one. */
static int64_t find_in_locations(const struct line_table *table, uint64_t offset)
{
    int64_t line = table->first_line;
    uint64_t end = 0;
    for (size_t at = 0; at < table->size; at++) {
        if (!(table->bytes[at] & 128)) {
            continue;
        }
        int kind = table->bytes[at] >> 3 & 15;
        if (kind == LOCATION_NO_COLUMNS || kind == LOCATION_LONG) {
            line += signed_number(table, at + 1);
        } else if (kind > LOCATION_SAME_LINE && kind < LOCATION_NO_COLUMNS) {
            line += kind - LOCATION_SAME_LINE;
        }
        end += (uint64_t)((table->bytes[at] & 7) + 1) * 2;
        if (end > offset) {
            return kind == LOCATION_NONE ? 0 : line;
        }
    }
    return 0;
}

uint32_t line_table_find(const struct line_table *table, uint64_t offset)
{
    int64_t line = table->format == LINES_STEPS    ? find_in_steps(table, offset)
                   : table->format == LINES_RANGES ? find_in_ranges(table, offset)
                                                   : find_in_locations(table, offset);
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
