/* What pgrep, pkill, pidof and killall see of timem's processes. /proc/PID/cmdline shows the memory
 * in which the kernel passed the arguments, so these functions write over it. */
#include "timem/supervise/supervise.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>

/* Of all the arguments, once the command's are hidden. */
static size_t arguments_size;

void command_line_hide(const struct config *config)
{
    for (char *const *word = config->exec_words; *word && !arguments_size; word++) {
        size_t length = strlen(*word);
        memset(*word, 0, length);
        if (!word[1]) {
            arguments_size = (size_t)(*word + length + 1 - program_invocation_name);
        }
    }
}

void command_line_disguise(const char *name)
{
    if (arguments_size) {
        memset(program_invocation_name, 0, arguments_size);
        memcpy(program_invocation_name, name, strnlen(name, arguments_size - 1));
    }
    /* pidof and killall also go by /proc/PID/exe, which this makes unreadable. */
    prctl(PR_SET_DUMPABLE, 0);
}
