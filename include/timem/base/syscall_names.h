/* System call names for this architecture. */
#ifndef TIMEM_SYSCALLS_H
#define TIMEM_SYSCALLS_H

/* Holds any name, with its NUL. */
#define SYSCALL_NAME_SIZE 32

/* The name of a system call, or NULL for an unknown number. */
const char *syscall_name(long number);

/* The name, or "syscall_N" for an unknown number. */
struct syscall_label {
    char text[SYSCALL_NAME_SIZE];
};
struct syscall_label syscall_label_of(long number);

/* The label "syscall32_N", since 32-bit code numbers its calls differently. */
struct syscall_label syscall_label_of_32_bit(long number);

/* The number of a name or label; -1 if it is neither. */
long syscall_number(const char *name);

#endif
