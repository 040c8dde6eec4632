/* What a user would call a command: "samtools sort", "python3 count.py". The name leaves out inputs
 * and options, so that all runs of one step share it. */
#ifndef TIMEM_PROGRAMS_STEP_NAME_H
#define TIMEM_PROGRAMS_STEP_NAME_H

#include <stdbool.h>
#include <stddef.h>

#define STEP_NAME_SIZE 96

struct invocation {
    const char *program; /* the kernel's name for it, which is the script's after a #! line */
    const char *words;   /* any bytes, parted by NULs; one more follows them */
    size_t size;
    bool (*may_be_file)(void *context, const char *word);
    void *context;
};

void step_name_choose(const struct invocation *invocation, char name[STEP_NAME_SIZE]);

#endif
