/* Findings about where ranks and threads ran: on each other's CPUs, or on those of strangers. */
#include "rule.h"

#include "timem/base/array.h"
#include "timem/base/wording.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define CPUS_WIDTH_MAX 40
#define RANKS_NAMED 3

/* The ranks of one node that are confined to the CPUs of one of them. */
struct crowd {
    const struct facts *first;
    size_t count;
    uint64_t named[RANKS_NAMED];
    double cpus;
    double threads; /* the mean number that ran or waited to */
    double wait_ns;
    double threads_elsewhere;
    size_t visitors; /* ranks that may use any of its CPUs, its own included */
    double visitors_cpus;
};

static void print_cpus(struct text *out, const cpu_set_t *cpus)
{
    text_printf(out, "CPU%s ", plural((uint64_t)CPU_COUNT(cpus)));
    wording_add_short(out, cpu_list_of(cpus).text, CPUS_WIDTH_MAX);
}

static void print_binding(struct text *out, const struct facts *rank, uint64_t cpus_each)
{
    const struct syntax *syntax = syntax_of(&rank->needs);
    if (rank->binder == BINDER_HYDRA) {
        text_printf(out, "mpirun -bind-to core:%" PRIu64, cpus_each);
    } else if (rank->binder == BINDER_OPEN_MPI || !syntax->step_command) {
        text_printf(out, "mpirun --map-by slot:PE=%" PRIu64 " --bind-to core", cpus_each);
    } else {
        text_printf(out, "%s %s%" PRIu64 " %s", syntax->step_command, syntax->task_cpus, cpus_each,
                    syntax->bind_cores);
    }
}

#define SHARED_MIN_NS (0.5 * ONE_SECOND)
#define SHARED_SHARE 0.25
#define SHARED_TIMES 1.25 /* threads for each CPU */

bool check_shared_cpu(const struct facts *facts, struct finding *finding)
{
    const struct placement *placement = &facts->placement;
    uint64_t cpus = amount_get(json_get(facts->run->header, "machine"), "allowed_cpus");
    uint64_t bound = (uint64_t)CPU_COUNT(&placement->shared_cpus);
    if (facts->allocation.cpus > 0 && facts->allocation.cpus < (double)cpus) {
        cpus = (uint64_t)facts->allocation.cpus;
    }
    if ((double)placement->shared_ns < SHARED_MIN_NS ||
        (double)placement->shared_ns < SHARED_SHARE * (double)facts->needs.wall_ns ||
        cpus <= bound || (double)placement->shared_threads < SHARED_TIMES * (double)bound) {
        return false;
    }
    bool is_one_process = placement->shared_processes == 1;
    bool are_processes = placement->shared_processes == placement->shared_threads;
    text_printf(&finding->text, "Shared CPU: %" PRIu64 " busy %s were bound to ",
                placement->shared_threads, are_processes ? "processes" : "threads");
    print_cpus(&finding->text, &placement->shared_cpus);
    text_printf(&finding->text, " for %s of %s, though the job had %" PRIu64,
                human_duration((double)placement->shared_ns).text,
                human_duration((double)facts->needs.wall_ns).text, cpus);
    text_add(&finding->remedy, is_one_process
                                   ? "Spread them: OMP_PROC_BIND=spread OMP_PLACES=threads"
                                   : "Give each its own: mpirun --bind-to core");
    const struct syntax *syntax = syntax_of(&facts->needs);
    if (!is_one_process && syntax->step_command) {
        text_printf(&finding->remedy, ", or %s %s", syntax->step_command, syntax->bind_cores);
    }
    text_add(&finding->remedy, ", with no taskset or numactl");
    text_add(&finding->remedy, json_get(facts->run->summary, "threads")
                                   ? ""
                                   : "; --threads shows each thread's CPUs");
    json_set(finding->evidence, "cpus", json_text(cpu_list_of(&placement->shared_cpus).text));
    finding_note(finding, "busy_threads", placement->shared_threads);
    finding_note(finding, "job_cpus", cpus);
    finding_note(finding, "shared_ns", placement->shared_ns);
    finding_note(finding, "t_ns", facts->needs.wall_ns);
    return true;
}

static double busy_threads(const struct facts *rank)
{
    return rank->cpu_ns == VALUE_UNKNOWN ? 0
                                         : ((double)rank->cpu_ns + (double)rank->cpu_wait_ns) /
                                               (double)u64_max(rank->needs.wall_ns, 1);
}

static int by_host_and_rank(const void *left, const void *right)
{
    const struct facts *a = *(const struct facts *const *)left;
    const struct facts *b = *(const struct facts *const *)right;
    int order = strcmp(a->host, b->host);
    return order ? order : (a->rank > b->rank) - (a->rank < b->rank);
}

static struct crowd find_crowd(const struct facts *const *node, size_t count,
                               const struct facts *first)
{
    const cpu_set_t *cpus = &first->placement.cpus;
    struct crowd crowd = {.first = first, .cpus = CPU_COUNT(cpus)};
    cpu_set_t reach = *cpus;
    for (size_t i = 0; i < count; i++) {
        const cpu_set_t *own = &node[i]->placement.cpus;
        cpu_set_t common;
        CPU_AND(&common, own, cpus);
        if (CPU_COUNT(&common) > 0) {
            CPU_OR(&reach, &reach, own);
            crowd.visitors++;
        }
        if (!CPU_EQUAL(&common, own)) {
            crowd.threads_elsewhere += busy_threads(node[i]);
            continue;
        }
        if (crowd.count < RANKS_NAMED) {
            crowd.named[crowd.count] = node[i]->rank;
        }
        crowd.count++;
        crowd.threads += busy_threads(node[i]);
        crowd.wait_ns += (double)node[i]->cpu_wait_ns;
    }
    crowd.visitors_cpus = CPU_COUNT(&reach);
    return crowd;
}

#define SHARED_THREADS 0.5 /* threads of ranks, beyond their CPUs */

static bool is_crowded(const struct crowd *crowd)
{
    return crowd->threads >= crowd->cpus + SHARED_THREADS &&
           crowd->threads >= crowd->cpus * SHARED_TIMES && crowd->wait_ns >= SHARED_MIN_NS &&
           crowd->wait_ns >= SHARED_SHARE * (double)crowd->first->needs.wall_ns;
}

/* Without a grant, the node is the job's. */
static double node_cpus(const struct facts *rank)
{
    return rank->allocation.cpus > 0 ? rank->allocation.cpus : (double)rank->node_cpus;
}

static bool has_spare_cpu(const struct crowd *crowd)
{
    return node_cpus(crowd->first) - crowd->cpus - crowd->threads_elsewhere >= 0.75;
}

static bool is_badly_bound(const struct crowd *crowd)
{
    return is_crowded(crowd) && has_spare_cpu(crowd);
}

static bool is_overfull(const struct crowd *crowd)
{
    return is_crowded(crowd) && !has_spare_cpu(crowd) && crowd->count > 1;
}

static double contended_share(const struct facts *run)
{
    double lost_ns = (double)run->placement.contended_ns;
    return lost_ns > 0 ? lost_ns / (lost_ns + (double)run->cpu_ns) : 0;
}

static bool is_contended(const struct facts *run)
{
    double lost_ns = (double)run->placement.contended_ns;
    return (double)run->needs.wall_ns >= RUN_MIN_NS &&
           lost_ns >= CONTENDED_SHARE * (double)run->needs.wall_ns &&
           contended_share(run) >= CONTENDED_SHARE;
}

/* To a rank, the other ranks are strangers too. */
static bool meets_strangers(const struct crowd *crowd)
{
    return is_contended(crowd->first) && !is_crowded(crowd) &&
           (double)crowd->visitors <= crowd->visitors_cpus;
}

#define BUSY_RANK_THREADS 0.1 /* a rank with fewer is in nobody's way */

/* Gives how many busy ranks have a crowd that passes the test, and the crowd of the one of them
 * that waited longest. */
static size_t find_worst(const struct facts *job, bool (*test)(const struct crowd *),
                         struct crowd *worst)
{
    const struct facts **busy = calloc(job->rank_count, sizeof(const struct facts *));
    size_t count = 0;
    size_t found = 0;
    for (size_t i = 0; busy && i < job->rank_count; i++) {
        busy[count] = job->ranks[i];
        count += busy[count]->host && CPU_COUNT(&busy[count]->placement.cpus) > 0 &&
                 busy_threads(busy[count]) >= BUSY_RANK_THREADS;
    }
    ARRAY_SORT(busy, count, by_host_and_rank);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(busy[end]->host, busy[first]->host) == 0) {
            end++;
        }
        struct crowd crowd = {0};
        for (size_t i = first; i < end; i++) {
            if (!crowd.first ||
                !CPU_EQUAL(&crowd.first->placement.cpus, &busy[i]->placement.cpus)) {
                crowd = find_crowd(busy + first, end - first, busy[i]);
            }
            crowd.first = busy[i];
            if (test(&crowd) &&
                (found++ == 0 || crowd.first->cpu_wait_ns > worst->first->cpu_wait_ns)) {
                *worst = crowd;
            }
        }
    }
    free(busy);
    return found;
}

static uint64_t threads_of_each(const struct crowd *crowd)
{
    return u64_max(u64_of_real(crowd->threads / (double)crowd->count + 0.5), 1);
}

static void print_crowd(struct text *out, const struct crowd *crowd)
{
    if (threads_of_each(crowd) > 1) {
        text_printf(out, "about %.0f busy threads of ", crowd->threads);
    }
    text_printf(out, "rank%s ", plural(crowd->count));
    for (size_t i = 0; i < crowd->count && i < RANKS_NAMED; i++) {
        text_add(out, i == 0 ? "" : i + 1 == crowd->count ? " and " : ", ");
        text_printf(out, "%" PRIu64, crowd->named[i]);
    }
    if (crowd->count > RANKS_NAMED) {
        text_printf(out, " and %zu more", crowd->count - RANKS_NAMED);
    }
    text_add(out, " on ");
    text_add_printable(out, crowd->first->host);
}

static void describe_waits(struct finding *finding, const struct crowd *crowd, size_t ranks)
{
    text_printf(&finding->text, "\nTogether they waited %s for a CPU in a run of %s",
                human_duration(crowd->wait_ns).text,
                human_duration((double)crowd->first->needs.wall_ns).text);
    if (ranks > crowd->count) {
        text_printf(&finding->text, "; %zu ranks in all are placed like this", ranks);
    }
    json_set(finding->evidence, "cpus", json_text(cpu_list_of(&crowd->first->placement.cpus).text));
    json_set(finding->evidence, "host", json_text(crowd->first->host));
    finding_note(finding, "busy_threads", u64_of_real(crowd->threads + 0.5));
    finding_note(finding, "crowded_ranks", ranks);
    finding_note(finding, "wait_ns", u64_of_real(crowd->wait_ns));
    finding_note(finding, "t_ns", crowd->first->needs.wall_ns);
}

bool check_ranks_share_cpu(const struct facts *facts, struct finding *finding)
{
    struct crowd crowd;
    size_t ranks = find_worst(facts, is_badly_bound, &crowd);
    if (ranks == 0) {
        return false;
    }
    const struct facts *first = crowd.first;
    text_add(&finding->text, "Shared CPU: ");
    print_crowd(&finding->text, &crowd);
    text_add(&finding->text, " were bound to ");
    print_cpus(&finding->text, &first->placement.cpus);
    text_printf(&finding->text, ", though the %s had %.0f",
                first->allocation.cpus > 0 ? "job" : "node", node_cpus(first));
    describe_waits(finding, &crowd, ranks);
    double room = (node_cpus(first) - crowd.threads_elsewhere) / (double)crowd.count;
    uint64_t each = u64_max(u64_min(threads_of_each(&crowd), u64_of_real(room + 0.1)), 1);
    text_add(&finding->remedy, "Give each rank its own: ");
    print_binding(&finding->remedy, first, each);
    if (each < threads_of_each(&crowd)) {
        text_printf(&finding->remedy, " and OMP_NUM_THREADS=%" PRIu64, each);
    }
    text_add(&finding->remedy, ", with no taskset or numactl");
    json_set(finding->evidence, "job_cpus", json_real(node_cpus(first)));
    return true;
}

bool check_ranks_oversubscribed(const struct facts *facts, struct finding *finding)
{
    struct crowd crowd;
    size_t ranks = find_worst(facts, is_overfull, &crowd);
    if (ranks == 0) {
        return false;
    }
    text_add(&finding->text, "Oversubscribed: ");
    print_crowd(&finding->text, &crowd);
    text_add(&finding->text, " shared ");
    print_cpus(&finding->text, &crowd.first->placement.cpus);
    describe_waits(finding, &crowd, ranks);
    struct needs enough = facts->needs;
    uint64_t room = u64_max(u64_of_real(node_cpus(crowd.first)), (uint64_t)crowd.cpus);
    enough.cpus = u64_max(enough.cpus, threads_of_each(&crowd));
    if ((double)crowd.count <= crowd.cpus) {
        text_add(&finding->remedy, "Request");
        request_print_parts(&finding->remedy, &enough, REQUEST_CPUS);
        text_printf(&finding->remedy, ", or run fewer threads: OMP_NUM_THREADS=%zu",
                    (size_t)crowd.cpus / crowd.count);
    } else {
        text_add(&finding->remedy, "Request more CPUs, or run fewer ranks on a node:");
        if (crowd.first->binder == BINDER_SCHEDULER) {
            enough.cpus = 1;
            enough.shape.node_ranks = room;
            enough.shape.nodes = u64_divide_up(enough.tasks, room);
            request_print_parts(&finding->remedy, &enough, REQUEST_CPUS);
        } else {
            text_printf(&finding->remedy, " mpirun %s %" PRIu64,
                        crowd.first->binder == BINDER_HYDRA ? "-ppn" : "-N", room);
        }
        text_add(&finding->remedy, threads_of_each(&crowd) > 1 ? " and OMP_NUM_THREADS=1" : "");
    }
    finding_note(finding, "allowed_cpus", (uint64_t)crowd.cpus);
    return true;
}

bool check_contended(const struct facts *facts, struct finding *finding)
{
    struct crowd crowd = {.first = facts};
    size_t ranks = facts->ranks ? find_worst(facts, meets_strangers, &crowd) : is_contended(facts);
    if (ranks == 0) {
        return false;
    }
    const struct facts *run = crowd.first;
    text_add(&finding->text, "Contended: ");
    if (facts->ranks) {
        rule_print_rank(&finding->text, "rank", run);
    } else {
        text_add(&finding->text, run->is_rank ? "this rank" : "the job");
    }
    text_printf(&finding->text, " waited %s while other processes used ",
                human_duration((double)run->placement.contended_ns).text);
    print_cpus(&finding->text, &run->placement.cpus);
    text_printf(&finding->text, ", and so got %.0f%% of the CPU time that it wanted",
                100 * (1 - contended_share(run)));
    if (ranks > 1) {
        text_printf(&finding->text, "\n%zu ranks in all were slowed like this", ranks);
    }
    bool is_batch = run->allocation.grantor == GRANTOR_SCHEDULER;
    text_add(&finding->remedy,
             facts->is_rank ? "They may be other ranks: timem-report summary of all ranks tells"
             : is_batch ? "Unless they are the script's own commands, tell the site's staff: more "
                          "CPUs would not help"
                        : "See who they are with top, and run when the machine is quiet");
    /* Outside a batch job, nobody promised a CPU. */
    if (!is_batch && !facts->is_rank) {
        finding->severity = SEVERITY_NOTE;
    }
    json_set(finding->evidence, "cpus", json_text(cpu_list_of(&run->placement.cpus).text));
    finding->cost_ns = run->activity.cpu_wait_ns;
    finding_note(finding, "contended_ns", run->placement.contended_ns);
    finding_note(finding, "cpu_ns", run->cpu_ns);
    finding_note(finding, "t_ns", run->needs.wall_ns);
    return true;
}
