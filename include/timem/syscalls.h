/* System call names for this architecture. */
#ifndef TIMEM_SYSCALLS_H
#define TIMEM_SYSCALLS_H

/* NULL for an unknown number. */
const char *syscall_name(long number);

#endif
