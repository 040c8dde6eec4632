/* Compares timem's table of CPython's structures with the headers that this is compiled against,
 * and prints what differs. test_profile_python.py compiles it for each interpreter. */
#define Py_BUILD_CORE 1
#include <Python.h>

#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "../../src/sources/profile/python/layout.h"

#include <stddef.h>

static int differences;

static void compare(const char *name, size_t ours, size_t theirs)
{
    if (ours != theirs) {
        printf("%s is %zu, not %zu\n", name, theirs, ours);
        differences++;
    }
}

#define SAME(ours, theirs) compare(#ours, ours, theirs)
#define AT(member, type, theirs) compare(#member, layout->member, offsetof(type, theirs))

int main(void)
{
    const struct python_layout *layout = python_layout_find(PY_MAJOR_VERSION, PY_MINOR_VERSION);
    if (!layout) {
        puts("the version is not in the table");
        return 1;
    }
    SAME(OBJECT_SIZE_AT, offsetof(PyVarObject, ob_size));
    SAME(OBJECT_SIZE_AT, offsetof(PyASCIIObject, length));
    SAME(BYTES_DATA_AT, offsetof(PyBytesObject, ob_sval));
    SAME(STRING_STATE_AT, offsetof(PyASCIIObject, state));
    SAME(layout->ascii_data, sizeof(PyASCIIObject));
    SAME(layout->unicode_data, sizeof(PyCompactUnicodeObject));
    SAME(offsetof(_PyRuntimeState, interpreters.head) + 8,
         offsetof(_PyRuntimeState, interpreters.main));
    SAME(layout->is_published, PY_MINOR_VERSION >= 13);
    AT(thread_next, PyThreadState, next);
    AT(thread_id, PyThreadState, thread_id);
    AT(code_file, PyCodeObject, co_filename);
    AT(code_first_line, PyCodeObject, co_firstlineno);

#if PY_MINOR_VERSION >= 13
    AT(runtime_interpreters, _PyRuntimeState, debug_offsets.runtime_state.interpreters_head);
    AT(interpreter_threads, _PyRuntimeState, debug_offsets.interpreter_state.threads_head);
    AT(thread_frame, PyThreadState, current_frame);
    AT(frame_code, _PyInterpreterFrame, f_executable);
    AT(frame_instruction, _PyInterpreterFrame, instr_ptr);
#elif PY_MINOR_VERSION >= 11
    AT(runtime_interpreters, _PyRuntimeState, interpreters.head);
    AT(interpreter_threads, PyInterpreterState, threads.head);
    AT(thread_frame, PyThreadState, cframe);
    AT(cframe_frame, _PyCFrame, current_frame);
    AT(cframe_previous, _PyCFrame, previous);
    AT(frame_code, _PyInterpreterFrame, f_code);
    AT(frame_instruction, _PyInterpreterFrame, prev_instr);
#else
    AT(runtime_interpreters, _PyRuntimeState, interpreters.head);
    AT(interpreter_threads, PyInterpreterState, tstate_head);
    AT(thread_frame, PyThreadState, frame);
    AT(frame_previous, PyFrameObject, f_back);
    AT(frame_code, PyFrameObject, f_code);
    AT(frame_instruction, PyFrameObject, f_lasti);
    AT(code_name, PyCodeObject, co_name);
    AT(code_bytes, PyCodeObject, co_code);
#endif

#if PY_MINOR_VERSION >= 11
    AT(frame_previous, _PyInterpreterFrame, previous);
    AT(code_name, PyCodeObject, co_qualname);
    AT(code_instructions, PyCodeObject, co_code_adaptive);
#endif
#if PY_MINOR_VERSION >= 10
    AT(code_lines, PyCodeObject, co_linetable);
#else
    AT(code_lines, PyCodeObject, co_lnotab);
#endif

#if PY_MINOR_VERSION >= 14
    AT(frame_owner, _PyInterpreterFrame, owner);
    SAME(layout->entry_owner, FRAME_OWNED_BY_INTERPRETER);
#elif PY_MINOR_VERSION >= 12
    AT(frame_owner, _PyInterpreterFrame, owner);
    SAME(layout->entry_owner, FRAME_OWNED_BY_CSTACK);
#elif PY_MINOR_VERSION == 11
    AT(frame_is_entry, _PyInterpreterFrame, is_entry);
#endif

    /* The bits of a string's state, as code.c takes them. */
    PyASCIIObject string = {.state = {.kind = 4, .compact = 1, .ascii = 1}};
    SAME(0x1cU << 2, *(unsigned *)&string.state);
    return differences > 0;
}
