/* Findings about CPUs. */
#include "rule.h"

#include "timem/base/wording.h"

#include <inttypes.h>

/* Whether a time is at least `least_ns`, and at least `share` of the run. */
static bool is_noticeable(uint64_t ns, const struct run_view *run, double share, double least_ns)
{
    return ns != VALUE_UNKNOWN && (double)ns >= least_ns &&
           (double)ns >= share * (double)run->totals.values[METRIC_T_NS];
}

bool check_cpu_throttled(const struct facts *facts, struct finding *finding)
{
    const struct run_view *run = facts->run;
    const cJSON *cgroup = json_get(run->summary, "cgroup");
    double quota = json_as_real(needs_cgroup_item(run, "cpu_quota"));
    uint64_t held_ns = u64_min(run->totals.values[METRIC_CGROUP_THROTTLED_NS],
                               json_get_u64(cgroup, "throttled_ns"));
    /* A job that hardly asked for a CPU was not slowed, whatever its neighbours met with. */
    uint64_t wanted_ns =
        amount_sum(sample_cpu_ns(&run->totals), run->totals.values[METRIC_RUNQUEUE_WAIT_NS]);
    if (!(quota > 0) || !is_noticeable(held_ns, run, THROTTLED_SHARE, THROTTLED_MIN_NS) ||
        !is_noticeable(wanted_ns, run, THROTTLED_SHARE, THROTTLED_MIN_NS)) {
        return false;
    }
    struct text *text = &finding->text;
    text_printf(text, "Throttled: a quota of %.3g CPU%s held the job's cgroup back", quota,
                quota == 1 ? "" : "s");
    uint64_t periods = amount_get(cgroup, "periods");
    uint64_t throttled = amount_get(cgroup, "throttled_periods");
    if (periods > 0 && throttled > 0) {
        text_printf(text, " in %" PRIu64 " of %" PRIu64 " periods,", throttled, periods);
    }
    text_printf(text, " for %s summed over CPUs", human_duration((double)held_ns).text);
    text_add(&finding->remedy, "Request");
    if ((double)(facts->needs.cpus * u64_max(facts->needs.tasks, 1)) > quota) {
        request_print_parts(&finding->remedy, &facts->needs, REQUEST_CPUS);
    } else {
        text_add(&finding->remedy, " more CPUs");
    }
    if (quota >= 1 && quota < INT32_MAX) {
        text_printf(&finding->remedy, ", or run fewer threads: OMP_NUM_THREADS=%d", (int)quota);
    }
    json_set(finding->evidence, "cpu_quota", json_real(quota));
    finding->cost_ns = facts->activity.cpu_wait_ns;
    finding_note(finding, "throttled_ns", held_ns);
    finding_note(finding, "t_ns", run->totals.values[METRIC_T_NS]);
    return true;
}

#define OVERSUBSCRIBED_SHARE 0.25
#define OVERSUBSCRIBED_MIN_NS (0.5 * ONE_SECOND)
#define PIPELINE_EXTRA_STAGES 2
#define PREEMPTIONS_PER_HANDOVER 4

bool check_oversubscribed(const struct facts *facts, struct finding *finding)
{
    const struct run_view *run = facts->run;
    const cJSON *usage = json_get(run->summary, "usage");
    const cJSON *part = json_get(usage, "oversubscribed");
    uint64_t crowded_ns = amount_get(part, "t_ns");
    uint64_t threads = amount_get(part, "busy_threads");
    uint64_t cpus = amount_get(part, "allowed_cpus");
    uint64_t wall_ns = run->totals.values[METRIC_T_NS];
    /* Only the recorder sees how threads are bound, and only it names the largest process. Without
     * its verdict, the history tells of the CPUs that were allowed at the start. */
    if (!part && !json_get(usage, "largest_process") && facts->activity.crowded_ns > 0) {
        crowded_ns = facts->activity.crowded_ns;
        threads = (facts->activity.crowded_thread_ns + crowded_ns / 2) / crowded_ns;
        cpus = amount_get(json_get(run->header, "machine"), "allowed_cpus");
    }
    if (threads == 0 || cpus == 0 ||
        !is_noticeable(crowded_ns, run, OVERSUBSCRIBED_SHARE, OVERSUBSCRIBED_MIN_NS)) {
        return false;
    }
    text_printf(&finding->text,
                "Oversubscribed: about %" PRIu64 " busy threads shared %" PRIu64
                " allowed CPU%s for %s of %s",
                threads, cpus, plural(cpus), human_duration((double)crowded_ns).text,
                human_duration((double)wall_ns).text);
    struct needs enough = facts->needs;
    enough.cpus = enough.cpus * u64_max(enough.local_tasks, 1) > cpus ? enough.cpus : threads;
    text_add(&finding->remedy, "Request");
    request_print_parts(&finding->remedy, &enough, REQUEST_CPUS);
    const uint64_t *totals = run->totals.values;
    uint64_t processes = totals[METRIC_PROCESSES];
    bool has_threads =
        processes <= 1 || processes == VALUE_UNKNOWN || totals[METRIC_THREADS] > processes;
    if (facts->needs.memory.heap.runtime) {
        text_add(&finding->remedy, ", or run fewer threads");
    } else if (has_threads) {
        text_printf(&finding->remedy, ", or run fewer threads: OMP_NUM_THREADS=%" PRIu64,
                    u64_max(cpus / u64_max(enough.local_tasks, 1), 1));
    } else {
        text_add(&finding->remedy, ", or run fewer processes at once");
    }
    /* A build with a job or two more than CPUs is deliberate. So is a pipeline, whose stages take
     * turns of their own accord. */
    bool is_pipeline = !has_threads && threads <= cpus + PIPELINE_EXTRA_STAGES &&
                       totals[METRIC_VOLUNTARY_SWITCHES] >
                           totals[METRIC_INVOLUNTARY_SWITCHES] / PREEMPTIONS_PER_HANDOVER;
    if (is_pipeline ||
        (double)threads < THRESHOLD(oversubscribed, threads_per_cpu) * (double)cpus) {
        finding->severity = SEVERITY_NOTE;
    }
    finding->cost_ns = facts->activity.cpu_wait_ns;
    finding_note(finding, "busy_threads", threads);
    finding_note(finding, "allowed_cpus", cpus);
    finding_note(finding, "oversubscribed_ns", crowded_ns);
    finding_note(finding, "t_ns", wall_ns);
    return true;
}
