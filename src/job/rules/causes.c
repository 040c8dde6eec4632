/* Findings that name why a run was slow. Each says which program, what share of the run that cost,
 * and what to change. */
#include "rule.h"

#include "timem/base/clock.h"
#include "timem/base/wording.h"
#include "timem/model/causes.h"
#include "timem/model/profile.h"

#include <string.h>

static double share_of(const struct facts *facts, uint64_t ns)
{
    return (double)u64_min(ns, facts->activity.awake_ns) / (double)facts->activity.awake_ns;
}

/* The shares of the run from which a cause is a note, and a warning. */
struct bounds {
    double note, warning;
};

#define BOUNDS(id) ((struct bounds){THRESHOLD(id, note_above), THRESHOLD(id, cost_above)})

/* Whether a cost is worth a finding. */
static bool weigh(const struct facts *facts, struct finding *finding, const struct cause *cause,
                  struct bounds bounds)
{
    double share = share_of(facts, cause->all_ns);
    if ((double)facts->activity.awake_ns < RUN_MIN_NS || facts->needs.windowed ||
        !*cause->program || (share < bounds.note && share < bounds.warning)) {
        return false;
    }
    /* Outside a batch job, nobody pays for the time. */
    if (facts->allocation.grantor != GRANTOR_SCHEDULER || facts->has_terminal ||
        share < bounds.warning) {
        finding->severity = SEVERITY_NOTE;
    }
    finding->cost_ns = cause->all_ns;
    json_set(finding->evidence, "program", json_text(cause->program));
    finding_note(finding, "cost_ns", cause->all_ns);
    finding_note(finding, "t_ns", facts->needs.wall_ns);
    return true;
}

/* "Small I/O: sed spent 60% of the run ". */
static void begin_text(const struct facts *facts, struct finding *finding, const char *title,
                       const struct cause *cause)
{
    text_printf(&finding->text, "%s: ", title);
    text_add_printable(&finding->text, cause->program);
    text_printf(&finding->text, "%s spent %.0f%% of the run ",
                cause->t_ns < cause->all_ns / 4 * 3 ? " and others" : "",
                100 * share_of(facts, cause->all_ns));
}

#define BUSIEST_FUNCTION_SHARE 0.2 /* of the stacks */

/* With stacks: the user's own function if one stands out, or else any with a name. Stacks are
 * summed over the job, so they speak only for the program that used the most CPU time. */
static void name_function(const struct facts *facts, struct finding *finding)
{
    const char *busiest =
        json_get_text(cJSON_GetArrayItem(json_get(facts->run->summary, "programs"), 0), "name");
    const char *program = json_get_text(finding->evidence, "program");
    if (busiest && program && strncmp(busiest, program, strlen(program)) != 0) {
        return;
    }
    static const char *const lists[][2] = {{"user_functions", "own_ns"}, {"functions", "self_ns"}};
    const cJSON *profile = json_get(facts->run->summary, "profile");
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
        const cJSON *top = cJSON_GetArrayItem(json_get(profile, lists[i][0]), 0);
        const char *function = json_get_text(top, "function");
        const char *file = json_get_text(top, "file");
        const char *library = json_get_text(top, "shlib_name");
        if (function && library &&
            (double)amount_get(top, lists[i][1]) >=
                BUSIEST_FUNCTION_SHARE * (double)facts->work.sampled_ns) {
            struct text place = {0};
            frame_print_place(&place, file ? file : library, amount_get(top, "first_line"));
            text_add(&finding->text, "\nThe busiest code was ");
            text_add_printable(&finding->text, strcmp(function, "<module>") == 0
                                                   ? "a script's top level"
                                                   : function);
            text_add(&finding->text, " (");
            text_add_printable(&finding->text, text_string(&place));
            text_add(&finding->text, ")");
            text_free(&place);
            json_set(finding->evidence, "function", json_text(function));
            return;
        }
    }
}

static bool report_plain_cause(const struct facts *facts, struct finding *finding,
                               const struct cause *cause, struct bounds bounds, const char *title,
                               const char *doing, const char *remedy)
{
    if (!weigh(facts, finding, cause, bounds)) {
        return false;
    }
    begin_text(facts, finding, title, cause);
    text_add(&finding->text, doing);
    text_add(&finding->remedy, remedy);
    return true;
}

bool check_small_io(const struct facts *facts, struct finding *finding)
{
    struct cause cause = cause_decode(facts->run->summary, CAUSE_SMALL_IO);
    if (cause.count == 0 ||
        !report_plain_cause(facts, finding, &cause, BOUNDS(small_io), "Small I/O",
                            "on reads or writes of about ",
                            "Read and write through a buffer of 64 KiB or more, and do not flush "
                            "each line")) {
        return false;
    }
    text_add(&finding->text, human_bytes((double)u64_max(cause.bytes / cause.count, 1)).text);
    finding_note(finding, "calls", cause.count);
    finding_note(finding, "bytes", cause.bytes);
    name_function(facts, finding);
    return true;
}

bool check_many_files(const struct facts *facts, struct finding *finding)
{
    struct cause cause = cause_decode(facts->run->summary, CAUSE_MANY_FILES);
    if (!report_plain_cause(
            facts, finding, &cause, BOUNDS(many_files), "Many files",
            "opening, listing or deleting files",
            "Keep the data in a few large files, such as an archive or a database")) {
        return false;
    }
    name_function(facts, finding);
    return true;
}

/* Syncs after this much writing wait for the data, and fewer of them would take as long. */
#define SYNCED_BYTES_PER_S (64 * ONE_MIB)

bool check_sync_wait(const struct facts *facts, struct finding *finding)
{
    struct cause cause = cause_decode(facts->run->summary, CAUSE_SYNC);
    if ((double)cause.bytes > SYNCED_BYTES_PER_S * (double)cause.t_ns / ONE_SECOND ||
        !report_plain_cause(facts, finding, &cause, BOUNDS(sync_wait), "Syncing",
                            "on syncs, which wait for writes to reach the disk",
                            "Call fsync less often; in a database, put many rows in one "
                            "transaction")) {
        return false;
    }
    name_function(facts, finding);
    return true;
}

/* Memory that is taken once and kept has to be faulted in. */
#define FAULTED_TIMES_PEAK 4

bool check_kernel_time(const struct facts *facts, struct finding *finding)
{
    static const struct {
        enum cause_id id;
        const char *reason, *doing, *remedy;
    } kinds[] = {{CAUSE_PAGE_FAULTS, "page_faults", "on page faults, to get fresh memory",
                  "Reuse large buffers and arrays, in place of making new ones in a loop"},
                 {CAUSE_PROCESS_STARTS, "process_starts", "starting very short processes",
                  "Give each command many items at once, or do the loop inside one program"},
                 {CAUSE_SWITCHES, "switches", "switching between threads or processes",
                  "Hand work over in larger batches, or use fewer threads"}};
    size_t worst = 0;
    struct cause cause = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        struct cause kind = cause_decode(facts->run->summary, kinds[i].id);
        bool is_needed = kinds[i].id == CAUSE_PAGE_FAULTS &&
                         (double)kind.count * 4096 + (double)kind.bytes <
                             FAULTED_TIMES_PEAK * (double)facts->needs.memory_high_bytes;
        if (!is_needed && kind.all_ns > cause.all_ns) {
            cause = kind;
            worst = i;
        }
    }
    if (!report_plain_cause(facts, finding, &cause, BOUNDS(kernel_time), "Kernel time",
                            kinds[worst].doing, kinds[worst].remedy)) {
        return false;
    }
    json_set(finding->evidence, "reason", json_text(kinds[worst].reason));
    if (kinds[worst].id != CAUSE_PROCESS_STARTS) {
        name_function(facts, finding);
    }
    return true;
}

/* JVMs that run side by side each lose their own share. A heap that ran out is heap_limit's. */
bool check_garbage_collection(const struct facts *facts, struct finding *finding)
{
    const cJSON *part = json_get(json_get(facts->run->summary, "usage"), "heap");
    const struct heap *heap = &facts->needs.memory.heap;
    double awake_ns = (double)facts->activity.awake_ns;
    struct cause cause = {.program = "java"};
    cause.t_ns = cause.all_ns =
        u64_of_real((double)amount_get(part, "collector_ns") * awake_ns /
                    (double)u64_max(facts->activity.awake_ns, amount_get(part, "runtime_ns")));
    if (!heap->runtime || (heap->is_full && facts->needs.cut_short == CUT_SHORT_FAILED) ||
        !report_plain_cause(facts, finding, &cause, BOUNDS(garbage_collection),
                            "Garbage collection", "collecting, in a heap of ", "")) {
        return false;
    }
    text_add(&finding->text, human_bytes((double)heap->max_bytes).text);
    if (heap->is_full) {
        struct finding limit = {.evidence = finding->evidence};
        check_heap_limit(facts, &limit);
        text_add(&finding->remedy, text_string(&limit.remedy));
        text_free(&limit.text);
        text_free(&limit.remedy);
    } else {
        text_add(&finding->remedy,
                 "Make fewer objects, or start with a larger heap (-Xms and -Xmx)");
    }
    finding_note(finding, "heap_bytes", heap->max_bytes);
    return true;
}

bool check_network_wait(const struct facts *facts, struct finding *finding)
{
    struct cause cause = cause_decode(facts->run->summary, CAUSE_NETWORK);
    /* Ranks wait for each other, and a job waits for its GPU while it loads the next batch. */
    return !facts->is_rank && facts->needs.local_tasks <= 1 &&
           facts->activity.gpu_wait_ns < cause.all_ns / 2 &&
           report_plain_cause(facts, finding, &cause, BOUNDS(network_wait), "Network",
                              "waiting for data to arrive",
                              "Fetch the data once, before the job, and keep a copy; or fetch "
                              "several parts at once");
}

#define SLOW_START_NS (10 * ONE_SECOND) /* for a warning */

/* Stacks also show the imports that load no library. */
bool check_slow_start(const struct facts *facts, struct finding *finding)
{
    struct cause cause = cause_decode(facts->run->summary, CAUSE_LOADING);
    const cJSON *imports = json_get(json_get(facts->run->summary, "profile"), "imports");
    const char *module = json_get_text(imports, "slowest");
    uint64_t import_ns = u64_of_real((double)amount_get(imports, "total_ns") /
                                     (double)u64_max(facts->cpu_ns, facts->activity.awake_ns) *
                                     (double)facts->activity.awake_ns);
    if (import_ns > cause.all_ns) {
        cause.t_ns = cause.all_ns = import_ns;
        if (!*cause.program) {
            strcpy(cause.program, "Python");
        }
    }
    if (!report_plain_cause(facts, finding, &cause, BOUNDS(slow_start), "Slow start",
                            "loading modules and libraries",
                            cause.count > 2
                                ? "Start it once for many inputs, and import only what it uses"
                                : "Import only what it uses, or give each run more work")) {
        return false;
    }
    if (module) {
        text_add(&finding->text, "\nThe slowest import was ");
        text_add_printable(&finding->text, module);
        json_set(finding->evidence, "import", json_text(module));
    }
    if ((double)cause.all_ns < SLOW_START_NS) {
        finding->severity = SEVERITY_NOTE;
    }
    return true;
}

#define LONE_BUSY_SHARE 0.75 /* of the granted CPUs, at most */

/* Whether one program left CPUs idle for long enough. Its cost is the part that they could save. */
static bool weigh_lone_program(const struct facts *facts, struct finding *finding,
                               struct cause *cause, struct bounds bounds, double *cpus)
{
    *cpus = facts->efficiency.cpu.granted / (double)u64_max(facts->efficiency.recorded_ns, 1);
    if (facts->allocation.requested_cpus > 0 && (double)facts->allocation.requested_cpus < *cpus) {
        *cpus = (double)facts->allocation.requested_cpus;
    }
    double busy = (double)cause->count / (double)u64_max(cause->t_ns, 1);
    cause->all_ns = cause->t_ns;
    if (*cpus < 1.99 || busy > LONE_BUSY_SHARE * *cpus || facts->needs.local_tasks > 1 ||
        !weigh(facts, finding, cause, bounds) || !rule_can_judge(facts, finding)) {
        return false;
    }
    finding->cost_ns = u64_of_real((double)cause->t_ns * (1 - busy / *cpus));
    json_set(finding->evidence, "granted_cpus", json_real(*cpus));
    json_set(finding->evidence, "busy_cpus", json_real(busy));
    return true;
}

bool check_bottleneck(const struct facts *facts, struct finding *finding)
{
    struct cause cause = cause_decode(facts->run->summary, CAUSE_BOTTLENECK);
    double cpus;
    /* The process that drives a busy GPU spins while it waits for it. */
    if (facts->gpus.work_ns > (double)facts->activity.awake_ns / 2 ||
        (facts->allocation.gpus > 0 && !facts->activity.sees_gpus) ||
        !weigh_lone_program(facts, finding, &cause, BOUNDS(bottleneck), &cpus)) {
        return false;
    }
    text_add(&finding->text, "Bottleneck: one ");
    text_add_printable(&finding->text, cause.program);
    text_printf(&finding->text, " process was flat out for %.0f%% of the run, while others waited",
                100 * share_of(facts, cause.t_ns));
    name_function(facts, finding);
    text_printf(&finding->remedy,
                "Give that stage more workers or threads, to use the job's %.0f CPUs; failing "
                "that, request fewer",
                cpus);
    return true;
}

/* The other steps take this share of the run, and use this share of the CPUs. */
#define PARALLEL_SHARE 0.05
#define PARALLEL_BUSY_SHARE 0.5

bool check_serial_phase(const struct facts *facts, struct finding *finding)
{
    struct cause cause = cause_decode(facts->run->summary, CAUSE_SERIAL);
    struct cause parallel = cause_decode(facts->run->summary, CAUSE_PARALLEL);
    double cpus;
    if (facts->allocation.gpus > 0 || facts->activity.sees_gpus ||
        share_of(facts, parallel.all_ns) < PARALLEL_SHARE ||
        !weigh_lone_program(facts, finding, &cause, BOUNDS(serial_phase), &cpus) ||
        (double)parallel.count < PARALLEL_BUSY_SHARE * cpus * (double)parallel.t_ns) {
        return false;
    }
    begin_text(facts, finding, "Serial step", &cause);
    text_printf(&finding->text, "on one of the %.0f CPUs", cpus);
    name_function(facts, finding);
    text_add(
        &finding->remedy,
        strcmp(cause.program, parallel.program) == 0
            ? "Make that part of it parallel too, or request fewer CPUs"
            : "Give it threads if it can use them, or run it as a job of its own with one CPU");
    return true;
}
