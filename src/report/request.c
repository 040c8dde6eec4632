/* What to request from the scheduler next time, and why. */
#include "parts.h"

#include "timem/base/clock.h"
#include "timem/base/wording.h"
#include "timem/job/request.h"

#include <inttypes.h>
#include <string.h>

#define UNRECORDED_MIN_NS (30 * NS_PER_S) /* less may be the scheduler's own start */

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
        document_line(document, "GPUs",
                      "%snot measured: record with --gpu to see how many it needs",
                      needs->shape.granted.gpus > 0 ? "as granted, but " : "");
    }
    if (request_of(needs).gpus > 0 && needs->shape.granted.gpu_form == GPUS_AS_GRES) {
        document_line(document, NULL,
                      "If the script's --gres names a type of GPU or anything else, keep that.");
    }
}

static void add_time(struct document *document, const struct needs *needs)
{
    const struct shape *shape = &needs->shape;
    struct human wall = human_duration((double)needs->wall_ns);
    if (shape->is_stalled) {
        document_line(document, "Time", "no more than it had, since it stalled");
    } else if (shape->ran_out_of_time) {
        document_line(document, "Time", "the limit of %s, which it reached, plus 50%%",
                      human_duration((double)shape->granted.time_ns).text);
    } else if (request_keeps_time_limit(needs)) {
        document_line(document, "Time", "as granted, since a full run was not seen");
    } else if (needs->wall_ns > 0) {
        document_line(document, "Time", "%s, plus %d%%", wall.text, NEEDS_TIME_HEADROOM_PERCENT);
    }
    if (shape->before_ns >= UNRECORDED_MIN_NS) {
        document_line(document, NULL,
                      "This covers only what was recorded, and the time of the %s before it.",
                      human_duration((double)shape->before_ns).text);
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
    if (needs->shape.granted.has_components) {
        document_line(document, NULL,
                      "The job has several components: keep the other options of each.");
    } else if (request_repeats_grant(needs)) {
        document_line(document, NULL,
                      "What %s ran was not measured, so this asks for no less than was granted.",
                      needs->launcher ? needs->launcher->name : "the script's srun or mpirun");
    } else if (needs->launcher && needs->launcher_ns >= NS_PER_S) {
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
    struct request request = request_of(needs);
    struct text words = {0};
    request_print(&words, &request);
    struct block *block = document_add(document, BLOCK_REQUEST, "Request");
    text_printf(&block->label, "%s%s", needs->cut_short == CUT_SHORT_NO ? "" : " at least", scope);
    /* HTCondor's request has several lines, whose breaks document_say() would escape. */
    for (const char *line = text_string(&words); *line;) {
        size_t length = strcspn(line, "\n");
        document_say(document, "%.*s", (int)length, line);
        text_add(&block->text, line[length] ? "\n" : "");
        line += length + (line[length] == '\n');
    }
    document->failed |= words.failed;
    text_free(&words);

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
    if (request.granted.counts_hyperthreads &&
        (request.wants_cores || request.cpus > needs->cpus)) {
        document_line(document, NULL,
                      "Two CPUs are one core here, and sharing cores would slow it.");
    }
    if (needs->shape.wide_task_cpus > request.cpus && request.syntax->step_command) {
        document_line(document, NULL, "The widest step fits in these, as %s %s%" PRIu64 ".",
                      request.syntax->step_command, request.syntax->task_cpus,
                      needs->shape.wide_task_cpus);
    }
    add_gpus(document, needs);
    add_time(document, needs);
    add_caveats(document, needs);
}

/* Slurm numbers a job's steps from 0, so the highest number shows whether any is missing. */
static bool lacks_steps(const struct job *job)
{
    const struct launches all = job->row.launches;
    uint64_t step = 0;
    for (size_t i = 0; i < all.count; i++) {
        const char *text = all.items[i].runs[0]->job.step;
        if (text && number_parse_u64(text, &step) && step >= all.count && step < INT32_MAX) {
            return true;
        }
    }
    return false;
}

void report_add_request(struct document *document, const struct job *job)
{
    const struct needs *needs = &job->facts.needs;
    if (job_is_lone_run(job) && job->view.is_window) {
        return;
    }
    report_add_needs(document, needs,
                     needs->shape.is_one_rank ? " (if the other ranks need no more)" : "");
    if (needs_allow_request(needs) && findings_find(&job->row.findings, "bottleneck")) {
        document_line(document, NULL, "Keep your CPUs if you can remove the bottleneck.");
    }
    if (needs_allow_request(needs) && lacks_steps(job)) {
        document_line(document, NULL,
                      "This covers only the steps shown: the job had others, which may need more.");
    }
}
