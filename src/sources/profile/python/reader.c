#include "reader.h"

#include "code.h"
#include "timem/base/clock.h"
#include "timem/base/number.h"

#include <errno.h>
#include <stdlib.h>

/* Frames that are read later than this are not used: even the same function may have been called
 * from elsewhere. On a crowded CPU a thread may wait much longer for its next turn, and the top of
 * its C stack then shows that it has not moved. */
#define AGE_NS_MAX (20 * NS_PER_MS)
#define SAME_TOP_AGE_NS_MAX (200 * NS_PER_MS)

#define THREADS_MAX 4096
#define FRAME_HEAD_BYTES 112

/* How far a stack pointer may lie below its thread's id. It is less than a thread's stack, so that
 * a neighbouring thread is not mistaken for it. */
#define THREAD_REACH ((uint64_t)1 << 20)

/* A stack changes from its inner end, so reading these again shows whether it changed. */
#define FRAMES_REREAD 8

/* From 3.14 the low bits of a frame's reference to its code are flags. */
#define REFERENCE_FLAGS UINT64_C(3)

struct walked_frame {
    struct python_frame frame;
    char head[FRAME_HEAD_BYTES];
    struct python_code *code;
};

struct python_reader {
    struct remote remote;
    struct python_codes codes;
    struct text texts;

    pid_t last_tid; /* a thread tends to stay on its CPU, and a reader serves one CPU */
    uint64_t last_state;

    uint64_t top_pointer; /* where the address of the innermost frame is kept */
    uint64_t top;
    bool is_cut;
    size_t depth;
    struct walked_frame frames[PYTHON_DEPTH_MAX];
};

struct python_reader *python_reader_create(void)
{
    return calloc(1, sizeof(struct python_reader));
}

void python_reader_destroy(struct python_reader *reader)
{
    if (reader) {
        python_codes_free(&reader->codes);
        text_free(&reader->texts);
        free(reader);
    }
}

/* Finds the sampled thread's PyThreadState, or 0. Python's id for a thread is its pthread_t, which
 * lies at the top of its stack. Unlike a tid, every version has it, and it holds after a fork and
 * in a container. The first thread's lies elsewhere, and its state is the last in the list. */
static uint64_t find_state(struct remote *remote, const struct python_interpreter *interpreter,
                           const struct moment *moment)
{
    const struct python_layout *layout = interpreter->layout;
    uint64_t main_interpreter = remote_word(remote, interpreter->main_pointer);
    uint64_t state =
        main_interpreter ? remote_word(remote, main_interpreter + interpreter->threads_at) : 0;
    uint64_t nearest = 0;
    uint64_t least_distance = THREAD_REACH;
    uint64_t last = 0;
    for (size_t i = 0; state && i < THREADS_MAX; i++) {
        uint64_t distance = remote_word(remote, state + layout->thread_id) - moment->sp;
        if (distance < least_distance) {
            least_distance = distance;
            nearest = state;
        }
        last = state;
        state = remote_word(remote, state + layout->thread_next);
    }
    return nearest || moment->tid != moment->pid ? nearest : last;
}

static void end_loop(struct python_reader *reader, uint64_t anchor)
{
    struct python_frame *frame = reader->depth ? &reader->frames[reader->depth - 1].frame : NULL;
    if (frame && !frame->ends_loop) {
        frame->ends_loop = true;
        frame->anchor = anchor;
    }
}

static size_t frame_head_bytes(const struct python_layout *layout)
{
    return u64_max(layout->frame_instruction + 8U,
                   u64_max(layout->frame_is_entry, layout->frame_owner) + 1);
}

static void walk(struct python_reader *reader, const struct python_layout *layout, uint64_t state)
{
    struct remote *remote = &reader->remote;
    uint64_t cframe = 0;
    reader->top_pointer = state + layout->thread_frame;
    if (layout->cframe_previous) {
        cframe = remote_word(remote, reader->top_pointer);
        reader->top_pointer = cframe + layout->cframe_frame;
    }
    uint64_t address = reader->top = remote_word(remote, reader->top_pointer);
    for (size_t steps = 0;
         address && reader->depth < PYTHON_DEPTH_MAX && steps < 2 * (size_t)PYTHON_DEPTH_MAX;
         steps++) {
        struct walked_frame *walked = &reader->frames[reader->depth];
        remote_fetch(remote, address, walked->head, frame_head_bytes(layout));
        if (layout->frame_owner &&
            (uint8_t)walked->head[layout->frame_owner] >= layout->entry_owner) {
            end_loop(reader, address);
        } else {
            walked->frame = (struct python_frame){.address = address};
            reader->depth++;
        }
        if (layout->frame_is_entry && walked->head[layout->frame_is_entry]) {
            end_loop(reader, cframe);
            cframe = remote_word(remote, cframe + layout->cframe_previous);
        } else if (layout->code_bytes) {
            end_loop(reader, 0);
        }
        address = word_at(walked->head, layout->frame_previous);
    }
    reader->is_cut = address != 0;
}

static void walk_thread(struct python_reader *reader, const struct python_interpreter *interpreter,
                        const struct moment *moment)
{
    bool is_known = reader->last_tid == moment->tid && reader->last_state != 0;
    remote_begin(&reader->remote, moment->pid);
    if (!is_known) {
        reader->last_tid = moment->tid;
        reader->last_state = find_state(&reader->remote, interpreter, moment);
    }
    reader->depth = 0;
    reader->top_pointer = 0;
    reader->is_cut = false;
    if (reader->last_state) {
        walk(reader, interpreter->layout, reader->last_state);
    }
    /* A thread that calls into Python now and then gets a new state each time, and the old one's
     * memory may be another thread's by now. */
    if (is_known && moment->tid != moment->pid &&
        remote_word(&reader->remote, reader->last_state + interpreter->layout->thread_id) -
                moment->sp >=
            THREAD_REACH) {
        reader->depth = 0;
    }
    if (is_known && (reader->remote.error || reader->depth == 0)) {
        reader->last_state = 0;
        walk_thread(reader, interpreter, moment);
    }
}

static uint64_t position_in(const char *head, const struct python_layout *layout)
{
    return layout->code_bytes ? (uint64_t)int_at(head, layout->frame_instruction)
                              : word_at(head, layout->frame_instruction);
}

/* Reads the heads of the code objects, and then again what could have changed since the walk. */
static int confirm(struct python_reader *reader, const struct python_interpreter *interpreter,
                   const struct moment *moment, struct python_stack *result)
{
    const struct python_layout *layout = interpreter->layout;
    struct remote *remote = &reader->remote;
    python_codes_begin(&reader->codes);
    for (struct walked_frame *each = reader->frames; each < reader->frames + reader->depth;
         each++) {
        uint64_t code = word_at(each->head, layout->frame_code) & ~REFERENCE_FLAGS;
        each->code = python_codes_request(&reader->codes, remote, layout, code);
        if (!each->code) {
            return -ENOMEM;
        }
    }
    char heads[FRAMES_REREAD][FRAME_HEAD_BYTES];
    size_t count = u64_min(reader->depth, FRAMES_REREAD);
    for (size_t i = 0; i < count; i++) {
        remote_queue(remote, reader->frames[i].frame.address, heads[i], frame_head_bytes(layout));
    }
    uint64_t top = reader->top;
    if (reader->top_pointer) {
        remote_queue(remote, reader->top_pointer, &top, sizeof top);
    }
    uint64_t interpreters[2]; /* the newest, and the main one */
    remote_queue(remote, interpreter->main_pointer - 8, interpreters, sizeof interpreters);
    char stack[MOMENT_STACK_BYTES];
    size_t stack_bytes = u64_min(moment->stack_bytes, sizeof stack);
    remote_queue(remote, moment->sp, stack, stack_bytes);
    if (remote_flush(remote) != 0) {
        return remote->error;
    }
    result->has_subinterpreters = interpreters[0] != interpreters[1];
    result->has_same_top = stack_bytes > 0 && memcmp(stack, moment->stack, stack_bytes) == 0;
    for (size_t i = 0; i < count; i++) {
        const char *head = reader->frames[i].head;
        bool has_moved = position_in(head, layout) != position_in(heads[i], layout);
        result->has_same_top &= !has_moved;
        if ((has_moved && i > 0) ||
            word_at(head, layout->frame_code) != word_at(heads[i], layout->frame_code) ||
            word_at(head, layout->frame_previous) != word_at(heads[i], layout->frame_previous)) {
            return -EAGAIN;
        }
    }
    result->is_still = result->has_same_top && moment->took_cpu;
    return top == reader->top ? 0 : -EAGAIN;
}

static uint32_t add_text(struct python_reader *reader, const char *text)
{
    size_t at = reader->texts.length;
    text_add_bytes(&reader->texts, text, strlen(text) + 1);
    return (uint32_t)(sizeof(struct python_stack) + reader->depth * sizeof(struct python_frame) +
                      at);
}

static int describe(struct python_reader *reader, const struct python_layout *layout,
                    struct walked_frame *walked)
{
    const struct python_code *code = walked->code;
    struct python_frame *frame = &walked->frame;
    if (!python_code_complete(&reader->codes, walked->code, &reader->remote, layout)) {
        return -EAGAIN;
    }
    uint64_t position = position_in(walked->head, layout);
    frame->code_start = code->instructions;
    frame->code_end = code->instructions + code->instruction_bytes;
    frame->instruction =
        layout->code_bytes ? code->instructions + position * layout->instruction_bytes : position;
    /* A frame that has not begun is just before its first instruction. */
    if (frame->instruction + 2 < frame->code_start || frame->instruction > frame->code_end) {
        return -EAGAIN;
    }
    frame->first_line = (uint32_t)code->lines.first_line;
    frame->line = frame->instruction < frame->code_start
                      ? frame->first_line
                      : line_table_find(&code->lines, frame->instruction - frame->code_start);
    frame->name = add_text(reader, code->name);
    frame->file = add_text(reader, code->file);
    return reader->texts.failed ? -ENOMEM : 0;
}

static int read_frames(struct python_reader *reader, const struct python_interpreter *interpreter,
                       const struct moment *moment, struct python_stack *result)
{
    uint64_t age_ns = u64_excess(clock_boot_ns(), moment->boot_ns);
    if (age_ns > SAME_TOP_AGE_NS_MAX) {
        return -EAGAIN;
    }
    walk_thread(reader, interpreter, moment);
    int error = confirm(reader, interpreter, moment, result);
    if (!error && age_ns > AGE_NS_MAX && !result->has_same_top) {
        return -EAGAIN;
    }
    for (size_t i = 0; !error && i < reader->depth; i++) {
        error = describe(reader, interpreter->layout, &reader->frames[i]);
    }
    return error == -EFAULT ? -EAGAIN : error;
}

struct python_stack *python_read(struct python_reader *reader,
                                 const struct python_interpreter *interpreter,
                                 const struct moment *moment)
{
    struct python_stack head = {
        .runtime = interpreter->runtime, .tid = moment->tid, .boot_ns = moment->boot_ns};
    text_truncate(&reader->texts, 0);
    head.error = read_frames(reader, interpreter, moment, &head);
    head.depth = head.error ? 0 : reader->depth;
    head.is_cut = reader->is_cut;
    size_t text_bytes = head.depth ? reader->texts.length : 0;
    head.size = sizeof head + head.depth * sizeof *head.frames + (text_bytes + 7) / 8 * 8;
    struct python_stack *stack = calloc(1, head.size);
    if (stack) {
        *stack = head;
        for (size_t i = 0; i < head.depth; i++) {
            stack->frames[i] = reader->frames[i].frame;
        }
        memcpy(stack->frames + head.depth, text_string(&reader->texts), text_bytes);
    }
    return stack;
}
