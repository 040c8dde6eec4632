/* Short forms of a set of names, such as the files of a parameter sweep, that still differ. */
#ifndef TIMEM_PLOT_NAMES_H
#define TIMEM_PLOT_NAMES_H

#include "label.h"

#include "timem/base/tally.h"

/* Start from {0}. */
struct names {
    struct tally words; /* by their place from either end of a name */
    size_t count;
    size_t widest;
};

/* False without memory. */
bool names_add(struct names *names, const char *name);

/* One that was added. If any is long, dots stand for the stretches that all of them share. */
struct label names_shorten(const struct names *names, const char *name);

void names_free(struct names *names);

#endif
