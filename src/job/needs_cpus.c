/* How many CPUs and tasks a run needed. */
#include "needs_parts.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/model/demand.h"
#include "timem/model/placement.h"

#define CROWDED_SHARE 0.25 /* of its CPU time, lost to strangers */
#define SLEEPS_MIN 10 /* a thread that sleeps this often, and once a second, is not always busy */

/* A recording that lacks the figures for each stretch has only the means of the whole run. */
static uint64_t find_wanted_cpus(const struct needs *needs, const struct run_view *run,
                                 uint64_t cpu_ns)
{
    const cJSON *usage = json_get(run->summary, "usage");
    const cJSON *crowding = json_get(usage, "oversubscribed");
    uint64_t wanted = needs_amount(usage, "wanted_cpus");
    if (wanted > 0) {
        return wanted;
    }
    wanted = threads_wanting_cpu(needs->wall_ns, cpu_ns, needs_total(run, METRIC_RUNQUEUE_WAIT_NS));
    if (needs_amount(crowding, "t_ns") > needs->wall_ns / 4) {
        wanted = u64_max(wanted, needs_amount(crowding, "busy_threads"));
    }
    uint64_t threads = needs_total(run, METRIC_THREADS);
    return needs_total(run, METRIC_RUNQUEUE_WAIT_NS) < needs->wall_ns / 4 ? 0
           : threads > 0                                                  ? u64_min(wanted, threads)
                                                                          : wanted;
}

/* Strangers keep a thread runnable that would soon have slept, so threads that take turns look like
 * threads that work together. Beyond the CPUs that the job had, only its own part of the waits
 * counts. */
static uint64_t discount_strangers(const struct needs *needs, const struct run_view *run,
                                   uint64_t wanted, uint64_t cpu_ns, uint64_t contended_ns)
{
    uint64_t sleeps = needs_total(run, METRIC_VOLUNTARY_SWITCHES);
    if (wanted == 0 || sleeps / wanted < SLEEPS_MIN + needs->wall_ns / NS_PER_S) {
        return wanted;
    }
    const struct allocation *granted = &run->allocation;
    uint64_t had = needs_amount(json_get(run->header, "machine"), "allowed_cpus");
    uint64_t share =
        granted->requested_cpus > 0 ? granted->requested_cpus : (uint64_t)granted->cpus;
    share /= u64_max(granted->ranks, 1);
    had = share > 0 && (had == 0 || share < had) ? share : had;
    double own_wait_ns = (double)needs_total(run, METRIC_RUNQUEUE_WAIT_NS) * (double)cpu_ns /
                         (double)(cpu_ns + contended_ns);
    return u64_min(wanted, u64_max(had, threads_wanting_cpu(needs->wall_ns, cpu_ns,
                                                            u64_of_real(own_wait_ns))));
}

void needs_find_cpus(struct needs *needs, const struct run_view *run)
{
    const cJSON *usage = json_get(run->summary, "usage");
    uint64_t cpu_ns = needs_total(run, METRIC_USER_NS) + needs_total(run, METRIC_SYSTEM_NS);
    uint64_t used = needs_amount(usage, "busy_cpus");
    needs->cpus_from_mean = used == 0 || needs->basis == BASIS_LARGEST_PROCESS;
    if (used == 0 && needs->wall_ns > 0 && run->totals.values[METRIC_USER_NS] != VALUE_UNKNOWN) {
        used = 1 + cpu_ns / (needs->wall_ns + needs->wall_ns / 10);
    }
    /* CPU time is counted in steps, which can make a short run look busier than is possible. */
    uint64_t online = needs_amount(json_get(run->header, "machine"), "cpus");
    used = online > 0 ? u64_min(used, online) : used;
    uint64_t wanted = find_wanted_cpus(needs, run, cpu_ns);
    uint64_t contended_ns =
        needs_bounded(placement_decode(json_get(run->summary, "placement")).contended_ns);
    uint64_t in_bursts = run->is_window ? 0 : needs_amount(usage, "burst_cpus");
    if ((double)contended_ns > CROWDED_SHARE * (double)cpu_ns) {
        wanted = discount_strangers(needs, run, wanted, cpu_ns, contended_ns);
        needs->may_have_bursts = in_bursts > u64_max(used, wanted);
        needs->cpus_from_mean |= needs->may_have_bursts;
    } else if (used > 0) {
        used = u64_max(used, in_bursts);
    }
    needs->starved = used > 0 && wanted > u64_max(used, needs_amount(usage, "busy_cpus"));
    needs->cpus = needs->starved ? wanted : used;

    const cJSON *mpi = json_get(usage, "mpi");
    needs->local_tasks = needs_amount(mpi, "local_ranks");
    needs->tasks = needs_amount(mpi, "ranks");
    if (needs->local_tasks > 0) {
        needs->cpus = u64_max(1, (needs->cpus + needs->local_tasks / 2) / needs->local_tasks);
    } else if (job_identity_is_rank(&run->job)) {
        needs->tasks = needs_bounded(run->job.size);
    }
    needs->too_few_cpus = needs->cpus > online ? online : 0;
}
