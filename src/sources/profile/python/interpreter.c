#include "interpreter.h"

#include "remote.h"

#include <errno.h>

void python_marks_note(struct python_marks *marks, const char *name, uint64_t address)
{
    if (strncmp(name + (name[0] == '_'), "Py", 2) != 0) {
        return;
    }
    if (strcmp(name, "_PyRuntime") == 0) {
        marks->runtime = address;
    } else if (strcmp(name, "Py_Version") == 0) {
        marks->version = address;
    } else if (strcmp(name, "Py_NewRef") == 0) {
        marks->least_minor = 10;
    } else if (strcmp(name, "PyCMethod_New") == 0 && marks->least_minor == 0) {
        marks->least_minor = 9;
    }
    marks->has_loop |= strcmp(name, "PyEval_EvalFrameEx") == 0;
    marks->is_free_threaded |= strcmp(name, "_Py_DecRefShared") == 0;
}

static bool explain(struct text *obstacle, int error)
{
    if (error == -EPERM || error == -EACCES || error == -ENOSYS) {
        text_add(obstacle, "timem may not read the job's memory (kernel.yama.ptrace_scope, a "
                           "seccomp filter, or a process that is not dumpable)");
    }
    return false;
}

bool python_interpreter_find(const struct python_marks *marks, pid_t pid, uint64_t bias,
                             struct python_interpreter *interpreter, struct text *obstacle)
{
    if (marks->is_free_threaded) {
        text_add(obstacle, "timem cannot read a free-threaded Python");
        return false;
    }
    uint64_t version = 3 << 24 | marks->least_minor << 16;
    int error = marks->version ? remote_read(pid, bias + marks->version, &version, 8) : 0;
    if (error) {
        return explain(obstacle, error);
    }
    const struct python_layout *layout =
        python_layout_find((unsigned)(version >> 24), version >> 16 & 255);
    if (!layout || !marks->runtime) {
        text_add(obstacle, "timem knows only Python " PYTHON_VERSIONS_KNOWN);
        return false;
    }
    char head[128];
    uint64_t runtime = bias + marks->runtime;
    error = remote_read(pid, runtime, head, sizeof head);
    if (error) {
        return explain(obstacle, error);
    }
    uint64_t list_at = layout->runtime_interpreters;
    uint64_t threads_at = layout->interpreter_threads;
    if (layout->is_published) {
        list_at = word_at(head, list_at);
        threads_at = word_at(head, threads_at);
    }
    *interpreter = (struct python_interpreter){layout, runtime, runtime + list_at + 8, threads_at};
    return list_at != 0 && threads_at != 0;
}
