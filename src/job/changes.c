/* Runs in date order are not independent: a busy spell slows several in a row, which compare's test
 * alone would take for a change. So a rise must also be large, stand far out of the scatter, and
 * still hold. */
#include "timem/job/changes.h"

#include "timem/base/array.h"
#include "timem/base/clock.h"
#include "timem/base/noise.h"
#include "timem/job/site.h"
#include "timem/model/amount.h"

#include <math.h>
#include <stdlib.h>

#define EARLIER_MIN 4
#define LATER_MIN 3
#define SIDE_MAX 100 /* of each side, the runs nearest to the change are compared */
#define LOOK_BACK 400

#define RISE_MIN 1.3      /* of the medians */
#define SURE_RISE_MIN 1.2 /* of the low end of compare's range, and of each of the last runs */
#define ERRORS_MIN 4.5    /* the rise, in standard errors */
#define TIME_RISE_MIN_NS (0.1 * NS_PER_S)
#define MEMORY_RISE_MIN 0x1p25

#define SPELL_NS (3600 * NS_PER_S)
#define BATCH_NS (86400 * NS_PER_S)

typedef double figure_of(const struct past_run *run);

#define FIGURE(name, value)                                                                        \
    static double name(const struct past_run *run)                                                 \
    {                                                                                              \
        return (double)(value);                                                                    \
    }
FIGURE(wall_of, run->needs->wall_ns)
FIGURE(memory_of, u64_excess(run->needs->memory_high_bytes, run->needs->memory.cache_bytes))
FIGURE(input_of, amount_sum(0, run->input_bytes))
FIGURE(cpu_of, amount_sum(0, run->cpu_ns))
FIGURE(cpu_wait_of, run->cpu_wait_ns)
FIGURE(storage_wait_of, run->storage_wait_ns)
FIGURE(granted_cpus_of, run->granted_cpus)

/* Finished runs, in date order. */
struct side {
    const struct past_run **runs;
    size_t count;
};

/* `room` holds SIDE_MAX values. */
static struct run_values sort_values(struct side side, figure_of *figure, long double *room)
{
    for (size_t i = 0; i < side.count; i++) {
        room[i] = figure(side.runs[i]);
    }
    struct run_values values = {room, side.count};
    run_values_sort(values);
    return values;
}

static double median(struct side side, figure_of *figure)
{
    long double room[SIDE_MAX];
    return (double)run_values_median(sort_values(side, figure, room));
}

static const char *text_at(const struct past_run *run, size_t offset)
{
    return *(const char *const *)((const char *)run->run + offset);
}

static size_t count_text(struct side side, size_t offset, const char *text)
{
    size_t count = 0;
    for (size_t i = 0; i < side.count; i++) {
        count += text_at(side.runs[i], offset) == text;
    }
    return count;
}

/* A member of struct job_run that nearly all of the side's runs share, and none of `others`. */
static const char *common_text(struct side side, struct side others, size_t offset)
{
    const char *text = text_at(side.runs[side.count / 2], offset);
    return count_text(side, offset, text) >= side.count - side.count / 10 &&
                   count_text(others, offset, text) == 0
               ? text
               : NULL;
}

static struct usual describe(struct side side, struct side others)
{
    return (struct usual){.runs = side.count,
                          .wall_ns = median(side, wall_of),
                          .memory_bytes = median(side, memory_of),
                          .input_bytes = median(side, input_of),
                          .cpu_ns = median(side, cpu_of),
                          .cpu_wait_ns = median(side, cpu_wait_of),
                          .storage_wait_ns = median(side, storage_wait_of),
                          .granted_cpus = median(side, granted_cpus_of),
                          .host = common_text(side, others, offsetof(struct job_run, host)),
                          .cpu_model =
                              common_text(side, others, offsetof(struct job_run, cpu_model)),
                          .command = common_text(side, others, offsetof(struct job_run, command))};
}

/* The logarithm of the middle of a run and its neighbours, which one stray run cannot move. */
static double smooth(struct side all, size_t index, figure_of *figure)
{
    size_t middle = u64_min(u64_max(index, 1), all.count - 2);
    return log(median((struct side){all.runs + middle - 1, 3}, figure));
}

/* The first run after the step that fits best, or 0. An array's tasks have different inputs, so
 * there is no step between two of them. */
static size_t find_step(struct side all, figure_of *figure)
{
    double total = 0;
    for (size_t i = 0; i < all.count; i++) {
        total += smooth(all, i, figure);
    }
    size_t best = 0;
    double best_score = 0;
    double sum = 0;
    for (size_t i = 1; i + LATER_MIN <= all.count; i++) {
        sum += smooth(all, i - 1, figure);
        double earlier = (double)i;
        double later = (double)(all.count - i);
        double score = ((total - sum) / later - sum / earlier) * sqrt(earlier * later);
        const char *array = all.runs[i]->run->job.array_id;
        if (i >= EARLIER_MIN && score > best_score &&
            !(array && array == all.runs[i - 1]->run->job.array_id)) {
            best = i;
            best_score = score;
        }
    }
    return best;
}

/* The mean of the logarithms, whose squared deviations are added to `squares`. The outer tenths
 * count as if they were at their inner edges. */
static double find_level(struct run_values runs, double *squares)
{
    size_t edge = runs.count / 10;
    double sum = 0;
    for (size_t i = 0; i < runs.count; i++) {
        double value = log((double)runs.values[u64_min(u64_max(i, edge), runs.count - 1 - edge)]);
        sum += value;
        *squares += value * value;
    }
    *squares -= sum * sum / (double)runs.count;
    return sum / (double)runs.count;
}

static bool has_risen(struct side earlier, struct side later, figure_of *figure, double least)
{
    long double rooms[2][SIDE_MAX];
    struct run_values before = sort_values(earlier, figure, rooms[0]);
    struct run_values after = sort_values(later, figure, rooms[1]);
    long double usual = run_values_median(before);
    double squares = 0;
    double rise = find_level(after, &squares) - find_level(before, &squares);
    double variance = squares / (double)(before.count + after.count - 2) *
                      (1 / (double)before.count + 1 / (double)after.count);
    return run_values_median(after) >= fmaxl(RISE_MIN * usual, usual + least) && rise > 0 &&
           rise * rise >= ERRORS_MIN * ERRORS_MIN * variance &&
           noise_find_range(before, after).low >= 100 * (SURE_RISE_MIN - 1);
}

/* A workflow runs one step on many inputs side by side, and the small ones come first. Among runs
 * that overlap, a rise must therefore follow a pause, or outlast such a batch. */
static bool is_inside_batch(struct side all, size_t step)
{
    uint64_t end_ns = 0;
    uint64_t pause_ns = 0;
    bool overlaps = false;
    for (size_t i = 0; i < all.count; i++) {
        uint64_t start_ns = all.runs[i]->started_unix_ns;
        overlaps |= start_ns < end_ns;
        pause_ns = i == step ? u64_excess(start_ns, end_ns) : pause_ns;
        end_ns = u64_max(end_ns, start_ns + all.runs[i]->needs->wall_ns);
    }
    return overlaps && pause_ns < SPELL_NS &&
           all.runs[all.count - 1]->started_unix_ns - all.runs[step]->started_unix_ns < BATCH_NS;
}

static bool has_lasted(struct side all, figure_of *figure, double usual)
{
    for (size_t i = all.count - LATER_MIN; i < all.count; i++) {
        if (figure(all.runs[i]) < SURE_RISE_MIN * usual) {
            return false;
        }
    }
    return true;
}

/* A rise that is only waiting must outlast a neighbour's job, and leave the earlier runs behind: on
 * a shared machine, some of those waited as long. */
static bool may_be_busy_spell(const struct change *change, struct side earlier, struct side later)
{
    const struct past_run *first = change->later.items;
    const struct past_run *last = first + change->later.count - 1;
    double waited_ns = change->after.cpu_wait_ns - change->before.cpu_wait_ns +
                       change->after.storage_wait_ns - change->before.storage_wait_ns;
    if (change->after.cpu_ns >= RISE_MIN * change->before.cpu_ns && change->before.cpu_ns > 0) {
        return false;
    }
    long double rooms[2][SIDE_MAX];
    long double high = sort_values(earlier, wall_of, rooms[0]).values[earlier.count * 9 / 10];
    long double low = sort_values(later, wall_of, rooms[1]).values[later.count / 10];
    bool is_brief =
        last->started_unix_ns + last->needs->wall_ns - first->started_unix_ns < SPELL_NS;
    return waited_ns >= (change->after.wall_ns - change->before.wall_ns) / 2 &&
           (is_brief || low < RISE_MIN * high);
}

static bool find_change(struct change *change, struct namesakes group, figure_of *figure)
{
    const struct past_run *runs[LOOK_BACK];
    struct side all = {runs + LOOK_BACK, 0};
    for (size_t i = group.count; i-- > 0 && all.count < LOOK_BACK;) {
        const struct past_run *run = &group.items[i];
        if (run->is_finished && run->started_unix_ns > 0 && figure(run) > 0 &&
            needs_allow_request(run->needs) && !run->needs->windowed) {
            *--all.runs = run;
            all.count++;
        }
    }
    size_t step = all.count >= EARLIER_MIN + LATER_MIN ? find_step(all, figure) : 0;
    struct side earlier = {all.runs + u64_excess(step, SIDE_MAX), u64_min(step, SIDE_MAX)};
    struct side later = {all.runs + step, u64_min(all.count - step, SIDE_MAX)};
    if (step == 0 || is_inside_batch(all, step) ||
        !has_lasted(all, figure, median(earlier, figure)) ||
        !has_risen(earlier, later, figure,
                   change->is_of_memory ? MEMORY_RISE_MIN : TIME_RISE_MIN_NS)) {
        return false;
    }
    change->before = describe(earlier, later);
    change->after = describe(later, earlier);
    change->after.runs = all.count - step;
    change->later =
        (struct namesakes){later.runs[0], (size_t)(group.items + group.count - later.runs[0])};
    return change->is_of_memory || (change->after.wall_ns >= RISE_MIN * change->before.wall_ns &&
                                    !may_be_busy_spell(change, earlier, later));
}

static int by_date(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;
    int order = COMPARE(b->later.items->started_unix_ns, a->later.items->started_unix_ns);
    return order ? order : COMPARE(a->is_of_memory, b->is_of_memory);
}

bool changes_find(struct changes *changes, struct past_runs *runs)
{
    past_runs_sort(runs, past_run_compare_work);
    for (struct namesakes group = {0}; past_runs_next(runs, past_run_compare_work, &group);) {
        for (int of_memory = 0; of_memory <= 1; of_memory++) {
            struct change change = {.is_of_memory = of_memory};
            /* On a busy machine, more work shows in the CPU time long before the wall time. */
            if (!find_change(&change, group, of_memory ? memory_of : wall_of) &&
                (of_memory || !find_change(&change, group, cpu_of))) {
                continue;
            }
            if (!ARRAY_RESERVE(changes->items, changes->capacity, changes->count + 1)) {
                return false;
            }
            findings_add(&change.findings, &(struct facts){.change = &change});
            site_apply(&change.findings);
            changes->items[changes->count] = change;
            if (change.findings.count > 0) {
                changes->count++;
            } else {
                findings_free(&change.findings);
            }
        }
    }
    ARRAY_SORT(changes->items, changes->count, by_date);
    return true;
}

void changes_free(struct changes *changes)
{
    for (size_t i = 0; i < changes->count; i++) {
        findings_free(&changes->items[i].findings);
    }
    free(changes->items);
}
