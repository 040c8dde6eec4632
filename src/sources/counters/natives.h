/* The names of native events, from libpfm4. */
#ifndef TIMEM_COUNTERS_NATIVES_H
#define TIMEM_COUNTERS_NATIVES_H

#include "event_code.h"

struct natives;

/* Loads libpfm4. Returns NULL, with the reason, if it was left out of the build or cannot be
 * loaded. */
struct natives *natives_load(struct problem *problem);
void natives_free(struct natives *natives);

/* Initializes libpfm4 again, in case another user of it has shut it down. */
void natives_restart(const struct natives *natives);

enum native_match {
    NATIVE_FOUND,
    NATIVE_BAD_SUFFIX, /* the event exists, but its unit masks or modifiers are wrong or missing */
    NATIVE_NOT_FOUND
};

/* Without a modifier in the name, the event counts user mode, and kernel mode if `kernel`. */
enum native_match natives_encode(const struct natives *natives, const char *name, bool kernel,
                                 struct event_code *code);

/* A model of CPU, other than this one, that has such an event; or NULL. */
const char *natives_find_elsewhere(const struct natives *natives, const char *name);

/* Visits this machine's events as PMU::EVENT and PMU::EVENT:MASK, less the tracepoints. */
void natives_each(const struct natives *natives, name_visitor *visit, void *context);

#endif
