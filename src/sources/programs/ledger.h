/* Follows the job's processes and books what they use to programs. It takes two kinds of evidence:
 * the kernel's task records, which miss no process, and samples, which see memory and I/O. A
 * process without task records is followed by samples alone. Times are since the command's start.
 * One thread at a time. */
#ifndef TIMEM_PROGRAMS_LEDGER_H
#define TIMEM_PROGRAMS_LEDGER_H

#include "commands.h"
#include "timem/sources/proctree.h"

/* How many ended processes are remembered, so that a sample of a dying one is not a new run. */
#define LEDGER_ENDED_MAX 4096

struct ledger_setup {
    uint32_t clock_parts; /* of each thread's CPU time; 0 if no task records will come */
    pid_t command;
    pid_t command_parent;
    uint64_t (*identify)(pid_t pid, const char *name); /* as image_identify */
    void (*send)(void *context, const struct event *event);
    void *context;
    struct commands *commands; /* NULL unless arguments are wanted */
};

struct ledger;

/* NULL without memory. */
struct ledger *ledger_create(const struct ledger_setup *setup, struct accounts *accounts);
void ledger_destroy(struct ledger *ledger);

/* Task records, in time order. Each thread ends with an exit and its clock, in either order. */
void ledger_fork(struct ledger *ledger, uint64_t t_ns, pid_t pid, pid_t parent_pid);
void ledger_thread_start(struct ledger *ledger, pid_t pid);
void ledger_exec(struct ledger *ledger, uint64_t t_ns, pid_t pid, const char *name);
void ledger_rename(struct ledger *ledger, pid_t pid, const char *name);
void ledger_thread_exit(struct ledger *ledger, uint64_t t_ns, pid_t pid);
void ledger_thread_clock(struct ledger *ledger, uint64_t t_ns, pid_t pid, uint64_t cpu_ns,
                         uint32_t parts);

/* After records were lost: ends the processes that were gone at this call and the one before. */
void ledger_sweep(struct ledger *ledger, uint64_t t_ns, bool (*exists)(pid_t pid));

/* Where arguments are wanted, a new program is booked and announced only once they are read, or
 * missed. A reading counts if the task records then show that the process had neither ended nor
 * started another program by the time it was done. */
struct reading {
    pid_t pid;
    uint64_t serial;
    char name[PROGRAM_NAME_SIZE];
    uint64_t image; /* without task records, what it must still have afterwards; otherwise 0 */

    /* The reader sets these. */
    struct arguments *arguments;
    uint64_t t_ns; /* when it was done */
};

size_t ledger_awaiting(const struct ledger *ledger);

/* Fills in up to `most` that are to be read, taking them in turn, and returns how many. */
size_t ledger_request_readings(struct ledger *ledger, struct reading *readings, size_t most);

/* Offer each, which gives up its arguments; hand over the task records up to now; then accept. */
void ledger_offer_reading(struct ledger *ledger, struct reading *reading);
void ledger_accept_readings(struct ledger *ledger);

/* Task records may have been lost, so a pid that is awaited may be another program's by now. */
void ledger_doubt_readings(struct ledger *ledger);

/* The runs whose arguments were missed. */
uint64_t ledger_missed_arguments(const struct ledger *ledger);

/* A process in a sample. */
struct sighting {
    struct process_view view;
    uint64_t t_ns; /* when the sample began */
    uint64_t born_ns;
    bool first; /* no earlier sample can have read it */
};

/* Each process of a sample, parents first, then the end. The task records up to now come before. */
void ledger_observe(struct ledger *ledger, const struct sighting *sighting);
void ledger_end_sample(struct ledger *ledger, uint64_t t_ns);

/* Has running commands report what they have used. */
void ledger_report_commands(struct ledger *ledger, uint64_t t_ns);

/* To which a process was booked in the sample at `t_ns`; NULL if that is unsure, or not yet known.
 */
struct account *ledger_account_of(const struct ledger *ledger, pid_t pid, uint64_t t_ns);

/* Books what is outstanding. Processes that still run get no exit event. */
void ledger_finish(struct ledger *ledger, uint64_t t_ns);

/* The parts that never came, of the clocks of threads that exited. */
uint64_t ledger_missing_clocks(const struct ledger *ledger);

/* How many processes are in memory. */
size_t ledger_size(const struct ledger *ledger);

#endif
