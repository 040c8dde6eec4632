/* Findings about memory. */
#include "rule.h"

#include <inttypes.h>
#include <signal.h>

static uint64_t limit_of(const struct run_view *run)
{
    return json_as_u64(needs_cgroup_item(run, "memory_limit_bytes"));
}

/* The kernel's mark outlives a process, but only a sample can put a name to it. */
static void add_largest_process(struct text *out, const struct run_view *run)
{
    const cJSON *largest = json_get(json_get(run->summary, "usage"), "largest_process");
    const char *name = json_get_text(largest, "name");
    uint64_t seen = json_get_u64(largest, "peak_rss_bytes");
    uint64_t peak = run->totals.values[METRIC_PEAK_RSS_BYTES];
    if (peak == 0 || peak == VALUE_UNKNOWN) {
        return;
    }
    if (!name || seen == VALUE_UNKNOWN || seen < peak / 10) {
        text_printf(out, "\nThe largest process reached %s%s", human_bytes((double)peak).text,
                    largest ? ", between two samples" : "");
        return;
    }
    if (seen >= peak - peak / 10) {
        text_add(out, "\nThe largest process was ");
        seen = peak;
    } else {
        text_printf(out, "\nThe largest process reached %s; the largest in a sample was ",
                    human_bytes((double)peak).text);
    }
    text_add_printable(out, name);
    text_printf(out, " (pid %" PRId64 "), with %s", json_get_i64(largest, "pid", 0),
                human_bytes((double)seen).text);
}

static void ask_for_more(struct finding *finding, struct needs needs, uint64_t limit)
{
    needs.exceeded_limit_bytes = u64_min(limit, NEEDS_AMOUNT_MAX);
    text_add(&finding->remedy, "Request at least");
    needs_print_memory_flag(&finding->remedy, &needs);
}

bool check_out_of_memory(const struct facts *facts, struct finding *finding)
{
    uint64_t kills = needs_oom_kills(facts->run);
    uint64_t limit = limit_of(facts->run);
    if (kills == 0 || kills == VALUE_UNKNOWN) {
        return false;
    }
    struct text *text = &finding->text;
    text_printf(text, "Out of memory: the kernel killed %" PRIu64 " %s in the job's cgroup", kills,
                kills == 1 ? "process" : "processes");
    if (limit != VALUE_UNKNOWN) {
        text_printf(text, ", whose limit is %s", human_bytes((double)limit).text);
    } else {
        text_add(text, ", which shows no limit");
    }
    text_add(text, rule_fatal_signal(facts->run) == SIGKILL ? "; that most likely ended the command"
                                                            : " (it may hold more than this job)");
    add_largest_process(text, facts->run);

    if (facts->needs.cut_short != CUT_SHORT_OOM) {
        finding->severity = SEVERITY_WARNING; /* the victim may well have been another job */
    } else if (limit != VALUE_UNKNOWN && limit > 0) {
        ask_for_more(finding, facts->needs, limit);
    } else {
        text_add(&finding->remedy, "Use a node with more free memory, or run less at once");
    }
    finding_note(finding, "oom_kills", kills);
    finding_note(finding, "limit_bytes", limit);
    finding_note(finding, "peak_rss_bytes", facts->run->totals.values[METRIC_PEAK_RSS_BYTES]);
    return true;
}

/* An OOM kill that takes timem too is never counted, and old kernels count none. */
bool check_memory_near_limit(const struct facts *facts, struct finding *finding)
{
    const struct run_view *run = facts->run;
    uint64_t kills = needs_oom_kills(run);
    uint64_t limit = limit_of(run);
    uint64_t used = facts->needs.memory_low_bytes;
    bool may_be_uncounted = run->ending.is_complete
                                ? kills == VALUE_UNKNOWN && rule_fatal_signal(run) == SIGKILL
                                : kills == VALUE_UNKNOWN || kills == 0;
    if (!may_be_uncounted || limit == 0 || limit == VALUE_UNKNOWN ||
        (double)used < thresholds.near_limit_share * (double)limit) {
        return false;
    }
    text_printf(&finding->text,
                "Memory may have run out: the job reached %s, and its cgroup's limit is %s",
                human_bytes((double)used).text, human_bytes((double)limit).text);
    ask_for_more(finding, facts->needs, limit);
    finding_note(finding, "used_bytes", used);
    finding_note(finding, "limit_bytes", limit);
    return true;
}
