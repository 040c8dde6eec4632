/* Finds the runs whose timem ran inside another's command. The outer timem counts all that its
 * command starts, so adding the two would count that work twice. A scheduler's steps are not inside
 * the batch script: a daemon starts them. */
#include "parts.h"

#include "timem/base/clock.h"

#include <stdlib.h>

/* CPU time is counted in steps, so the outer run may show a little less. */
#define CPU_SLACK_NS (50 * NS_PER_MS)

/* The set's equal strings are equal pointers. */
static int compare_places(const struct job_run *a, const char *host, const char *job_id)
{
    int order = COMPARE((uintptr_t)a->host, (uintptr_t)host);
    return order ? order : COMPARE((uintptr_t)a->job.id, (uintptr_t)job_id);
}

static int by_start(const void *left, const void *right)
{
    const struct job_run *a = *(struct job_run *const *)left;
    const struct job_run *b = *(struct job_run *const *)right;
    int order = compare_places(a, b->host, b->job.id);
    order = order ? order : COMPARE(a->started_unix_ns, b->started_unix_ns);
    order = order ? order : COMPARE(b->whole_ns, a->whole_ns);
    return order ? order : COMPARE(a->order, b->order);
}

static uint64_t end_of(const struct job_run *run)
{
    return run->started_unix_ns + run->whole_ns;
}

/* A pid may have been used again, and the inner run may have outlived the outer one. */
static bool may_hold(const struct job_run *outer, const struct job_run *inner)
{
    uint64_t outer_ns = outer->values[COLUMN_CPU_NS];
    uint64_t inner_ns = inner->values[COLUMN_CPU_NS];
    bool has_its_time = !outer->ending.is_complete || outer->facts.needs.windowed ||
                        inner_ns == VALUE_UNKNOWN || outer_ns >= u64_excess(inner_ns, CPU_SLACK_NS);
    return outer->launch != inner->launch && has_its_time &&
           inner->started_unix_ns + inner->whole_ns / 2 <= end_of(outer);
}

static bool is_at_least(const struct job_run *outer, const struct job_run *inner, size_t column,
                        uint64_t margin)
{
    return outer->values[column] != VALUE_UNKNOWN && inner->values[column] != VALUE_UNKNOWN &&
           outer->values[column] >= inner->values[column] + margin;
}

/* For a recording that does not list its ancestors. An outer run would have seen the inner one's
 * processes, its timem, and whatever started that. */
static bool seems_to_hold(const struct job_run *outer, const struct job_run *inner)
{
    return inner->job.id && outer->job.step == inner->job.step && may_hold(outer, inner) &&
           (end_of(inner) <= end_of(outer) || !outer->ending.is_complete) &&
           is_at_least(outer, inner, METRIC_PROCESSES, 2) &&
           is_at_least(outer, inner, METRIC_PEAK_RSS_BYTES, 0);
}

static const struct job_run *find_outer(const struct idmap *by_pid, const struct job_run *longest,
                                        const struct job_run *run)
{
    /* An attached timem may measure the very command of another. */
    const struct job_run *outer = run->facts.needs.is_attached ? idmap_get(by_pid, run->pid) : NULL;
    for (const uint64_t *pid = run->ancestors; !(outer && may_hold(outer, run)); pid++) {
        if (!pid || !*pid) {
            return !pid && longest && seems_to_hold(longest, run) ? longest : NULL;
        }
        outer = idmap_get(by_pid, *pid);
    }
    return outer;
}

/* The runs are those of one job on one host, by start: an outer one comes before those in it. */
static bool search_place(struct job_run **runs, size_t count, const struct job_run **outer)
{
    struct idmap by_pid = {0};
    const struct job_run *longest = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct job_run *run = runs[i];
        outer[i] = find_outer(&by_pid, longest, run);
        run->standing = outer[i] ? STANDING_NESTED : STANDING_COUNTED;
        ok = run->pid == VALUE_UNKNOWN || idmap_put(&by_pid, run->pid, run);
        if (!job_identity_is_rank(&run->job) && (!longest || end_of(run) > end_of(longest))) {
            longest = run;
        }
    }
    idmap_free(&by_pid, NULL);
    return ok;
}

bool nesting_find(struct job_run **runs, size_t count, const struct job_run **outer)
{
    bool ok = true;
    qsort(runs, count, sizeof *runs, by_start);
    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        while (end < count &&
               compare_places(runs[end], runs[first]->host, runs[first]->job.id) == 0) {
            outer[end++] = NULL;
        }
        if (end - first > 1 && runs[first]->host) {
            ok = search_place(runs + first, end - first, outer + first);
        }
    }
    return ok;
}
