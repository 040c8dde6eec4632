/* Reads the call at which a traced thread has stopped. */
#ifndef TIMEM_TRACE_REGISTERS_H
#define TIMEM_TRACE_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define CALL_ARGUMENTS 6

/* Results from -ERRNO_MAX to -1 are errors. */
#define ERRNO_MAX 4095

struct call_stop {
    bool is_entry;
    bool is_32_bit; /* its number is from another table, and its arguments are not given */
    long number;    /* at an entry */
    uint64_t arguments[CALL_ARGUMENTS];
    int64_t result; /* at an exit */
};

/* How this kernel lets a tracer read a call. */
struct register_access {
    bool has_syscall_info; /* since Linux 5.3 */
    uint32_t native_architecture;
};

/* Finds out how calls can be read, given a stopped thread that runs timem's own code. Returns false
 * if they cannot be. */
bool registers_probe(struct register_access *access, pid_t tid);

/* Old kernels do not tell an entry from an exit, hence `in_call`. False if the thread is gone. */
bool registers_read(const struct register_access *access, pid_t tid, bool in_call,
                    struct call_stop *stop);

#endif
