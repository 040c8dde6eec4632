/* The summary's table of programs, as the recorder writes it. */
#ifndef TIMEM_TABLES_PROGRAMS_H
#define TIMEM_TABLES_PROGRAMS_H

#include "timem/model/accounts.h"

/* Adds `programs` and `programs_remainder` to a summary that has its totals. `has_peak` says that
 * the accounts know their shares of its rss_bytes. */
void accounts_summarize(const struct accounts *accounts, cJSON *summary, bool has_peak);

#endif
