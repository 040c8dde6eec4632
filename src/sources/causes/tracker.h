/* The state that the evidence for model/causes.h is gathered in. Time is judged in stretches:
 * tracker.c finds what each process did in one, and the other files say what that time went to. */
#ifndef TIMEM_SOURCES_CAUSES_TRACKER_H
#define TIMEM_SOURCES_CAUSES_TRACKER_H

#include "probe.h"
#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/model/causes.h"
#include "timem/model/interim.h"
#include "timem/sources/pid_table.h"

#define CAUSE_PROGRAMS 6

/* Long beside the kernel's 10 ms steps, and just under the default period. */
#define STRETCH_NS (150 * NS_PER_MS)

struct file_history {
    struct open_files last;
    unsigned changes; /* a bit for each of the last probes, set if other files were open */
};

struct tracked_process {
    struct pid_entry entry;
    const struct process_view *view; /* during a stretch's judging */
    uint64_t start_ns;
    char name[16];
    struct usage own; /* at the end of the last stretch */
    uint64_t children_cpu_ns;
    struct usage gain; /* in the stretch */
    bool has_reaped;   /* likewise */

    /* While it may still be loading its code, and what that took since its last library. */
    bool has_loaded;
    bool is_counted_as_loading;
    uint64_t library_bytes;
    uint64_t loading_ns;
    uint64_t loading_cpu_ns;

    struct file_history files;
    bool has_file_history;
    bool copies_large_files;
    uint64_t anon_bytes;
    uint64_t freed_bytes; /* in the stretch */
    uint64_t freeing_until_ns;

    struct thread_wait wait; /* as last seen */
    uint64_t wait_seen_ns;
    pid_t waiting_tid;
    uint64_t waiting_cpu_ns; /* that thread's, then */
    uint64_t unanswered_ns;  /* spent waiting for the network since it last woke */
    size_t next_thread;

    uint64_t fed_until_ns; /* others were lately seen to work for it, or on its results */
};

struct stretch {
    uint64_t end_ns;
    uint64_t t_ns;
    struct usage job;
    struct usage unseen; /* of processes that ended in it */
    uint64_t idle_ns;    /* in which no thread ran or waited to */
    double wall_per_cpu; /* below 1 if several CPUs were busy */
};

struct cause_tracker {
    const struct proctree *tree;
    struct usage job;
    struct stretch stretch;
    struct pid_table processes;
    bool lost_busy_process;    /* in the stretch */
    struct file_history files; /* of the process probed last; a new one continues it */
    char filing_program[16];   /* which was lately found to handle many files */
    uint64_t filing_until_ns;
    pid_t flat_out_pid; /* in the stretch before */
    uint64_t probe_debt_ns;
    struct cause causes[CAUSE_COUNT][CAUSE_PROGRAMS]; /* the first of each has `all_ns` */
    struct interim sent[CAUSE_COUNT];
};

static inline uint64_t usage_cpu_ns(const struct usage *usage)
{
    return usage->user_ns + usage->system_ns;
}

static inline uint64_t usage_chars(const struct usage *usage)
{
    return usage->read_chars + usage->written_chars;
}

static inline struct tracked_process *tracked_at(const struct cause_tracker *tracker, size_t index)
{
    return (struct tracked_process *)(void *)tracker->processes.entries[index];
}

/* Adds the amounts of `cost` to the program's. */
void cause_charge(struct cause_tracker *tracker, enum cause_id id, const char program[16],
                  struct cause cost);

/* Around each probe, so that all of them together keep within their share of a CPU. The first
 * gives the time for the second, or 0 if there can be no probe now. */
uint64_t probe_begin(const struct cause_tracker *tracker);
void probe_end(struct cause_tracker *tracker, uint64_t began_ns);

void causes_measure_stretch(struct cause_tracker *tracker, uint64_t end_ns);
void causes_judge_waits(struct cause_tracker *tracker);
void causes_judge_cpu(struct cause_tracker *tracker);

#endif
