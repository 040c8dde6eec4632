/* Findings about memory. */
#include "rule.h"

#include "timem/base/clock.h"
#include "timem/model/ulimits.h"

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

static void ask_for_more(struct finding *finding, const struct facts *facts)
{
    text_add(&finding->remedy, "Request at least");
    request_print_parts(&finding->remedy, &facts->needs, REQUEST_MEMORY);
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
        ask_for_more(finding, facts);
    } else {
        text_add(&finding->remedy, "Use a node with more free memory, or run less at once");
    }
    finding_note(finding, "oom_kills", kills);
    finding_note(finding, "limit_bytes", limit);
    finding_note(finding, "peak_rss_bytes", facts->run->totals.values[METRIC_PEAK_RSS_BYTES]);
    return true;
}

bool check_memory_near_limit(const struct facts *facts, struct finding *finding)
{
    uint64_t limit = facts->needs.memory.limit_bytes;
    uint64_t used = facts->needs.memory_low_bytes;
    if (!needs_suggest_uncounted_oom(&facts->needs, facts->run)) {
        return false;
    }
    text_printf(&finding->text,
                "Memory may have run out: the job reached %s, and its cgroup's limit is %s",
                human_bytes((double)used).text, human_bytes((double)limit).text);
    ask_for_more(finding, facts);
    finding_note(finding, "used_bytes", used);
    finding_note(finding, "limit_bytes", limit);
    return true;
}

bool check_thrashing(const struct facts *facts, struct finding *finding)
{
    const struct memory_demand *demand = &facts->needs.memory;
    uint64_t limit = u64_min(limit_of(facts->run),
                             json_as_u64(needs_cgroup_item(facts->run, "memory_high_bytes")));
    if (demand->reread_bytes == 0) {
        return false;
    }
    text_printf(&finding->text,
                "Short of memory: at the limit of %s, the kernel dropped or swapped out %s that "
                "had to be read again",
                human_bytes((double)limit).text, human_bytes((double)demand->reread_bytes).text);
    ask_for_more(finding, facts);
    finding_note(finding, "limit_bytes", limit);
    finding_note(finding, "reread_bytes", demand->reread_bytes);
    return true;
}

bool check_memory_throttled(const struct facts *facts, struct finding *finding)
{
    const cJSON *cgroup = json_get(facts->run->summary, "cgroup");
    uint64_t high = needs_throttling_limit(&facts->needs, facts->run);
    uint64_t events = json_get_u64(cgroup, "memory_high_events");
    uint64_t stall_ns = json_get_u64(cgroup, "memory_stall_ns");
    uint64_t used = facts->needs.memory_low_bytes;
    if (high == 0) {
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
    ask_for_more(finding, facts);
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

#define GROWTH_SHARE 0.1 /* of the last level */
/* Mapped files up to this size are taken for libraries, not data. */
#define GROWTH_LIBRARY_BYTES (16 * ONE_MIB)

#define GROWTH_RESERVED_TIMES 8 /* the last level */

/* A leak keeps asking for memory. A program that fills a table which it set aside earlier, as xz
 * does, stops at that table's size. Runtimes set aside so much that it bounds nothing. */
static bool fills_what_it_reserved(const struct facts *facts)
{
    const struct activity *activity = &facts->activity;
    uint64_t limit =
        facts->allocation.memory_bytes ? facts->allocation.memory_bytes : limit_of(facts->run);
    return activity->reserved_at_ns <= activity->rss_rise.from.t_ns &&
           activity->reserved_bytes >= activity->rss_rise.to.level / 8 * 7 &&
           activity->reserved_bytes / GROWTH_RESERVED_TIMES < activity->rss_rise.to.level &&
           activity->reserved_bytes < limit / u64_max(facts->allocation.ranks, 1);
}

bool check_memory_growth(const struct facts *facts, struct finding *finding)
{
    const struct rise *rise = &facts->activity.rss_rise;
    double grown = (double)u64_excess(rise->to.level, rise->from.level);
    double span_ns = (double)u64_excess(rise->to.t_ns, rise->from.t_ns);
    /* Reading through a mapped file raises RSS too, with pages that the kernel can take back. */
    if ((double)facts->activity.awake_ns < RUN_MIN_NS || span_ns == 0 ||
        grown < THRESHOLD(memory_growth, grown_mib) * ONE_MIB ||
        grown < GROWTH_SHARE * (double)rise->to.level || fills_what_it_reserved(facts) ||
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

void heap_print_option(struct text *out, const struct heap *heap)
{
    uint64_t steps = (heap->wanted_bytes + NEEDS_MEMORY_STEP - 1) / NEEDS_MEMORY_STEP;
    uint64_t bytes = steps * NEEDS_MEMORY_STEP;
    if (heap->runtime->unit) {
        text_printf(out, "%s%" PRIu64 "%s", heap->runtime->option, bytes >> 20,
                    heap->runtime->unit);
    } else {
        text_printf(out, "%s0x%" PRIx64, heap->runtime->option, bytes);
    }
}

bool check_heap_limit(const struct facts *facts, struct finding *finding)
{
    const struct heap *heap = &facts->needs.memory.heap;
    if (!heap->runtime || !(heap->is_full || heap->has_garbage)) {
        return false;
    }
    struct human max = human_bytes((double)heap->max_bytes);
    if (!heap->is_full) {
        finding->severity = SEVERITY_NOTE;
        text_printf(&finding->text,
                    "%s's heap grew to %s, much of it garbage, because it may take up to %s",
                    heap->runtime->label, human_bytes((double)heap->used_bytes).text, max.text);
        text_printf(&finding->remedy, "A lower %s would save memory, for more time in collections",
                    heap->runtime->option);
    } else {
        finding->severity = ending_is_failure(&facts->ending) ? SEVERITY_ERROR : SEVERITY_WARNING;
        text_printf(&finding->text, "%s's heap %s at its limit of %s", heap->runtime->label,
                    ending_is_failure(&facts->ending) ? "most likely ran out" : "was nearly full",
                    max.text);
        if (heap->percent > 0) {
            text_add(&finding->text, ", which it sets from the memory granted");
            text_add(&finding->remedy, "Request at least");
        } else {
            text_add(&finding->remedy, "Set ");
            heap_print_option(&finding->remedy, heap);
            text_add(&finding->remedy, ", and request at least");
        }
        request_print_parts(&finding->remedy, &facts->needs, REQUEST_MEMORY);
    }
    json_set(finding->evidence, "runtime", json_text(heap->runtime->name));
    finding_note(finding, "used_bytes", heap->used_bytes);
    finding_note(finding, "limit_bytes", heap->max_bytes);
    return true;
}

bool check_resource_limit(const struct facts *facts, struct finding *finding)
{
    struct ulimit_hit hit = ulimit_find_hit(facts->run);
    if (!hit.ulimit) {
        return false;
    }
    text_printf(&finding->text, "The job %sran into its limit on %s (ulimit -%c)",
                hit.is_certain ? "" : "most likely ", hit.ulimit->label, hit.ulimit->flag);
    if (hit.limit > 0 && hit.ulimit->unit == UNIT_COUNT) {
        text_printf(&finding->text, ", which is %" PRIu64, hit.limit);
    } else if (hit.limit > 0) {
        text_printf(&finding->text, ", which is %s",
                    hit.ulimit->unit == UNIT_BYTES ? human_bytes((double)hit.limit).text
                                                   : human_duration((double)hit.limit).text);
    }
    if (hit.follows_grant) {
        text_add(&finding->text, ", and seems to follow the memory granted");
        ask_for_more(finding, facts);
    } else {
        text_printf(&finding->remedy,
                    "Put \"ulimit -S%c $(ulimit -H%c)\" before the command; if that is no higher, "
                    "find who sets it: your script, or the site",
                    hit.ulimit->flag, hit.ulimit->flag);
    }
    json_set(finding->evidence, "resource", json_text(hit.ulimit->name));
    finding_note(finding, "limit", hit.limit > 0 ? hit.limit : VALUE_UNKNOWN);
    finding_note(finding, "used", hit.used > 0 ? hit.used : VALUE_UNKNOWN);
    return true;
}
