/* Findings about how the command ended. */
#include "rule.h"

#include "timem/base/signame.h"
#include "timem/base/wording.h"

#include <inttypes.h>
#include <signal.h>

/* Shells and launchers turn a child's fatal signal into this status plus its number. */
#define SIGNAL_STATUS 128

int rule_fatal_signal(const struct ending *ending)
{
    int64_t signal = ending->signal ? ending->signal : ending->code - SIGNAL_STATUS;
    return signal > 0 && signal <= SIGNAL_MAX ? (int)signal : 0;
}

void rule_print_rank(struct text *out, const char *word, const struct facts *rank)
{
    text_printf(out, "%s %" PRIu64 "%s", word, rank->rank, rank->host ? " on " : "");
    text_add_printable(out, rank->host ? rank->host : "");
}

/* More time would not have helped a job that had stalled. */
static void explain_term(const struct facts *facts, struct finding *finding)
{
    const struct allocation *granted = &facts->allocation;
    const struct needs *needs = &facts->needs;
    bool wants_time = facts->run->job.id && !needs->shape.is_stalled;
    if (granted->time_ns == 0) {
        text_add(&finding->text, " (schedulers send it to cancel, and at the time limit)");
        if (wants_time) {
            text_printf(&finding->remedy, "If nobody cancelled the job, raise %s",
                        syntax_of(needs)->time_option);
        }
        return;
    }
    struct human limit = human_duration((double)granted->time_ns);
    finding_note(finding, "limit_ns", granted->time_ns);
    if (!needs->shape.ran_out_of_time) {
        text_printf(&finding->text,
                    "\nThe job had used %s of its limit of %s: it was cancelled or preempted, or "
                    "its launcher ended it",
                    human_duration((double)(granted->before_ns + needs->wall_ns)).text, limit.text);
        return;
    }
    text_printf(&finding->text, "\nThe job had reached its time limit of %s", limit.text);
    if (wants_time) {
        text_add(&finding->remedy, "Request at least");
        request_print_parts(&finding->remedy, needs, REQUEST_TIME);
    }
}

bool check_outside_signal(const struct facts *facts, struct finding *finding)
{
    int signal = rule_fatal_signal(&facts->ending);
    if (signal == 0 || signal != facts->outside_signal) {
        return false;
    }
    struct signame name = signame_of(signal);
    text_printf(&finding->text,
                "SIG%s most likely came from outside the job: timem received it too", name.text);
    if (signal == SIGTERM) {
        explain_term(facts, finding);
    }
    finding_note(finding, "signal", (uint64_t)signal);
    finding_note(finding, "received",
                 amount_get(json_get(facts->run->summary, "signals"), name.text));
    finding_note(finding, "t_ns", facts->needs.wall_ns);
    return true;
}

static uint64_t end_of(const struct facts *rank)
{
    return rank->started_unix_ns + rank->needs.wall_ns;
}

/* Nodes' clocks differ, so a rank that was told to end is never the cause, whenever it ended. */
static bool failed_by_itself(const struct facts *rank)
{
    return ending_is_failure(&rank->ending) && rank->outside_signal == 0;
}

#define CLOCK_SKEW_NS (2 * ONE_SECOND)
#define LAUNCHER_DELAY_NS ONE_MINUTE

bool check_rank_failed(const struct facts *facts, struct finding *finding)
{
    const struct facts *first = NULL;
    size_t failed = 0;
    size_t ended = 0;
    for (size_t i = 0; i < facts->rank_count; i++) {
        const struct facts *rank = facts->ranks[i];
        if (failed_by_itself(rank)) {
            failed++;
            first = !first || end_of(rank) < end_of(first) ? rank : first;
        }
    }
    if (!first) {
        return false;
    }
    size_t cut_off = 0;
    uint64_t ran_on_ns = 0;
    for (size_t i = 0; i < facts->rank_count; i++) {
        const struct facts *rank = facts->ranks[i];
        /* If one was told to end well before, the failure is only how this rank took the news. */
        if (rank->outside_signal && rank->ending.is_complete &&
            (double)u64_excess(end_of(first), end_of(rank)) > CLOCK_SKEW_NS) {
            return false;
        }
        if (rank->outside_signal) {
            ended++;
            ran_on_ns = u64_max(ran_on_ns, u64_excess(end_of(rank), end_of(first)));
        }
        cut_off += !rank->ending.is_complete;
    }
    struct text *text = &finding->text;
    rule_print_rank(text, "Rank", first);
    text_printf(text, " failed%s, after %s: ", failed + ended > 1 ? " first" : "",
                human_duration((double)first->needs.wall_ns).text);
    ending_print(text, &first->ending);
    if (first->ending.signal == 0 && rule_fatal_signal(&first->ending)) {
        text_printf(text, ", as after SIG%s", signame_of(rule_fatal_signal(&first->ending)).text);
    }
    if (failed > 1) {
        text_printf(text, "\n%zu more rank%s failed after it", failed - 1, plural(failed - 1));
    }
    bool lingered = (double)ran_on_ns > LAUNCHER_DELAY_NS;
    if (lingered) {
        text_printf(text, "\n%zu other rank%s ran on for %s before being ended", ended,
                    plural(ended), human_duration((double)ran_on_ns).text);
    } else if (ended > 0) {
        text_printf(text, "\nThe launcher then ended %zu other rank%s", ended, plural(ended));
    }
    if (cut_off > 0) {
        text_printf(text, "\n%zu rank%s no recorded end: launchers often kill the rest outright",
                    cut_off, cut_off == 1 ? " has" : "s have");
    }
    text_printf(&finding->remedy, "Look for the cause in the output of rank %" PRIu64, first->rank);
    const struct syntax *syntax = syntax_of(&facts->needs);
    if (lingered && syntax->step_command) {
        text_printf(&finding->remedy, "; %s %s ends the others at once", syntax->step_command,
                    syntax->end_on_failure);
    }
    finding_note(finding, "rank", first->rank);
    json_set(finding->evidence, "host", json_text(first->host));
    json_set(finding->evidence, "exit", ending_create_exit(&first->ending));
    finding_note(finding, "t_ns", first->needs.wall_ns);
    finding_note(finding, "failed_ranks", failed);
    finding_note(finding, "ended_ranks", ended);
    return true;
}
