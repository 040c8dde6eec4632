/* One run: run.c starts and ends it, loop.c follows the job, and report.c tells the user. */
#ifndef TIMEM_RUN_STATE_H
#define TIMEM_RUN_STATE_H

#include "cpu_limit.h"
#include "scheduler.h"
#include "steering.h"

#include "timem/base/signame.h"
#include "timem/supervise/relay.h"
#include "timem/supervise/supervise.h"

struct run {
    const struct config *config;
    struct job job;
    struct scheduler_strings job_strings;
    bool has_terminal;
    sigset_t blocked;
    int front; /* see split_off_recorder */
    struct child child;
    bool is_warm;
    struct reaper reaper;
    struct relay relay;
    uint64_t signal_counts[SIGNAL_MAX + 1]; /* of those from outside the job */

    struct layout layout;
    struct source_context context;
    struct sources sources;
    void *tracer;
    struct sampler sampler;
    struct cpu_limit cpu_limit;

    cJSON *header;
    struct text output_name;
    struct writer *writer; /* NULL without a recording */
    struct writer *failed_writer;
    struct control *control; /* until the steering takes it over */
    struct steering *steering;
};

/* What only a job that lasts needs: one that was not held gets it after a few milliseconds. */
void run_warm_up(struct run *run);

/* Returns when the job has ended. */
void run_loop(struct run *run);

void run_report(const struct run *run, const cJSON *summary, bool recording_is_whole);

#endif
