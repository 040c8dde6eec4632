/* Dates, as people type and read them. */
#ifndef TIMEM_DATE_H
#define TIMEM_DATE_H

#include "timem/base/number.h"

/* What a typed date covers, in nanoseconds since 1970: a whole day, or a moment. */
struct date_span {
    uint64_t from_ns;
    uint64_t to_ns; /* not included */
};

/* Parses "7d" or "2 weeks ago", "today", "yesterday", "2026-03-01" or "2026-03-01 14:30". A date is
 * in local time unless a zone follows it. */
bool date_parse(const char *text, uint64_t now_ns, struct date_span *span);

/* In local time, by a format of strftime's. */
struct human human_date(uint64_t unix_ns, const char *format);

#endif
