/* Lengths of time, as people type them. */
#ifndef TIMEM_DURATION_H
#define TIMEM_DURATION_H

#include <stdbool.h>
#include <stdint.h>

/* Parses "90", "1.5s", "1h30m" or, as schedulers write it, "1:30:00". The result is at most
 * INT64_MAX. */
bool duration_parse(const char *text, uint64_t *ns);

#endif
