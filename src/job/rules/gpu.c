/* Findings about GPUs. */
#include "rule.h"

#include "timem/base/wording.h"

#include <inttypes.h>

#define GPU_START_NS ONE_MINUTE /* for a warning */

/* A GPU program spends its first while on loading and compiling. */
static bool can_judge(const struct facts *facts, struct finding *finding)
{
    if (facts->gpus.seen == 0 || !rule_can_judge(facts, finding)) {
        return false;
    }
    if ((double)facts->needs.wall_ns < GPU_START_NS) {
        finding->severity = SEVERITY_NOTE;
    }
    finding_note(finding, "t_ns", facts->needs.wall_ns);
    return true;
}

static double percent(double share)
{
    return share < 1 ? 100 * share : 100;
}

bool check_gpu_unused(const struct facts *facts, struct finding *finding)
{
    const struct gpu_facts *gpus = &facts->gpus;
    uint64_t needed = gpus->working + gpus->unknown;
    if (gpus->granted <= needed || !can_judge(facts, finding)) {
        return false;
    }
    uint64_t unused = gpus->granted - needed;
    text_printf(&finding->text, "Unused GPU%s: the job gave no work to ", plural(unused));
    if (gpus->granted == 1) {
        text_add(&finding->text, "the GPU that it was granted");
    } else {
        text_printf(&finding->text, "%" PRIu64 " of %" PRIu64 " granted GPUs", unused,
                    gpus->granted);
    }
    if (needed == 0) {
        text_add(&finding->remedy,
                 "Check that the program is built for a GPU and told to use it, or request none");
    } else {
        text_add(&finding->remedy, "Request");
        request_print_parts(&finding->remedy, &facts->needs, REQUEST_GPUS);
        text_printf(&finding->remedy, ", or %s",
                    facts->needs.tasks > 1 ? "give each rank a GPU of its own"
                                           : "tell the program to use them all");
    }
    /* Those that the command could not see may be for another. */
    if (gpus->seen < gpus->granted && needed == gpus->seen) {
        finding->severity = SEVERITY_NOTE;
    }
    finding_note(finding, "unused_gpus", unused);
    finding_note(finding, "granted_gpus", gpus->granted);
    return true;
}

static void print_some(struct text *out, uint64_t count, const struct gpu_facts *gpus)
{
    uint64_t in_use = gpus->working + gpus->unknown;
    if (in_use == 1) {
        text_add(out, "Underused GPU: it");
    } else {
        text_printf(out, "Underused GPU%s: %" PRIu64 " of the %" PRIu64 " in use", plural(count),
                    count, in_use);
    }
}

bool check_gpu_underused(const struct facts *facts, struct finding *finding)
{
    const struct gpu_facts *gpus = &facts->gpus;
    /* Without a grant, a GPU that may not be the job's is no concern of it. */
    if (gpus->slack + gpus->hollow == 0 || (gpus->unknown > 0 && gpus->granted < gpus->seen) ||
        !can_judge(facts, finding)) {
        return false;
    }
    if (gpus->slack > 0) {
        print_some(&finding->text, gpus->slack, gpus);
        bool is_tiny = gpus->busiest_slack < 0.01;
        text_printf(&finding->text, " worked for %s%.0f%% of the time",
                    is_tiny           ? "under "
                    : gpus->slack > 1 ? "at most "
                                      : "",
                    is_tiny ? 1 : percent(gpus->busiest_slack));
        text_add(&finding->remedy, "See what the CPUs do meanwhile (--profile): often they load "
                                   "data. Or give that part a job without a GPU");
        if (gpus->busiest_slack > THRESHOLD(gpu_underused, busy_below)) {
            finding->severity = SEVERITY_NOTE;
        }
    } else {
        print_some(&finding->text, gpus->hollow, gpus);
        text_printf(&finding->text,
                    " looked %.0f%% busy, but on average only %.1f%% of the multiprocessors worked",
                    percent(gpus->hollow_busy), percent(gpus->hollow_sm));
        text_add(&finding->remedy,
                 "Give it larger batches or problems, or request a smaller GPU or a part of one");
        json_set(finding->evidence, "sm_share", json_real(gpus->hollow_sm));
    }
    finding_note(finding, "gpus", gpus->slack > 0 ? gpus->slack : gpus->hollow);
    json_set(finding->evidence, "busy_share",
             json_real(gpus->slack > 0 ? gpus->busiest_slack : gpus->hollow_busy));
    return true;
}

bool check_gpu_shared(const struct facts *facts, struct finding *finding)
{
    const struct gpu_facts *gpus = &facts->gpus;
    if (gpus->crowd == 0 || !can_judge(facts, finding)) {
        return false;
    }
    text_printf(&finding->text, "Shared GPU: %" PRIu64 " ranks used the same one%s", gpus->crowd,
                gpus->crowded_host ? " on " : "");
    text_add_printable(&finding->text, gpus->crowded_host ? gpus->crowded_host : "");
    text_printf(&finding->text, ", while %" PRIu64 " other%s did no work", gpus->spare,
                plural(gpus->spare));
    const struct syntax *syntax = syntax_of(&facts->needs);
    text_add(&finding->remedy, "Give each rank its own: ");
    if (syntax->step_command) {
        text_printf(&finding->remedy, "%s %s, or ", syntax->step_command, syntax->gpu_for_each);
    }
    text_add(&finding->remedy, "set CUDA_VISIBLE_DEVICES to its number on the node");
    finding_note(finding, "ranks_on_one", gpus->crowd);
    finding_note(finding, "unused_gpus", gpus->spare);
    return true;
}

#define GPU_SLOWED_SHARE 0.1
#define GPU_CAPPED_SHARE 0.5

bool check_gpu_throttled(const struct facts *facts, struct finding *finding)
{
    const struct gpu_facts *gpus = &facts->gpus;
    bool is_fault = gpus->slowed >= GPU_SLOWED_SHARE;
    if ((double)facts->needs.wall_ns < RUN_MIN_NS ||
        (!is_fault && gpus->capped < GPU_CAPPED_SHARE)) {
        return false;
    }
    double share = is_fault ? gpus->slowed : gpus->capped;
    text_printf(&finding->text, "Throttled GPU: %s held its clocks down for %.0f%% of the time",
                is_fault ? "heat or its power supply" : "its power limit", percent(share));
    text_add(&finding->remedy,
             is_fault ? "Try another node, and tell the administrators about this one"
                      : "That is usual for heavy work, but timings may differ from node to node");
    finding->severity = is_fault ? finding->severity : SEVERITY_NOTE;
    json_set(finding->evidence, "throttled_share", json_real(share));
    finding_note(finding, "t_ns", facts->needs.wall_ns);
    return true;
}
