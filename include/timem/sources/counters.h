/* Hardware and software event counters, beyond their part as a source. */
#ifndef TIMEM_COUNTERS_H
#define TIMEM_COUNTERS_H

/* Prints the events that this user can count here, whose names hold `pattern` (NULL for all), on
 * stdout. Returns an exit status. */
int counters_list(const char *pattern);

#endif
