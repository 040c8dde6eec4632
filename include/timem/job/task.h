/* The work that a run was given, apart from how many ranks and threads did it. */
#ifndef TIMEM_TASK_H
#define TIMEM_TASK_H

#include "timem/base/json.h"

/* Each is 0 where nothing says. */
struct width {
    uint32_t ranks;   /* from a launcher's option in the command */
    uint32_t threads; /* from an option in the command, or else from a variable */
    uint32_t allowed_cpus;
};

/* Appends a text that is the same for runs of one user's command in one folder, but for options
 * such as -np 4 and -j8. Appends nothing for a command that is missing or very long. */
struct width task_describe(struct text *out, const cJSON *header);

/* The last part of the command's first word, or NULL. It borrows from the header. */
const char *task_program(const cJSON *header);

#endif
