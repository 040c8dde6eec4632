/* The process table's state, shared by process_table.c (task records, arguments and accounts) and
 * sampled_processes.c (samples). */
#ifndef TIMEM_PROGRAMS_PROCESS_H
#define TIMEM_PROGRAMS_PROCESS_H

#include "own_io.h"
#include "process_table.h"
#include "timem/base/clock.h"

#include <sys/queue.h>

/* A process shows in /proc a moment before its first task record, and after its last. One that is
 * there for this long without records has lost its perf events, as set-user-ID programs do. */
#define UNTRACED_AFTER_NS (100 * NS_PER_MS)

/* A start or exec that is not yet booked, for want of its arguments. */
struct awaited {
    TAILQ_ENTRY(process) link;
    const char *action; /* NULL if nothing is awaited */
    bool is_run;
    uint64_t serial;
    struct arguments *offered;
    uint64_t offered_ns;
    uint64_t first_seen_ns;
    struct sampled_process latest; /* if its t_ns is not 0 */
};

struct process {
    TAILQ_ENTRY(process) link;
    struct command command; /* the one that it runs now */
    struct awaited awaited;
    pid_t parent_pid;        /* 0 if unknown */
    struct account *account; /* NULL while it is awaited */
    bool counted;            /* as a run; a fork is not, until it is clear that no exec follows */
    bool traced;
    bool ended;
    bool closed; /* its end is booked, which waits for the last clock */
    bool missing;
    uint64_t changed_ns; /* its latest start, exec or exit */
    uint64_t threads;    /* ever started */
    uint64_t exits;
    uint64_t clock_parts;
    uint64_t clocked_ns;
    uint64_t booked_ns;

    uint64_t last_sample;
    uint64_t proc_start_ns;
    uint64_t exec_id;
    uint64_t earlier_peak_bytes;
    bool just_execed;
    bool is_outdated; /* by an exec that no sample has seen yet */
    char proc_name[PROGRAM_NAME_SIZE];
    struct own_io io;
};

TAILQ_HEAD(processes, process);

struct process_table {
    struct process_table_setup setup;
    struct accounts *accounts;
    struct idmap by_pid;
    struct processes running;
    struct processes ended; /* oldest first */
    size_t ended_count;
    struct processes awaited;
    size_t awaited_count;
    uint64_t serial;
    uint64_t missed_arguments;
    uint64_t sample; /* from 1 */
    uint64_t missing_clocks;
};

struct process *process_find(const struct process_table *table, pid_t pid);
struct process *process_find_running(const struct process_table *table, pid_t pid);

/* A new process, in place of any that had its pid: a fork of `original`, or else a run of `name`.
 * NULL without memory. */
struct process *process_start(struct process_table *table, const struct process *model,
                              const struct process *original, const char *name);
void process_change_program(struct process_table *table, struct process *process, uint64_t t_ns,
                            const char *name);
void process_end(struct process_table *table, struct process *process, uint64_t t_ns);

/* Ends the wait for arguments, and books the process. Arguments that were offered count if they
 * were read before `t_ns`. */
void process_stop_awaiting(struct process_table *table, struct process *process, uint64_t t_ns);

/* Books the usage that a sample saw. `is_now` is false if that sample is already over. */
void process_book_sample(struct process *process, const struct sampled_process *sampled,
                         bool is_now);

#endif
