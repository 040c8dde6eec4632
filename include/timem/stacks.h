/* Gathers a recording's `frame` and `stack` events as they are read. */
#ifndef TIMEM_STACKS_H
#define TIMEM_STACKS_H

#include "timem/json.h"
#include "timem/tally.h"

struct stacks;

struct stacks *stacks_create(void);
void stacks_destroy(struct stacks *stacks);

/* Takes every event of one recording, in order, and ignores other types. Negative errno. */
int stacks_add_event(struct stacks *stacks, const cJSON *event);

/* Adds each stack to `folded`, as "root;...;leaf", with its weight in nanoseconds. */
int stacks_fold(const struct stacks *stacks, struct tally *folded);

/* Makes the summary's `profile` from the stacks seen, as for a window; NULL if there were none. */
cJSON *stacks_summarize(const struct stacks *stacks);

#endif
