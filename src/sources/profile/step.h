/* One step of unwinding: from a function's registers to its caller's. */
#ifndef TIMEM_PROFILE_STEP_H
#define TIMEM_PROFILE_STEP_H

#include "elfutils.h"
#include "machine.h"

#include <stdbool.h>

struct cursor {
    uint64_t registers[REGISTER_COUNT];
    uint64_t known;   /* a bit for each register */
    bool interrupted; /* pc is an instruction about to run, not a return address */

    /* The only memory that can be read: the sample's copy of the top of the stack. */
    const void *stack;
    uint64_t stack_address;
    size_t stack_bytes;
};

enum step_result {
    STEP_MOVED,
    STEP_OUTERMOST,
    STEP_FAILED
};

/* Steps to the caller by the call frame information that libdw found for the cursor's pc. */
enum step_result step_by_rules(struct cursor *cursor, const struct elfutils *dw,
                               Dwarf_Frame *rules);

/* Steps to the caller by the frame pointer, for code without call frame information, such as Go's
 * or a just-in-time compiler's. `may_be_stub` says that it is nameless code in a file, as the
 * linker's stubs are. */
enum step_result step_without_rules(struct cursor *cursor, bool may_be_stub);

/* Evaluates a DWARF expression, as far as call frame information uses them. One that describes a
 * place in memory gives its address, one that ends in DW_OP_stack_value the value. */
bool step_evaluate(const struct cursor *cursor, uint64_t cfa, const Dwarf_Op *ops, size_t count,
                   uint64_t *result);

#endif
