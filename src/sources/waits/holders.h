/* Who holds the other end of a pipe or socket, or a lock. Only /proc is read: a file of the job's
 * is never opened or asked for its status, which could hang with its server or wake a pipe. */
#ifndef TIMEM_WAITS_HOLDERS_H
#define TIMEM_WAITS_HOLDERS_H

#include "timem/base/tally.h"
#include "timem/model/blockage.h"

#include <sys/types.h>

struct job_process {
    pid_t pid;
    pid_t parent_pid;
    char name[16];
};

/* The job's processes, ancestors first, and their descriptors, which are listed at first need. */
struct holders {
    struct job_process *processes;
    size_t count;
    size_t capacity;

    bool is_listed;
    bool is_whole;        /* no process hid its descriptors */
    struct tally targets; /* an entry's sum is its last opening, counted from 1 */
    struct opening *openings;
    size_t opening_count;
    size_t opening_capacity;
};

/* Each fills in the blocker's holder as far as it can be found. `target` is where the waiter's
 * descriptor leads. A pipe's other end is open for `access`: S_IRUSR or S_IWUSR. */
void holders_find_pipe(struct holders *holders, pid_t waiter, const char *target, mode_t access,
                       struct blocker *blocker);
void holders_find_lock(struct holders *holders, pid_t waiter, const char *target,
                       struct blocker *blocker);

/* Finds the holder of a socket's other end. For TCP, this also sets the blocker's object to the
 * address. */
void holders_find_socket(struct holders *holders, pid_t waiter, const char *target,
                         struct blocker *blocker);

/* Finds the child that a process waits for; `child` is 0 for any. */
void holders_find_child(const struct holders *holders, pid_t waiter, pid_t child,
                        struct blocker *blocker);

/* Sets the blocker's holder to a process or thread, which need not be the job's. Returns false if
 * it is gone. */
bool holders_name(struct blocker *blocker, pid_t id);

/* Drops the descriptors, and keeps the processes. */
void holders_forget(struct holders *holders);

#endif
