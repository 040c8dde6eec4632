/* The bodies of perf's records, and the form in which a sample waits to be unwound. */
#ifndef TIMEM_PROFILE_SNAPSHOT_H
#define TIMEM_PROFILE_SNAPSHOT_H

#include "machine.h"
#include "timem/sources/perf.h"

#define KERNEL_DEPTH_MAX 127

/* The most that usually precedes a sample's stack: the chain with its marks, and the registers. */
#define SAMPLE_HEAD_WORDS (KERNEL_DEPTH_MAX + 8 + REGISTER_COUNT + 3)

struct sample_parts {
    const uint64_t *chain;
    size_t chain_length;
    uint64_t abi;              /* PERF_SAMPLE_REGS_ABI_...; without one, there are no registers */
    const uint64_t *registers; /* in perf's order */
    const uint64_t *stack;
    size_t stack_bytes;
};

/* Takes a sample as the kernel wrote it, or the start of one, and gives as much as that holds. */
struct sample_parts sample_split(const struct perf_record *record, bool has_chain);

/* The body of a sample as capture_next hands it on. */
struct snapshot {
    uint64_t abi;
    uint64_t registers[REGISTER_COUNT];
    size_t kernel_depth;
    size_t stack_bytes;
    bool has_python;
    uint64_t words[]; /* the kernel's addresses, leaf first; the user stack, from sp up; and then
                         perhaps a struct python_stack */
};

/* Copies a sample's parts into `snapshot`. Returns the size, which is at most that of the record
 * and of the structure together. */
size_t snapshot_fill(struct snapshot *snapshot, const struct sample_parts *parts);

static inline const uint64_t *snapshot_stack(const struct snapshot *snapshot)
{
    return snapshot->words + snapshot->kernel_depth;
}

static inline const struct python_stack *snapshot_python(const struct snapshot *snapshot)
{
    const void *after = snapshot_stack(snapshot) + snapshot->stack_bytes / 8;
    return snapshot->has_python ? after : NULL;
}

#endif
