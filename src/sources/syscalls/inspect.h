/* Looks into a stopped thread: its name, descriptors and memory. Errors are negative errno values,
 * and -EACCES or -EPERM if the process has made itself non-dumpable. */
#ifndef TIMEM_TRACE_INSPECT_H
#define TIMEM_TRACE_INSPECT_H

#include "timem/base/text.h"

#include <stdint.h>
#include <sys/types.h>

/* 15 bytes, the kernel's newline and a NUL. */
#define COMM_SIZE 17
#define INSPECTOR_SLOTS 16

/* Keeps files of recent threads open. Start from {0}. */
struct inspector {
    struct inspected {
        pid_t tid; /* 0 in a free slot */
        int comm;
        int descriptors;
    } slots[INSPECTOR_SLOTS];
};

int inspect_comm(struct inspector *inspector, pid_t tid, char comm[COMM_SIZE]);

/* Sets `path` to what the descriptor leads to; AT_FDCWD stands for the working folder. */
int inspect_descriptor(struct inspector *inspector, pid_t tid, int fd, struct text *path);

/* Closes the files kept for a thread. Call it when the thread's id is given up. */
void inspect_forget(struct inspector *inspector, pid_t tid);
void inspect_close(struct inspector *inspector);

int inspect_memory(pid_t tid, uint64_t address, void *buffer, size_t size);
int inspect_string(pid_t tid, uint64_t address, char *buffer, size_t size);

/* The ids that /proc/TID/status gives for a thread. */
struct thread_status {
    pid_t pid;
    pid_t parent_pid;
    pid_t tracer_pid;
};
int inspect_status(pid_t tid, struct thread_status *ids);

#endif
