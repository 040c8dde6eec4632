/* The state behind proctree.h: tree.c keeps the set of processes, lost.c recovers what the kernel
 * discards, baseline.c leaves out what came before an attachment, and sums.c makes metrics of it
 * all.
 */
#ifndef TIMEM_SOURCES_TREE_TREE_H
#define TIMEM_SOURCES_TREE_TREE_H

#include "process.h"

#include "timem/base/idmap.h"

struct proctree {
    struct pass pass; /* first, so that a pass leads to its tree */
    pid_t self;
    bool has_proc;
    bool has_children_files;
    bool has_schedstat;
    int own_children_fd;

    struct process **processes; /* in order of discovery, so ancestors come first */
    size_t count;
    size_t capacity;
    struct idmap by_pid;
    size_t refresh_cursor;
    bool awaits_adoptions; /* some process has a `may_adopt_ns` */

    struct usage ended;       /* of processes that no live one accounts for */
    struct usage newly_ended; /* what of that came since the last pass, beyond what it had seen */
    struct usage stray_switches; /* of those whose heir is unknown; any reap may bring them back */
    struct usage reported;       /* in the last sample, with the baseline */
    struct usage since_start;    /* the same, less the baseline */
    uint64_t peak_rss_bytes;
    struct thread_states states; /* in the last sample */

    /* The members for a job that timem attached to. */
    bool is_attached;
    uint64_t attached_ns;
    struct usage baseline;
    uint64_t baseline_peak_bytes;
    bool lacks_baseline_io;
    bool may_have_orphans; /* a process has ended, and its children would not come to us */

    /* What timem has reaped since the last pass. */
    bool has_reaped;
    bool has_reaped_init;

    pid_t prepared_pid; /* the zombie whose I/O is, or will be, known at its reap */
    struct procfs_io reaped_io_before;
    bool awaits_reaped_io;

    /* For the summary */
    size_t left_running;
    bool saw_unreaped;
    bool saw_lost;
    bool may_have_lost;
    int shortage; /* the first errno for want of descriptors or memory */
    bool lost_io;
    bool out_of_memory;
    char hidden[32]; /* the first such process, as "name (pid)" */
    char denied_io[32];
};

/* An empty tree. NULL without memory. */
struct proctree *tree_create(void);

/* Brings every process up to date, and drops those that are gone. */
void tree_walk(struct proctree *tree, bool read_all);

/* The process `pid`, if it can be the child's parent. NULL if the pid is timem's or unknown, or has
 * passed to a younger process since the child was last read. */
static inline struct process *tree_find_parent(const struct proctree *tree,
                                               const struct process *child, pid_t pid)
{
    struct process *parent = idmap_get(&tree->by_pid, (uint64_t)pid);
    bool is_older = parent && parent->stat.state && parent->view.start_ns <= child->view.start_ns;
    return is_older ? parent : NULL;
}

/* Reports and recovers discarded usage. Call it at the end of a pass, while the processes that are
 * gone are still listed. */
void tree_recover_lost(struct proctree *tree);

/* Notes what a process had used when timem attached. */
void baseline_set(struct proctree *tree, struct process *process);

/* Sets the baseline of a process that has just been read for the first time, if it is older than
 * the attachment. */
void baseline_check_newcomer(struct proctree *tree, struct process *process);

/* Adds a reaped child's baseline to its parent's. */
void baseline_pass_on(const struct process *child, struct process *parent);

/* These subtract the baselines from the views after each pass, and add them back before the
 * next. */
void baseline_hide(struct proctree *tree);
void baseline_restore(struct proctree *tree);

#endif
