/* Findings about memory. */
#include "rule.h"

#include "timem/base/clock.h"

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
    text_add(text, rule_fatal_signal(&facts->ending) == SIGKILL
                       ? "; that most likely ended the command"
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

#define NEAR_LIMIT_SHARE 0.9 /* of the cgroup's memory limit */

/* An OOM kill that takes timem too is never counted, and old kernels count none. */
bool check_memory_near_limit(const struct facts *facts, struct finding *finding)
{
    const struct run_view *run = facts->run;
    uint64_t kills = needs_oom_kills(run);
    uint64_t limit = limit_of(run);
    uint64_t used = facts->needs.memory_low_bytes;
    bool may_be_uncounted =
        run->ending.is_complete
            ? kills == VALUE_UNKNOWN && rule_fatal_signal(&facts->ending) == SIGKILL
            : kills == VALUE_UNKNOWN || kills == 0;
    if (!may_be_uncounted || limit == 0 || limit == VALUE_UNKNOWN ||
        (double)used < NEAR_LIMIT_SHARE * (double)limit) {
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

#define MEMORY_HIGH_SHARE 0.8        /* of memory.high */
#define MEMORY_HIGH_BLIND_SHARE 0.95 /* the same, where the time lost is not known */

/* Page cache alone also reaches memory.high, and is then dropped at little cost. Slurm sets it to
 * the hard limit by default: a job that comes near it there is about to be killed, not slowed. */
bool check_memory_throttled(const struct facts *facts, struct finding *finding)
{
    const cJSON *cgroup = json_get(facts->run->summary, "cgroup");
    uint64_t high = amount_as(needs_cgroup_item(facts->run, "memory_high_bytes"));
    uint64_t events = json_get_u64(cgroup, "memory_high_events");
    uint64_t stall_ns = json_get_u64(cgroup, "memory_stall_ns");
    uint64_t used = facts->needs.memory_low_bytes;
    double fullness = (double)used * (double)u64_max(facts->allocation.ranks, 1) / (double)high;
    bool is_held =
        stall_ns == VALUE_UNKNOWN
            ? high < limit_of(facts->run) && (double)used >= MEMORY_HIGH_BLIND_SHARE * (double)high
            : fullness >= MEMORY_HIGH_SHARE && (double)stall_ns >= THROTTLED_MIN_NS &&
                  (double)stall_ns >= THROTTLED_SHARE * (double)facts->needs.wall_ns;
    if (high == 0 || events == 0 || !is_held) {
        return false;
    }
    text_printf(&finding->text,
                "Held back for memory: the job reached %s, and the kernel slows its cgroup down at "
                "%s (memory.high)",
                human_bytes((double)used).text, human_bytes((double)high).text);
    if (stall_ns != VALUE_UNKNOWN) {
        text_printf(&finding->text, "\nIt waited for memory for %s of %s",
                    human_duration((double)u64_min(stall_ns, facts->needs.wall_ns)).text,
                    human_duration((double)facts->needs.wall_ns).text);
    }
    ask_for_more(finding, facts->needs, high);
    finding_note(finding, "used_bytes", used);
    finding_note(finding, "high_bytes", high);
    finding_note(finding, "high_events", events);
    finding_note(finding, "stall_ns", stall_ns);
    return true;
}

/* Says when the limit would be reached, and returns whether that is soon enough to matter. */
static bool project_growth(const struct facts *facts, struct finding *finding, double per_ns)
{
    const struct allocation *granted = &facts->allocation;
    const struct growth_point *last = &facts->activity.rss_rise.to;
    uint64_t limit = granted->memory_bytes ? granted->memory_bytes : limit_of(facts->run);
    if (limit == VALUE_UNKNOWN || granted->ranks == 0 || last->level >= limit / granted->ranks) {
        return false;
    }
    double left_ns = ((double)limit / (double)granted->ranks - (double)last->level) / per_ns;
    double when_ns = (double)last->t_ns + left_ns;
    text_add(&finding->text, "\nAt that rate");
    if (granted->ranks > 1) {
        text_printf(&finding->text, " in each of the node's %" PRIu64 " ranks", granted->ranks);
    }
    text_printf(&finding->text, " it would reach the limit of %s in another %s",
                human_bytes((double)limit).text, human_duration(left_ns).text);
    finding_note(finding, "limit_bytes", limit);
    json_set(finding->evidence, "until_limit_ns", json_real(left_ns));
    return left_ns <= (double)last->t_ns ||
           (ending_is_open(&facts->ending) && (double)last->t_ns >= LONG_RUN_NS &&
            when_ns + (double)granted->before_ns <= (double)granted->time_ns);
}

#define GROWTH_BYTES (16 * ONE_MIB)
#define GROWTH_SHARE 0.1 /* of the last level */
/* Mapped files up to this size are taken for libraries, not data. */
#define GROWTH_LIBRARY_BYTES (16 * ONE_MIB)

bool check_memory_growth(const struct facts *facts, struct finding *finding)
{
    const struct rise *rise = &facts->activity.rss_rise;
    double grown = (double)u64_excess(rise->to.level, rise->from.level);
    double span_ns = (double)u64_excess(rise->to.t_ns, rise->from.t_ns);
    /* Reading through a mapped file raises RSS too, with pages that the kernel can take back. */
    if ((double)facts->activity.awake_ns < RUN_MIN_NS || span_ns == 0 || grown < GROWTH_BYTES ||
        grown < GROWTH_SHARE * (double)rise->to.level ||
        (double)facts->needs.mapped_file_bytes >= grown / 2 + GROWTH_LIBRARY_BYTES) {
        return false;
    }
    double per_s = grown / span_ns * (double)NS_PER_S;
    bool is_slow = per_s < (1 << 20);
    text_printf(&finding->text, "Memory rose steadily to the end: from %s to %s in %s, or %s%s",
                human_bytes((double)rise->from.level).text,
                human_bytes((double)rise->to.level).text, human_duration(span_ns).text,
                human_bytes(is_slow ? per_s * 3600 : per_s).text, is_slow ? " an hour" : "/s");
    bool ran_out = facts->needs.cut_short == CUT_SHORT_OOM;
    if (!ran_out && !project_growth(facts, finding, grown / span_ns)) {
        finding->severity = SEVERITY_NOTE;
    }
    text_printf(&finding->remedy, "If it should not grow, look for a leak: %s",
                ran_out ? "more memory would only put off the end" : "a longer run will need more");
    finding_note(finding, "from_bytes", rise->from.level);
    finding_note(finding, "to_bytes", rise->to.level);
    json_set(finding->evidence, "bytes_per_s", json_real(per_s));
    return true;
}
