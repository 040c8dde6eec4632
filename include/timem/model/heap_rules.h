/* Runtimes that size their heap from the memory limit, so that a smaller grant gives them a smaller
 * heap. Go, Python, R and GNU sort do not: they take the same memory under any cgroup's limit. */
#ifndef TIMEM_HEAP_RULES_H
#define TIMEM_HEAP_RULES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HEAP_SPELLINGS 3

struct heap_rule {
    const char *name; /* of its usual program, and in `usage.heap` */
    const char *label;
    const char *library; /* that its processes map */
    const char *option;  /* fixes the heap's size; MiB follow it, and then `unit` */
    const char *unit;    /* NULL: bytes follow instead, in hexadecimal */
    const char *spellings[HEAP_SPELLINGS]; /* of that option, in a command line or an environment */
    uint64_t percent;                      /* of the limit that the heap gets by default */

    /* A heap up to this size gets a share of its own. */
    uint64_t small_heap_bytes;
    uint64_t small_percent;

    /* A heap above this size needs a limit of `large_limit_bytes`. 0 if there is no such step. */
    uint64_t large_heap_bytes;
    uint64_t large_limit_bytes;
    uint64_t reserve_bytes; /* taken off the limit before the share */
    bool aborts;            /* when the heap is full */

    /* Below this limit the runtime collects more slowly, unless it has `fast_option`. */
    uint64_t fast_limit_bytes;
    const char *fast_option;
    const char *collector_spellings[HEAP_SPELLINGS]; /* of the options that settle that choice */
};

/* Ends with a row of zeros. */
extern const struct heap_rule heap_rules[];

/* NULL for a program that is none of them. */
const struct heap_rule *heap_rule_find(const char *name);

/* The percent of the limit that these settings leave the heap, or 0 if they fix its size.
 * `settings` may hold NULs, and one must follow it. */
uint64_t heap_rule_percent(const struct heap_rule *runtime, const char *settings, size_t size);

/* The size that `option` gives the heap in these settings, in its usual unit; else 0. */
uint64_t heap_rule_set_bytes(const struct heap_rule *runtime, const char *settings, size_t size);

bool heap_rule_has_set_collector(const struct heap_rule *runtime, const char *settings,
                                 size_t size);

/* The heap that a limit gives, and the limit that gives a heap. `percent` is not 0. */
uint64_t heap_for_limit(const struct heap_rule *runtime, uint64_t percent, uint64_t limit_bytes);
uint64_t limit_for_heap(const struct heap_rule *runtime, uint64_t percent, uint64_t heap_bytes);

#endif
