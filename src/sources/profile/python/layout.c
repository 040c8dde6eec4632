#include "layout.h"

#include <stddef.h>

/* clang-format off */
static const struct python_layout layouts[] = {
    {.minor = 9, .line_format = LINES_STEPS,
     .runtime_interpreters = 32, .interpreter_threads = 8,
     .thread_next = 8, .thread_id = 176, .thread_frame = 24,
     .frame_previous = 24, .frame_code = 32, .frame_instruction = 104, .instruction_bytes = 1,
     .code_name = 112, .code_file = 104, .code_first_line = 40, .code_lines = 120,
     .code_bytes = 48, .ascii_data = 48, .unicode_data = 72},
    {.minor = 10, .line_format = LINES_RANGES,
     .runtime_interpreters = 32, .interpreter_threads = 8,
     .thread_next = 8, .thread_id = 176, .thread_frame = 24,
     .frame_previous = 24, .frame_code = 32, .frame_instruction = 96, .instruction_bytes = 2,
     .code_name = 112, .code_file = 104, .code_first_line = 40, .code_lines = 120,
     .code_bytes = 48, .ascii_data = 48, .unicode_data = 72},
    {.minor = 11, .line_format = LINES_LOCATIONS,
     .runtime_interpreters = 40, .interpreter_threads = 16,
     .thread_next = 8, .thread_id = 152, .thread_frame = 56,
     .cframe_frame = 8, .cframe_previous = 16,
     .frame_previous = 48, .frame_code = 32, .frame_instruction = 56, .frame_is_entry = 68,
     .code_name = 128, .code_file = 112, .code_first_line = 72, .code_lines = 136,
     .code_instructions = 184, .ascii_data = 48, .unicode_data = 72},
    {.minor = 12, .line_format = LINES_LOCATIONS,
     .runtime_interpreters = 40, .interpreter_threads = 72,
     .thread_next = 8, .thread_id = 136, .thread_frame = 56,
     .cframe_frame = 0, .cframe_previous = 8,
     .frame_previous = 8, .frame_code = 0, .frame_instruction = 56,
     .frame_owner = 70, .entry_owner = 3,
     .code_name = 128, .code_file = 112, .code_first_line = 68, .code_lines = 136,
     .code_instructions = 192, .ascii_data = 40, .unicode_data = 56},
    {.minor = 13, .line_format = LINES_LOCATIONS,
     .is_published = true, .runtime_interpreters = 40, .interpreter_threads = 72,
     .thread_next = 8, .thread_id = 152, .thread_frame = 72,
     .frame_previous = 8, .frame_code = 0, .frame_instruction = 56,
     .frame_owner = 70, .entry_owner = 3,
     .code_name = 128, .code_file = 112, .code_first_line = 68, .code_lines = 136,
     .code_instructions = 200, .ascii_data = 40, .unicode_data = 56},
    {.minor = 14, .line_format = LINES_LOCATIONS,
     .is_published = true, .runtime_interpreters = 40, .interpreter_threads = 72,
     .thread_next = 8, .thread_id = 152, .thread_frame = 72,
     .frame_previous = 8, .frame_code = 0, .frame_instruction = 56,
     .frame_owner = 74, .entry_owner = 3,
     .code_name = 128, .code_file = 112, .code_first_line = 68, .code_lines = 136,
     .code_instructions = 208, .ascii_data = 40, .unicode_data = 56},
};
/* clang-format on */

const struct python_layout *python_layout_find(unsigned major, unsigned minor)
{
    for (size_t i = 0; major == 3 && i < sizeof layouts / sizeof *layouts; i++) {
        if (layouts[i].minor == minor) {
            return &layouts[i];
        }
    }
    return NULL;
}
