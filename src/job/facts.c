#include "timem/job/facts.h"

#include "rules/rule.h"
#include "timem/base/clock.h"
#include "timem/base/signame.h"
#include "timem/base/wording.h"
#include "timem/model/attachment.h"
#include "timem/model/blockage.h"

#include <math.h>
#include <signal.h>
#include <string.h>

#define BLOCKED_BYTES_MAX 255

static uint64_t or_zero(uint64_t value)
{
    return value == VALUE_UNKNOWN ? 0 : value;
}

static int find_outside_signal(const struct run_view *run)
{
    const int signals[] = {rule_fatal_signal(&run->ending), SIGTERM, SIGINT, SIGHUP, SIGXCPU};
    for (size_t i = signals[0] == 0; i < ARRAY_LENGTH(signals); i++) {
        if (amount_get(json_get(run->summary, "signals"), signame_of(signals[i]).text) > 0) {
            return signals[i];
        }
    }
    return 0;
}

/* The value may be a list, for nested levels. */
static uint64_t find_omp_threads(const cJSON *header)
{
    const char *value = json_get_text(json_get(header, "threading"), "OMP_NUM_THREADS");
    uint64_t count;
    return value && number_scan_u64(&value, &count) ? count : 0;
}

/* The ranks of an mpirun share a cgroup, so for them it tells nothing. */
static uint64_t find_others_cpu(const struct run_view *run)
{
    uint64_t all_ns = amount_get(json_get(run->summary, "cgroup"), "cpu_ns");
    uint64_t timem_ns = amount_get(json_get(run->summary, "quality"), "sampler_cpu_ns");
    return job_identity_is_rank(&run->job)
               ? 0
               : u64_excess(u64_excess(all_ns, timem_ns), sample_cpu_ns(&run->totals));
}

#define WHOLE_NODE_SHARE 0.85 /* a grant of this share of the node's memory came unasked */

static bool has_all_memory(const struct run_view *run)
{
    uint64_t node = amount_get(json_get(run->header, "machine"), "memory_bytes");
    uint64_t granted = run->allocation.memory_bytes;
    return granted <= node && (double)granted >= WHOLE_NODE_SHARE * (double)node;
}

/* A quiet spell follows work, which may all have been done before timem attached. */
static void find_earlier_stall(struct facts *facts)
{
    struct activity *activity = &facts->activity;
    if (facts->cpu_before_ns > 0 && activity->active_ns == 0) {
        activity->quiet_from_ns = 0;
        activity->quiet_ns = activity->awake_ns;
        activity->quiet_storage_wait_ns = activity->storage_wait_ns;
    }
}

static void find_blocked(struct facts *facts, struct tally *store)
{
    const struct activity *activity = &facts->activity;
    struct text words = {0};
    if (activity->quiet_ns > 0 &&
        blockages_print_at(&words, facts->run->summary,
                           activity->quiet_from_ns + activity->quiet_ns / 4 * 3)) {
        const char *all = text_string(&words);
        const struct tally_entry *kept =
            tally_add_bytes(store, all, wording_fit(all, SIZE_MAX, BLOCKED_BYTES_MAX), 0);
        facts->blocked = kept && *kept->key ? kept->key : NULL;
    }
    text_free(&words);
}

static struct work find_work(const struct run_view *run)
{
    const cJSON *profile = json_get(run->summary, "profile");
    struct work work = {.samples = amount_get(json_get(profile, "samples"), "count"),
                        .sampled_ns = amount_get(profile, "sampled_ns"),
                        .mpi_ns = amount_get(profile, "mpi_ns"),
                        .openmp_ns = amount_get(profile, "openmp_ns")};
    uint64_t unseen_ns = u64_excess(run->totals.values[METRIC_USER_NS], work.sampled_ns);
    work.is_whole = profile && unseen_ns <= u64_max(work.sampled_ns, NS_PER_S / 4);
    return work;
}

/* srun's PMI gives a rank MPICH's variables too. */
static enum binder find_binder(const struct job_identity *job)
{
    const char *launcher = job->launcher ? job->launcher : "";
    return strcmp(launcher, "openmpi") == 0               ? BINDER_OPEN_MPI
           : strcmp(launcher, "mpich") == 0 && !job->step ? BINDER_HYDRA
                                                          : BINDER_SCHEDULER;
}

static struct use find_gpu_use(const struct facts *facts)
{
    const struct gpu_facts *gpus = &facts->gpus;
    if (gpus->granted == 0 || isnan(gpus->job_ns) || facts->needs.is_launcher_only) {
        return (struct use){0};
    }
    return (struct use){gpus->job_ns, (double)gpus->granted * (double)facts->needs.wall_ns};
}

struct facts facts_of_run(const struct run_view *run, struct tally *store)
{
    const uint64_t *totals = run->totals.values;
    struct facts facts = {
        .run = run,
        .needs = needs_of_run(run),
        .allocation = run->allocation,
        .cpu_ns = sample_cpu_ns(&run->totals),
        .cpu_before_ns = attachment_cpu_before_ns(run->header),
        .cpu_wait_ns = or_zero(totals[METRIC_RUNQUEUE_WAIT_NS]),
        .others_cpu_ns = find_others_cpu(run),
        .storage_bytes =
            or_zero(amount_sum(totals[METRIC_READ_BYTES], totals[METRIC_WRITTEN_BYTES])),
        .wakeups = or_zero(totals[METRIC_VOLUNTARY_SWITCHES]),
        .activity = activity_decode(run->summary),
        .omp_threads = find_omp_threads(run->header),
        .has_all_memory = has_all_memory(run),
        .has_terminal = cJSON_IsTrue(json_get(run->header, "terminal")),
        .records_waits = cJSON_IsTrue(json_get(json_get(run->header, "config"), "waits")),
        .outside_signal = find_outside_signal(run),
        .ending = run->ending,
        .work = find_work(run),
        .placement = placement_decode(json_get(run->summary, "placement")),
        .node_cpus = amount_get(json_get(run->header, "machine"), "cpus"),
        .binder = find_binder(&run->job),
        .is_rank = job_identity_is_rank(&run->job),
        .rank = run->job.rank,
        .host = json_get_text(run->header, "host"),
        .started_unix_ns = amount_get(run->header, "started_unix_ns")};
    facts.efficiency = efficiency_of(&facts.allocation, &facts.needs, facts.cpu_ns);
    gpu_facts_of_run(&facts.gpus, run, store);
    gpu_facts_set_needs(&facts.gpus, &facts.needs);
    facts.efficiency.gpu = find_gpu_use(&facts);
    find_earlier_stall(&facts);
    find_blocked(&facts, store);
    facts.needs.shape = shape_of_run(&facts);
    return facts;
}

void facts_set_node_ranks(struct facts *facts, uint64_t count)
{
    if (facts->allocation.ranks == 0) {
        facts->allocation.ranks = count;
        facts->efficiency = efficiency_of(&facts->allocation, &facts->needs, facts->cpu_ns);
        facts->efficiency.gpu = find_gpu_use(facts);
    }
}

/* A rank that ends early keeps its CPUs until the job ends. */
static struct use sum_cpu_use(const struct facts *job)
{
    struct use sum = {0};
    for (size_t i = 0; i < job->rank_count; i++) {
        const struct facts *rank = job->ranks[i];
        struct use own = rank->efficiency.cpu;
        if (own.granted == 0) {
            return own;
        }
        sum.used += own.used;
        sum.granted += own.granted / (double)rank->needs.wall_ns * (double)job->needs.wall_ns;
    }
    return sum;
}

static void add_rank(struct facts *job, const struct facts *rank)
{
    if (rank->allocation.memory_bytes > job->allocation.memory_bytes) {
        job->allocation = rank->allocation;
    }
    job->cpu_ns = amount_sum(job->cpu_ns, rank->cpu_ns);
    job->cpu_wait_ns = amount_sum(job->cpu_wait_ns, rank->cpu_wait_ns);
    job->storage_bytes = amount_sum(job->storage_bytes, rank->storage_bytes);
    job->wakeups = amount_sum(job->wakeups, rank->wakeups);
    job->work.samples = amount_sum(job->work.samples, rank->work.samples);
    job->work.sampled_ns = amount_sum(job->work.sampled_ns, rank->work.sampled_ns);
    job->work.mpi_ns = amount_sum(job->work.mpi_ns, rank->work.mpi_ns);
    job->work.openmp_ns = amount_sum(job->work.openmp_ns, rank->work.openmp_ns);

    struct activity *all = &job->activity;
    const struct activity *own = &rank->activity;
    all->awake_ns = u64_max(all->awake_ns, own->awake_ns);
    all->stopped_ns = u64_max(all->stopped_ns, own->stopped_ns);
    all->active_ns = u64_max(all->active_ns, own->active_ns);
    all->storage_wait_ns += own->storage_wait_ns / job->rank_count;
    all->storage_wait_is_guess |= own->storage_wait_is_guess;
    all->sees_gpus |= own->sees_gpus;
}

struct facts facts_of_job(const struct facts *const *ranks, size_t count, uint64_t missing,
                          const struct needs *needs)
{
    struct facts job = {.needs = *needs,
                        .allocation = ranks[0]->allocation,
                        .omp_threads = ranks[0]->omp_threads,
                        .has_all_memory = ranks[0]->has_all_memory,
                        .records_waits = ranks[0]->records_waits,
                        .ranks = ranks,
                        .rank_count = count,
                        .missing_ranks = missing};
    for (size_t i = 0; i < count; i++) {
        add_rank(&job, ranks[i]);
    }
    struct allocation node = job.allocation;
    node.ranks = 1;
    /* A node's peak is not known without all its ranks. */
    node.memory_bytes = missing == 0 && ranks[0]->host ? node.memory_bytes : 0;
    job.efficiency = efficiency_of(&node, needs, VALUE_UNKNOWN);
    job.efficiency.cpu = sum_cpu_use(&job);
    gpu_facts_of_job(&job);
    gpu_facts_set_needs(&job.gpus, &job.needs);
    job.efficiency.gpu = find_gpu_use(&job);
    return job;
}
