/* A hard `ulimit -t` is meant for the job, but binds timem too, whose time is spent on all of the
 * job's processes. Before the kernel would kill it, timem gives up all that costs CPU time as the
 * job goes on, and keeps the rest for relaying signals and for the totals. */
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

/* Does nothing unless there is such a limit. */
void cpu_limit_start(struct cpu_limit *limit);
void cpu_limit_close(struct cpu_limit *limit);

/* Takes each timer's signal. False if it was another timer's. */
bool cpu_limit_serve(struct cpu_limit *limit, const siginfo_t *info, struct sampler *sampler);

/* Marks the figures that end early, and warns. */
void cpu_limit_summarize(const struct cpu_limit *limit, const struct source_context *context,
                         cJSON *summary);
void cpu_limit_warn(const struct cpu_limit *limit);

#endif
