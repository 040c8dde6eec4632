/* A process's arguments, which its forks share. */
#ifndef TIMEM_PROGRAMS_ARGUMENTS_H
#define TIMEM_PROGRAMS_ARGUMENTS_H

#include "step_name.h"
#include "timem/model/accounts.h"

#include <sys/types.h>

/* Of longer arguments the middle is left out: a compiler's source file comes near the end. */
#define ARGUMENTS_BYTES_MAX ((size_t)4096)
#define ARGUMENTS_GAP "[...]"

/* How much of a command line is read, in order to find its end. */
#define ARGUMENTS_BUFFER_BYTES ((size_t)128 * 1024)

struct arguments {
    size_t holders;
    char name[PROGRAM_NAME_SIZE]; /* the process's, just after they were read */
    char step[STEP_NAME_SIZE];
    size_t size;
    char words[]; /* each ends with a NUL */
};

/* Makes arguments from the bytes of a `cmdline`, which stop short of its end unless `is_whole`.
 * They have one holder, and no name or step yet. NULL without memory. */
struct arguments *arguments_create(const char *bytes, size_t size, bool is_whole);

/* Reads a process's arguments from /proc, which can block on its memory or file systems. `program`
 * is its name at the exec. NULL if it is gone, or if its exec has not yet laid them out. */
struct arguments *arguments_read(pid_t pid, const char *program,
                                 char buffer[ARGUMENTS_BUFFER_BYTES]);

/* These add and drop a holder of the arguments, which may be NULL. They are not thread-safe. */
struct arguments *arguments_share(struct arguments *arguments);
void arguments_drop(struct arguments **arguments);

#endif
