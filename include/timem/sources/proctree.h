/* The job's processes, read from /proc, and their sums. For the sampling thread only. */
#ifndef TIMEM_PROCTREE_H
#define TIMEM_PROCTREE_H

#include "timem/base/procfs.h"
#include "timem/model/records.h"

#include <sys/resource.h>
#include <sys/types.h>

/* The counters that the kernel hands from a child to the parent that reaps it. */
struct usage {
    uint64_t user_ns;
    uint64_t system_ns;
    uint64_t major_faults;
    uint64_t minor_faults;
    uint64_t voluntary_switches;
    uint64_t involuntary_switches;
    uint64_t runqueue_wait_ns;
    uint64_t read_chars;
    uint64_t written_chars;
    uint64_t read_bytes;
    uint64_t written_bytes;
    uint64_t cancelled_written_bytes;
    uint64_t read_calls;
    uint64_t write_calls;
};

/* A process as last read. */
struct process_view {
    pid_t pid;
    pid_t parent_pid;
    uint64_t start_ns;    /* on the boot clock, in 10 ms steps; with the pid it names the process */
    char name[16];        /* any bytes */
    bool alive;           /* false for a zombie */
    bool reread;          /* in this sample; otherwise it has not run since it was last read */
    bool shares_memory;   /* with its parent, as between vfork and exec */
    bool predates_attach; /* it ran before timem attached; its figures leave that time out */
    bool knows_io;        /* false before its I/O is first read, and while it is denied or hidden */
    uint64_t rss_bytes;
    uint64_t vm_bytes;
    uint64_t peak_rss_bytes;
    struct procfs_memory memory;
    struct usage own;      /* its I/O includes reaped children: /proc does not tell them apart */
    struct usage children; /* of descendants that it reaped */
    size_t thread_count;
};

struct thread_view {
    pid_t pid;
    pid_t tid;
    char state;      /* as in /proc: R, S, D, T, t, Z */
    bool reread;     /* in this sample */
    uint64_t cpu_ns; /* VALUE_UNKNOWN if the kernel keeps no scheduler statistics */
    uint64_t runqueue_wait_ns;
    const struct thread_view *next_runnable; /* see struct thread_states */
};

/* What the job's threads are doing. The tree gathers this in the walk in which it reads them, so a
 * source need not walk them again, and the threads of an idle process are not walked at all. */
struct thread_states {
    size_t runnable;        /* R */
    size_t uninterruptible; /* D */
    size_t stopped;         /* T */

    /* The runnable threads of the processes that were reread, linked by `next_runnable`. Those of
     * one process are next to each other. */
    const struct thread_view *first_runnable;
};

struct proctree;

/* The tree of this process's descendants. NULL without memory. */
struct proctree *proctree_create(struct layout *layout);
void proctree_destroy(struct proctree *tree);

/* The built-in metrics that a tree fills. A new figure of the processes is a source's column,
 * summed from proctree_process. */
void proctree_list_columns(struct layout *layout);

/* Makes `command` the tree's first process. Call it before the first sample or reap. */
void proctree_start(struct proctree *tree, pid_t command);

/* Replaces proctree_start for a running process that is not ours to reap. Usage then counts from
 * this moment. `before` gets the tree's metrics up to it, with the process's age as its time. */
void proctree_attach(struct proctree *tree, pid_t pid, struct sample *before);

/* Reads what may have changed (for an exit sample, everything) and fills in the tree's metrics. */
void proctree_sample(struct proctree *tree, struct sample *sample);

/* The job's counters as of the last sample. It lasts as long as the tree. */
const struct usage *proctree_usage(const struct proctree *tree);

/* Call these around reaping a child of ours: the first while it is still a zombie. */
void proctree_before_reap(struct proctree *tree, pid_t pid);
void proctree_after_reap(struct proctree *tree, pid_t pid, const struct rusage *usage);

void proctree_summarize(const struct proctree *tree, cJSON *summary);

/* Ancestors come before their descendants. Views last until the next sample or reap. */
size_t proctree_count(const struct proctree *tree);
const struct process_view *proctree_process(const struct proctree *tree, size_t index);
const struct process_view *proctree_find(const struct proctree *tree, pid_t pid);
const struct thread_states *proctree_thread_states(const struct proctree *tree);

/* One of a process's threads, for the sources that keep something for each thread. */
const struct thread_view *proctree_thread(const struct process_view *process, size_t index);

#endif
