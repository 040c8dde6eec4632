/* Reads the Python frames of a thread that was just sampled. They lie on the heap, so the sample
 * does not hold them. merge_stacks.h decides whether they are still the sample's. */
#ifndef TIMEM_PROFILE_PYTHON_READER_H
#define TIMEM_PROFILE_PYTHON_READER_H

#include "interpreter.h"

/* Room for Python's own limit of 1,000 calls. */
#define PYTHON_DEPTH_MAX 1100

#define MOMENT_STACK_BYTES 512

/* What is known of a sample before it is unwound. */
struct moment {
    pid_t pid;
    pid_t tid;
    uint64_t boot_ns;
    uint64_t sp;
    const void *stack; /* its top */
    size_t stack_bytes;
    bool took_cpu; /* the reader has taken the thread's CPU, straight after the sample */
};

struct python_frame {
    uint64_t address;
    uint64_t instruction; /* the address of the one that it is at... */
    uint64_t code_start;  /* ...and the range of all its function's */
    uint64_t code_end;

    /* One call of the interpreter's loop runs this frame and those before it, back to the last that
     * had this flag. From 3.11, `anchor` is then an address in that call's part of the C stack. */
    bool ends_loop;
    uint64_t anchor;

    uint32_t line; /* 0 if it has none */
    uint32_t first_line;
    uint32_t name; /* offsets from the start of the stack */
    uint32_t file;
};

/* A thread's Python frames. It holds no pointers, and can be copied as `size` bytes. */
struct python_stack {
    size_t size; /* a multiple of 8 */
    uint64_t runtime;
    pid_t tid;
    uint64_t boot_ns;
    int error;         /* -EAGAIN for a read that was torn or too late; then there are no frames */
    bool is_still;     /* the thread did not move on between the sample and the end of the read */
    bool has_same_top; /* the top of its C stack was still as sampled, however late the read */
    bool has_subinterpreters;
    bool is_cut; /* the outermost frames are missing */
    size_t depth;
    struct python_frame frames[]; /* innermost first; their texts follow */
};

struct python_reader;

struct python_reader *python_reader_create(void);
void python_reader_destroy(struct python_reader *reader);

/* Reads the sampled thread's Python frames. The caller frees the result, which is NULL without
 * memory. */
struct python_stack *python_read(struct python_reader *reader,
                                 const struct python_interpreter *interpreter,
                                 const struct moment *moment);

#endif
