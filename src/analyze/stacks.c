#include "timem/analyze/stacks.h"

#include "timem/model/sample.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct stacks {
    struct profile *profile;
    struct idmap frames_by_id;
    struct tally names;    /* holds each comm and syscall_name once, so that pointers compare */
    struct tally distinct; /* each entry's data is a stored_stack, and its sum the weight */
    const struct tally_entry *latest;
};

struct stored_stack {
    struct stack stack;
    struct frame *frames[];
};

/* Has no padding, and counts only as far as its frames are in use. */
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
    struct profile *profile = stacks ? profile_create() : NULL;
    if (!profile) {
        free(stacks);
        return NULL;
    }
    stacks->profile = profile;
    return stacks;
}

void stacks_destroy(struct stacks *stacks)
{
    if (stacks) {
        profile_destroy(stacks->profile);
        idmap_free(&stacks->frames_by_id, NULL);
        tally_free(&stacks->names);
        tally_free(&stacks->distinct);
        free(stacks);
    }
}

void stacks_next_recording(struct stacks *stacks)
{
    idmap_free(&stacks->frames_by_id, NULL);
}

static int add_frame(struct stacks *stacks, const cJSON *event)
{
    uint64_t id = json_get_u64(event, "id");
    const char *shlib_name = json_get_text(event, "shlib_name");
    if (id == VALUE_UNKNOWN) {
        return -EBADMSG;
    }
    struct frame *frame =
        profile_frame(stacks->profile, json_get_text(event, "function"),
                      shlib_name ? shlib_name : SHLIB_UNKNOWN, json_get_u64(event, "offset"));
    return frame && idmap_put(&stacks->frames_by_id, id, frame) ? 0 : -ENOMEM;
}

static bool keep_name(struct stacks *stacks, const char *name, const char **kept)
{
    const struct tally_entry *entry = name ? tally_add(&stacks->names, name, 0) : NULL;
    *kept = entry ? entry->key : NULL;
    return entry || !name;
}

/* A full disk can cost a recording the line of a frame and leave it those of later stacks. */
static struct frame *frame_of(struct stacks *stacks, uint64_t id)
{
    struct frame *frame = idmap_get(&stacks->frames_by_id, id);
    return frame ? frame : profile_frame(stacks->profile, NULL, SHLIB_UNKNOWN, VALUE_UNKNOWN);
}

/* Returns the depth, or a negative errno. */
static int read_key(struct stacks *stacks, const cJSON *event, struct stack_key *key)
{
    const cJSON *ids = json_get(event, "frames");
    const char *mode = json_get_text(event, "mode");
    if (!cJSON_IsArray(ids) || !ids->child) {
        return -EBADMSG;
    }
    key->in_kernel = mode && strcmp(mode, "kernel") == 0;
    key->truncated = cJSON_IsTrue(json_get(event, "truncated"));
    if (!keep_name(stacks, json_get_text(event, "comm"), &key->comm) ||
        !keep_name(stacks, json_get_text(event, "syscall_name"), &key->syscall_name)) {
        return -ENOMEM;
    }
    int depth = 0;
    const cJSON *id = ids->child;
    for (; id && depth < STACK_DEPTH_MAX; id = id->next) {
        key->frames[depth] = frame_of(stacks, json_as_u64(id));
        if (!key->frames[depth++]) {
            return -ENOMEM;
        }
    }
    key->truncated |= id != NULL;
    return depth;
}

static int add_stack(struct stacks *stacks, const cJSON *event)
{
    struct stack_key key;
    uint64_t weight_ns = json_get_u64(event, "weight_ns");
    int depth = weight_ns > INT64_MAX ? -EBADMSG : read_key(stacks, event, &key);
    if (depth < 0) {
        return depth;
    }
    size_t frame_bytes = (size_t)depth * sizeof *key.frames;
    struct stored_stack *stored = malloc(sizeof *stored + frame_bytes);
    if (!stored) {
        return -ENOMEM;
    }
    memcpy(stored->frames, key.frames, frame_bytes);
    stored->stack = (struct stack){stored->frames,   (size_t)depth, key.comm,
                                   key.syscall_name, key.in_kernel, key.truncated};
    struct tally_entry *entry = tally_add_bytes(
        &stacks->distinct, &key, offsetof(struct stack_key, frames) + frame_bytes, weight_ns);
    if (entry && !entry->data) {
        entry->data = stored;
    } else {
        free(stored);
    }
    if (!entry || !profile_add(stacks->profile, entry->data, weight_ns)) {
        return -ENOMEM;
    }
    stacks->latest = entry;
    return 0;
}

int stacks_add_event(struct stacks *stacks, const cJSON *event)
{
    const char *type = json_get_text(event, "type");
    stacks->latest = NULL;
    if (type && strcmp(type, "frame") == 0) {
        return add_frame(stacks, event);
    }
    return type && strcmp(type, "stack") == 0 ? add_stack(stacks, event) : 0;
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
    return stacks->profile;
}

/* The format has no escape for its separator. */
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

int stacks_fold(const struct stacks *stacks, struct tally *folded)
{
    struct text line = {0};
    int error = 0;
    for (size_t i = 0; !error && i < stacks_count(stacks); i++) {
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
        if (line.failed || !tally_add(folded, line.data, stacks->distinct.entries[i]->sum)) {
            error = -ENOMEM;
        }
    }
    text_free(&line);
    return error;
}

cJSON *stacks_summarize(const struct stacks *stacks)
{
    return stacks_count(stacks) > 0 ? profile_summarize(stacks->profile, false) : NULL;
}
