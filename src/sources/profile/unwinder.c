#include "unwinder.h"

#include "capture.h"
#include "kernel.h"
#include "spaces.h"
#include "step.h"
#include "timem/model/sample.h"

#include <stdlib.h>
#include <string.h>

struct unwinder {
    const struct elfutils *dw;
    struct profile *profile;
    struct spaces spaces;
    struct kernel kernel;
    struct frame *frames[STACK_DEPTH_MAX];
};

struct unwinder *unwinder_create(const struct elfutils *dw, struct profile *profile)
{
    struct unwinder *unwinder = calloc(1, sizeof *unwinder);
    struct images *images = unwinder ? images_create(dw, profile) : NULL;
    if (!images) {
        free(unwinder);
        return NULL;
    }
    unwinder->dw = dw;
    unwinder->profile = profile;
    unwinder->spaces.images = images;
    return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (unwinder) {
        spaces_free(&unwinder->spaces);
        images_destroy(unwinder->spaces.images);
        kernel_free(&unwinder->kernel);
        free(unwinder);
    }
}

void unwinder_note(struct unwinder *unwinder, const struct perf_record *record)
{
    spaces_update(&unwinder->spaces, record);
}

static bool push(struct stack *stack, struct frame *frame)
{
    if (frame) {
        stack->frames[stack->depth++] = frame;
    }
    return frame != NULL;
}

static bool add_kernel_frames(struct unwinder *unwinder, const struct snapshot *snapshot,
                              struct stack *stack)
{
    for (size_t i = 0; i < snapshot->kernel_depth; i++) {
        struct frame *frame =
            kernel_frame(&unwinder->kernel, unwinder->profile, snapshot->words[i] - (i > 0));
        bool repeats_nameless = frame && !frame->function && stack->depth > 0 &&
                                stack->frames[stack->depth - 1] == frame;
        if (!repeats_nameless && !push(stack, frame)) {
            return false;
        }
    }
    return true;
}

static bool add_user_frames(struct unwinder *unwinder, const struct space *space,
                            const struct snapshot *snapshot, struct stack *stack)
{
    struct cursor cursor = {
        .known = UINT64_MAX,
        .interrupted = true,
        .stack = snapshot->words + snapshot->kernel_depth,
        .stack_address = snapshot->registers[REGISTER_SP],
        .stack_bytes = snapshot->stack_bytes,
    };
    memcpy(cursor.registers, snapshot->registers, sizeof cursor.registers);
    enum step_result result = STEP_MOVED;
    while (result == STEP_MOVED && stack->depth < STACK_DEPTH_MAX) {
        /* A return address may lie past the end of the function that made the call. */
        uint64_t address = cursor.registers[REGISTER_PC] - !cursor.interrupted;
        const struct mapping *mapping = space_mapping(space, address);
        if (!mapping) {
            break;
        }
        struct site site = images_find_site(unwinder->spaces.images, mapping->image, space->pid,
                                            mapping_file_offset(mapping, address));
        if (!push(stack, site.frame)) {
            return false;
        }
        if (snapshot->abi != PERF_SAMPLE_REGS_ABI_64) {
            break;
        }
        bool may_be_stub = !site.frame->function && site.frame->offset != VALUE_UNKNOWN;
        result = site.rules ? step_by_rules(&cursor, unwinder->dw, site.rules)
                            : step_without_rules(&cursor, may_be_stub);
    }
    stack->truncated = result != STEP_OUTERMOST;
    return true;
}

static const char *name_call(const struct space *space, const struct snapshot *snapshot,
                             struct frame *const *frames, size_t depth)
{
    struct kernel_entry entry = {.frames = frames, .depth = depth};
    uint64_t pc = snapshot->registers[REGISTER_PC];
    const struct mapping *mapping = space_mapping(space, pc - 1);
    if (mapping && snapshot->abi == PERF_SAMPLE_REGS_ABI_64) {
        entry.registers = snapshot->registers;
        entry.code =
            image_code_before(mapping->image, space->pid, mapping_file_offset(mapping, pc));
    }
    return kernel_call_of(&entry);
}

bool unwinder_unwind(struct unwinder *unwinder, const struct perf_record *sample,
                     struct stack *stack)
{
    const struct snapshot *snapshot = sample->body;
    const struct space *space = spaces_find(&unwinder->spaces, (pid_t)sample->pid);
    if (!space) {
        return false;
    }
    *stack = (struct stack){
        .frames = unwinder->frames,
        .comm = space->comm[0] ? space->comm : NULL,
        .in_kernel = (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER,
    };
    if (!add_kernel_frames(unwinder, snapshot, stack)) {
        return false;
    }
    size_t kernel_depth = stack->depth;
    if (!add_user_frames(unwinder, space, snapshot, stack)) {
        return false;
    }
    if (stack->in_kernel) {
        stack->syscall_name = name_call(space, snapshot, stack->frames, kernel_depth);
    }
    const char *place = stack->in_kernel ? SHLIB_KERNEL : SHLIB_UNKNOWN;
    return stack->depth > 0 ||
           push(stack, profile_frame(unwinder->profile, NULL, place, VALUE_UNKNOWN));
}
