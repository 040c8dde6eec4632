/* The shape of a run, and of several together. */
#include "parts.h"
#include "rules/rule.h"

#include <string.h>

#define TIME_LIMIT_SHARE 0.9 /* a run that is ended after this share of its limit ran out of it */

static void find_ranks(struct shape *shape, const struct facts *facts)
{
    const struct needs *needs = &facts->needs;
    const struct allocation *granted = &facts->allocation;
    const char *launcher = facts->run->job.launcher;
    uint64_t ranks = u64_max(needs->tasks, 1);
    shape->is_one_rank = facts->is_rank && needs->local_tasks == 0;
    shape->has_workers = shape->is_one_rank && launcher && strcmp(launcher, "torchrun") == 0;
    shape->launched_tasks = shape->has_workers ? 0 : ranks;
    shape->node_ranks = !shape->is_one_rank  ? ranks
                        : granted->ranks > 0 ? u64_min(granted->ranks, ranks)
                                             : u64_divide_up(ranks, u64_max(granted->nodes, 1));
    shape->nodes = u64_divide_up(ranks, shape->node_ranks);
    shape->has_steps = needs->tasks > 0 || facts->is_rank || facts->run->job.step;
    shape->rank_bytes = needs->memory_high_bytes;
    shape->step_rank_bytes =
        !granted->is_part ? 0
                          : u64_max(needs_memory_request(needs) / shape->node_ranks,
                                    needs_memory_request(
                                        &(struct needs){.memory_high_bytes = shape->rank_bytes}));
}

struct shape shape_of_run(const struct facts *facts)
{
    const struct needs *needs = &facts->needs;
    const struct allocation *granted = &facts->allocation;
    /* At a terminal, the time before a command is no part of its work. */
    struct shape shape = {.granted = *granted,
                          .before_ns = facts->has_terminal ? 0 : granted->before_ns,
                          .is_stalled = rule_is_stalled(facts)};
    find_ranks(&shape, facts);
    shape.ran_out_of_time =
        granted->time_ns > 0 &&
        (needs->cut_short == CUT_SHORT_SIGNAL || needs->cut_short == CUT_SHORT_INCOMPLETE) &&
        (double)(granted->before_ns + needs->wall_ns) >=
            TIME_LIMIT_SHARE * (double)granted->time_ns;
    return shape;
}

static void raise_to(uint64_t *amount, uint64_t other)
{
    *amount = u64_max(*amount, other);
}

static void cover_grant(struct allocation *granted, const struct allocation *other)
{
    struct allocation narrower = *other;
    if (!*granted->scheduler || allocation_is_wider(other, granted)) {
        narrower = *granted;
        *granted = *other;
    }
    raise_to(&granted->nodes, narrower.nodes);
    raise_to(&granted->tasks, narrower.tasks);
    raise_to(&granted->node_tasks, narrower.node_tasks);
    raise_to(&granted->task_cpus, narrower.task_cpus);
    raise_to(&granted->memory_bytes, narrower.memory_bytes);
    raise_to(&granted->gpus, narrower.gpus);
    raise_to(&granted->time_ns, narrower.time_ns);
}

void shape_cover(struct shape *shape, const struct shape *other)
{
    cover_grant(&shape->granted, &other->granted);
    raise_to(&shape->nodes, other->nodes);
    raise_to(&shape->node_ranks, other->node_ranks);
    raise_to(&shape->launched_tasks, other->launched_tasks);
    raise_to(&shape->rank_bytes, other->rank_bytes);
    raise_to(&shape->step_rank_bytes, other->step_rank_bytes);
    raise_to(&shape->wide_task_cpus, other->wide_task_cpus);
    raise_to(&shape->before_ns, other->before_ns);
    shape->has_steps |= other->has_steps;
    shape->has_workers |= other->has_workers;
    shape->ran_out_of_time |= other->ran_out_of_time;
    shape->is_stalled |= other->is_stalled;
}

void shape_count_nodes(struct needs *needs, const struct job *job)
{
    struct shape *shape = &needs->shape;
    needs->tasks = u64_max(needs->tasks, u64_min(job->row.size, NEEDS_AMOUNT_MAX));
    shape->launched_tasks = shape->has_workers ? 0 : needs->tasks;
    shape->is_one_rank = job->node_count == 0;
    if (job->node_count == 0) {
        return;
    }
    uint64_t seen = 0;
    for (size_t i = 0; i < job->node_count; i++) {
        raise_to(&seen, job->nodes[i].rank_count);
    }
    bool has_all = job->row.missing == 0;
    shape->node_ranks = has_all ? seen : u64_max(seen, shape->node_ranks);
    shape->nodes = u64_max(job->node_count, u64_divide_up(needs->tasks, shape->node_ranks));
}
