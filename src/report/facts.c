#include "timem/report/facts.h"

#include "timem/model/amount.h"

static uint64_t or_zero(uint64_t value)
{
    return value == VALUE_UNKNOWN ? 0 : value;
}

struct facts facts_of_run(const struct run_view *run)
{
    struct facts facts = {.run = run,
                          .needs = needs_of_run(run),
                          .allocation = run->allocation,
                          .cpu_ns = sample_cpu_ns(&run->totals),
                          .cpu_wait_ns = or_zero(run->totals.values[METRIC_RUNQUEUE_WAIT_NS]),
                          .ending = run->ending,
                          .is_rank = job_is_rank(&run->job),
                          .rank = run->job.rank,
                          .host = json_get_text(run->header, "host"),
                          .started_unix_ns = amount_get(run->header, "started_unix_ns")};
    facts.efficiency = efficiency_of(&facts.allocation, &facts.needs, facts.cpu_ns);
    return facts;
}

void facts_set_node_ranks(struct facts *facts, uint64_t count)
{
    if (facts->allocation.ranks == 0) {
        facts->allocation.ranks = count;
        facts->efficiency = efficiency_of(&facts->allocation, &facts->needs, facts->cpu_ns);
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

struct facts facts_of_job(const struct facts *const *ranks, size_t count, uint64_t missing,
                          const struct needs *needs)
{
    struct facts job = {.needs = *needs,
                        .allocation = ranks[0]->allocation,
                        .ranks = ranks,
                        .rank_count = count,
                        .missing_ranks = missing};
    for (size_t i = 0; i < count; i++) {
        const struct allocation *own = &ranks[i]->allocation;
        if (own->memory_bytes > job.allocation.memory_bytes) {
            job.allocation = *own;
        }
        job.cpu_ns = amount_sum(job.cpu_ns, ranks[i]->cpu_ns);
        job.cpu_wait_ns = amount_sum(job.cpu_wait_ns, ranks[i]->cpu_wait_ns);
    }
    struct allocation node = job.allocation;
    node.ranks = 1;
    /* A node's peak is not known without all its ranks. */
    node.memory_bytes = missing == 0 && ranks[0]->host ? node.memory_bytes : 0;
    job.efficiency = efficiency_of(&node, needs, VALUE_UNKNOWN);
    job.efficiency.cpu = sum_cpu_use(&job);
    return job;
}
