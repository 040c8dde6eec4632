/* Reads one process of the job, and its threads. */
#ifndef TIMEM_SOURCES_TREE_PROCESS_H
#define TIMEM_SOURCES_TREE_PROCESS_H

#include "arithmetic.h"
#include "files.h"

#include "timem/base/procfs.h"
#include "timem/sources/proctree.h"

struct turn_counts {
    uint64_t voluntary_switches;
    uint64_t involuntary_switches;
    uint64_t runqueue_wait_ns;
};

struct thread {
    struct thread_view view;
    int schedstat_fd;
    int status_fd;
    int children_fd;
    uint64_t turns;
    uint64_t voluntary_switches;
    uint64_t involuntary_switches;
    uint64_t baseline_cpu_ns;
    uint64_t baseline_wait_ns;
    bool ended;
};

enum presence {
    PRESENT,
    HIDDEN,       /* exists, but cannot be read */
    BEING_REAPED, /* its parent may already count it */
    GONE
};

/* The counters of a view. */
struct process_counters {
    struct usage own;
    struct usage children;
};

/* What a process had used when timem attached; see baseline.c. */
struct baseline {
    struct process_counters earlier; /* before timem attached */
    struct process_counters whole;
    bool is_hidden;
};

struct process {
    struct process_view view; /* first, so that a view leads to its process */
    enum presence presence;
    int stat_fd;
    int io_fd;
    bool keeps_files;
    bool io_denied; /* so its I/O is as it was last read, if ever */
    bool ignores_sigchld;
    bool is_nested; /* in a pid namespace below ours */
    bool is_init;   /* the first process of that namespace */
    bool has_own_memory;
    bool was_running;
    bool has_had_children;
    bool pid_was_reused;
    size_t live_threads;
    struct thread *threads; /* by rising tid */

    uint64_t cpu_clock_ns;
    uint64_t active_ns; /* when it was last found to have run */
    uint64_t read_ns;
    uint64_t memory_ns; /* when its memory was last read; 0 if that is in doubt */

    /* When the process's page faults last made us look for orphans. */
    uint64_t suspected_ns;
    uint64_t suspected_faults;

    uint64_t may_adopt_ns; /* the pass in which it may have gained an orphan; 0 once we looked */
    uint64_t parent_reaped_faults; /* its parent's children's faults, when it was last seen */

    /* Its state is 0 until the process has been read. For a sleeping process, a pass touches no
     * member after this. */
    struct procfs_stat stat;

    /* The process's counters and parent before its last read. */
    struct process_counters before;
    pid_t earlier_parent_pid;
    bool was_present;

    bool has_unknown_heir; /* it is gone, and its parent too */
    bool may_inherit;      /* from a process that vanished in this pass */

    /* The kernel's samples of its CPU time, which move only at scheduler ticks. */
    uint64_t sampled_ns;
    uint64_t sampled_user_ns;

    bool threads_changed;
    size_t thread_capacity;
    struct turn_counts ended_threads;
    struct thread_states states;
    struct thread_view *last_runnable; /* the end of the list in `states` */

    uint64_t baseline_peak_bytes;
    struct baseline baseline[]; /* one if the tree is attached, or else none */
};

/* What a pass over the tree shares with each process. */
struct pass {
    struct files files;
    uint64_t now_ns;
    uint64_t tick_ns; /* the unit of times in stat */
    bool has_io;
    size_t found_unchanged; /* processes read, of which neither the stat nor the clock had moved */
    /* `may_be_helper`: it is the only child of a thread other than the first, as in helper.h. Only
     * then may this read a file, since the list of children is in `files`. */
    void (*found_child)(struct pass *pass, pid_t pid, bool may_be_helper);
};

struct process *process_create(pid_t pid, bool predates_attach);
void process_destroy(struct process *process, struct files *files);
void process_close_files(struct process *process, struct files *files);

/* All threads' CPU time, or VALUE_UNKNOWN once the process has been reaped. */
uint64_t process_cpu_clock(pid_t pid);

/* Rereads a process from /proc. `cpu_clock_ns` must have been read just before. */
void process_read(struct process *process, struct pass *pass, uint64_t cpu_clock_ns);

/* A cheap check of a process that has not run since it was read. Returns true if its status shows
 * that nothing else has changed it either; otherwise it needs process_read. */
bool process_is_as_last_read(struct process *process, struct pass *pass);

/* The process's counters as the previous pass left them. */
struct process_counters process_before_pass(const struct process *process, const struct pass *pass);

/* Updates what it can of `*now`, and nothing in the process. Clears `*knows_io` if the process is
 * there and its I/O cannot be read. */
enum presence process_peek(struct process *process, struct pass *pass, struct process_counters *now,
                           bool *knows_io);

/* Reads a zombie for the last time. Returns false if its I/O cannot be read. */
bool process_read_last(struct process *process, struct pass *pass);

/* What a process's stat tells of the time since it was last read. */
enum change {
    NO_CHANGE,
    SOME_CHANGE,
    HAS_EXECED
};

/* These are in threads.c. threads_read updates the list of threads, and reads those that ran. It
 * returns false if none was there. */
bool threads_read(struct process *process, struct pass *pass, enum change change);
void threads_read_adopted(struct process *process, struct pass *pass);
void threads_read_last(struct process *process, struct pass *pass);
void threads_close_files(struct process *process, struct files *files);
bool process_has_schedstat(const struct process *process);

/* Reads a thread's list of children, and calls `found_child` for each. Negative errno. */
int children_read(struct pass *pass, int *fd, pid_t pid, pid_t tid, bool keep);

#endif
