/* A job's totals, and how each spreads over its runs. */
#include "parts.h"

#include "timem/base/array.h"
#include "timem/base/clock.h"

#include <math.h>
#include <stdlib.h>

/* Nodes' clocks differ a little, so a launch that overlaps the next by less is taken to precede it.
 * A short launch is allowed a tenth of its time. */
#define OVERLAP_MIN_NS NS_PER_S

struct change {
    size_t attempt;
    uint64_t unix_ns;
    bool is_start;
    uint64_t amount;
};

static int by_time(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;
    int order = COMPARE(a->attempt, b->attempt);
    order = order ? order : COMPARE(a->unix_ns, b->unix_ns);
    return order ? order : COMPARE(b->is_start, a->is_start);
}

static uint64_t sure_end_unix_ns(const struct launch *launch)
{
    return launch->to_unix_ns -
           u64_min(OVERLAP_MIN_NS, (launch->to_unix_ns - launch->from_unix_ns) / 10);
}

bool launches_find_peak(struct launches launches, const uint64_t *amounts, uint64_t *peak)
{
    struct change *changes = calloc(launches.count, 2 * sizeof *changes);
    if (!changes) {
        return false;
    }
    for (size_t i = 0; i < launches.count; i++) {
        const struct launch *launch = &launches.items[i];
        changes[2 * i] = (struct change){launch->attempt, launch->from_unix_ns, true, amounts[i]};
        changes[2 * i + 1] =
            (struct change){launch->attempt, sure_end_unix_ns(launch), false, amounts[i]};
    }
    qsort(changes, 2 * launches.count, sizeof *changes, by_time);
    uint64_t sum = 0;
    *peak = 0;
    for (const struct change *change = changes;
         change < changes + 2 * launches.count && *peak != VALUE_UNKNOWN; change++) {
        sum = change->is_start ? sum_or_unknown(sum, change->amount) : sum - change->amount;
        *peak = u64_max(*peak, sum);
    }
    free(changes);
    return true;
}

/* Ranks need not all have a device, but one that lists it should know its figure. Launches may have
 * been recorded with different options. */
static bool should_have(const struct job *job, const struct job_run *run, size_t column)
{
    return run->origins[column].is_listed ||
           layout_column(&job->set->columns.layout, column)->scope != SCOPE_DEVICE;
}

/* `values` has room for a value from each run. */
static struct spread find_spread(const struct job *job, size_t column, uint64_t *values)
{
    struct spread spread = {.median = NAN, .mean = NAN, .imbalance = NAN, .total = VALUE_UNKNOWN};
    bool is_short = job->row.missing > 0;
    double sum = 0;
    double all_cpu_ns = 0;
    double covered_cpu_ns = 0;
    for (size_t i = 0; i < job->count; i++) {
        const struct job_run *run = job->runs[i];
        uint64_t value = run->values[column];
        if (!job_counts_run(job, run)) {
            continue;
        }
        is_short |=
            !run->ending.is_complete || (value == VALUE_UNKNOWN && should_have(job, run, column));
        double cpu_ns = (double)amount_sum(0, run->values[COLUMN_CPU_NS]);
        all_cpu_ns += cpu_ns;
        if (value != VALUE_UNKNOWN) {
            covered_cpu_ns += cpu_ns;
            values[spread.count++] = value;
            sum += (double)value;
            spread.quality = quality_worse(spread.quality, run_quality(run, column));
            spread.sum = sum_or_unknown(spread.sum, value);
            spread.min = !spread.min || value < spread.min->values[column] ? run : spread.min;
            spread.max = !spread.max || value > spread.max->values[column] ? run : spread.max;
        }
    }
    if (spread.count == 0) {
        return spread;
    }
    qsort(values, spread.count, sizeof *values, compare_u64);
    size_t below = (spread.count - 1) / 2;
    size_t above = spread.count / 2;
    spread.median = ((double)values[below] + (double)values[above]) / 2;
    spread.covered = covered_cpu_ns > 0 ? covered_cpu_ns / all_cpu_ns : 1;
    spread.mean = sum / (double)spread.count;
    spread.imbalance = sum > 0 ? (double)values[spread.count - 1] / spread.mean : NAN;
    if (is_short && !job_is_lone_run(job)) {
        spread.shortfall = job_is_of_ranks(job) ? "not every rank has a full figure"
                                                : "not every step has a full figure";
    }
    return spread;
}

/* `sums` has room for one from each launch. */
static bool add_up_gauge(const struct job *job, size_t column, uint64_t *sums, uint64_t *total)
{
    for (size_t i = 0; i < job->row.launches.count; i++) {
        const struct launch *launch = &job->row.launches.items[i];
        sums[i] = 0;
        for (struct job_run **run = launch->runs; run < launch->runs + launch->count; run++) {
            if (job_counts_run(job, *run) && (*run)->values[column] != VALUE_UNKNOWN) {
                sums[i] = sum_or_unknown(sums[i], (*run)->values[column]);
            }
        }
    }
    return launches_find_peak(job->row.launches, sums, total);
}

static bool find_own_total(struct job *job, size_t index, uint64_t *scratch)
{
    const struct column *column = layout_column(&job->set->columns.layout, index);
    struct spread *spread = &job->spreads[index];
    *spread = find_spread(job, index, scratch);
    if (spread->count == 0 || column->scope != SCOPE_JOB) {
        return true;
    }
    bool has_steps = job->row.launches.count > 1;
    spread->total = index == METRIC_T_NS && has_steps ? job->row.wall_ns
                    : index == METRIC_T_NS || column->kind == KIND_HIGH_WATER
                        ? spread->max->values[index]
                        : spread->sum;
    return !has_steps || column->kind != KIND_GAUGE ||
           add_up_gauge(job, index, scratch, &spread->total);
}

bool shares_add_up(const struct column *column)
{
    return column->kind == KIND_COUNTER || column->unit == UNIT_BYTES || column->unit == UNIT_COUNT;
}

/* Of runs that measured at the same time, the highest figure is from the one that watched longest.
 * A counter's figures from different times add up. */
struct share_sum {
    struct share share;
    uint64_t earlier;
    const struct launch *last_to_end;
};

static bool add_share(struct tally *shares, const struct job *job, const struct job_run *run,
                      size_t index)
{
    /* The set's equal strings are equal pointers. */
    const struct column *column = layout_column(&job->set->columns.layout, index);
    const struct launch *launch = &job->set->launches[run->launch];
    const char *key[] = {column->metric ? column->metric : column->name, run->origins[index].owner};
    struct tally_entry *entry = tally_add_bytes(shares, key, sizeof key, 0);
    struct share_sum *sum = entry ? entry->data : NULL;
    if (entry && !sum && (sum = entry->data = malloc(sizeof *sum))) {
        *sum = (struct share_sum){{.run = run, .column = index}, .last_to_end = launch};
    }
    if (!sum) {
        return false;
    }
    bool is_later =
        launch != sum->last_to_end && (launch->attempt != sum->last_to_end->attempt ||
                                       launch->from_unix_ns >= sure_end_unix_ns(sum->last_to_end));
    if (is_later && column->kind == KIND_COUNTER) {
        sum->earlier = sum->share.value;
    }
    if (is_later || launch->to_unix_ns > sum->last_to_end->to_unix_ns) {
        sum->last_to_end = launch;
    }
    sum->share.rank_count++;
    sum->share.value = u64_max(sum->share.value, amount_sum(sum->earlier, run->values[index]));
    return true;
}

/* Without a host, ranks that look alike may be apart. So may those under one memory limit, whose
 * kills are counted in each one's own cgroup. */
static bool may_be_several(const struct share *share)
{
    bool is_placed = share->run->host || share->run->origins[share->column].owner_is_uuid;
    return share->rank_count > 1 &&
           (!is_placed || (share->column == METRIC_CGROUP_OOM_KILLS && share->value > 0));
}

static void count_share(struct job *job, const struct share *share)
{
    struct spread *spread = &job->spreads[share->column];
    bool adds_up = shares_add_up(layout_column(&job->set->columns.layout, share->column));
    spread->total = adds_up || spread->total == VALUE_UNKNOWN
                        ? amount_sum(spread->total, share->value)
                        : u64_max(spread->total, share->value);
    spread->share_count++;
    if (!spread->shortfall && may_be_several(share)) {
        spread->shortfall = "ranks may share it, so this is the highest";
    }
    job->shares[job->share_count++] = *share;
}

static bool find_shares(struct job *job)
{
    struct tally sums = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < job->count; i++) {
        const struct job_run *run = job->runs[i];
        for (size_t index = 0; ok && index < run->value_count; index++) {
            ok = !run->origins[index].owner || !job_counts_run(job, run) ||
                 add_share(&sums, job, run, index);
        }
    }
    ok = ok && (job->shares = calloc(sums.count + 1, sizeof *job->shares));
    for (size_t i = 0; ok && i < sums.count; i++) {
        count_share(job, &((struct share_sum *)sums.entries[i]->data)->share);
    }
    tally_free(&sums);
    return ok;
}

bool job_find_totals(struct job *job)
{
    const struct layout *layout = &job->set->columns.layout;
    uint64_t *scratch = calloc(job->count, sizeof *scratch);
    job->spreads = calloc(layout_count(layout), sizeof *job->spreads);
    bool ok = scratch && job->spreads;
    for (size_t i = 0; ok && i < layout_count(layout); i++) {
        ok = find_own_total(job, i, scratch);
    }
    free(scratch);
    if (!ok || !find_shares(job)) {
        return false;
    }
    struct run_view *view = &job->view;
    layout_copy(&view->layout, layout);
    for (size_t i = 0; i < layout_count(layout); i++) {
        view->layout.has[i] &= !column_is_derived(i);
        view->totals.values[i] = job_total(job, i);
        view->quality[i] = job_total_quality(job, i);
        view->covered[i] = job->spreads[i].covered;
    }
    return true;
}

uint64_t job_total(const struct job *job, size_t column)
{
    return job->spreads[column].total;
}

struct quality job_total_quality(const struct job *job, size_t column)
{
    const struct spread *spread = &job->spreads[column];
    if (spread->total != VALUE_UNKNOWN) {
        struct quality merged = {spread->shortfall ? CERTAINTY_LOWER_BOUND : CERTAINTY_EXACT,
                                 .reason = spread->shortfall};
        return quality_worse(spread->quality, merged);
    }
    const char *own = job_is_lone_run(job) ? job->runs[0]->origins[column].reason : NULL;
    return (struct quality){
        .certainty = CERTAINTY_UNKNOWN,
        .reason = own                  ? own
                  : spread->count == 0 ? "no rank has it"
                  : layout_column(&job->set->columns.layout, column)->scope == SCOPE_JOB
                      ? "the sum is too large"
                      : "it is counted under another number, which a lower rank gives the device"};
}
