#include "announce.h"

#include "timem/model/sample.h"

static bool announce_frame(struct channel *channel, struct frame *frame, uint64_t t_ns)
{
    const struct event_value values[] = {
        {.u64 = frame->id},
        {.text = frame->function},
        {.text = frame->shlib_name},
        {.u64 = frame->offset},
        {.text = frame->place.file},
        {.u64 = frame->place.line ? frame->place.line : VALUE_UNKNOWN},
        {.u64 = frame->place.file ? frame->place.first_line : VALUE_UNKNOWN},
    };
    frame->announced = channel_send_event(channel, &(struct event){&frame_event, t_ns, values});
    return frame->announced;
}

bool announce_stack(struct channel *channel, const struct stack *stack,
                    const struct stack_origin *origin)
{
    uint64_t ids[STACK_DEPTH_MAX];
    for (size_t i = 0; i < stack->depth; i++) {
        struct frame *frame = stack->frames[i];
        if (!frame->announced && !announce_frame(channel, frame, origin->t_ns)) {
            return false;
        }
        ids[i] = frame->id;
    }
    const struct event_value values[] = {
        {.u64 = origin->pid},
        {.u64 = origin->tid},
        {.text = stack->comm},
        {.u64 = origin->weight_ns},
        {.text = stack->in_kernel ? "kernel" : "user"},
        {.text = stack->syscall_name},
        {.boolean = stack->truncated},
        {.numbers = ids, .count = stack->depth},
    };
    return channel_send_event(channel, &(struct event){&stack_event, origin->t_ns, values});
}
