/* Names generated code from its process's perf map. Some runtimes write that only when they exit,
 * and a stack is final once it is recorded, so stacks that lack a name are held back for a while.
 */
#ifndef TIMEM_PROFILE_GENERATED_H
#define TIMEM_PROFILE_GENERATED_H

#include "timem/model/profile.h"

#include <sys/types.h>

struct sample_origin {
    uint32_t pid;
    uint32_t tid;
    uint64_t boot_ns;
};

/* Where finished stacks go. A stack is valid until the callback returns. */
struct stack_sink {
    void (*take)(void *context, const struct stack *stack, const struct sample_origin *origin);
    void *context;
};

struct unnamed_stack {
    struct stack stack;
    uint64_t *addresses; /* one for each frame that frame_is_anonymous, in order */
    size_t address_count;
    uint64_t process_start_ns; /* on the boot clock; 0 if it is not known */
};

struct generated;

/* NULL without memory. */
struct generated *generated_create(struct profile *profile, struct stack_sink sink);

/* Takes a sample's stack, names its generated code, and passes it to the sink now or later. */
void generated_add(struct generated *generated, struct unnamed_stack *unnamed,
                   const struct sample_origin *origin);

/* These pass on the held stacks: those of a process that has ended or exec'd, and those of all
 * processes. */
void generated_end_process(struct generated *generated, pid_t pid);
void generated_end_all(struct generated *generated);

void generated_destroy(struct generated *generated);

#endif
