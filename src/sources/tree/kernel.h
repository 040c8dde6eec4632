/* Everything that the process tree asks the kernel, so that a test can put a model in its place. */
#ifndef TIMEM_SOURCES_TREE_KERNEL_H
#define TIMEM_SOURCES_TREE_KERNEL_H

#include "timem/base/clock.h"
#include "timem/base/procfs.h"

struct file_name {
    pid_t pid;
    pid_t tid; /* 0 for the file of the whole process */
    const char *name;
};

/* The calls to the kernel. Those that return a signed number fail with a negative errno. */
struct kernel {
    /* Whether /proc is usable. It is not if it belongs to another pid namespace, where our pids
     * name other processes. */
    bool (*has_proc)(void);
    bool (*counts_io)(void);

    int (*open)(struct file_name file);
    ssize_t (*read)(int fd, char *buffer, size_t size, size_t offset);
    int (*close)(int fd);

    /* The threads of a process or, for a pid of 0, all processes. */
    void (*list)(pid_t pid, void (*visit)(void *context, int id), void *context);

    uint64_t (*now_ns)(void);

    /* A process's CPU clock, or UINT64_MAX once it has been reaped. */
    uint64_t (*cpu_ns)(pid_t pid, enum cpu_clock kind);

    /* 0 if two processes share their memory, above 0 if not, below 0 if the kernel will not say. */
    long (*compare_memory)(pid_t a, pid_t b);

    bool (*read_reaped_io)(struct procfs_io *io);
};

/* The real kernel, unless a test replaces it before it makes a tree. */
extern const struct kernel *tree_kernel;

#endif
