/* Recognizing CPython in a file, and finding its state in a process. */
#ifndef TIMEM_PROFILE_PYTHON_INTERPRETER_H
#define TIMEM_PROFILE_PYTHON_INTERPRETER_H

#include "layout.h"
#include "timem/base/text.h"

#include <sys/types.h>

/* The symbols by which a file is known as CPython. They are exported, so they survive stripping.
 * Start from {0}. */
struct python_marks {
    uint64_t runtime; /* the addresses in the file; 0 if it has none */
    uint64_t version; /* from 3.11 */
    unsigned least_minor;
    bool has_loop; /* the file is some version of CPython */
    bool is_free_threaded;
};

/* Takes each symbol that the file defines. */
void python_marks_note(struct python_marks *marks, const char *name, uint64_t address);

struct python_interpreter {
    const struct python_layout *layout;
    uint64_t runtime;      /* the address of _PyRuntime */
    uint64_t main_pointer; /* of its pointer to the main interpreter */
    uint64_t threads_at;   /* where in that the list of threads is */
};

/* Finds the interpreter's state in a process. `bias` turns the file's addresses into the process's.
 * If the cause of a failure will last, it is appended to `obstacle`, as words that follow "Python's
 * functions are not named: ". */
bool python_interpreter_find(const struct python_marks *marks, pid_t pid, uint64_t bias,
                             struct python_interpreter *interpreter, struct text *obstacle);

#endif
