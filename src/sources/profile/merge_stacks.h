/* Puts a thread's Python frames where the interpreter's own frames stood in its sample. */
#ifndef TIMEM_PROFILE_MERGE_STACKS_H
#define TIMEM_PROFILE_MERGE_STACKS_H

#include "python/reader.h"
#include "step.h"
#include "timem/model/profile.h"

/* The user-mode part of a sample, unwound. */
struct native_stack {
    struct frame *frames[STACK_DEPTH_MAX]; /* leaf first */
    uint64_t starts[STACK_DEPTH_MAX + 1];  /* each one's sp, and where the last one ends */
    size_t depth;
    bool truncated;

    const char *interpreter; /* the shlib_name of CPython's frames; NULL if there are none */
    size_t loops;            /* the frames of its loop */
    size_t first_loop;       /* the innermost of them, and the registers there */
    struct cursor at_first_loop;
};

/* Whether the frame is that of the interpreter's loop, which runs Python's instructions. */
bool merge_is_loop(const struct frame *frame);

/* Whether the Python frames are still those that the thread had when it was sampled. */
bool merge_fits(const struct native_stack *native, const struct python_stack *python);

/* Whether the innermost loop is not one that the main interpreter's frames account for. */
bool merge_is_in_subinterpreter(const struct native_stack *native,
                                const struct python_stack *python);

/* Appends the merged frames of both stacks, which must fit. Returns false if memory runs out. */
bool merge_stacks(const struct native_stack *native, const struct python_stack *python,
                  struct profile *profile, struct stack *stack);

#endif
