/* Samples taken in the kernel: their functions, and the system call that they serve. */
#ifndef TIMEM_PROFILE_KERNEL_H
#define TIMEM_PROFILE_KERNEL_H

#include "symbols.h"
#include "timem/base/idmap.h"
#include "timem/model/profile.h"

/* Start from {0}. */
struct kernel {
    bool symbols_sought;
    struct symbols symbols;
    struct idmap frames; /* by the symbol's address */
};

/* The frame has no function if /proc/kallsyms hides addresses. NULL without memory. */
struct frame *kernel_frame(struct kernel *kernel, struct profile *profile, uint64_t address);
void kernel_free(struct kernel *kernel);

/* What a sample shows of the way into the kernel. */
struct kernel_entry {
    struct frame *const *frames; /* the kernel's, leaf first */
    size_t depth;
    const uint64_t *registers; /* the user's; NULL unless it runs 64-bit code */
    uint64_t code;             /* see image_code_before */
};

/* The name of the system call that a sample was in. NULL for a page fault, an interrupt, or a call
 * that cannot be told for sure. */
const char *kernel_call_of(const struct kernel_entry *entry);

#endif
