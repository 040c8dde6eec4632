/* Turns needs into a request. Pasted alone, it must run the same job: so it states every amount,
 * and repeats from the grant whatever was not measured. */
#include "timem/job/request.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"

#define MINUTE_S 60
#define MINUTE_NS (MINUTE_S * NS_PER_S)

/* Far above anything real, and low enough that products cannot overflow. */
#define COUNT_MAX (UINT64_C(1) << 24)

bool needs_allow_request(const struct needs *needs)
{
    return !needs->is_launcher_only && !needs->is_attached &&
           (needs->memory_high_bytes > 0 || needs->cpus > 0 || needs->wall_ns > 0);
}

bool request_repeats_grant(const struct needs *needs)
{
    const struct shape *shape = &needs->shape;
    return shape->granted.grantor == GRANTOR_SCHEDULER &&
           ((needs->launcher && needs->launcher->kind == LAUNCHER_STEP) ||
            (shape->granted.starts_steps && !shape->has_steps));
}

static uint64_t as_count(uint64_t count)
{
    return u64_min(u64_max(count, 1), COUNT_MAX);
}

static void find_tasks(struct request *request, const struct needs *needs)
{
    const struct shape *shape = &needs->shape;
    request->tasks = as_count(needs->tasks);
    request->nodes = u64_min(as_count(shape->nodes), request->tasks);
    request->node_tasks = u64_min(as_count(shape->node_ranks), request->tasks - request->nodes + 1);
    request->node_tasks =
        u64_max(request->node_tasks, u64_divide_up(request->tasks, request->nodes));
    request->cpus = as_count(needs->cpus);
    if (shape->has_workers) {
        uint64_t node_cpus = request->node_tasks * request->cpus;
        request->tasks = u64_max(as_count(shape->launched_tasks), request->nodes);
        request->node_tasks = u64_divide_up(request->tasks, request->nodes);
        request->cpus = as_count(u64_divide_up(node_cpus, request->node_tasks));
    }
    if (request_repeats_grant(needs)) {
        uint64_t node_cpus = request->node_tasks * request->cpus;
        request->nodes = u64_max(request->nodes, shape->granted.nodes);
        request->tasks = u64_max(u64_max(request->tasks, shape->granted.tasks), request->nodes);
        request->node_tasks = u64_divide_up(request->tasks, request->nodes);
        node_cpus = u64_max(node_cpus, shape->granted.tasks ? 0 : (uint64_t)shape->granted.cpus);
        request->cpus = as_count(
            u64_max(shape->granted.task_cpus, u64_divide_up(node_cpus, request->node_tasks)));
    }
}

/* Threads that had a core each would be much slower in pairs on half as many. More threads than
 * cores need all the cores. */
static void keep_cores(struct request *request)
{
    uint64_t granted = (uint64_t)request->granted.cpus;
    uint64_t wanted = request->node_tasks * request->cpus;
    if (request->granted.counts_hyperthreads && wanted > 1 && wanted < granted) {
        request->wants_cores = 2 * wanted <= granted;
        request->cpus = request->wants_cores ? request->cpus : granted / request->node_tasks;
    }
}

static uint64_t with_memory_headroom(uint64_t bytes)
{
    return needs_memory_request(&(struct needs){.memory_high_bytes = bytes});
}

/* Memory by the task must also serve the node with the fewest tasks, and a step that gets only its
 * own tasks' part. */
static void find_memory(struct request *request, const struct needs *needs)
{
    const struct shape *shape = &needs->shape;
    uint64_t bytes = needs_memory_request(needs);
    if (shape->is_one_rank) {
        uint64_t ranks = as_count(shape->node_ranks);
        bytes = u64_max(bytes, with_memory_headroom(
                                   u64_min(shape->rank_bytes, NEEDS_AMOUNT_MAX / ranks) * ranks));
    }
    if (request_repeats_grant(needs)) {
        bytes = u64_max(bytes, shape->granted.memory_bytes);
    }
    uint64_t fewest =
        as_count(u64_excess(request->tasks, (request->nodes - 1) * request->node_tasks));
    uint64_t uneven =
        u64_min(u64_divide_up(bytes, fewest), with_memory_headroom(shape->rank_bytes));
    request->memory_bytes = bytes;
    request->task_memory_bytes =
        u64_max(u64_divide_up(bytes, request->node_tasks), u64_max(uneven, shape->step_rank_bytes));
}

bool request_keeps_time_limit(const struct needs *needs)
{
    const struct shape *shape = &needs->shape;
    if (needs->cut_short == CUT_SHORT_NO || shape->was_resumed || shape->is_stalled ||
        shape->ran_out_of_time) {
        return false;
    }
    /* A signal may have come from a limit that timem does not know. */
    bool had_time_left = needs->cut_short == CUT_SHORT_FAILED || needs->cut_short == CUT_SHORT_OOM;
    return shape->granted.time_ns > 0 || (had_time_left && *shape->granted.scheduler);
}

/* How far a job had got when its time ran out is not known, so it gets half as much again. One that
 * ended early for another reason keeps its limit; if that is unknown, no time is asked for, and the
 * script's own line stands. More time would not help one that had stalled. */
static uint64_t find_minutes(const struct needs *needs)
{
    const struct shape *shape = &needs->shape;
    uint64_t used_ns = needs->wall_ns > 0 ? shape->before_ns + needs->wall_ns : 0;
    uint64_t limit_ns = shape->granted.time_ns;
    uint64_t minutes =
        u64_divide_up(used_ns + used_ns / 100 * NEEDS_TIME_HEADROOM_PERCENT, MINUTE_NS);
    if (shape->is_stalled) {
        return u64_min(minutes, u64_max((limit_ns > 0 ? limit_ns : used_ns) / MINUTE_NS, 1));
    }
    if (request_keeps_time_limit(needs)) {
        return limit_ns > 0 ? u64_max(minutes, u64_divide_up(limit_ns, MINUTE_NS)) : 0;
    }
    return shape->ran_out_of_time
               ? u64_max(minutes, u64_divide_up(limit_ns + limit_ns / 2, MINUTE_NS))
               : minutes;
}

struct request request_of(const struct needs *needs)
{
    const struct shape *shape = &needs->shape;
    bool has_all_gpus = needs->knows_gpus && !needs->overlooks_gpus && !shape->is_one_rank &&
                        !request_repeats_grant(needs);
    struct request request = {.syntax = syntax_of(needs),
                              .gpus = u64_max(needs->gpus, has_all_gpus ? 0 : shape->granted.gpus),
                              .time_s = find_minutes(needs) * MINUTE_S,
                              .granted = shape->granted};
    find_tasks(&request, needs);
    keep_cores(&request);
    request.counts_cpus_as_tasks = needs->tasks == 0 && request.tasks == 1 && request.cpus > 1 &&
                                   shape->granted.tasks > 1 && shape->granted.task_cpus <= 1;
    find_memory(&request, needs);
    return request;
}

/* A printer starts each option with a space or a newline. */
static void print_parts(struct text *out, const struct request *request, unsigned parts,
                        const char *first, const char *between_lines)
{
    unsigned known = REQUEST_CPUS | (request->memory_bytes > 0 ? REQUEST_MEMORY : 0) |
                     (request->gpus > 0 ? REQUEST_GPUS : 0) |
                     (request->time_s > 0 ? REQUEST_TIME : 0);
    struct text words = {0};
    request->syntax->print(&words, request, parts & known);
    for (size_t i = 0; i < words.length; i++) {
        char letter[] = {words.data[i], '\0'};
        text_add(out, i == 0 ? first : *letter == '\n' ? between_lines : letter);
    }
    out->failed |= words.failed;
    text_free(&words);
}

void request_print(struct text *out, const struct request *request)
{
    print_parts(out, request, request->granted.has_components ? REQUEST_TIME : REQUEST_ALL, "",
                "\n");
}

void request_print_parts(struct text *out, const struct needs *needs, unsigned parts)
{
    struct request request = request_of(needs);
    if (parts == REQUEST_MEMORY && request.syntax->has_no_memory) {
        text_printf(out, " a node with %s of memory",
                    human_bytes((double)request.memory_bytes).text);
    } else {
        print_parts(out, &request, parts, " ", " and ");
    }
}

static void set_amount(cJSON *advice, const char *key, uint64_t amount)
{
    json_set(advice, key, json_u64(amount > 0 ? amount : VALUE_UNKNOWN));
}

cJSON *request_create_advice(const struct request *request, const struct needs *needs)
{
    static const char *const endings[] = {[CUT_SHORT_NO] = NULL,
                                          [CUT_SHORT_FAILED] = "failed",
                                          [CUT_SHORT_INCOMPLETE] = "incomplete",
                                          [CUT_SHORT_SIGNAL] = "signal",
                                          [CUT_SHORT_OOM] = "oom"};
    static const char *const bases[] = {[BASIS_PSS] = "pss",
                                        [BASIS_RSS] = "rss",
                                        [BASIS_LARGEST_PROCESS] = "largest_process",
                                        [BASIS_CGROUP] = "cgroup"};
    struct text words = {0};
    request_print(&words, request);
    cJSON *advice = cJSON_CreateObject();
    json_set(advice, "request", json_text(words.data));
    text_free(&words);
    set_amount(advice, "memory_low_bytes", needs->memory_low_bytes);
    set_amount(advice, "memory_high_bytes", needs->memory_high_bytes);
    set_amount(advice, "memory_bytes", request->memory_bytes);
    json_set(advice, "memory_basis",
             json_text(needs->memory_high_bytes > 0 ? bases[needs->basis] : NULL));
    set_amount(advice, "nodes", request->nodes);
    set_amount(advice, "ntasks", needs->tasks > 0 || request->tasks > 1 ? request->tasks : 0);
    set_amount(advice, "ntasks_per_node", request->node_tasks);
    set_amount(advice, "cpus", needs->cpus > 0 ? request->cpus : 0);
    json_set(advice, "gpus",
             json_u64(needs->knows_gpus || request->gpus > 0 ? request->gpus : VALUE_UNKNOWN));
    set_amount(advice, "gpu_memory_bytes", needs->gpu_memory_bytes);
    set_amount(advice, "time_s", request->time_s);
    json_set(advice, "cut_short", json_text(endings[needs->cut_short]));
    return advice;
}

cJSON *needs_create_advice(const struct needs *needs)
{
    struct request request = request_of(needs);
    return needs_allow_request(needs) ? request_create_advice(&request, needs) : NULL;
}
