#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/base/signame.h"
#include "timem/model/sample.h"
#include "timem/report/needs.h"
#include "timem/report/sections.h"

#include <inttypes.h>
#include <signal.h>

/* Shells and launchers turn a child's fatal signal into this status plus its number. */
#define SIGNAL_STATUS 128

#define OVERSUBSCRIBED_MIN_NS (500 * NS_PER_MS)

static bool is_positive(uint64_t value)
{
    return value != VALUE_UNKNOWN && value > 0;
}

static const char *plural(uint64_t count, const char *ending)
{
    return count == 1 ? "" : ending;
}

/* The signal that ended the command or, going by its status, a child of it; otherwise 0. */
static int fatal_signal(const cJSON *summary)
{
    const cJSON *ending = json_get(summary, "exit");
    int64_t code = json_get_i64(ending, "code", 0);
    int64_t signal = json_get_i64(ending, "signal", code > 0 ? code - SIGNAL_STATUS : 0);
    return signal > 0 && signal <= SIGNAL_MAX ? (int)signal : 0;
}

/* The kernel's mark outlives a process, but only a sample can put a name to it. */
static void print_largest_process(struct text *out, const cJSON *summary)
{
    const cJSON *largest = json_get(json_get(summary, "usage"), "largest_process");
    const char *name = json_get_text(largest, "name");
    uint64_t seen = json_get_u64(largest, "peak_rss_bytes");
    uint64_t peak = json_get_u64(json_get(summary, "totals"), "peak_rss_bytes");
    if (!is_positive(peak)) {
        return;
    }
    if (!name || seen == VALUE_UNKNOWN || seen < peak / 10) {
        text_printf(out, "The largest process reached %s, between two samples\n",
                    human_bytes((double)peak).text);
        return;
    }
    if (seen >= peak - peak / 10) {
        text_add(out, "The largest process was ");
        seen = peak;
    } else {
        text_printf(out, "The largest process reached %s; the largest in a sample was ",
                    human_bytes((double)peak).text);
    }
    text_add_printable(out, name);
    text_printf(out, " (pid %" PRId64 "), with %s\n", json_get_i64(largest, "pid", 0),
                human_bytes((double)seen).text);
}

static void print_oom_kills(struct text *out, const cJSON *summary, uint64_t kills, uint64_t limit)
{
    text_printf(out, "Out of memory: the kernel killed %" PRIu64 " process%s in the job's cgroup",
                kills, plural(kills, "es"));
    if (limit != VALUE_UNKNOWN) {
        text_printf(out, ", whose limit is %s", human_bytes((double)limit).text);
    } else {
        text_add(out, ", which shows no limit");
    }
    if (fatal_signal(summary) == SIGKILL) {
        text_add(out, "; that most likely ended the command\n");
    } else {
        text_add(out, " (it may hold more than this job)\n");
    }
    print_largest_process(out, summary);
}

static void diagnose_memory(struct text *out, const cJSON *header, const cJSON *summary)
{
    uint64_t kills = needs_oom_kills(summary);
    uint64_t limit = json_as_u64(needs_cgroup_item(header, summary, "memory_limit_bytes"));
    if (is_positive(kills)) {
        print_oom_kills(out, summary, kills, limit);
        return;
    }
    /* An OOM kill that takes timem too is never counted, and old kernels count none. */
    bool uncounted = cJSON_IsFalse(json_get(summary, "complete")) ||
                     (kills == VALUE_UNKNOWN && fatal_signal(summary) == SIGKILL);
    if (uncounted && is_positive(limit)) {
        uint64_t used = needs_of_run(header, summary).memory_low_bytes;
        if (used >= limit - limit / 10) {
            text_printf(
                out, "Memory may have run out: the job reached %s, and its cgroup's limit is %s\n",
                human_bytes((double)used).text, human_bytes((double)limit).text);
        }
    }
}

static void diagnose_signal(struct text *out, const cJSON *summary)
{
    int signal = fatal_signal(summary);
    if (signal == 0) {
        return;
    }
    struct signame name = signame_of(signal);
    if (is_positive(json_get_u64(json_get(summary, "signals"), name.text))) {
        text_printf(out, "SIG%s most likely came from outside the job: timem received it too%s\n",
                    name.text,
                    signal == SIGTERM ? " (schedulers send it to cancel, and at the time limit)"
                                      : "");
    }
}

static void diagnose_throttling(struct text *out, const cJSON *header, const cJSON *summary)
{
    const cJSON *totals = json_get(summary, "totals");
    const cJSON *cgroup = json_get(summary, "cgroup");
    double quota = json_as_real(needs_cgroup_item(header, summary, "cpu_quota"));
    uint64_t held_ns =
        u64_min(json_get_u64(totals, "cgroup_throttled_ns"), json_get_u64(cgroup, "throttled_ns"));
    /* A job that hardly asked for a CPU was not slowed, whatever its neighbours met with. */
    double wanted_ns = json_get_real(totals, "user_ns") + json_get_real(totals, "system_ns");
    uint64_t waited_ns = json_get_u64(totals, "runqueue_wait_ns");
    wanted_ns += waited_ns == VALUE_UNKNOWN ? 0 : (double)waited_ns;
    uint64_t noticeable_ns = u64_max(json_get_u64(totals, "t_ns") / 10, 100 * NS_PER_MS);
    if (!(quota > 0) || held_ns == VALUE_UNKNOWN || held_ns < noticeable_ns ||
        !(wanted_ns >= (double)noticeable_ns)) {
        return;
    }
    text_printf(out, "Throttled: a quota of %.3g CPU%s held the job's cgroup back", quota,
                quota == 1 ? "" : "s");
    uint64_t periods = json_get_u64(cgroup, "periods");
    uint64_t throttled = json_get_u64(cgroup, "throttled_periods");
    if (is_positive(periods) && is_positive(throttled)) {
        text_printf(out, " in %" PRIu64 " of %" PRIu64 " periods,", throttled, periods);
    }
    text_printf(out, " for %s summed over CPUs\n", human_duration((double)held_ns).text);
}

static void diagnose_oversubscription(struct text *out, const cJSON *summary)
{
    const cJSON *part = json_get(json_get(summary, "usage"), "oversubscribed");
    uint64_t t_ns = json_get_u64(part, "t_ns");
    uint64_t threads = json_get_u64(part, "busy_threads");
    uint64_t cpus = json_get_u64(part, "allowed_cpus");
    uint64_t wall_ns = json_get_u64(json_get(summary, "totals"), "t_ns");
    if (is_positive(t_ns) && is_positive(threads) && is_positive(cpus) &&
        t_ns >= u64_max(OVERSUBSCRIBED_MIN_NS, wall_ns / 4)) {
        text_printf(out,
                    "Oversubscribed: about %" PRIu64 " busy threads shared %" PRIu64
                    " allowed CPU%s for %s of %s\n",
                    threads, cpus, plural(cpus, "s"), human_duration((double)t_ns).text,
                    human_duration((double)wall_ns).text);
    }
}

void section_diagnosis(struct text *out, const cJSON *header, const cJSON *summary)
{
    diagnose_memory(out, header, summary);
    diagnose_signal(out, summary);
    diagnose_throttling(out, header, summary);
    diagnose_oversubscription(out, summary);
}
