/* Gathers a recording's `frame` and `stack` events as they are read. */
#ifndef TIMEM_STACKS_H
#define TIMEM_STACKS_H

#include "timem/base/json.h"
#include "timem/base/tally.h"
#include "timem/model/profile.h"

struct stacks;

struct stacks *stacks_create(void);
void stacks_destroy(struct stacks *stacks);

/* Takes every event of one recording, in order, and ignores other types. Returns false for an
 * event that lacks a key. A frame whose event is missing is called "[unknown]". */
bool stacks_add_event(struct stacks *stacks, const cJSON *event);

/* Call before each recording's events, because each recording numbers its frames anew. */
void stacks_next_recording(struct stacks *stacks);

/* Adds each stack to `folded`, as "program;root;...;leaf", with its weight in nanoseconds. */
void stacks_fold(const struct stacks *stacks, struct tally *folded);

/* Equal stacks are kept once, and numbered from 0. */
size_t stacks_count(const struct stacks *stacks);
const struct stack *stacks_at(const struct stacks *stacks, size_t number);
const struct profile *stacks_profile(const struct stacks *stacks);

/* The number of the stack that the latest event added; false if that was no `stack` event. */
bool stacks_latest(const struct stacks *stacks, size_t *number);

#endif
