#include "announce.h"

#include "timem/base/number.h"

static const struct event_field frame_fields[] = {
    {"id", FIELD_U64, "What stacks call it"},
    {"function", FIELD_TEXT, "Its name, demangled"},
    {"shlib_name", FIELD_TEXT, "The program or library that holds it"},
    {"offset", FIELD_U64, "Its address in that file"},
};

static const struct event_field stack_fields[] = {
    {"pid", FIELD_U64, "The process"},
    {"tid", FIELD_U64, "The thread"},
    {"comm", FIELD_TEXT, "The program's name"},
    {"weight_ns", FIELD_U64, "The CPU time that the sample stands for"},
    {"mode", FIELD_TEXT, "user or kernel"},
    {"syscall_name", FIELD_TEXT, "The call that the kernel was serving"},
    {"truncated", FIELD_BOOL, "Whether the outermost callers are missing"},
    {"frames", FIELD_LIST, "Ids, leaf first"},
};

static const struct event_type frame_event = {"frame", frame_fields, ARRAY_LENGTH(frame_fields)};
static const struct event_type stack_event = {"stack", stack_fields, ARRAY_LENGTH(stack_fields)};

static bool announce_frame(struct channel *channel, struct frame *frame, uint64_t t_ns)
{
    const struct event_value values[] = {
        {.u64 = frame->id},
        {.text = frame->function},
        {.text = frame->shlib_name},
        {.u64 = frame->offset},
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
