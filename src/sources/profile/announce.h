/* Stacks as `frame` and `stack` events. */
#ifndef TIMEM_PROFILE_ANNOUNCE_H
#define TIMEM_PROFILE_ANNOUNCE_H

#include "timem/model/channel.h"
#include "timem/model/profile.h"

struct stack_origin {
    uint64_t t_ns;
    uint64_t pid;
    uint64_t tid;
    uint64_t weight_ns;
};

/* Sends the frames that the recording lacks, then the stack. If a frame is dropped, so is the
 * stack, and the frame is tried again with the next stack that has it. */
bool announce_stack(struct channel *channel, const struct stack *stack,
                    const struct stack_origin *origin);

#endif
