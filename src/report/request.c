/* What to request from the scheduler next time, and why. */
#include "parts.h"

#include "timem/base/clock.h"
#include "timem/base/wording.h"

#include <inttypes.h>

static void add_memory(struct document *document, const struct needs *needs)
{
    static const char *const bases[] = {
        [BASIS_PSS] = "shared pages counted once",
        [BASIS_RSS] = "from the largest process to the sum of all",
        [BASIS_LARGEST_PROCESS] = "only the largest process: no sample has the job's total"};
    struct human low = human_bytes((double)needs->memory_low_bytes);
    struct human high = human_bytes((double)needs->memory_high_bytes);
    bool range = needs->memory_low_bytes > 0 &&
                 needs->memory_high_bytes - needs->memory_low_bytes >
                     u64_max(needs->memory_high_bytes / 20, NEEDS_MEMORY_STEP / 4);
    document_line(document, "Memory", "%s%s%s (%s)", range ? low.text : "", range ? " to " : "",
                  high.text,
                  needs->basis == BASIS_RSS && !range ? "peak RSS" : bases[needs->basis]);
    if (needs->exceeded_limit_bytes > needs->memory_high_bytes) {
        document_say(document, "; raised to the cgroup's limit of %s",
                     human_bytes((double)needs->exceeded_limit_bytes).text);
    }
    document_say(document, ", plus %d%%", NEEDS_MEMORY_HEADROOM_PERCENT);
}

static void add_gpus(struct document *document, const struct needs *needs)
{
    if (needs->gpus > 0 && needs->gpu_memory_bytes > 0) {
        document_line(document, "GPUs", "%" PRIu64 ", with at least %s of memory%s", needs->gpus,
                      human_bytes((double)needs->gpu_memory_bytes).text,
                      needs->gpus > 1 ? " each" : "");
    } else if (needs->knows_gpus) {
        document_line(document, "GPUs", "%" PRIu64 " (%s)", needs->gpus,
                      needs->gpus > 0 ? "those that were busy" : "it used none");
    } else if (needs->overlooks_gpus) {
        document_line(document, "GPUs", "not measured: record with --gpu to see how many it needs");
    }
}

static bool is_notable(uint64_t bytes, const struct needs *needs)
{
    return bytes >= u64_max(NEEDS_MEMORY_STEP, needs->memory_high_bytes / 10);
}

static void add_outside_rss(struct document *document, const struct needs *needs)
{
    const struct {
        uint64_t bytes;
        const char *what;
    } parts[] = {{needs->hugetlb_bytes, "huge pages"}, {needs->page_table_bytes, "page tables"}};
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        if (is_notable(parts[i].bytes, needs)) {
            document_line(document, NULL, "That includes %s of %s, which RSS leaves out.",
                          human_bytes((double)parts[i].bytes).text, parts[i].what);
        }
    }
}

static void add_memory_caveats(struct document *document, const struct needs *needs)
{
    static const char *const tmpfs_uses[] = {
        [TMPFS_COUNTED] = " outside any process: the request includes that",
        [TMPFS_LEFT_OUT] = " outside any process: if that is this job's, add it to --mem",
        [TMPFS_MAY_BE_COUNTED] = ": the request has only the part that processes mapped"};
    uint64_t explained = needs->memory_low_bytes + needs->lazy_bytes + needs->mapped_file_bytes +
                         (needs->tmpfs_use == TMPFS_COUNTED ? needs->tmpfs_bytes : 0);
    add_outside_rss(document, needs);
    if (needs->basis == BASIS_RSS &&
        needs->memory_high_bytes > explained / 2 * 3 + 2 * NEEDS_MEMORY_STEP) {
        document_line(document, NULL,
                      "RSS counts a shared page in every process: --pss narrows the range.");
    }
    if (needs->memory_high_bytes + needs->unseen_bytes >
        needs_memory_request(needs) + NEEDS_MEMORY_STEP) {
        document_line(document, NULL,
                      "Some processes ended between samples. If they ran side by side, they took "
                      "%s more: raise -f.",
                      human_bytes((double)needs->unseen_bytes).text);
    } else if (needs->few_samples && needs->basis != BASIS_LARGEST_PROCESS) {
        document_line(document, NULL,
                      "With so few samples, the peak may have been missed: raise -f.");
    }
    if (is_notable(needs->tmpfs_bytes, needs)) {
        document_line(document, NULL, "The cgroup's tmpfs and shared memory grew by %s%s.",
                      human_bytes((double)needs->tmpfs_bytes).text, tmpfs_uses[needs->tmpfs_use]);
    }
    if (needs->mapped_file_bytes >= u64_max(NEEDS_MEMORY_STEP, needs->memory_low_bytes / 4)) {
        document_line(document, NULL,
                      "The job had %s of files mapped, which the kernel can drop and reread: it "
                      "may need less.",
                      human_bytes((double)needs->mapped_file_bytes).text);
    }
    if (is_notable(needs->lazy_bytes, needs)) {
        document_line(document, NULL, "%s %s been given back lazily (MADV_FREE): %s.",
                      human_bytes((double)needs->lazy_bytes).text,
                      needs->basis == BASIS_PSS ? "had" : "may have",
                      needs->basis == BASIS_PSS ? "the job may need less"
                                                : "use --pss to find out");
    }
}

static void add_caveats(struct document *document, const struct needs *needs)
{
    static const char *const endings[] = {
        [CUT_SHORT_FAILED] = "The command failed: a full run may need more.",
        [CUT_SHORT_INCOMPLETE] = "The recording is incomplete: a full run may need more.",
        [CUT_SHORT_SIGNAL] = "A signal cut the run short: a full one may need more.",
        [CUT_SHORT_OOM] = "Memory ran out: how much more a full run needs is not known."};
    if (needs->cut_short != CUT_SHORT_NO) {
        document_line(document, NULL, "%s", endings[needs->cut_short]);
    }
    if (needs->windowed) {
        document_line(document, NULL, "This covers only the window, not the whole run.");
    }
    if (needs->launcher && needs->launcher_ns >= NS_PER_S) {
        document_line(document, NULL, "This leaves out whatever %s ran elsewhere, for %s.",
                      needs->launcher->name, human_duration((double)needs->launcher_ns).text);
    }
    add_memory_caveats(document, needs);
    if (needs->too_few_cpus > 0) {
        document_line(document, NULL,
                      "This node has only %" PRIu64 " CPU%s: use a larger one, or fewer threads.",
                      needs->too_few_cpus, plural(needs->too_few_cpus));
    }
}

void report_add_needs(struct document *document, const struct needs *needs, const char *scope)
{
    document_start_part(document, PART_REQUEST);
    if (needs->is_attached) {
        document_line(document, NULL,
                      "No request: timem saw only a part of the run, and the rest may need more.");
    }
    if (!needs_allow_request(needs)) {
        return;
    }
    struct text flags = {0};
    needs_print_memory_flag(&flags, needs);
    needs_print_cpu_flags(&flags, needs);
    if (needs->gpus > 0) {
        text_printf(&flags, " --gpus-per-node=%" PRIu64, needs->gpus);
    }
    needs_print_time_flag(&flags, needs);
    text_printf(&document_add(document, BLOCK_REQUEST, "Request")->label, "%s%s",
                needs->cut_short == CUT_SHORT_NO ? "" : " at least", scope);
    document_say(document, "%s", text_string(&flags) + (flags.length > 0));
    document->failed |= flags.failed;
    text_free(&flags);

    if (needs->memory_high_bytes > 0) {
        add_memory(document, needs);
    }
    if (needs->cpus > 0) {
        document_line(document, "CPUs", "%" PRIu64 "%s (%s)", needs->cpus,
                      needs->tasks > 1 ? " for each rank" : "",
                      needs->starved ? "one for each busy thread, as they waited long for a CPU"
                      : needs->cpus_from_mean ? "from the mean over the run"
                                              : "the fewest that slow the run by at most 10%");
    }
    add_gpus(document, needs);
    if (needs->wall_ns > 0) {
        document_line(document, "Time", "%s, plus %d%%",
                      human_duration((double)needs->wall_ns).text, NEEDS_TIME_HEADROOM_PERCENT);
    }
    add_caveats(document, needs);
}

void report_add_request(struct document *document, const struct whole_job *job)
{
    struct needs needs = job->facts.needs;
    if (!job_is_lone_run(job)) {
        report_add_needs(document, &needs,
                         job->node_count > 0 ? " (memory per node)" : " (memory per rank)");
    } else if (!job->view.is_window) {
        bool is_rank = job_is_rank(&job->view.job) && needs.local_tasks == 0;
        needs.tasks = is_rank ? 0 : needs.tasks;
        report_add_needs(document, &needs, is_rank ? " for this rank alone" : "");
    }
}
