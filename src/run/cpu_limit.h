/* A hard `ulimit -t` is meant for the job, but applies to timem too, which spends CPU time on all
 * of the job's processes. Before the kernel would kill it, timem stops sampling and all other
 * ongoing work, and keeps the remaining time for relaying signals and for the totals. */
#ifndef TIMEM_RUN_CPU_LIMIT_H
#define TIMEM_RUN_CPU_LIMIT_H

#include "sampler.h"

#include <signal.h>

struct cpu_limit {
    bool has_timer;
    timer_t timer;
    uint64_t seconds;
    bool gave_up;
    uint64_t gave_up_t_ns;
};

/* Sets a timer that fires shortly before the hard CPU limit. Does nothing if there is no such
 * limit. */
void cpu_limit_start(struct cpu_limit *limit);
void cpu_limit_close(struct cpu_limit *limit);

/* Handles a timer's signal. Returns false if the signal came from another timer. */
bool cpu_limit_serve(struct cpu_limit *limit, const siginfo_t *info, struct sampler *sampler);

/* If sampling was stopped, marks the figures that end early, and warns. */
void cpu_limit_summarize(const struct cpu_limit *limit, const struct source_context *context,
                         cJSON *summary);
void cpu_limit_warn(const struct cpu_limit *limit);

#endif
