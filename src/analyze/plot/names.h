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

void names_add(struct names *names, const char *name);

/* Shortens a name that was added. If any name is long, dots replace the words that all share. */
struct label names_shorten(const struct names *names, const char *name);

void names_free(struct names *names);

#endif
