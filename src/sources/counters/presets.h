/* Presets, and whatever else only PAPI knows, counted by PAPI. For one thread. */
#ifndef TIMEM_COUNTERS_PRESETS_H
#define TIMEM_COUNTERS_PRESETS_H

#include "event_code.h"

#include <stddef.h>
#include <sys/types.h>

struct presets;

/* Counts kernel mode too if `kernel` and PAPI agrees. NULL, with the reason, if the library was
 * left out or cannot be loaded. */
struct presets *presets_load(bool kernel, struct problem *problem);
void presets_free(struct presets *presets);

bool presets_count_kernel(const struct presets *presets);

/* PAPI's code for a name that it knows, whether or not it can be counted here. */
bool presets_find(const struct presets *presets, const char *name, int *code);

/* Visits every preset, defined on this CPU or not. */
void presets_each(const struct presets *presets, name_visitor *visit, void *context);

/* Whether the event can be counted on its own. */
bool presets_try(const struct presets *presets, int code, struct problem *problem);

/* Whether the CPU has enough free counters for all of these at once. */
bool presets_fit(const struct presets *presets, const int *codes, size_t count);

/* Counts `pid` and its descendants from now on. Once only. */
bool presets_start(struct presets *presets, pid_t pid, const int *codes, size_t count,
                   bool multiplex, struct problem *problem);

/* One value for each code. A derived one can be negative. */
bool presets_read(const struct presets *presets, long long *values);

#endif
