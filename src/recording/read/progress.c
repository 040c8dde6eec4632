/* One line on stderr that shows how far a long read has come. */
#include "input_file.h"

#include "timem/base/clock.h"
#include "timem/base/fd.h"

#include <stdio.h>
#include <unistd.h>

#define QUIET_NS (500 * NS_PER_MS)
#define REDRAW_NS (100 * NS_PER_MS)

void input_show_progress(const struct input *input, double fraction)
{
    struct inputs *set = input->file ? input->file->set : NULL;
    if (!set || !set->show_progress) {
        return;
    }
    uint64_t now = clock_boot_ns();
    if (set->next_progress_ns == 0) {
        set->next_progress_ns = now + QUIET_NS;
    }
    if (now < set->next_progress_ns) {
        return;
    }
    set->next_progress_ns = now + REDRAW_NS;
    set->progress_is_shown = true;
    char line[128];
    int length =
        set->file_count > 1
            ? snprintf(line, sizeof line, "\rreading file %zu of %zu: %d%%\033[K\r",
                       input->file->index + 1, set->file_count, (int)(100 * fraction))
            : snprintf(line, sizeof line, "\rreading: %d%%\033[K\r", (int)(100 * fraction));
    fd_write_all(STDERR_FILENO, line, (size_t)length);
}

void inputs_clear_progress(struct inputs *inputs)
{
    if (inputs->progress_is_shown) {
        inputs->progress_is_shown = false;
        fd_write_all(STDERR_FILENO, "\033[K", 3);
    }
}

void input_clear_progress(const struct input *input)
{
    if (input->file) {
        inputs_clear_progress(input->file->set);
    }
}
