/* Text as a field of RFC 4180 CSV. */
#ifndef TIMEM_ANALYZE_CSV_FIELD_H
#define TIMEM_ANALYZE_CSV_FIELD_H

#include "timem/base/text.h"

/* Unless `verbatim`, an apostrophe comes before what looks like a formula. */
void csv_field_add(struct text *out, const char *text, bool verbatim);

#endif
