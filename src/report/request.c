/* What to request from the scheduler next time, and why. */
#include "parts.h"

#include "timem/base/clock.h"
#include "timem/base/wording.h"

#include <inttypes.h>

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
    report_add_memory_notes(document, needs);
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
        report_add_memory_need(document, needs);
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

void report_add_request(struct document *document, const struct job *job)
{
    struct needs needs = job->facts.needs;
    if (!job_is_lone_run(job)) {
        report_add_needs(document, &needs,
                         job->node_count > 0 ? " (memory per node)" : " (memory per rank)");
    } else if (!job->view.is_window) {
        bool is_rank = job_identity_is_rank(&job->view.job) && needs.local_tasks == 0;
        needs.tasks = is_rank ? 0 : needs.tasks;
        report_add_needs(document, &needs, is_rank ? " for this rank alone" : "");
    }
}
