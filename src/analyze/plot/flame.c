#include "flame.h"

#include "timem/base/array.h"
#include "timem/base/number.h"
#include "timem/model/amount.h"

#include <inttypes.h>
#include <stdlib.h>

#define NODES_MAX (1 << 17)

/* The longest path: a stack's frames, and nodes for the run, the program and TRUNCATED_LABEL. */
#define PATH_MAX_NODES (STACK_DEPTH_MAX + 3)

/* A node is printed if it has at least one part in this many of the whole. */
#define FINEST_PART 10000

/* The first byte of a name's key, so that a program is never taken for its namesake function. */
#define KIND_FUNCTION 'f'
#define KIND_PROGRAM 'p'
#define KIND_RUN 'r'

/* This is lossy counting: a node's true time is from `ns` to `ns + missed_ns`. */
struct flame_node {
    uint32_t parent;
    uint32_t name;
    uint64_t ns;
    uint64_t missed_ns;
    uint64_t dropped_ns; /* the most that a child that is now absent can have had */
};

static struct tally_entry *find_name(struct flame *flame, char kind, const char *name)
{
    struct text key = {0};
    text_printf(&key, "%c%s", kind, *name ? name : SHLIB_UNKNOWN);
    struct tally_entry *entry = tally_add(&flame->names, key.data, 0);
    text_free(&key);
    return entry;
}

/* The entry's data is the number of the last stack that had the function. */
static struct tally_entry *count_function(struct flame *flame, const struct frame *frame,
                                          uint64_t weight_ns)
{
    struct tally_entry *name = idmap_get(&flame->names_by_frame, frame->id);
    if (!name) {
        name = find_name(flame, KIND_FUNCTION, frame->label);
        idmap_put(&flame->names_by_frame, frame->id, name);
    }
    uint64_t *last_stack = name->data = name->data ? name->data : calloc(1, sizeof *last_stack);
    if (*last_stack != flame->stack_count) {
        *last_stack = flame->stack_count;
        name->sum = amount_sum(name->sum, weight_ns);
    }
    return name;
}

static uint64_t key_of(const struct flame_node *node)
{
    return (uint64_t)node->name << 32 | node->parent;
}

static uint64_t most_ns(const struct flame_node *node)
{
    return node->ns + node->missed_ns;
}

/* Drops the lighter half. No child outweighs its parent, so those that stay are still a tree. */
static void make_room(struct flame *flame)
{
    uint64_t *scratch = calloc(flame->node_count, sizeof *scratch);
    for (size_t i = 0; i < flame->node_count; i++) {
        scratch[i] = most_ns(&flame->nodes[i]);
    }
    qsort(scratch, flame->node_count, sizeof *scratch, compare_u64);
    uint64_t median = scratch[flame->node_count / 2];

    uint64_t *moved_to = scratch;
    moved_to[0] = 0;
    idmap_free(&flame->children, NULL);
    size_t kept = 1;
    for (size_t i = 1; i < flame->node_count; i++) {
        struct flame_node node = flame->nodes[i];
        uint64_t parent = moved_to[node.parent];
        moved_to[i] = NODES_MAX;
        if (parent != NODES_MAX && most_ns(&node) > median) {
            node.parent = (uint32_t)parent;
            moved_to[i] = kept;
            flame->nodes[kept] = node;
            idmap_put(&flame->children, key_of(&node), &flame->nodes[kept++]);
        } else if (parent != NODES_MAX) {
            uint64_t *dropped_ns = &flame->nodes[parent].dropped_ns;
            *dropped_ns = u64_max(*dropped_ns, most_ns(&node));
        }
    }
    flame->node_count = kept;
    free(scratch);
}

/* Adds the weight to the parent's child of that name, which is made if need be and returned. */
static struct flame_node *descend(struct flame *flame, const struct flame_node *parent,
                                  const struct tally_entry *name, uint64_t weight_ns)
{
    struct flame_node fresh = {.parent = (uint32_t)(parent - flame->nodes),
                               .name = (uint32_t)name->index,
                               .missed_ns = parent->dropped_ns,
                               .dropped_ns = parent->dropped_ns};
    struct flame_node *child = idmap_get(&flame->children, key_of(&fresh));
    if (!child) {
        child = &flame->nodes[flame->node_count];
        idmap_put(&flame->children, key_of(&fresh), child);
        flame->nodes[flame->node_count++] = fresh;
    }
    child->ns = amount_sum(child->ns, weight_ns);
    return child;
}

/* For a name that a stack has only once. */
static struct flame_node *descend_to_heading(struct flame *flame, const struct flame_node *parent,
                                             struct tally_entry *name, uint64_t weight_ns)
{
    name->sum = amount_sum(name->sum, weight_ns);
    return descend(flame, parent, name, weight_ns);
}

static void add_stack(struct flame *flame, const struct stack *stack, uint64_t weight_ns)
{
    if (!flame->nodes) {
        flame->nodes = calloc(NODES_MAX, sizeof *flame->nodes);
        flame->node_count = 1;
    }
    if (flame->node_count + PATH_MAX_NODES > NODES_MAX) {
        make_room(flame);
    }
    flame->stack_count++;
    struct flame_node *node = flame->nodes;
    node->ns = flame->total_ns = amount_sum(flame->total_ns, weight_ns);
    if (flame->run) {
        node = descend_to_heading(flame, node, flame->run, weight_ns);
    }
    if (stack->comm) {
        node =
            descend_to_heading(flame, node, find_name(flame, KIND_PROGRAM, stack->comm), weight_ns);
    }
    if (stack->truncated) {
        node = descend_to_heading(flame, node, find_name(flame, KIND_FUNCTION, TRUNCATED_LABEL),
                                  weight_ns);
    }
    for (size_t depth = stack->depth; depth > 0; depth--) {
        const struct tally_entry *name = count_function(flame, stack->frames[depth - 1], weight_ns);
        node = descend(flame, node, name, weight_ns);
    }
}

static void end_recording(struct flame *flame)
{
    profile_destroy(flame->decoder.profile);
    stack_decoder_forget(&flame->decoder);
    idmap_free(&flame->names_by_frame, NULL);
}

void flame_start_recording(struct flame *flame, const char *run)
{
    end_recording(flame);
    flame->decoder.profile = profile_create();
    flame->run = run ? find_name(flame, KIND_RUN, run) : NULL;
}

bool flame_add_event(struct flame *flame, const cJSON *event)
{
    struct stack stack;
    uint64_t weight_ns;
    int result = stack_decode(&flame->decoder, event, &stack, &weight_ns);
    if (result > 0) {
        add_stack(flame, &stack, weight_ns);
    }
    return result >= 0;
}

void flame_print(struct text *out, const struct flame *flame,
                 void (*print_text)(struct text *, const char *))
{
    size_t *printed_as = calloc(flame->node_count + 1, sizeof *printed_as);
    text_printf(out, "{\"ns\":%" PRIu64 ",\"names\":[", flame->total_ns);
    for (size_t i = 0; i < flame->names.count; i++) {
        const struct tally_entry *name = flame->names.entries[i];
        text_add(out, i ? ",[" : "[");
        print_text(out, name->key + 1);
        text_printf(out, ",%" PRIu64 "%s]", name->sum,
                    *name->key == KIND_PROGRAM ? ",\"program\""
                    : *name->key == KIND_RUN   ? ",\"run\""
                                               : "");
    }
    text_add(out, "],\"nodes\":[");
    size_t printed = 0;
    for (size_t i = 1; i < flame->node_count; i++) {
        const struct flame_node *node = &flame->nodes[i];
        if (node->ns > flame->total_ns / FINEST_PART) {
            text_printf(out, "%s[%zu,%" PRIu32 ",%" PRIu64 "%s]", printed ? "," : "",
                        printed_as[node->parent], node->name, node->ns,
                        node->missed_ns > 0 ? ",true" : "");
            printed_as[i] = ++printed;
        }
    }
    text_add(out, "]}");
    free(printed_as);
}

void flame_free(struct flame *flame)
{
    end_recording(flame);
    idmap_free(&flame->children, NULL);
    tally_free(&flame->names);
    free(flame->nodes);
}
