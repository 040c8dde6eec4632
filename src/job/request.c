/* Turns needs into the options of a request. */
#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/base/wording.h"
#include "timem/job/needs.h"

#include <inttypes.h>

#define MIB (UINT64_C(1) << 20)
#define MINUTE_S 60

static uint64_t with_headroom(uint64_t value, uint64_t percent, uint64_t step)
{
    uint64_t padded = value + value / 100 * percent;
    return (padded + step - 1) / step * step;
}

uint64_t needs_memory_request(const struct needs *needs)
{
    return with_headroom(u64_max(needs->memory_high_bytes, needs->exceeded_limit_bytes),
                         NEEDS_MEMORY_HEADROOM_PERCENT, NEEDS_MEMORY_STEP);
}

/* Schedulers count in minutes. */
static uint64_t time_request_s(const struct needs *needs)
{
    return with_headroom(needs->wall_ns, NEEDS_TIME_HEADROOM_PERCENT, MINUTE_S * NS_PER_S) /
           NS_PER_S;
}

bool needs_allow_request(const struct needs *needs)
{
    return !needs->is_launcher_only && !needs->is_attached &&
           (needs->memory_high_bytes > 0 || needs->cpus > 0 || needs->wall_ns > 0);
}

void needs_print_memory_flag(struct text *out, const struct needs *needs)
{
    uint64_t mib = needs_memory_request(needs) / MIB;
    if (mib > 0) {
        text_printf(out, " --mem=%" PRIu64 "%c", mib % 1024 ? mib : mib / 1024,
                    mib % 1024 ? 'M' : 'G');
    }
}

void needs_print_cpu_flags(struct text *out, const struct needs *needs)
{
    if (needs->tasks > 1) {
        text_printf(out, " --ntasks=%" PRIu64, needs->tasks);
    }
    if (needs->cpus > 0) {
        text_printf(out, " --cpus-per-task=%" PRIu64, needs->cpus);
    }
}

void needs_print_time_flag(struct text *out, const struct needs *needs)
{
    uint64_t minutes = time_request_s(needs) / MINUTE_S;
    if (minutes > 0) {
        text_add(out, " --time=");
        if (minutes / 60 >= 24) {
            text_printf(out, "%" PRIu64 "-", minutes / 60 / 24);
        }
        text_printf(out, "%02" PRIu64 ":%02" PRIu64 ":00", minutes / 60 % 24, minutes % 60);
    }
}

static void print_memory(struct text *out, const struct needs *needs)
{
    static const char *const bases[] = {[BASIS_PSS] = "shared pages counted once",
                                        [BASIS_RSS] = "largest process to sum of RSS",
                                        [BASIS_LARGEST_PROCESS] =
                                            "the largest process alone: no sum was sampled"};
    struct human low = human_bytes((double)needs->memory_low_bytes);
    struct human high = human_bytes((double)needs->memory_high_bytes);
    bool range = needs->memory_low_bytes > 0 &&
                 needs->memory_high_bytes - needs->memory_low_bytes >
                     u64_max(needs->memory_high_bytes / 20, NEEDS_MEMORY_STEP / 4);
    text_printf(out, "    Memory  %s%s%s (%s)", range ? low.text : "", range ? " to " : "",
                high.text, needs->basis == BASIS_RSS && !range ? "peak RSS" : bases[needs->basis]);
    if (needs->exceeded_limit_bytes > needs->memory_high_bytes) {
        text_printf(out, "; raised to the cgroup's limit of %s",
                    human_bytes((double)needs->exceeded_limit_bytes).text);
    }
    text_printf(out, ", plus %d%%\n", NEEDS_MEMORY_HEADROOM_PERCENT);
}

static void print_gpus(struct text *out, const struct needs *needs)
{
    if (needs->gpus > 0 && needs->gpu_memory_bytes > 0) {
        text_printf(out, "    GPUs    %" PRIu64 ", with at least %s of memory%s\n", needs->gpus,
                    human_bytes((double)needs->gpu_memory_bytes).text,
                    needs->gpus > 1 ? " each" : "");
    } else if (needs->knows_gpus) {
        text_printf(out, "    GPUs    %" PRIu64 " (%s)\n", needs->gpus,
                    needs->gpus > 0 ? "those that were busy" : "it used none");
    } else if (needs->overlooks_gpus) {
        text_add(out, "    GPUs    not measured: record with --gpu to see how many it needs\n");
    }
}

static bool is_notable(uint64_t bytes, const struct needs *needs)
{
    return bytes >= u64_max(NEEDS_MEMORY_STEP, needs->memory_high_bytes / 10);
}

static void print_outside_rss(struct text *out, const struct needs *needs)
{
    const struct {
        uint64_t bytes;
        const char *what;
    } parts[] = {{needs->hugetlb_bytes, "huge pages"}, {needs->page_table_bytes, "page tables"}};
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        if (is_notable(parts[i].bytes, needs)) {
            text_printf(out, "    That includes %s of %s, which RSS leaves out.\n",
                        human_bytes((double)parts[i].bytes).text, parts[i].what);
        }
    }
}

static void print_memory_caveats(struct text *out, const struct needs *needs)
{
    static const char *const tmpfs_uses[] = {
        [TMPFS_COUNTED] = " outside any process: the request includes that",
        [TMPFS_LEFT_OUT] = " outside any process: if that is this job's, add it to --mem",
        [TMPFS_MAY_BE_COUNTED] = ": the request has only the part that processes mapped"};
    uint64_t explained = needs->memory_low_bytes + needs->lazy_bytes + needs->mapped_file_bytes +
                         (needs->tmpfs_use == TMPFS_COUNTED ? needs->tmpfs_bytes : 0);
    print_outside_rss(out, needs);
    if (needs->basis == BASIS_RSS &&
        needs->memory_high_bytes > explained / 2 * 3 + 2 * NEEDS_MEMORY_STEP) {
        text_add(out, "    RSS counts a shared page in every process: --pss narrows the range.\n");
    }
    if (needs->memory_high_bytes + needs->unseen_bytes >
        needs_memory_request(needs) + NEEDS_MEMORY_STEP) {
        text_printf(out,
                    "    Processes that no sample saw add up to %s if they ran side by side: "
                    "raise -f.\n",
                    human_bytes((double)needs->unseen_bytes).text);
    } else if (needs->few_samples && needs->basis != BASIS_LARGEST_PROCESS) {
        text_add(out, "    So few samples can miss processes that ran side by side: raise -f.\n");
    }
    if (is_notable(needs->tmpfs_bytes, needs)) {
        text_printf(out, "    The cgroup's tmpfs and shared memory grew by %s%s.\n",
                    human_bytes((double)needs->tmpfs_bytes).text, tmpfs_uses[needs->tmpfs_use]);
    }
    if (needs->mapped_file_bytes >= u64_max(NEEDS_MEMORY_STEP, needs->memory_low_bytes / 4)) {
        text_printf(out,
                    "    The job had %s of files mapped, which the kernel can drop and reread: "
                    "less may do.\n",
                    human_bytes((double)needs->mapped_file_bytes).text);
    }
    if (is_notable(needs->lazy_bytes, needs)) {
        text_printf(out, "    %s %s been given back lazily (MADV_FREE): %s.\n",
                    human_bytes((double)needs->lazy_bytes).text,
                    needs->basis == BASIS_PSS ? "had" : "may have",
                    needs->basis == BASIS_PSS ? "less may do" : "--pss tells");
    }
}

static void print_caveats(struct text *out, const struct needs *needs)
{
    static const char *const endings[] = {
        [CUT_SHORT_FAILED] = "The command failed: a full run may need more.",
        [CUT_SHORT_INCOMPLETE] = "The recording is incomplete: a full run may need more.",
        [CUT_SHORT_SIGNAL] = "A signal cut the run short: a full one may need more.",
        [CUT_SHORT_OOM] = "Memory ran out: how much more a full run needs is not known."};
    if (needs->cut_short != CUT_SHORT_NO) {
        text_printf(out, "    %s\n", endings[needs->cut_short]);
    }
    if (needs->windowed) {
        text_add(out, "    This covers only the window, not the whole run.\n");
    }
    if (needs->launcher && needs->launcher_ns >= NS_PER_S) {
        text_printf(out, "    This leaves out whatever %s ran elsewhere, for %s.\n",
                    needs->launcher->name, human_duration((double)needs->launcher_ns).text);
    }
    print_memory_caveats(out, needs);
    if (needs->too_few_cpus > 0) {
        text_printf(
            out, "    This node has only %" PRIu64 " CPU%s: use a larger one, or fewer threads.\n",
            needs->too_few_cpus, plural(needs->too_few_cpus));
    }
}

void needs_print_advice(struct text *out, const struct needs *needs, const char *scope)
{
    if (needs->is_attached) {
        text_add(out,
                 "No request: timem saw only a part of the run, and the rest may need more.\n");
    }
    if (!needs_allow_request(needs)) {
        return;
    }
    text_printf(out, "Request%s%s:", needs->cut_short == CUT_SHORT_NO ? "" : " at least", scope);
    needs_print_memory_flag(out, needs);
    needs_print_cpu_flags(out, needs);
    if (needs->gpus > 0) {
        text_printf(out, " --gpus-per-node=%" PRIu64, needs->gpus);
    }
    needs_print_time_flag(out, needs);
    text_add(out, "\n");
    if (needs->memory_high_bytes > 0) {
        print_memory(out, needs);
    }
    if (needs->cpus > 0) {
        text_printf(out, "    CPUs    %" PRIu64 "%s (%s)\n", needs->cpus,
                    needs->tasks > 1 ? " for each rank" : "",
                    needs->starved ? "the threads that wanted to run: they waited long for a CPU"
                    : needs->cpus_from_mean ? "from the mean over the run"
                                            : "the fewest that slow the run by at most 10%");
    }
    print_gpus(out, needs);
    if (needs->wall_ns > 0) {
        text_printf(out, "    Time    %s, plus %d%%\n", human_duration((double)needs->wall_ns).text,
                    NEEDS_TIME_HEADROOM_PERCENT);
    }
    print_caveats(out, needs);
}

static void set_amount(cJSON *advice, const char *key, uint64_t amount)
{
    json_set(advice, key, json_u64(amount > 0 ? amount : VALUE_UNKNOWN));
}

cJSON *needs_create_advice(const struct needs *needs)
{
    static const char *const endings[] = {[CUT_SHORT_NO] = NULL,
                                          [CUT_SHORT_FAILED] = "failed",
                                          [CUT_SHORT_INCOMPLETE] = "incomplete",
                                          [CUT_SHORT_SIGNAL] = "signal",
                                          [CUT_SHORT_OOM] = "oom"};
    static const char *const bases[] = {
        [BASIS_PSS] = "pss", [BASIS_RSS] = "rss", [BASIS_LARGEST_PROCESS] = "largest_process"};
    if (!needs_allow_request(needs)) {
        return NULL;
    }
    cJSON *advice = cJSON_CreateObject();
    set_amount(advice, "memory_low_bytes", needs->memory_low_bytes);
    set_amount(advice, "memory_high_bytes", needs->memory_high_bytes);
    set_amount(advice, "memory_bytes", needs_memory_request(needs));
    json_set(advice, "memory_basis",
             json_text(needs->memory_high_bytes > 0 ? bases[needs->basis] : NULL));
    set_amount(advice, "ntasks", needs->tasks);
    set_amount(advice, "cpus", needs->cpus);
    json_set(advice, "gpus", json_u64(needs->knows_gpus ? needs->gpus : VALUE_UNKNOWN));
    set_amount(advice, "gpu_memory_bytes", needs->gpu_memory_bytes);
    set_amount(advice, "time_s", time_request_s(needs));
    json_set(advice, "cut_short", json_text(endings[needs->cut_short]));
    return advice;
}

void needs_print_run_advice(struct text *out, const struct run_view *run)
{
    struct needs needs = needs_of_run(run);
    bool is_rank = job_is_rank(&run->job) && needs.local_tasks == 0;
    needs.tasks = is_rank ? 0 : needs.tasks;
    needs_print_advice(out, &needs, is_rank ? " for this rank alone" : "");
}
