#include "flame.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A node is printed if it has at least one part in this many of the whole. */
#define FINEST_PART 10000

/* Moves `node` to its child of that name. Node 0 is the root; the others count from 1. */
static bool descend(struct flame *flame, struct text *key, size_t *node, const char *name,
                    size_t length, uint64_t weight_ns)
{
    text_truncate(key, 0);
    text_add_bytes(key, (const char *)node, sizeof *node);
    text_add_bytes(key, name, length);
    const struct tally_entry *child =
        key->failed ? NULL : tally_add_bytes(&flame->nodes, key->data, key->length, weight_ns);
    *node = child ? child->index + 1 : 0;
    return child != NULL;
}

static bool add_stack(struct flame *flame, struct text *key, const struct tally_entry *stack,
                      const char *root)
{
    size_t node = 0;
    bool added = !root || descend(flame, key, &node, root, strlen(root), stack->sum);
    for (const char *name = stack->key; added && *name;) {
        size_t length = strcspn(name, ";");
        added = descend(flame, key, &node, name, length, stack->sum);
        name += length + (name[length] == ';');
    }
    flame->total_ns += stack->sum;
    return added;
}

int flame_add(struct flame *flame, const struct stacks *stacks, const char *root)
{
    struct tally folded = {0};
    struct text key = {0};
    int error = stacks_fold(stacks, &folded);
    for (size_t i = 0; error >= 0 && i < folded.count; i++) {
        error = add_stack(flame, &key, folded.entries[i], root) ? 0 : -ENOMEM;
    }
    text_free(&key);
    tally_free(&folded);
    return error;
}

void flame_print(struct text *out, const struct flame *flame,
                 void (*print_text)(struct text *, const char *))
{
    size_t *printed_as = calloc(flame->nodes.count + 1, sizeof *printed_as);
    if (!printed_as) {
        out->failed = true;
        return;
    }
    text_printf(out, "[[-1,\"all\",%" PRIu64 "]", flame->total_ns);
    size_t printed = 1;
    for (size_t i = 0; i < flame->nodes.count; i++) {
        const struct tally_entry *node = flame->nodes.entries[i];
        if (node->sum > flame->total_ns / FINEST_PART) {
            size_t parent;
            memcpy(&parent, node->key, sizeof parent);
            text_printf(out, ",[%zu,", printed_as[parent]);
            print_text(out, node->key + sizeof parent);
            text_printf(out, ",%" PRIu64 "]", node->sum);
            printed_as[i + 1] = printed++;
        }
    }
    text_add(out, "]");
    free(printed_as);
}

void flame_free(struct flame *flame)
{
    tally_free(&flame->nodes);
}
