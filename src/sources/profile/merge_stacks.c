#include "merge_stacks.h"

#include "timem/base/number.h"

#include <string.h>

/* The interpreter loop's instruction pointer can be this far past the instruction, because of its
 * prefixes and caches. */
#define INSTRUCTION_REACH 24

static bool starts_with(const char *string, const char *prefix)
{
    return string && strncmp(string, prefix, strlen(prefix)) == 0;
}

bool merge_is_loop(const struct frame *frame)
{
    return starts_with(frame->function, "_PyEval_EvalFrameDefault");
}

/* A program that has CPython linked into it has functions of its own too. */
static bool is_interpreter(const struct native_stack *native, const struct frame *frame)
{
    return frame->runtime == RUNTIME_PYTHON ||
           (native->interpreter && strcmp(frame->shlib_name, native->interpreter) == 0 &&
            (starts_with(frame->function, "Py") || starts_with(frame->function, "_Py")));
}

static bool starts_threads(const struct frame *frame)
{
    return starts_with(frame->shlib_name, "libc.so") || starts_with(frame->shlib_name, "libc-") ||
           starts_with(frame->shlib_name, "libpthread");
}

/* Whether the sample's innermost loop had such a value, in a register or on the stack. */
static bool loop_held(const struct native_stack *native, uint64_t least, uint64_t most)
{
    const struct cursor *cursor = &native->at_first_loop;
    uint64_t trusted = cursor->known & (cursor->interrupted ? UINT64_MAX : PRESERVED_REGISTERS);
    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        if ((trusted >> i & 1) && cursor->registers[i] - least <= most - least) {
            return true;
        }
    }
    const uint64_t *words = cursor->stack;
    uint64_t end = u64_min(native->starts[native->first_loop + 1] - cursor->stack_address,
                           cursor->stack_bytes);
    for (uint64_t at = native->starts[native->first_loop] - cursor->stack_address; at < end;
         at += 8) {
        if (words[at / 8] - least <= most - least) {
            return true;
        }
    }
    return false;
}

static bool is_at_same_instruction(const struct native_stack *native,
                                   const struct python_frame *frame)
{
    return loop_held(native, frame->instruction,
                     u64_min(frame->instruction + INSTRUCTION_REACH, frame->code_end));
}

/* The C stack address of the loop that runs the frame at `index`; 0 if there is none. */
static uint64_t anchor_of(const struct python_stack *python, size_t index)
{
    while (index < python->depth && !python->frames[index].ends_loop) {
        index++;
    }
    return index < python->depth ? python->frames[index].anchor : 0;
}

static bool is_in_library(const struct native_stack *native)
{
    for (size_t i = 0; i < native->first_loop; i++) {
        if (!is_interpreter(native, native->frames[i])) {
            return true;
        }
    }
    return false;
}

/* The thread may have run on before it was read. The sample shows which frame and which code its
 * innermost loop was running, and those must still be the innermost. */
static bool late_read_fits(const struct native_stack *native, const struct python_stack *python)
{
    const struct python_frame *leaf = python->frames;
    uint64_t anchor = anchor_of(python, 0);
    if (native->loops == 0 || (anchor && (anchor < native->starts[native->first_loop] ||
                                          anchor >= native->starts[native->first_loop + 1]))) {
        return false;
    }
    return loop_held(native, leaf->address, leaf->address) &&
           (is_in_library(native) ? is_at_same_instruction(native, leaf)
                                  : loop_held(native, leaf->code_start, leaf->code_end));
}

bool merge_fits(const struct native_stack *native, const struct python_stack *python)
{
    if (python->depth == 0 || native->depth == 0) {
        return false;
    }
    /* The interpreter's helpers change the stack at every step, so if it is the same they have not
     * run. A library's inner loop may leave it alone, call after call. */
    bool has_not_run = python->has_same_top && native->loops > 0 && native->first_loop > 0 &&
                       !is_in_library(native);
    if (!python->is_still && !has_not_run) {
        return late_read_fits(native, python);
    }
    uint64_t anchor = anchor_of(python, 0);
    return anchor ? anchor >= native->starts[0] : native->loops > 0 || native->truncated;
}

bool merge_is_in_subinterpreter(const struct native_stack *native,
                                const struct python_stack *python)
{
    uint64_t anchor = anchor_of(python, 0);
    return python->has_subinterpreters && !python->error && native->loops > 0 &&
           (anchor ? anchor >= native->starts[native->first_loop + 1]
                   : native->loops > python->depth);
}

struct merger {
    const struct native_stack *native;
    const struct python_stack *python;
    struct profile *profile;
    struct stack *stack;
    size_t next; /* of the Python frames */
    bool overflowed;
    bool failed;
};

static void push(struct merger *merger, struct frame *frame)
{
    merger->failed |= !frame;
    merger->overflowed |= merger->stack->depth == STACK_DEPTH_MAX;
    if (frame && !merger->overflowed) {
        merger->stack->frames[merger->stack->depth++] = frame;
    }
}

/* Adds the frames that one call of the loop runs. */
static void push_loop(struct merger *merger)
{
    const struct python_stack *python = merger->python;
    const char *shlib_name = merger->native->interpreter ? merger->native->interpreter : "python";
    for (bool ended = false; !ended && merger->next < python->depth; merger->next++) {
        const struct python_frame *frame = &python->frames[merger->next];
        bool has_line =
            merger->next > 0 || python->is_still || is_at_same_instruction(merger->native, frame);
        const struct script_place place = {(const char *)python + frame->file, frame->first_line,
                                           has_line ? frame->line : 0};
        /* What begins on no line is the interpreter's own, such as the step after an __init__. */
        if (frame->first_line > 0) {
            push(merger, profile_script_frame(merger->profile, (const char *)python + frame->name,
                                              shlib_name, &place));
        }
        ended = frame->ends_loop;
    }
}

bool merge_stacks(const struct native_stack *native, const struct python_stack *python,
                  struct profile *profile, struct stack *stack)
{
    struct merger merger = {native, python, profile, stack, 0, false, false};
    bool has_anchors = anchor_of(python, 0) != 0;
    /* Without anchors each loop runs one frame, but the innermost may not have linked it yet. */
    size_t idle_loops = native->truncated ? 0 : u64_excess(native->loops, python->depth);
    size_t loops_seen = 0;
    for (size_t i = 0; i < native->depth; i++) {
        struct frame *frame = native->frames[i];
        size_t before = merger.next;
        while (has_anchors && anchor_of(python, merger.next) - 1 < native->starts[i + 1] - 1) {
            push_loop(&merger);
        }
        if (!has_anchors && merge_is_loop(frame) && ++loops_seen > idle_loops) {
            push_loop(&merger);
        }
        bool is_outside = !native->truncated && loops_seen > 0 && loops_seen == native->loops;
        if (merger.next == before && !is_interpreter(native, frame) &&
            !((merger.next == python->depth || is_outside) && starts_threads(frame))) {
            push(&merger, frame);
        }
    }
    /* Python's own list goes on where the sample's part of the C stack ends. */
    while (merger.next < python->depth) {
        push_loop(&merger);
    }
    stack->truncated = python->is_cut || merger.overflowed;
    return !merger.failed;
}
