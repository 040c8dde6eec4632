/* Findings about time in which the job did not get on. */
#include "rule.h"

#include "timem/base/clock.h"
#include "timem/base/wording.h"
#include "timem/tables/open_files.h"

#include <inttypes.h>

/* What timeout(1) exits with. */
#define TIMED_OUT_STATUS 124

/* A job that waits for its GPU looks just like one that does nothing. */
static bool shows_all_work(const struct facts *facts)
{
    return facts->activity.awake_ns > 0 &&
           (facts->allocation.gpus == 0 || facts->activity.sees_gpus);
}

static bool was_killed(const struct facts *run)
{
    return rule_fatal_signal(&run->ending) != 0 || run->ending.code == TIMED_OUT_STATUS ||
           (run->outside_signal != 0 && ending_is_failure(&run->ending));
}

/* A stall follows work: either this much CPU time, or STALL_WORK_NS of activity. */
#define STALL_WORK_CPU_NS (0.1 * ONE_SECOND)
#define STALL_WORK_NS ONE_SECOND
#define STALL_MIN_NS (3 * ONE_SECOND)
#define STALL_SHARE (1.0 / 3) /* a stall lasts either this share of the run, or quiet_minutes */
#define STALL_TIMES_REST 3.0  /* times the longest earlier rest */

bool rule_is_stalled(const struct facts *run)
{
    const struct activity *activity = &run->activity;
    double quiet_ns = (double)activity->quiet_ns;
    bool has_worked =
        (double)activity->active_cpu_ns + (double)run->cpu_before_ns >= STALL_WORK_CPU_NS ||
        (double)activity->active_ns >= STALL_WORK_NS;
    return shows_all_work(run) && has_worked && !run->needs.windowed &&
           (was_killed(run) || ending_is_open(&run->ending)) && quiet_ns >= STALL_MIN_NS &&
           (quiet_ns >= STALL_SHARE * (double)activity->awake_ns ||
            quiet_ns >= THRESHOLD(stalled, quiet_minutes) * ONE_MINUTE) &&
           quiet_ns >= STALL_TIMES_REST * (double)activity->longest_rest_ns;
}

#define STALL_RUNNING_NS ONE_MINUTE /* for a warning while the job runs */

static void describe_stall(const struct facts *run, struct finding *finding)
{
    const struct activity *activity = &run->activity;
    bool is_open = ending_is_open(&run->ending);
    if (run->needs.is_attached && activity->quiet_from_ns == 0) {
        text_add(&finding->text, " worked before timem attached");
    } else {
        text_printf(&finding->text, " worked for %s%s",
                    human_duration((double)activity->quiet_from_ns).text,
                    run->needs.is_attached ? " after timem attached" : "");
    }
    text_printf(&finding->text, ", then did nothing for %s, until %s",
                human_duration((double)activity->quiet_ns).text,
                is_open ? "its last sample" : "it was killed");
    if (run->has_terminal || (is_open && (double)activity->quiet_ns < STALL_RUNNING_NS)) {
        finding->severity = SEVERITY_NOTE;
    } else if (is_open) {
        finding->severity = SEVERITY_WARNING;
    }
    bool is_storage = activity->quiet_storage_wait_ns > activity->quiet_ns / 2;
    if (run->blocked) {
        text_printf(&finding->text, "\nBlocked: %s", run->blocked);
    } else if (is_storage) {
        text_add(&finding->text, "\nIt was in an uninterruptible wait, usually for storage");
    }
    text_add(&finding->remedy, is_storage ? "Check that its file systems answer"
                                          : "Look for a deadlock or a missing input");
    text_add(&finding->remedy, run->records_waits ? "" : "; --why shows what blocks it");
    finding_note(finding, "from_ns", activity->quiet_from_ns);
    finding_note(finding, "stalled_ns", activity->quiet_ns);
    finding_note(finding, "t_ns", run->needs.wall_ns);
}

/* One rank's silence may be a wait for the others, which only the whole job shows. */
static bool check_stalled_job(const struct facts *job, struct finding *finding)
{
    const struct facts *latest = NULL;
    size_t stalled = 0;
    size_t working = 0;
    for (size_t i = 0; i < job->rank_count; i++) {
        const struct facts *rank = job->ranks[i];
        if (rule_is_stalled(rank)) {
            stalled++;
            if (!latest || rank->activity.quiet_from_ns > latest->activity.quiet_from_ns) {
                latest = rank;
            }
        } else {
            bool has_finished = !ending_is_open(&rank->ending) && !was_killed(rank);
            working += !has_finished && rank->activity.active_ns > rank->activity.awake_ns / 2;
        }
    }
    if (!latest) {
        return false;
    }
    text_add(&finding->text, "Stalled: ");
    if (stalled == job->rank_count) {
        text_add(&finding->text, "the job");
    } else {
        rule_print_rank(&finding->text, "rank", latest);
        if (stalled > 1) {
            text_printf(&finding->text, ", like %zu more,", stalled - 1);
        }
    }
    describe_stall(latest, finding);
    if (working > 0) {
        text_printf(&finding->text, "\n%zu rank%s stayed busy, with work or by spinning in MPI",
                    working, plural(working));
        finding->severity = SEVERITY_NOTE;
    }
    finding_note(finding, "stalled_ranks", stalled);
    return true;
}

bool check_stalled(const struct facts *facts, struct finding *finding)
{
    if (facts->ranks) {
        return check_stalled_job(facts, finding);
    }
    if (!rule_is_stalled(facts)) {
        return false;
    }
    text_add(&finding->text, facts->is_rank ? "Stalled: this rank" : "Stalled: the job");
    describe_stall(facts, finding);
    if (facts->is_rank) {
        text_add(&finding->text, "\nIt may have waited for other ranks");
        finding->severity = SEVERITY_NOTE;
    }
    return true;
}

#define IDLE_SHARE 0.02
#define IDLE_START_NS ONE_SECOND
#define IDLE_LONG_NS ONE_MINUTE /* for a warning */

bool check_idle(const struct facts *facts, struct finding *finding)
{
    const struct activity *activity = &facts->activity;
    double awake_ns = (double)activity->awake_ns;
    double tasks = (double)u64_max(facts->rank_count, 1);
    if (!shows_all_work(facts) || facts->has_terminal || facts->needs.windowed ||
        awake_ns < RUN_MIN_NS || (double)facts->cpu_ns > IDLE_SHARE * awake_ns * tasks ||
        (double)activity->active_ns > IDLE_START_NS + IDLE_SHARE * awake_ns) {
        return false;
    }
    text_printf(&finding->text,
                "Idle: the job used %s of CPU time in %s%s, and hardly read or wrote",
                human_duration((double)facts->cpu_ns).text, human_duration(awake_ns).text,
                facts->needs.is_attached ? " while timem was attached" : "");
    text_add(&finding->remedy, "If its work ran elsewhere, put timem there");
    text_add(&finding->remedy, facts->records_waits ? "" : "; --why shows what blocks it");
    /* A short pause in a batch script is no fault, nor is any outside one. */
    if (facts->allocation.grantor != GRANTOR_SCHEDULER || awake_ns < IDLE_LONG_NS) {
        finding->severity = SEVERITY_NOTE;
    }
    finding_note(finding, "cpu_ns", facts->cpu_ns);
    finding_note(finding, "t_ns", facts->needs.wall_ns);
    return true;
}

#define SUSPENDED_MIN_NS ONE_SECOND
#define SUSPENDED_SHARE 0.1 /* for a warning */

bool check_suspended(const struct facts *facts, struct finding *finding)
{
    double stopped_ns = (double)facts->activity.stopped_ns;
    double wall_ns = (double)facts->needs.wall_ns;
    if (stopped_ns < SUSPENDED_MIN_NS) {
        return false;
    }
    text_printf(&finding->text, "Suspended: a signal or the scheduler stopped the job for %s of %s",
                human_duration(stopped_ns).text, human_duration(wall_ns).text);
    text_printf(&finding->remedy, "Times and rates include the stop: the job itself took %s",
                human_duration((double)facts->activity.awake_ns).text);
    if (facts->has_terminal || stopped_ns < SUSPENDED_SHARE * wall_ns) {
        finding->severity = SEVERITY_NOTE;
    }
    finding->cost_ns = facts->activity.stopped_ns;
    finding_note(finding, "stopped_ns", facts->activity.stopped_ns);
    finding_note(finding, "t_ns", facts->needs.wall_ns);
    return true;
}

#define IO_FED_GPU_SHARE 0.5
/* The job either moves this much, or wakes IO_WAKEUPS_PER_S times a second. */
#define IO_BYTES ONE_MIB
#define IO_WAKEUPS_PER_S 5.0
#define IO_PIECE_BYTES (64.0 * 1024) /* less for each wait changes the remedy */

static void add_detail(struct finding *finding, const char *lead, const cJSON *summary,
                       bool (*print)(struct text *out, const cJSON *summary))
{
    size_t length = finding->text.length;
    text_add(&finding->text, lead);
    if (!print(&finding->text, summary)) {
        text_truncate(&finding->text, length);
    }
}

bool check_io_bound(const struct facts *facts, struct finding *finding)
{
    const struct activity *activity = &facts->activity;
    double awake_ns = (double)activity->awake_ns;
    double share = (double)activity->storage_wait_ns / awake_ns;
    double seconds = awake_ns / (double)NS_PER_S;
    /* The parent of a vfork is in the same state as a thread that waits for storage. */
    bool has_traffic = (double)facts->storage_bytes >= IO_BYTES ||
                       (double)facts->wakeups >= IO_WAKEUPS_PER_S * seconds;
    /* Loading the next batch while the GPU works is as it should be. */
    double gpus = (double)(facts->gpus.working + facts->gpus.unknown);
    bool feeds_gpus = facts->gpus.work_ns > IO_FED_GPU_SHARE * gpus * awake_ns;
    if (awake_ns < RUN_MIN_NS || share < THRESHOLD(io_bound, waiting_above) || !has_traffic ||
        feeds_gpus || (facts->allocation.gpus > 0 && !activity->sees_gpus)) {
        return false;
    }
    text_printf(&finding->text, "Waiting for storage%s took about %.0f%% of the time",
                activity->storage_wait_is_guess ? " most likely" : "", 100 * share);
    if ((double)facts->storage_bytes >= IO_BYTES) {
        text_printf(&finding->text, ", to move %s at %s/s",
                    human_bytes((double)facts->storage_bytes).text,
                    human_bytes((double)facts->storage_bytes / seconds).text);
    }
    const cJSON *summary = facts->run ? facts->run->summary : NULL;
    add_detail(finding, "\nMost I/O: ", summary, open_files_print_heaviest);
    add_detail(finding, "\nThe server of ", summary, file_servers_print_slowest);
    bool is_piecemeal = (double)facts->storage_bytes < IO_PIECE_BYTES * (double)facts->wakeups;
    text_printf(&finding->remedy, "%s, or work on a local disk ($TMPDIR)",
                is_piecemeal ? "Use larger pieces and sync less often" : "Move less data");
    /* Outside a batch job, that is simply what cp and tar do. */
    if (facts->allocation.grantor != GRANTOR_SCHEDULER || facts->is_rank ||
        activity->storage_wait_is_guess) {
        finding->severity = SEVERITY_NOTE;
    }
    finding->cost_ns = activity->storage_wait_ns;
    finding_note(finding, "storage_wait_ns", activity->storage_wait_ns);
    finding_note(finding, "storage_bytes", facts->storage_bytes);
    finding_note(finding, "t_ns", facts->needs.wall_ns);
    return true;
}
