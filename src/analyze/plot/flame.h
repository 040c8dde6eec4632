/* The call tree of a flame graph. */
#ifndef TIMEM_PLOT_FLAME_H
#define TIMEM_PLOT_FLAME_H

#include "timem/analyze/stacks.h"

/* Start from {0}. */
struct flame {
    struct tally
        nodes; /* by the parent's number and the name; a parent comes before its children */
    uint64_t total_ns;
};

/* Adds the stacks of one recording, under a frame called `root` unless that is NULL. Negative
 * errno. */
int flame_add(struct flame *flame, const struct stacks *stacks, const char *root);

/* Appends a JSON array of [parent, name, nanoseconds], with parents first and the root's parent -1.
 * What is too narrow ever to be read is left out. `print_text` appends a JSON string. */
void flame_print(struct text *out, const struct flame *flame,
                 void (*print_text)(struct text *, const char *));

void flame_free(struct flame *flame);

#endif
