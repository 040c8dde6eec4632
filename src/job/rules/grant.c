/* Findings about what was granted and not used. Their remedies are the request's own flags. */
#include "rule.h"

#include <inttypes.h>

static double awake_ns(const struct facts *facts)
{
    return (double)u64_excess(facts->efficiency.recorded_ns, facts->activity.stopped_ns);
}

/* More unrecorded time than this means that the job runs other commands. */
#define PROLOGUE_NS ONE_MINUTE
#define COMPANY_CPUS 0.5 /* what the job's other commands may use meanwhile */

bool rule_can_judge(const struct facts *facts, struct finding *finding)
{
    const struct allocation *granted = &facts->allocation;
    const struct needs *needs = &facts->needs;
    bool is_brief = (double)needs->wall_ns < LONG_RUN_NS;
    if (awake_ns(facts) < RUN_MIN_NS ||
        (double)facts->others_cpu_ns >= COMPANY_CPUS * awake_ns(facts) ||
        (is_brief && needs->cut_short == CUT_SHORT_FAILED)) {
        return false;
    }
    uint64_t recorded_ns = facts->efficiency.recorded_ns;
    uint64_t unrecorded_ns = granted->before_ns + u64_excess(needs->wall_ns, recorded_ns);
    if (granted->grantor != GRANTOR_SCHEDULER || facts->is_rank || facts->has_terminal ||
        needs->is_attached || (is_brief && needs->cut_short != CUT_SHORT_NO) ||
        (unrecorded_ns > recorded_ns && (double)unrecorded_ns > PROLOGUE_NS)) {
        finding->severity = SEVERITY_NOTE;
    }
    return true;
}

static const char *so_far(const struct facts *facts)
{
    return facts->needs.is_attached                         ? " while timem was attached"
           : facts->needs.cut_short == CUT_SHORT_INCOMPLETE ? " so far"
                                                            : "";
}

static void begin_request(const struct facts *facts, struct finding *finding)
{
    text_printf(&finding->remedy, "If %s, request",
                facts->needs.cut_short != CUT_SHORT_NO || facts->needs.is_attached
                    ? "a full run needs no more"
                    : "this is all the job runs");
}

static void request_cpus(const struct facts *facts, struct finding *finding)
{
    begin_request(facts, finding);
    request_print_parts(&finding->remedy, &facts->needs, REQUEST_CPUS);
}

struct cpu_load {
    double granted;
    double busy;   /* on average */
    double wanted; /* threads that ran or waited to run */
    double tasks;
};

/* The CPUs of a GPU job are there to feed the GPUs, which have findings of their own. */
static bool find_load(const struct facts *facts, struct finding *finding, struct cpu_load *load)
{
    const struct allocation *granted = &facts->allocation;
    if (facts->efficiency.cpu.granted == 0 || granted->gpus > 0 || facts->activity.sees_gpus ||
        granted->has_components || request_repeats_grant(&facts->needs) ||
        !rule_can_judge(facts, finding)) {
        return false;
    }
    struct request request = request_of(&facts->needs);
    double node_cpus = (double)(request.node_tasks * request.cpus);
    if (granted->counts_hyperthreads && 2 * node_cpus >= granted->cpus) {
        return false; /* it needs every core */
    }
    load->granted = facts->efficiency.cpu.granted / (double)facts->efficiency.recorded_ns;
    if (granted->requested_cpus > 0 && granted->cpus > 0) {
        load->granted *= (double)granted->requested_cpus / granted->cpus;
    }
    load->busy = facts->efficiency.cpu.used / awake_ns(facts);
    load->wanted = load->busy + (double)facts->cpu_wait_ns / awake_ns(facts);
    load->tasks = facts->ranks              ? (double)facts->rank_count
                  : facts->is_rank          ? 1
                  : facts->launch_count > 1 ? (double)u64_max(facts->needs.tasks, 1)
                                            : (double)u64_max(facts->needs.local_tasks, 1);
    json_set(finding->evidence, "granted_cpus", json_real(load->granted));
    json_set(finding->evidence, "busy_cpus", json_real(load->busy));
    finding_note(finding, "t_ns", facts->needs.wall_ns);
    return true;
}

static uint64_t whole(double cpus)
{
    return (uint64_t)(cpus + 0.01);
}

#define SERIAL_LOW 0.75 /* threads that run or wait to, for each rank */
#define SERIAL_HIGH 1.15

bool check_serial(const struct facts *facts, struct finding *finding)
{
    struct cpu_load load;
    if (!find_load(facts, finding, &load) || whole(load.granted / load.tasks) < 2 ||
        facts->needs.cpus != 1 || facts->needs.may_have_bursts ||
        load.wanted < SERIAL_LOW * load.tasks || load.wanted > SERIAL_HIGH * load.tasks) {
        return false;
    }
    uint64_t each = whole(load.granted / load.tasks);
    if (load.tasks > 1) {
        text_printf(&finding->text,
                    "Serial: each of %.0f ranks kept one thread busy%s, and had %" PRIu64 " CPUs",
                    load.tasks, so_far(facts), each);
    } else {
        text_printf(&finding->text,
                    "Serial: one thread at a time was busy%s, on %" PRIu64 " granted CPUs",
                    so_far(facts), each);
    }
    text_add(&finding->text, facts->omp_threads == 1 ? " (OMP_NUM_THREADS is 1)" : "");
    request_cpus(facts, finding);
    if (facts->omp_threads < each) {
        text_printf(&finding->remedy, "; or, if it can use threads, set OMP_NUM_THREADS=%" PRIu64,
                    each);
    }
    return true;
}

bool check_idle_cpus(const struct facts *facts, struct finding *finding)
{
    struct cpu_load load;
    if (!find_load(facts, finding, &load) || load.granted - load.wanted < 1 ||
        load.wanted >= NOTE_BELOW(idle_cpus, busy_below) * load.granted) {
        return false;
    }
    text_printf(&finding->text, "Idle CPUs: on average %.1f of %.6g granted CPUs were busy%s",
                load.busy, (double)whole(load.granted * 100) / 100, so_far(facts));
    bool fewer_will_do = facts->needs.cpus > 0 && !facts->needs.may_have_bursts &&
                         facts->needs.cpus < whole(load.granted / load.tasks);
    if (fewer_will_do) {
        request_cpus(facts, finding);
    } else {
        text_add(&finding->remedy, "Fewer CPUs would slow the busy parts; to see what the rest "
                                   "does, record with --programs or --waits");
    }
    if (!fewer_will_do || load.wanted >= THRESHOLD(idle_cpus, busy_below) * load.granted) {
        finding->severity = SEVERITY_NOTE;
    }
    return true;
}

bool check_idle_nodes(const struct facts *facts, struct finding *finding)
{
    const struct needs *needs = &facts->needs;
    uint64_t granted = needs->shape.granted.nodes;
    uint64_t used = request_of(needs).nodes;
    if (used >= granted || needs->launcher || needs->shape.is_one_rank || needs->windowed ||
        needs->is_attached || facts->missing_ranks > 0 || facts->allocation.has_components ||
        !rule_can_judge(facts, finding)) {
        return false;
    }
    text_printf(&finding->text,
                "Idle nodes: the job ran on %" PRIu64 " of %" PRIu64 " granted nodes%s", used,
                granted, so_far(facts));
    request_cpus(facts, finding);
    const char *command = syntax_of(needs)->step_command;
    if (needs->tasks == 0) {
        text_printf(&finding->remedy, "; or, if it uses MPI, start it with %s",
                    command ? command : "mpirun");
    }
    /* The other nodes may be for steps that were not recorded. */
    finding->severity = facts->allocation.is_part ? SEVERITY_NOTE : finding->severity;
    finding_note(finding, "granted_nodes", granted);
    finding_note(finding, "used_nodes", used);
    return true;
}

bool check_excess_memory(const struct facts *facts, struct finding *finding)
{
    const struct needs *needs = &facts->needs;
    struct use use = facts->efficiency.memory;
    /* Whatever samples may have missed counts as used. */
    double most = (double)u64_max(needs->memory_high_bytes + needs->unseen_bytes,
                                  needs->memory_possible_bytes) +
                  (double)(needs->tmpfs_use == TMPFS_COUNTED ? 0 : needs->tmpfs_bytes);
    most = most > (double)needs->memory.floor_bytes ? most : (double)needs->memory.floor_bytes;
    double unused_bytes = THRESHOLD(excess_memory, unused_gib) * ONE_GIB;
    if (use.granted == 0 || use.granted - most < unused_bytes / 2 ||
        most > NOTE_BELOW(excess_memory, used_below) * use.granted || facts->allocation.is_part ||
        needs->is_attached || needs->basis == BASIS_LARGEST_PROCESS ||
        request_repeats_grant(needs) || !rule_can_judge(facts, finding)) {
        return false;
    }
    if (use.granted - most < unused_bytes ||
        most > THRESHOLD(excess_memory, used_below) * use.granted || facts->has_all_memory) {
        finding->severity = SEVERITY_NOTE;
    }
    text_printf(&finding->text, "Unused memory: %s used %s%s, of %s granted",
                facts->ranks || (facts->launch_count > 1 && needs->tasks > 1) ? "the fullest node"
                                                                              : "the job",
                human_bytes(use.used).text, so_far(facts), human_bytes(use.granted).text);
    begin_request(facts, finding);
    request_print_parts(&finding->remedy, needs, REQUEST_MEMORY);
    finding_note(finding, "used_bytes", needs->memory_high_bytes);
    finding_note(finding, "granted_bytes", facts->allocation.memory_bytes);
    return true;
}

#define EXCESS_TIME_BEFORE_SHARE 0.1

bool check_excess_time(const struct facts *facts, struct finding *finding)
{
    struct use use = facts->efficiency.time;
    double before_ns = (double)facts->allocation.before_ns;
    if (facts->needs.cut_short != CUT_SHORT_NO || facts->allocation.is_part ||
        facts->has_terminal || use.used < LONG_RUN_NS ||
        before_ns > EXCESS_TIME_BEFORE_SHARE * use.used ||
        use.used > THRESHOLD(excess_time, used_below) * use.granted ||
        use.granted - use.used < THRESHOLD(excess_time, unused_minutes) * ONE_MINUTE) {
        return false;
    }
    text_printf(&finding->text,
                "Unused time: the run took %s of a limit of %s, and shorter jobs start sooner",
                human_duration(use.used).text, human_duration(use.granted).text);
    text_add(&finding->remedy, "If this is all the job runs, request");
    request_print_parts(&finding->remedy, &facts->needs, REQUEST_TIME);
    finding_note(finding, "t_ns", facts->needs.wall_ns);
    finding_note(finding, "limit_ns", facts->allocation.time_ns);
    return true;
}
