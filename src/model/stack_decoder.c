#include "timem/model/stack_decoder.h"

#include "timem/model/sample.h"

#include <errno.h>
#include <string.h>

static int add_frame(struct stack_decoder *decoder, const cJSON *event)
{
    uint64_t id = json_get_u64(event, "id");
    if (id == VALUE_UNKNOWN) {
        return -EBADMSG;
    }
    struct frame *frame = profile_frame_from_json(decoder->profile, event);
    return frame && idmap_put(&decoder->frames_by_id, id, frame) ? 0 : -ENOMEM;
}

/* After a full disk, a stack may name a frame whose own event was lost. */
static struct frame *frame_of(struct stack_decoder *decoder, uint64_t id)
{
    struct frame *frame = idmap_get(&decoder->frames_by_id, id);
    return frame ? frame : profile_frame(decoder->profile, NULL, SHLIB_UNKNOWN, VALUE_UNKNOWN);
}

static int add_stack(struct stack_decoder *decoder, const cJSON *event, struct stack *stack,
                     uint64_t weight_ns)
{
    const cJSON *ids = json_get(event, "frames");
    const char *mode = json_get_text(event, "mode");
    if (!cJSON_IsArray(ids) || !ids->child || weight_ns > INT64_MAX) {
        return -EBADMSG;
    }
    *stack = (struct stack){.frames = decoder->frames,
                            .comm = json_get_text(event, "comm"),
                            .syscall_name = json_get_text(event, "syscall_name"),
                            .in_kernel = mode && strcmp(mode, "kernel") == 0};
    const cJSON *id = ids->child;
    for (; id && stack->depth < STACK_DEPTH_MAX; id = id->next) {
        stack->frames[stack->depth] = frame_of(decoder, json_as_u64(id));
        if (!stack->frames[stack->depth++]) {
            return -ENOMEM;
        }
    }
    stack->truncated = id || cJSON_IsTrue(json_get(event, "truncated"));
    return profile_add(decoder->profile, stack, weight_ns) ? 1 : -ENOMEM;
}

int stack_decode(struct stack_decoder *decoder, const cJSON *event, struct stack *stack,
                 uint64_t *weight_ns)
{
    const char *type = json_get_text(event, "type");
    if (type && strcmp(type, "stack") == 0) {
        *weight_ns = json_get_u64(event, "weight_ns");
        return add_stack(decoder, event, stack, *weight_ns);
    }
    return type && strcmp(type, "frame") == 0 ? add_frame(decoder, event) : 0;
}

void stack_decoder_forget(struct stack_decoder *decoder)
{
    idmap_free(&decoder->frames_by_id, NULL);
}
