/* Findings about how the work was shared out, and the spinning that hides it. */
#include "rule.h"

#include "timem/base/array.h"

#include <inttypes.h>
#include <stdlib.h>

#define PROFILE_SAMPLES 50.0

static bool has_stacks(const struct work *work)
{
    return (double)work->samples >= PROFILE_SAMPLES;
}

/* A rank that slept has few stacks, but they still stand for its CPU time. */
static bool all_are_profiled(const struct facts *job)
{
    for (size_t i = 0; i < job->rank_count; i++) {
        if (!job->ranks[i]->work.is_whole) {
            return false;
        }
    }
    return has_stacks(&job->work);
}

struct load {
    const struct facts *rank;
    double work_ns;
    double threads; /* the mean number that worked, or waited for a CPU to */
};

static struct load load_of(const struct facts *rank, bool is_profiled, double wall_ns)
{
    const struct work *work = &rank->work;
    double spin_ns = is_profiled ? (double)work->mpi_ns + (double)work->openmp_ns : 0;
    double share = spin_ns > 0 ? 1 - spin_ns / (double)u64_max(work->sampled_ns, 1) : 1;
    /* The very figure that the tables give as application time. */
    double work_ns = is_profiled
                         ? (double)u64_excess(work->sampled_ns, work->mpi_ns + work->openmp_ns)
                         : (double)rank->cpu_ns;
    return (struct load){rank, work_ns,
                         share * ((double)rank->cpu_ns + (double)rank->cpu_wait_ns) / wall_ns};
}

static int by_work(const void *left, const void *right)
{
    const struct load *a = left;
    const struct load *b = right;
    int order = COMPARE(a->work_ns, b->work_ns);
    return order ? order : COMPARE(b->rank->rank, a->rank->rank);
}

/* A rank that was cut off early had no chance to do its part. */
static bool can_compare_ranks(const struct facts *job)
{
    for (size_t i = 0; i < job->rank_count; i++) {
        const struct facts *rank = job->ranks[i];
        bool has_finished = rank->ending.is_complete && !ending_is_failure(&rank->ending) &&
                            !rank->needs.is_attached;
        if (rank->cpu_ns == VALUE_UNKNOWN ||
            (!has_finished && (double)rank->needs.wall_ns < 0.75 * (double)job->needs.wall_ns)) {
            return false;
        }
    }
    return job->rank_count > 1 && job->missing_ranks == 0 && job->allocation.gpus == 0 &&
           (double)job->needs.wall_ns >= RUN_MIN_NS;
}

static void describe_imbalance(struct finding *finding, const struct load *most,
                               const struct load *typical, double mean_ns, bool is_profiled)
{
    text_add(&finding->text, "Imbalance: ");
    rule_print_rank(&finding->text, "rank", most->rank);
    text_printf(&finding->text,
                " had %s of %s, and a typical other rank %s\n"
                "Shared evenly, the work could take up to %.0f%% less time",
                human_duration(most->work_ns).text,
                is_profiled ? "work outside MPI and OpenMP" : "CPU time",
                human_duration(typical->work_ns).text, 100 * (1 - mean_ns / most->work_ns));
    text_add(&finding->remedy, "Split the work more evenly, or run fewer ranks; ");
    text_add(&finding->remedy, is_profiled
                                   ? "timem-report summary of that rank's file shows its functions"
                                   : "--profile shows what that rank computes");
    finding_note(finding, "max_rank", most->rank->rank);
    finding_note(finding, "max_ns", u64_of_real(most->work_ns));
    finding_note(finding, "median_ns", u64_of_real(typical->work_ns));
    json_set(finding->evidence, "imbalance", json_real(most->work_ns / mean_ns));
}

#define IMBALANCE_BUSY_SHARE 0.6 /* the busiest rank reaches it, and the median does not */

bool check_imbalance(const struct facts *facts, struct finding *finding)
{
    size_t count = facts->rank_count;
    struct load *loads = can_compare_ranks(facts) ? calloc(count, sizeof *loads) : NULL;
    if (!loads) {
        return false;
    }
    bool is_profiled = all_are_profiled(facts);
    double sum_ns = 0;
    for (size_t i = 0; i < count; i++) {
        loads[i] = load_of(facts->ranks[i], is_profiled, (double)facts->needs.wall_ns);
        sum_ns += loads[i].work_ns;
    }
    qsort(loads, count, sizeof *loads, by_work);
    const struct load *most = &loads[count - 1];
    const struct load *typical = &loads[(count - 1) / 2];
    /* A rank with more threads than the others may do more, as long as they are busy too. */
    bool is_uneven = most->work_ns >= THRESHOLD(imbalance, times_median) * typical->work_ns &&
                     most->work_ns > 0 && most->threads >= IMBALANCE_BUSY_SHARE &&
                     typical->threads <= IMBALANCE_BUSY_SHARE;
    if (is_uneven) {
        describe_imbalance(finding, most, typical, sum_ns / (double)count, is_profiled);
    }
    if (is_uneven && (facts->needs.cut_short != CUT_SHORT_NO || facts->needs.is_attached) &&
        (double)facts->needs.wall_ns < LONG_RUN_NS) {
        finding->severity = SEVERITY_NOTE;
    }
    free(loads);
    return is_uneven;
}

static void advise_on_openmp(struct text *remedy, const struct facts *facts)
{
    const struct facts *run = facts->ranks ? facts->ranks[0] : facts;
    double threads =
        ((double)run->cpu_ns + (double)run->cpu_wait_ns) / (double)u64_max(run->needs.wall_ns, 1);
    double useful = 1 - (double)facts->work.openmp_ns / (double)facts->work.sampled_ns;
    text_printf(remedy,
                "Run fewer threads: OMP_NUM_THREADS=%" PRIu64
                "; or let those that wait sleep: OMP_WAIT_POLICY=passive",
                u64_max(u64_of_real(threads * useful + 0.5), 1));
}

#define SPIN_NOTE_SHARE 0.3 /* of the wall time, and also of the sampled time */

bool check_spin_wait(const struct facts *facts, struct finding *finding)
{
    const struct work *work = &facts->work;
    double spin_ns = (double)work->mpi_ns + (double)work->openmp_ns;
    double share = spin_ns / (double)u64_max(work->sampled_ns, 1);
    /* A launcher, or a rank that sleeps, is always in MPI but hardly runs. */
    double threads = ((double)facts->cpu_ns + (double)facts->cpu_wait_ns) /
                     (double)u64_max(facts->needs.wall_ns, 1) /
                     (double)u64_max(facts->rank_count, 1);
    if (!has_stacks(work) || share < SPIN_NOTE_SHARE || share > 1 ||
        facts->cpu_ns == VALUE_UNKNOWN || share * threads < SPIN_NOTE_SHARE ||
        (double)facts->needs.wall_ns < RUN_MIN_NS) {
        return false;
    }
    bool is_mpi = work->mpi_ns >= work->openmp_ns;
    uint64_t most_ns = u64_max(work->mpi_ns, work->openmp_ns);
    uint64_t least_ns = u64_min(work->mpi_ns, work->openmp_ns);
    static const char *const places[] = {"the OpenMP runtime, where threads wait for each other",
                                         "MPI, where ranks wait for each other and exchange data"};
    text_printf(&finding->text, "Spinning: %.0f%% of the sampled CPU time (%s of %s) went to %s",
                100 * (double)most_ns / (double)work->sampled_ns,
                human_duration((double)most_ns).text, human_duration((double)work->sampled_ns).text,
                places[is_mpi]);
    if (least_ns >= work->sampled_ns / 20) {
        text_printf(&finding->text, "\nAnother %.0f%% went to %s",
                    100 * (double)least_ns / (double)work->sampled_ns, places[!is_mpi]);
    }
    uint64_t ranks = facts->ranks ? facts->rank_count + facts->missing_ranks : facts->needs.tasks;
    if (!is_mpi) {
        advise_on_openmp(&finding->remedy, facts);
    } else if (ranks > 1) {
        struct needs half = facts->needs;
        half.tasks = (ranks + 1) / 2;
        half.shape.node_ranks = (half.shape.node_ranks + 1) / 2;
        half.shape.launched_tasks = 0;
        text_add(&finding->remedy, "Fewer ranks may be nearly as fast: try");
        request_print_parts(&finding->remedy, &half, REQUEST_CPUS);
    } else {
        text_add(&finding->remedy, "Try fewer ranks; with timem inside mpirun, each is measured");
    }
    double wait_ns = (double)facts->cpu_wait_ns;
    bool lacked_cpus = wait_ns >= CONTENDED_SHARE * (wait_ns + (double)facts->cpu_ns);
    if (lacked_cpus) {
        text_add(&finding->text, "\nThe job also waited for CPUs, which may be the cause");
    }
    if (share < THRESHOLD(spin_wait, spinning_above) || lacked_cpus) {
        finding->severity = SEVERITY_NOTE;
    }
    finding_note(finding, "mpi_ns", work->mpi_ns);
    finding_note(finding, "openmp_ns", work->openmp_ns);
    finding_note(finding, "sampled_ns", work->sampled_ns);
    return true;
}
