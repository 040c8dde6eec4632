/* The facts of a job of several launches. Its request must serve the hungriest moment of any
 * attempt, and its grant is counted once for each attempt, however many launches used it. */
#include "parts.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"

#include <math.h>
#include <stdlib.h>

/* What a launcher may spend on starting and ending one step. */
#define STEP_OVERHEAD_NS (2 * NS_PER_S)

/* The same before a step whose number follows the last one's, so that no other can lie between. */
#define STEP_WAIT_NS (30 * NS_PER_S)

/* Amounts that add up over the launches that run at one time. */
enum demand {
    DEMAND_CPUS,
    DEMAND_TASKS,
    DEMAND_GPUS_ON_A_NODE,
    DEMAND_GPUS,
    DEMAND_COUNT
};

struct step_sums {
    size_t count;
    uint64_t most_tasks;
    uint64_t usual_cpus;     /* granted to each task of the launch that has the most */
    uint64_t task_cpus;      /* the most that one task of a launcher wants, but for wide steps */
    uint64_t wide_node_cpus; /* the most that a wide step takes of one node */
    uint64_t wide_nodes;
    uint64_t wide_cpu_bytes; /* the most memory that one needs for each CPU */
    uint64_t densest_nodes;  /* of the launch with the most ranks on a node */
    double gpu_ns;
    bool has_unseen_gpu_work;
    uint64_t demands[]; /* for each demand, one amount for each launch */
};

struct step_sums *step_sums_create(size_t launch_count)
{
    return calloc(1, sizeof(struct step_sums) + DEMAND_COUNT * launch_count * sizeof(uint64_t));
}

/* The time in which any of these launches ran. They are in order of their start. */
static uint64_t covered_ns(const struct launch *first, const struct launch *end)
{
    uint64_t sum = 0;
    uint64_t to_ns = 0;
    for (const struct launch *launch = first; launch < end; launch++) {
        uint64_t from_ns = u64_max(to_ns, launch->from_unix_ns);
        sum = amount_sum(sum, u64_excess(launch->to_unix_ns, from_ns));
        to_ns = u64_max(to_ns, launch->to_unix_ns);
    }
    return sum;
}

/* A script that waits for srun hides nothing if the steps have recordings of their own. Returns the
 * time in which no step ran, or 0 if there was none. */
static uint64_t account_for_launcher(struct needs *needs, const struct job *job,
                                     const struct launch *script)
{
    const struct launches all = job->row.launches;
    const struct launch *launch = script + 1;
    uint64_t seen_ns = 0;
    uint64_t to_ns = script->from_unix_ns;
    uint64_t next_step = 0;
    for (; launch < all.items + all.count && launch->attempt == script->attempt &&
           launch->from_unix_ns < script->to_unix_ns;
         launch++) {
        const struct job_run *last = launch->runs[launch->count - 1];
        if (last->standing == STANDING_COUNTED &&
            (last->job.step || job_identity_is_rank(&last->job))) {
            uint64_t end_ns = launch->to_unix_ns + STEP_OVERHEAD_NS;
            uint64_t from_ns = launch->from_unix_ns;
            uint64_t step;
            if (last->job.step && number_parse_u64(last->job.step, &step)) {
                from_ns = u64_excess(from_ns, step == next_step ? STEP_WAIT_NS : 0);
                next_step = step + 1;
            }
            seen_ns += u64_excess(end_ns, u64_max(to_ns, from_ns));
            to_ns = u64_max(to_ns, end_ns);
        }
    }
    if (seen_ns > 0) {
        needs->launcher_ns = u64_excess(needs->launcher_ns, seen_ns);
        needs->is_launcher_only &= needs->launcher_ns >= needs->wall_ns / 10;
        needs->launcher = needs->launcher_ns > 0 ? needs->launcher : NULL;
        needs->overlooks_gpus = false;
    }
    return seen_ns > 0 ? u64_excess(needs->wall_ns, covered_ns(script + 1, launch)) : 0;
}

static void add_demands(struct step_sums *sums, size_t launch_count, const struct facts *step,
                        const struct job_run *first, uint64_t between_steps_ns)
{
    const struct needs *needs = &step->needs;
    /* A script needs no CPU of its own for srun's chores, or for what it does between steps. */
    double beside_steps_ns = (double)step->cpu_ns - (double)between_steps_ns * (double)needs->cpus;
    bool is_busy = needs->launcher
                       ? beside_steps_ns >= (double)needs->wall_ns / 2
                       : amount_sum(step->cpu_ns, step->cpu_wait_ns) >= needs->wall_ns / 10;
    uint64_t tasks = needs->tasks > 0 ? needs->tasks : first->job.step != NULL;
    uint64_t *demands = sums->demands + sums->count;
    demands[DEMAND_CPUS * launch_count] =
        is_busy || first->job.step
            ? u64_min(u64_max(tasks, 1), UINT32_MAX) * u64_min(needs->cpus, UINT16_MAX)
            : 0;
    demands[DEMAND_TASKS * launch_count] = tasks;
    demands[DEMAND_GPUS_ON_A_NODE * launch_count] = needs->gpus;
    demands[DEMAND_GPUS * launch_count] = step->gpus.working + step->gpus.unknown;
}

static void add_gpus(struct step_sums *sums, struct facts *all, const struct facts *step)
{
    const struct gpu_facts *gpus = &step->gpus;
    uint64_t granted = u64_max(all->gpus.granted, gpus->granted);
    if (gpus->seen > 0 && gpus->working + gpus->unknown >= all->gpus.working + all->gpus.unknown) {
        all->gpus = *gpus;
    }
    all->gpus.granted = granted;
    sums->gpu_ns += gpus->job_ns;
}

static void find_largest_launch(struct step_sums *sums, struct launches all)
{
    for (size_t i = 0; i < all.count; i++) {
        const struct facts *first = &all.items[i].runs[0]->facts;
        if (u64_max(first->needs.tasks, all.items[i].count) > sums->most_tasks) {
            sums->most_tasks = u64_max(first->needs.tasks, all.items[i].count);
            sums->usual_cpus = first->allocation.task_cpus;
        }
    }
}

/* A wide step has fewer tasks than the largest and was given more CPUs for each, so it does not
 * take that count from the job's request. It needs only room on its nodes. */
static void add_task_cpus(struct step_sums *sums, struct needs *needs)
{
    struct shape *shape = &needs->shape;
    uint64_t width = u64_min(u64_max(needs->cpus, shape->granted.task_cpus), UINT16_MAX);
    if (u64_max(needs->tasks, 1) >= sums->most_tasks ||
        shape->granted.task_cpus <= u64_max(sums->usual_cpus, 1)) {
        sums->task_cpus = u64_max(sums->task_cpus, needs->cpus);
        return;
    }
    sums->wide_node_cpus =
        u64_max(sums->wide_node_cpus, width * u64_min(shape->node_ranks, UINT16_MAX));
    sums->wide_cpu_bytes =
        u64_max(sums->wide_cpu_bytes, u64_divide_up(shape->step_rank_bytes, width));
    sums->wide_nodes = u64_max(sums->wide_nodes, shape->nodes);
    shape->step_rank_bytes = 0;
    shape->wide_task_cpus = width;
    needs->cpus = 1;
}

void step_sums_add(struct step_sums *sums, struct job *job, const struct job *step)
{
    struct facts *all = &job->facts;
    const struct facts *own = &step->facts;
    const struct launch *launch = step->row.launches.items;
    struct needs needs = own->needs;
    uint64_t between_steps_ns = needs.launcher ? account_for_launcher(&needs, job, launch) : 0;
    if (needs.shape.node_ranks >= all->needs.shape.node_ranks) {
        bool is_denser = needs.shape.node_ranks > all->needs.shape.node_ranks;
        sums->densest_nodes = u64_max(needs.shape.nodes, is_denser ? 0 : sums->densest_nodes);
    }
    if (sums->count == 0) {
        find_largest_launch(sums, job->row.launches);
    }
    if (needs.tasks > 0 || launch->runs[0]->job.step) {
        add_task_cpus(sums, &needs);
    }
    needs_cover(&all->needs, &needs);
    if (sums->count == 0 || allocation_is_wider(&own->allocation, &all->allocation)) {
        all->allocation = own->allocation;
        all->has_all_memory = own->has_all_memory;
        all->omp_threads = own->omp_threads;
    }
    all->has_terminal |= launch->runs[0]->facts.has_terminal;
    all->records_waits |= own->records_waits;
    all->activity.sees_gpus |= own->activity.sees_gpus;
    all->activity.awake_ns = u64_max(all->activity.awake_ns, own->activity.awake_ns);
    all->activity.active_ns = amount_sum(all->activity.active_ns, own->activity.active_ns);
    all->activity.stopped_ns = u64_max(all->activity.stopped_ns, own->activity.stopped_ns);
    /* A nested launch's ranks on other nodes are in the needs of the launcher around them. */
    if (launch->runs[0]->standing == STANDING_COUNTED) {
        add_demands(sums, job->row.launches.count, own, launch->runs[0], between_steps_ns);
        add_gpus(sums, all, own);
        sums->has_unseen_gpu_work |= needs.overlooks_gpus;
    }
    sums->count++;
}

/* The CPU time granted in one attempt. A node is granted for all the time that was recorded. Where
 * every step had only a part of it, the node's size is not known, and their parts are added. */
static double find_granted_ns(const struct launch *first, const struct launch *end, bool *failed)
{
    struct node_grant {
        double cpus;
        double parts_ns;
    };
    struct tally nodes = {0};
    for (const struct launch *launch = first; launch < end; launch++) {
        for (struct job_run **run = launch->runs; run < launch->runs + launch->count; run++) {
            const struct facts *facts = &(*run)->facts;
            struct tally_entry *entry = tally_add(&nodes, facts->host ? facts->host : "", 0);
            struct node_grant *node = !entry        ? NULL
                                      : entry->data ? entry->data
                                                    : (entry->data = calloc(1, sizeof *node));
            *failed |= !node;
            if (node && !facts->allocation.is_part && facts->allocation.cpus > node->cpus) {
                node->cpus = facts->allocation.cpus;
            } else if (node && (*run)->standing == STANDING_COUNTED) {
                node->parts_ns += facts->efficiency.cpu.granted;
            }
        }
    }
    double sum = 0;
    for (size_t i = 0; !*failed && i < nodes.count; i++) {
        const struct node_grant *node = nodes.entries[i]->data;
        double own = node->cpus > 0 ? node->cpus * (double)covered_ns(first, end) : node->parts_ns;
        sum += own > 0 ? own : NAN;
    }
    tally_free(&nodes);
    return sum;
}

static bool find_efficiency(const struct step_sums *sums, struct job *job)
{
    struct facts *facts = &job->facts;
    const struct launch *end = job->row.launches.items + job->row.launches.count;
    uint64_t recorded_ns = 0;
    double granted_ns = 0;
    bool has_company = false;
    bool failed = false;
    for (const struct launch *first = job->row.launches.items, *next = first; first < end;
         first = next) {
        for (; next < end && next->attempt == first->attempt; next++) {
            has_company |= next->has_company;
        }
        recorded_ns = amount_sum(recorded_ns, covered_ns(first, next));
        granted_ns += find_granted_ns(first, next, &failed);
    }
    struct allocation node = facts->allocation;
    node.ranks = 1;
    bool knows_memory = job->row.missing == 0 && !(node.is_part && has_company);
    node.memory_bytes = knows_memory ? node.memory_bytes : 0;
    struct efficiency *efficiency = &facts->efficiency;
    *efficiency = efficiency_of(&node, &facts->needs, VALUE_UNKNOWN);
    efficiency->recorded_ns = recorded_ns;
    if (facts->needs.windowed || facts->needs.is_launcher_only) {
        return !failed;
    }
    if (granted_ns > 0 && facts->cpu_ns != VALUE_UNKNOWN && job->row.missing == 0) {
        efficiency->cpu = (struct use){(double)facts->cpu_ns, granted_ns};
    }
    if (facts->gpus.granted > 0 && !isnan(sums->gpu_ns) && !sums->has_unseen_gpu_work) {
        efficiency->gpu =
            (struct use){sums->gpu_ns, (double)facts->gpus.granted * (double)recorded_ns};
    }
    return !failed;
}

/* Launches side by side may have shared a GPU, or run on different nodes. */
static uint64_t within_grant(uint64_t together, uint64_t alone, uint64_t granted)
{
    return u64_max(alone, u64_min(together, granted));
}

/* Every step must still start. Steps side by side add up, and so do their nodes, though not those
 * of different attempts. */
static void find_shape(const struct step_sums *sums, struct job *job)
{
    struct needs *needs = &job->facts.needs;
    struct shape *shape = &needs->shape;
    uint64_t hosts = job->row.attempt_count == 1 ? job->node_count
                                                 : u64_min(job->node_count, shape->granted.nodes);
    shape->nodes = u64_max(u64_max(shape->nodes, hosts), 1);
    shape->before_ns = job->runs[0]->facts.needs.shape.before_ns;
    shape->was_resumed = job->row.attempt_count > 1 && job->row.outcome == OUTCOME_SUCCEEDED;
    uint64_t tasks = u64_max(needs->tasks, shape->nodes);
    if (sums->densest_nodes < shape->nodes) {
        tasks = u64_max(tasks,
                        u64_min(shape->nodes, UINT32_MAX) * u64_min(shape->node_ranks, UINT16_MAX));
    }
    needs->tasks = tasks > 1 ? tasks : needs->tasks;
}

static bool find_demands(const struct step_sums *sums, struct job *job)
{
    struct facts *facts = &job->facts;
    struct needs *needs = &facts->needs;
    uint64_t peaks[DEMAND_COUNT];
    for (size_t i = 0; i < DEMAND_COUNT; i++) {
        if (!launches_find_peak(job->row.launches, sums->demands + i * sums->count, &peaks[i])) {
            return false;
        }
        peaks[i] = u64_min(peaks[i], NEEDS_AMOUNT_MAX);
    }
    needs->tasks = u64_max(needs->tasks, peaks[DEMAND_TASKS] > 1 ? peaks[DEMAND_TASKS] : 0);
    find_shape(sums, job);
    uint64_t tasks = u64_max(needs->tasks, 1);
    /* A command that the script starts itself may use the CPUs of all tasks on its node. */
    uint64_t node_tasks = tasks;
    for (size_t i = 0; i < job->node_count; i++) {
        node_tasks = u64_min(node_tasks, u64_max(job->nodes[i].rank_count, needs->local_tasks));
    }
    needs->cpus =
        u64_max(sums->task_cpus, u64_divide_up(needs->cpus, job->node_count > 0 ? node_tasks : 1));
    needs->cpus = u64_max(needs->cpus, u64_divide_up(peaks[DEMAND_CPUS], tasks));
    struct shape *shape = &needs->shape;
    uint64_t room =
        sums->wide_nodes > 1 ? tasks / shape->nodes : u64_divide_up(tasks, shape->nodes);
    needs->cpus = u64_max(needs->cpus, u64_divide_up(sums->wide_node_cpus, u64_max(room, 1)));
    shape->step_rank_bytes = u64_max(
        shape->step_rank_bytes,
        u64_min(sums->wide_cpu_bytes, NEEDS_AMOUNT_MAX / u64_max(needs->cpus, 1)) * needs->cpus);
    needs->gpus = within_grant(peaks[DEMAND_GPUS_ON_A_NODE], needs->gpus, facts->allocation.gpus);
    struct gpu_facts *gpus = &facts->gpus;
    gpus->unknown = within_grant(peaks[DEMAND_GPUS], gpus->working + gpus->unknown, gpus->granted) -
                    gpus->working;
    gpus->most_on_a_node = u64_max(gpus->most_on_a_node, needs->gpus);
    gpus->seen = sums->has_unseen_gpu_work ? 0 : gpus->seen;
    return true;
}

bool step_sums_finish(const struct step_sums *sums, struct job *job)
{
    struct facts *facts = &job->facts;
    uint64_t wait_ns = job_total(job, METRIC_RUNQUEUE_WAIT_NS);
    facts->launch_count = sums->count;
    facts->cpu_ns = job_total(job, COLUMN_CPU_NS);
    facts->cpu_wait_ns = wait_ns == VALUE_UNKNOWN ? 0 : wait_ns;
    facts->allocation.before_ns = job->runs[0]->facts.allocation.before_ns;
    /* What a run saw its cgroup's other commands use may be the work of the other launches. */
    for (size_t i = 0; i < job->count; i++) {
        const struct facts *run = &job->runs[i]->facts;
        uint64_t others_ns = u64_excess(run->others_cpu_ns, u64_excess(facts->cpu_ns, run->cpu_ns));
        facts->others_cpu_ns = u64_max(facts->others_cpu_ns, others_ns);
    }
    if (!find_demands(sums, job) || !find_efficiency(sums, job)) {
        return false;
    }
    if (facts->activity.awake_ns > 0) {
        facts->activity.awake_ns =
            u64_excess(facts->efficiency.recorded_ns, facts->activity.stopped_ns);
    }
    return true;
}
