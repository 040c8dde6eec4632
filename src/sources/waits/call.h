/* The system call in which a thread is blocked, from /proc/PID/task/TID/syscall. */
#ifndef TIMEM_WAITS_CALL_H
#define TIMEM_WAITS_CALL_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct blocked_call {
    bool is_in_call; /* false for a wait outside any, as in a page fault */
    bool is_32_bit;  /* such code numbers its calls in another way */
    uint64_t number;
    uint64_t arguments[3];
};

/* Reads the call in which a thread is blocked. Negative errno: -EAGAIN if the thread is running. */
int blocked_call_read(pid_t pid, pid_t tid, struct blocked_call *call);

/* The same without reading the program's file, which could block. So `is_32_bit` may also be set
 * for 64-bit code that runs at low addresses. */
int blocked_call_peek(pid_t pid, pid_t tid, struct blocked_call *call);

#endif
