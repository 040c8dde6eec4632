/* The table of the job's processes, which books what each uses to its program. It has two inputs:
 * the kernel's task records, which miss no process, and samples, which see memory and I/O. A
 * process without task records is known from samples alone. Times are since the command's start. It
 * is not thread-safe. */
#ifndef TIMEM_PROGRAMS_PROCESS_TABLE_H
#define TIMEM_PROGRAMS_PROCESS_TABLE_H

#include "commands.h"
#include "timem/sources/proctree.h"

/* How many ended processes are remembered, so that a sample of a dying one is not a new run. */
#define PROCESS_TABLE_ENDED_MAX 4096

struct process_table_setup {
    uint32_t clock_parts; /* of each thread's CPU time; 0 if no task records will come */
    pid_t command;
    pid_t command_parent;
    uint64_t (*identify)(pid_t pid, const char *name); /* as exec_id_read */
    void (*send)(void *context, const struct event *event);
    void *context;
    struct commands *commands; /* NULL unless arguments are wanted */
};

struct process_table;

/* NULL without memory. */
struct process_table *process_table_create(const struct process_table_setup *setup,
                                           struct accounts *accounts);
void process_table_destroy(struct process_table *table);

/* Task records, in time order. Each thread ends with an exit and its clock, in either order. */
void process_table_fork(struct process_table *table, uint64_t t_ns, pid_t pid, pid_t parent_pid);
void process_table_thread_start(struct process_table *table, pid_t pid);
void process_table_exec(struct process_table *table, uint64_t t_ns, pid_t pid, const char *name);
void process_table_rename(struct process_table *table, pid_t pid, const char *name);
void process_table_thread_exit(struct process_table *table, uint64_t t_ns, pid_t pid);
void process_table_thread_clock(struct process_table *table, uint64_t t_ns, pid_t pid,
                                uint64_t cpu_ns, uint32_t parts);

/* After records were lost: ends the processes that were gone at this call and the one before. */
void process_table_sweep(struct process_table *table, uint64_t t_ns, bool (*exists)(pid_t pid));

/* A request to read a process's arguments, and its result. Where arguments are wanted, a new
 * program is booked and announced only once they are read, or missed. A read counts if the task
 * records then show that the process had neither ended nor started another program by the time it
 * was done. */
struct argument_read {
    pid_t pid;
    uint64_t serial;
    char name[PROGRAM_NAME_SIZE];
    uint64_t exec_id; /* without task records, the id that must hold after the read; else 0 */

    /* The thread that reads the arguments sets these. */
    struct arguments *arguments;
    uint64_t t_ns; /* when the read ended */
};

size_t process_table_awaiting(const struct process_table *table);

/* Fills in up to `most` requests, taking the waiting processes in turn, and returns how many. */
size_t process_table_request_reads(struct process_table *table, struct argument_read *requests,
                                   size_t most);

/* Offer each finished read, which gives up its arguments; then feed in the task records up to now;
 * then accept the reads. */
void process_table_offer_read(struct process_table *table, struct argument_read *request);
void process_table_accept_reads(struct process_table *table);

/* Gives up on all awaited arguments. Task records may have been lost, so an awaited pid may be
 * another program's by now. */
void process_table_doubt_reads(struct process_table *table);

/* How many runs had their arguments missed. */
uint64_t process_table_missed_arguments(const struct process_table *table);

/* A process in a sample. */
struct sampled_process {
    struct process_view view;
    uint64_t t_ns; /* when the sample began */
    uint64_t born_ns;
    bool first; /* no earlier sample can have read it */
};

/* Give each process of a sample, parents first, and then end the sample. Feed in the task records
 * up to now before that. */
void process_table_observe(struct process_table *table, const struct sampled_process *sampled);
void process_table_end_sample(struct process_table *table, uint64_t t_ns);

/* Has running commands report what they have used. */
void process_table_report_commands(struct process_table *table, uint64_t t_ns);

/* The account to which a process was booked in the sample at `t_ns`; NULL if that is unsure, or not
 * yet known. */
struct account *process_table_account_of(const struct process_table *table, pid_t pid,
                                         uint64_t t_ns);

/* Books what is outstanding. Processes that still run get no exit event. */
void process_table_finish(struct process_table *table, uint64_t t_ns);

/* How many per-CPU parts of the exited threads' CPU times never came. */
uint64_t process_table_missing_clocks(const struct process_table *table);

/* How many processes are in memory. */
size_t process_table_size(const struct process_table *table);

#endif
