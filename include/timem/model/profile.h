/* Sampled stacks and their totals. The recorder and the readers both count with this, so that a
 * summary made later agrees with the one in the file. */
#ifndef TIMEM_PROFILE_H
#define TIMEM_PROFILE_H

#include "timem/base/json.h"
#include "timem/base/tally.h"

#define STACK_DEPTH_MAX 2048

/* The shlib_name of code that lies in no file. */
#define SHLIB_KERNEL "[kernel]"
#define SHLIB_ANONYMOUS "[anonymous]"
#define SHLIB_GENERATED "[generated]" /* named by the compiler that made it */
#define SHLIB_UNKNOWN "[unknown]"

/* Stands in a graph for the callers that a truncated stack lacks. */
#define TRUNCATED_LABEL "[truncated]"

enum runtime {
    RUNTIME_NATIVE,
    RUNTIME_PYTHON,
    RUNTIME_R,
    RUNTIME_JAVA,
    RUNTIME_NODE,
    RUNTIME_JULIA,
    RUNTIME_OTHER /* generated code of some other maker */
};

/* Where a script's function is. */
struct script_place {
    const char *file; /* NULL in a native frame */
    uint32_t first_line;
    uint32_t line; /* the one that runs; 0 if that is not known */
};

/* One function, or one line of a script's function. Its strings are valid UTF-8. */
struct frame {
    uint64_t id;            /* from 1, without gaps */
    const char *function;   /* NULL without a symbol */
    const char *shlib_name; /* the file's base name */
    uint64_t offset;        /* of the function's start, or VALUE_UNKNOWN */
    const char *label;      /* for people: the function, or else library and offset */
    struct script_place place;
    struct frame *whole; /* has the times of all the function's lines; often the frame itself */
    enum runtime runtime;
    bool is_users; /* a script's function that is not part of Python or of an installed package */
    bool is_mpi;
    bool is_openmp;
    bool is_pause;  /* its time is its caller's: the kernel, a yield or a look at the clock */
    bool announced; /* for the recorder: whether its event has been sent */

    uint64_t self_ns;
    uint64_t total_ns;
    uint64_t own_ns;      /* while it was the innermost of the user's functions */
    uint64_t last_sample; /* keeps a recursion from counting twice */
};

struct stack {
    struct frame **frames; /* leaf first */
    size_t depth;          /* at least 1 */
    const char *comm;      /* may be NULL, as may the next */
    const char *syscall_name;
    bool in_kernel;
    bool truncated; /* the outermost callers are missing */
};

/* What a sample is counted under: its shlib_name in user mode, its syscall_name in the kernel. */
const char *stack_attribute(const struct stack *stack);

/* "python", "r", "java", "node", "julia", "other" or "native": the innermost that has a frame. */
const char *stack_runtime(const struct stack *stack);

/* Code in no file, for which there is no name. */
bool frame_is_anonymous(const struct frame *frame);

/* Of all samples. */
struct profile_counts {
    struct tally user_by_shlib;
    struct tally kernel_by_syscall;
    struct tally by_runtime;
    uint64_t samples;
    uint64_t truncated;
    uint64_t sampled_ns;
    uint64_t mpi_ns;
    uint64_t openmp_ns;
};

struct profile;

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);

/* The one frame with these values, which lasts as long as the profile. NULL without memory. */
struct frame *profile_frame(struct profile *profile, const char *function, const char *shlib_name,
                            uint64_t offset);

struct frame *profile_script_frame(struct profile *profile, const char *function,
                                   const char *shlib_name, const struct script_place *place);

/* Either kind, from a `frame` event. */
struct frame *profile_frame_from_json(struct profile *profile, const cJSON *object);

/* The frames' ids run from 1 to the count. */
size_t profile_frame_count(const struct profile *profile);
const struct frame *profile_frame_at(const struct profile *profile, uint64_t id);

/* Counts one sample. False without memory, and then it is not counted. */
bool profile_add(struct profile *profile, const struct stack *stack, uint64_t weight_ns);

struct profile_counts *profile_counts(struct profile *profile);

/* Appends a frame's label. */
void frame_print_label(struct text *out, const char *function, const char *shlib_name,
                       uint64_t offset);

/* Appends "train.py:12", or "pkg/__init__.py" for a line of 0. */
void frame_print_place(struct text *out, const char *file, uint64_t line);

#endif
