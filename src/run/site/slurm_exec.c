#include "slurm_exec.h"

#include "timem/base/text.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

/* A name that is not in PATH is tried in the working folder. */
static void find_program(struct text *path, const char *name)
{
    char here[PATH_MAX];
    if (*name == '.' && getcwd(here, sizeof here)) {
        text_printf(path, "%s/%s", here, name);
        return;
    }
    for (const char *at = *name == '/' ? "" : variable("PATH"); *(at += strspn(at, ":"));) {
        int length = (int)strcspn(at, ":");
        struct stat status;
        text_printf(path, "%.*s/%s", length, at, name);
        if (stat(text_string(path), &status) == 0 && !S_ISDIR(status.st_mode)) {
            return;
        }
        text_truncate(path, 0);
        at += length;
    }
    text_add(path, name);
}

void slurm_exec(char *const *words)
{
    struct text path = {0};
    find_program(&path, words[0]);
    /* srun --bcast gives only the folder into which it has copied the program. */
    if (text_has_suffix(text_string(&path), "/")) {
        text_printf(&path, "slurm_bcast_%s.%s_%s", variable("SLURM_JOB_ID"),
                    variable("SLURM_STEP_ID"), variable("SLURMD_NODENAME"));
    }
    char **changed = (char **)words;
    changed[0] = path.length > 0 ? path.data : words[0];
    execv(changed[0], changed);
    int error = errno;
    bool lacks_interpreter = error == ENOENT && access(changed[0], F_OK) == 0;
    dprintf(STDERR_FILENO, "error: execve(): %s: %s%s\n", changed[0],
            lacks_interpreter ? "bad interpreter: " : "", strerror(error));
    _exit(error);
}
