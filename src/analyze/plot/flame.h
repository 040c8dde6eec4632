/* The call tree of a flame graph, in bounded memory, and each function's exact total. */
#ifndef TIMEM_PLOT_FLAME_H
#define TIMEM_PLOT_FLAME_H

#include "timem/base/tally.h"
#include "timem/model/stack_decoder.h"

/* Start from {0}. When the tree is full, its lightest nodes make room. */
struct flame {
    struct tally names;       /* a function's sum is the time of the stacks that have it */
    struct flame_node *nodes; /* the root, then the rest; a parent comes before its children */
    size_t node_count;
    struct idmap children; /* by the numbers of the parent and the name */
    uint64_t stack_count;
    uint64_t total_ns;

    /* Of the recording being read. */
    struct stack_decoder decoder;
    struct idmap names_by_frame;
    struct tally_entry *run;
};

/* The events that follow are another recording's. Its stacks go under a frame called `run`, unless
 * that is NULL. */
void flame_start_recording(struct flame *flame, const char *run);

/* Takes every event, in order. Returns false for a frame or stack that lacks a key. */
bool flame_add_event(struct flame *flame, const cJSON *event);

/* Appends a `Flame` of page/types.d.ts. `print_text` appends a JSON string. */
void flame_print(struct text *out, const struct flame *flame,
                 void (*print_text)(struct text *, const char *));

void flame_free(struct flame *flame);

#endif
