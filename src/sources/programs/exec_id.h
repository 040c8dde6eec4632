/* Tells an exec from a change of name, for processes that only samples see. */
#ifndef TIMEM_PROGRAMS_EXEC_ID_H
#define TIMEM_PROGRAMS_EXEC_ID_H

#include <stdint.h>
#include <sys/types.h>

/* A number that an exec changes and a rename keeps. 0 if it cannot be read, or if the process no
 * longer has that name, which may be NULL. */
uint64_t exec_id_read(pid_t pid, const char *name);

#endif
