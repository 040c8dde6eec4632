/* All that depends on the version of CPython: where its structures keep what we read, in bytes, on
 * 64-bit machines. tests/helpers/python_layout.c checks it against each version's headers. */
#ifndef TIMEM_PROFILE_PYTHON_LAYOUT_H
#define TIMEM_PROFILE_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

/* These offsets are the same in every version. */
#define OBJECT_SIZE_AT 16 /* of bytes, of a string, and from 3.11 of the instructions in code */
#define BYTES_DATA_AT 32
#define STRING_STATE_AT 32

enum line_format {
    LINES_STEPS,    /* pairs that advance the address and then the line */
    LINES_RANGES,   /* pairs that advance the line for a range of addresses */
    LINES_LOCATIONS /* entries of varying length, with columns */
};

/* The offsets for one version of CPython. A member that the version lacks is 0. */
struct python_layout {
    unsigned minor;
    enum line_format line_format;

    /* If `is_published`, these two move between patch releases, and here is where in _PyRuntime
     * their offsets are found. The main interpreter follows the list's head. */
    bool is_published;
    uint16_t runtime_interpreters;
    uint16_t interpreter_threads;

    uint16_t thread_next;
    uint16_t thread_id;
    uint16_t thread_frame; /* with `cframe_previous`, it leads to a _PyCFrame */
    uint16_t cframe_frame;
    uint16_t cframe_previous;

    uint16_t frame_previous;
    uint16_t frame_code;
    uint16_t frame_instruction; /* a pointer; or with `code_bytes` an int that counts... */
    uint16_t instruction_bytes; /* ...in these units */
    uint16_t frame_is_entry;    /* marks the first frame of each call of the interpreter's loop */
    uint16_t frame_owner;       /* or else a frame on the C stack precedes it, with... */
    uint16_t entry_owner;       /* ...this owner or a higher one */

    uint16_t code_name;
    uint16_t code_file;
    uint16_t code_first_line;
    uint16_t code_lines;        /* the last member that never changes */
    uint16_t code_bytes;        /* the instructions are a bytes object... */
    uint16_t code_instructions; /* ...or lie here */

    uint16_t ascii_data;
    uint16_t unicode_data;
};

/* NULL for a version that is not known. */
const struct python_layout *python_layout_find(unsigned major, unsigned minor);

#define PYTHON_VERSIONS_KNOWN "3.9 to 3.14"

#endif
