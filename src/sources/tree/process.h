/* Reads one process of the job, and its threads. */
#ifndef TIMEM_SOURCES_TREE_PROCESS_H
#define TIMEM_SOURCES_TREE_PROCESS_H

#include "arithmetic.h"
#include "files.h"

#include "timem/base/procfs.h"
#include "timem/sources/proctree.h"

struct thread {
    struct thread_view view;
    int schedstat_fd;
    int status_fd;
    int children_fd;
    uint64_t turns;
    uint64_t voluntary_switches;
    uint64_t involuntary_switches;
    uint64_t past_cpu_ns;
    uint64_t past_wait_ns;
    bool ended;
};

enum presence {
    PRESENT,
    HIDDEN,       /* exists, but cannot be read */
    BEING_REAPED, /* its parent may already count it */
    GONE
};

/* The counters of a view. */
struct tallied {
    struct usage own;
    struct usage children;
};

struct process {
    struct process_view view; /* first, so that a view leads to its process */
    enum presence presence;
    struct procfs_stat stat; /* with a state of 0 until it has been read */
    int stat_fd;
    int io_fd;
    bool keeps_files;
    bool io_denied;
    bool ignores_sigchld;
    bool is_nested; /* in a pid namespace below ours */
    bool is_init;   /* of that */
    bool has_own_memory;
    bool was_running;
    size_t live_threads;

    uint64_t cpu_clock_ns;
    uint64_t active_ns; /* when it was last found to have run */
    uint64_t read_ns;

    /* Before it was last read. */
    struct tallied before;
    pid_t earlier_parent_pid;
    bool was_present;

    /* When its faults last made us look for orphans. */
    uint64_t suspected_ns;
    uint64_t suspected_faults;

    uint64_t may_adopt_ns; /* the pass in which it may have gained an orphan; 0 once we looked */
    bool has_unknown_heir; /* it is gone, and its parent too */
    bool may_inherit;      /* from a process that vanished in this pass */

    uint64_t parent_reaped_faults; /* when it was last seen */
    bool pid_was_reused;

    /* See past.c. */
    struct tallied past;
    struct tallied whole;
    uint64_t past_peak_bytes;
    bool hides_past;

    struct thread *threads; /* by rising tid */
    size_t thread_capacity;
    struct usage ended_threads;
    bool threads_changed;
};

/* What a pass over the tree shares with each process. */
struct pass {
    struct files files;
    uint64_t now_ns;
    uint64_t tick_ns; /* the unit of times in stat */
    bool has_io;
    void (*found_child)(struct pass *pass, pid_t pid);
};

struct process *process_create(pid_t pid);
void process_destroy(struct process *process, struct files *files);
void process_close_files(struct process *process, struct files *files);

/* All threads' CPU time, or VALUE_UNKNOWN once the process has been reaped. */
uint64_t process_cpu_clock(pid_t pid);

/* `cpu_clock_ns` must have been read just before. */
void process_read(struct process *process, struct pass *pass, uint64_t cpu_clock_ns);

/* As the last pass left them. */
struct tallied process_before_pass(const struct process *process, const struct pass *pass);

/* Updates what it can of `*now`, and nothing in the process. Clears `*knows_io` if the process is
 * there and its I/O cannot be read. */
enum presence process_peek(struct process *process, struct pass *pass, struct tallied *now,
                           bool *knows_io);

/* For a zombie. False if its I/O cannot be read. */
bool process_read_last(struct process *process, struct pass *pass);

/* In threads.c: follows the list of threads, and reads those that ran. False if none was there. */
bool threads_read(struct process *process, struct pass *pass, bool has_execed);
void threads_read_adopted(struct process *process, struct pass *pass);
void threads_read_last(struct process *process, struct pass *pass);
void threads_close_files(struct process *process, struct files *files);
bool process_has_schedstat(const struct process *process);

/* Reads a thread's list of children, and calls `found_child` for each. Negative errno. */
int children_read(struct pass *pass, int *fd, pid_t pid, pid_t tid, bool keep);

#endif
