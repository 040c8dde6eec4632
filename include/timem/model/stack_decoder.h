/* Turns a recording's `frame` and `stack` events back into stacks, and counts them in a profile.
 * Start from {0} with a `profile`, which stays the caller's. */
#ifndef TIMEM_STACK_DECODER_H
#define TIMEM_STACK_DECODER_H

#include "timem/base/idmap.h"
#include "timem/model/profile.h"

struct stack_decoder {
    struct profile *profile;
    struct idmap frames_by_id;
    struct frame *frames[STACK_DEPTH_MAX];
};

/* Takes every event, in order. 1 with a stack, which borrows from the decoder and the event; 0 for
 * other events; -EBADMSG if a key is lacking; -ENOMEM. A frame that has not come is "[unknown]". */
int stack_decode(struct stack_decoder *decoder, const cJSON *event, struct stack *stack,
                 uint64_t *weight_ns);

/* Frees the map of frame ids, which is valid for one recording only. */
void stack_decoder_forget(struct stack_decoder *decoder);

#endif
