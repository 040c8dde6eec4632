#include "stacks.h"

#include "timem/model/stack_decoder.h"

#include <stdlib.h>
#include <string.h>

struct stacks {
    struct stack_decoder decoder;
    struct tally names;    /* holds each comm and syscall_name once, so that pointers compare */
    struct tally distinct; /* each entry's data is a stored_stack, and its sum the weight */
    const struct tally_entry *latest;
};

struct stored_stack {
    struct stack stack;
    struct frame *frames[];
};

/* A key is hashed as bytes, up to its last frame in use, so it must have no padding. */
struct stack_key {
    const char *comm;
    const char *syscall_name;
    uint32_t in_kernel;
    uint32_t truncated;
    struct frame *frames[STACK_DEPTH_MAX];
};

struct stacks *stacks_create(void)
{
    struct stacks *stacks = calloc(1, sizeof *stacks);
    stacks->decoder.profile = profile_create();
    return stacks;
}

void stacks_destroy(struct stacks *stacks)
{
    if (stacks) {
        profile_destroy(stacks->decoder.profile);
        stack_decoder_forget(&stacks->decoder);
        tally_free(&stacks->names);
        tally_free(&stacks->distinct);
        free(stacks);
    }
}

void stacks_next_recording(struct stacks *stacks)
{
    stack_decoder_forget(&stacks->decoder);
}

static const char *intern_name(struct stacks *stacks, const char *name)
{
    return name ? tally_add(&stacks->names, name, 0)->key : NULL;
}

static void add_stack(struct stacks *stacks, const struct stack *stack, uint64_t weight_ns)
{
    struct stack_key key;
    key.comm = intern_name(stacks, stack->comm);
    key.syscall_name = intern_name(stacks, stack->syscall_name);
    key.in_kernel = stack->in_kernel;
    key.truncated = stack->truncated;
    size_t frame_bytes = stack->depth * sizeof *key.frames;
    memcpy(key.frames, stack->frames, frame_bytes);
    struct tally_entry *entry = tally_add_bytes(
        &stacks->distinct, &key, offsetof(struct stack_key, frames) + frame_bytes, weight_ns);
    if (!entry->data) {
        struct stored_stack *stored = entry->data = malloc(sizeof *stored + frame_bytes);
        memcpy(stored->frames, key.frames, frame_bytes);
        stored->stack = (struct stack){stored->frames,   stack->depth,  key.comm,
                                       key.syscall_name, key.in_kernel, key.truncated};
    }
    stacks->latest = entry;
}

bool stacks_add_event(struct stacks *stacks, const cJSON *event)
{
    struct stack stack;
    uint64_t weight_ns;
    stacks->latest = NULL;
    int result = stack_decode(&stacks->decoder, event, &stack, &weight_ns);
    if (result > 0) {
        add_stack(stacks, &stack, weight_ns);
    }
    return result >= 0;
}

bool stacks_latest(const struct stacks *stacks, size_t *number)
{
    if (stacks->latest) {
        *number = stacks->latest->index;
    }
    return stacks->latest != NULL;
}

size_t stacks_count(const struct stacks *stacks)
{
    return stacks->distinct.count;
}

const struct stack *stacks_at(const struct stacks *stacks, size_t number)
{
    return stacks->distinct.entries[number]->data;
}

const struct profile *stacks_profile(const struct stacks *stacks)
{
    return stacks->decoder.profile;
}

/* The folded format cannot escape its separator, so a semicolon in a name becomes a colon. */
static void add_folded_name(struct text *line, const char *name)
{
    if (line->length > 0) {
        text_add(line, ";");
    }
    size_t start = line->length;
    text_add_printable(line, *name ? name : SHLIB_UNKNOWN);
    for (size_t i = start; i < line->length; i++) {
        if (line->data[i] == ';') {
            line->data[i] = ':';
        }
    }
}

void stacks_fold(const struct stacks *stacks, struct tally *folded)
{
    struct text line = {0};
    for (size_t i = 0; i < stacks_count(stacks); i++) {
        const struct stack *stack = stacks_at(stacks, i);
        text_truncate(&line, 0);
        if (stack->comm) {
            add_folded_name(&line, stack->comm);
        }
        if (stack->truncated) {
            add_folded_name(&line, TRUNCATED_LABEL);
        }
        for (size_t depth = stack->depth; depth > 0; depth--) {
            add_folded_name(&line, stack->frames[depth - 1]->label);
        }
        tally_add(folded, line.data, stacks->distinct.entries[i]->sum);
    }
    text_free(&line);
}
