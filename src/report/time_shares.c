/* The line that says where the wall time went, and the pointer to --why. */
#include "parts.h"

#include "timem/base/clock.h"
#include "timem/report/render.h"

#define SHOWN_FROM_NS (3 * NS_PER_S) /* a shorter run has too few samples */
#define SHOWN_SHARE 0.025
#define UNEXPLAINED_SHARE 0.3

enum {
    COMPUTING,
    KERNEL,
    CPU_WAIT,
    STORAGE,
    NETWORK,
    GPU,
    IDLE,
    SHARE_COUNT
};

/* Waits are estimated from samples, so each is cut to what the exact times leave. */
static void add_run(double *times, const struct job_run *run)
{
    const struct activity *activity = &run->facts.activity;
    const struct finding *syncs = findings_find(&run->findings, "sync_wait");
    /* Samples miss waits that are as brief as a fast disk's syncs. */
    uint64_t storage_ns =
        u64_max(activity->storage_wait_ns, u64_excess(syncs ? syncs->cost_ns : 0,
                                                      activity->kernel_ns + activity->cpu_wait_ns));
    const uint64_t own[SHARE_COUNT] = {
        activity->computing_ns,    activity->kernel_ns,   activity->cpu_wait_ns, storage_ns,
        activity->network_wait_ns, activity->gpu_wait_ns, activity->awake_ns};
    uint64_t left_ns = activity->awake_ns;
    for (size_t i = 0; i < SHARE_COUNT; i++) {
        uint64_t ns = u64_min(own[i], left_ns);
        times[i] += (double)ns;
        left_ns -= ns;
    }
}

/* `lost_share` of the run went to the kernel or to waits that --why can name, and the findings may
 * not account for it. */
static bool would_why_help(const struct job *job, double lost_share)
{
    const struct findings *findings = &job->row.findings;
    for (size_t i = 0; i < findings->count; i++) {
        lost_share -=
            (double)findings->items[i].cost_ns / (double)u64_max(job->facts.activity.awake_ns, 1);
    }
    return lost_share >= UNEXPLAINED_SHARE && job->facts.work.samples == 0 &&
           !job->facts.records_waits &&
           (findings->count == 0 || findings->items->severity != SEVERITY_ERROR) &&
           !findings_find(findings, "idle") && !findings_find(findings, "launcher_only");
}

/* With several ranks or steps, the shares are of their times added up. */
void report_add_time_shares(struct document *document, const struct job *job)
{
    static const char *const names[SHARE_COUNT] = {" computing",
                                                   " in the kernel",
                                                   " waiting for a CPU",
                                                   " waiting for storage",
                                                   " waiting for the network",
                                                   " waiting for a GPU",
                                                   " idle"};
    double times[SHARE_COUNT] = {0};
    double whole_ns = 0;
    bool is_long = false;
    for (size_t i = 0; i < job->count; i++) {
        const struct activity *activity = &job->runs[i]->facts.activity;
        /* An older recorder did not divide the time. */
        if (activity->computing_ns + activity->kernel_ns == 0 && activity->active_cpu_ns > 0) {
            return;
        }
        add_run(times, job->runs[i]);
        whole_ns += (double)activity->awake_ns;
        is_long |= activity->awake_ns >= SHOWN_FROM_NS;
    }
    if (!is_long) {
        return;
    }
    bool needs_why =
        would_why_help(job, 1 - (times[COMPUTING] + times[CPU_WAIT] + times[GPU]) / whole_ns);

    document_line(document, "Spent", "%s", "");
    for (size_t shown = 0; shown < SHARE_COUNT; shown++) {
        size_t most = 0;
        for (size_t i = 1; i < SHARE_COUNT; i++) {
            most = times[i] > times[most] ? i : most;
        }
        if (times[most] >= SHOWN_SHARE * whole_ns) {
            document_figure(document, "", "", render_percent(times[most] / whole_ns));
            document_say(document, "%s", names[most]);
        }
        times[most] = 0;
    }
    if (needs_why) {
        document_line(document, "",
                      "To see what the lost time went to, run it again with timem --why");
    }
}
