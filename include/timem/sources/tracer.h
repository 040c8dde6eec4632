/* --trace-syscalls, beyond its part as a source. `state` is trace_source's. Sampling thread only.
 */
#ifndef TIMEM_TRACER_H
#define TIMEM_TRACER_H

#include "timem/base/text.h"

#include <sys/types.h>

/* Takes each wait status of a traced thread, stops and exits alike, once it has been collected.
 * Returns the signal that stopped the thread's whole process (job control), or 0. */
int tracer_handle(void *state, pid_t tid, int status);

/* Lets the thread run on, after tracer_handle has had the same status. */
void tracer_resume(void *state, pid_t tid, int status);

/* Changes the filter to a list as --trace-syscalls takes it; false with the cause in `error`. */
bool tracer_set_filter(void *state, const char *list, struct text *error);

#endif
