/* What to ask a scheduler for, and the words in which each scheduler takes it. */
#ifndef TIMEM_REQUEST_H
#define TIMEM_REQUEST_H

#include "timem/job/needs.h"

/* Needs with their headroom. The counts are at least 1; other amounts are 0 if not known. */
struct request {
    const struct syntax *syntax;
    uint64_t nodes;
    uint64_t tasks;
    uint64_t node_tasks;        /* the most on one node */
    uint64_t cpus;              /* for each task */
    uint64_t memory_bytes;      /* for each node */
    uint64_t task_memory_bytes; /* for systems that count it by task or by CPU */
    uint64_t gpus;              /* for each node */
    uint64_t time_s;            /* whole minutes */
    struct allocation granted;  /* the request keeps its form */
    bool wants_cores;           /* a whole one for each of those CPUs, and not a hyperthread */
    bool counts_cpus_as_tasks;  /* as the job did, whose script may take its threads from that */
};

enum {
    REQUEST_CPUS = 1, /* with the nodes and tasks */
    REQUEST_MEMORY = 2,
    REQUEST_GPUS = 4,
    REQUEST_TIME = 8,
    REQUEST_ALL = 15
};

/* One system's words. A phrase is NULL where the system has none. */
struct syntax {
    const char *name; /* for --for, and in a header's `allocation.scheduler` */
    void (*print)(struct text *out, const struct request *request, unsigned parts);
    const char *time_option;
    const char *step_command; /* starts tasks, and takes the next four options */
    const char *task_cpus;
    const char *bind_cores;
    const char *gpu_for_each;
    const char *end_on_failure;
    bool has_no_memory;
};

/* Ends with a row of zeros. */
extern const struct syntax syntaxes[];

/* NULL for an unknown name, or for NULL. */
const struct syntax *syntax_find(const char *name);

/* Words every request and remedy of this process for one system, in place of each job's own. Call
 * it before any run is read. */
void syntax_choose(const struct syntax *syntax);

/* The chosen one, else the job's own, else Slurm's. */
const struct syntax *syntax_of(const struct needs *needs);

struct request request_of(const struct needs *needs);

/* Whether a step ran out of sight, so that the request has no less than was granted. */
bool request_repeats_grant(const struct needs *needs);

/* Whether the run ended early with time to spare, and so says nothing of the time that it needs. */
bool request_keeps_time_limit(const struct needs *needs);

/* The text to paste, which may have several lines. */
void request_print(struct text *out, const struct request *request);

/* For a remedy: a space, and then some parts of the request on one line, as in " --mem=480M". It
 * adds any other part without which the system would misread them. */
void request_print_parts(struct text *out, const struct needs *needs, unsigned parts);

/* `advice` for summary --json, with the amounts of `request`. */
cJSON *request_create_advice(const struct request *request, const struct needs *needs);

#endif
