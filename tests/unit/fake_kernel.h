/* A model of how Linux accounts for processes, behind the process tree's `struct kernel`. */
#ifndef TIMEM_TESTS_FAKE_KERNEL_H
#define TIMEM_TESTS_FAKE_KERNEL_H

#include "timem/sources/proctree.h"

#define FAKE_TASKS_MAX 512

/* The steps in which stat gives RSS. */
#define FAKE_ROUGH_KB 128

enum fake_state {
    FAKE_ALIVE,
    FAKE_ZOMBIE,
    FAKE_GONE
};

struct fake_task {
    pid_t pid;
    enum fake_state state;
    struct fake_task *parent;
    uint64_t start_ticks;
    struct usage own;
    struct usage reaped;
    uint64_t rss_kb;
    uint64_t peak_kb; /* if above that */
    uint64_t swap_kb;
    uint64_t unticked_faults; /* since the last scheduler tick, as are the bytes */
    uint64_t unticked_bytes;
    bool is_running;  /* so its clock does not show that it has forked or reaped */
    pid_t worker_tid; /* of a second thread, which then does all the work */
    struct usage by_worker;
    bool leader_left;
    bool was_adopted; /* which did not wake its new parent */
    bool execed;
    bool in_vfork;
    bool ignores_sigchld;
    bool waits_for_none; /* SA_NOCLDWAIT, which /proc does not show */
    bool is_subreaper;
    bool is_init; /* of a pid namespace; it must be a subreaper too */
    bool undumpable;
    bool hidden;
};

struct fake_kernel {
    struct fake_task tasks[FAKE_TASKS_MAX]; /* timem, init, and the rest in order of birth */
    size_t count;
    uint64_t now_ns;
    struct usage truth; /* of all the work that was ever done */
    size_t open_files;
    size_t files_limit; /* one more than timem may open; 0 for no limit */
    size_t reads;
    size_t calls;      /* system calls of any kind */
    bool fails_status; /* for want of memory */
    bool lacks_kcmp;
    bool lacks_children_files;
    void (*before_call)(void); /* the job moves on while timem reads */
};

extern struct fake_kernel fake;

#define FAKE_TIMEM (&fake.tasks[0])
#define FAKE_INIT (&fake.tasks[1])

/* Starts afresh, and takes the place of the real kernel. */
void fake_boot(void);

/* NULL if the pid is free. */
struct fake_task *fake_find(pid_t pid);

struct fake_task *fake_fork(struct fake_task *parent, pid_t pid);

/* One unit is 10 ms of user time and one of everything else. */
void fake_work(struct fake_task *task, uint64_t units);

void fake_exit(struct fake_task *task);

/* The parent waits for a zombie. */
struct rusage fake_reap(struct fake_task *task);

#endif
