#include "merge.h"

#include "timem/base/number.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Lists end after this many entries; --json has them all. */
#define LISTED 8
#define LABEL_WIDTH 24
#define PLACE_WIDTH_MAX 32

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void print_more(struct text *out, uint64_t count)
{
    if (count > LISTED) {
        text_printf(out, "    ... and %" PRIu64 " more\n", count - LISTED);
    }
}

static void print_rank(struct text *out, const char *word, const struct run *run)
{
    text_printf(out, "%s%" PRIu64 "%s", word, run->job.rank, run->host ? " on " : "");
    text_add_printable(out, run->host ? run->host : "");
}

static void print_title(struct text *out, const struct merge *merge)
{
    const struct run *first = merge->job->runs[0];
    text_printf(out, "%s\n%zu", first->command, merge->job->count);
    if (merge->missing > 0) {
        text_printf(out, " of %" PRIu64, merge->size);
    }
    text_printf(out, " rank%s", plural(merge->size));
    if (merge->node_count > 0) {
        text_printf(out, " on %zu node%s", merge->node_count, plural(merge->node_count));
    }
    const char *const parts[][2] = {{", job ", first->job.id},
                                    {", step ", first->job.step},
                                    {", launched by ", first->job.launcher}};
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        text_add(out, parts[i][1] ? parts[i][0] : "");
        text_add_printable(out, parts[i][1] ? parts[i][1] : "");
    }
    text_add(out, "\n\n");
}

static void pad_from(struct text *out, size_t start, size_t width)
{
    text_printf(out, "%*s", (int)u64_excess(width, out->length - start), "");
}

static size_t place_width(const struct job_runs *job)
{
    size_t width = strlen("rank");
    struct text place = {0};
    for (size_t i = 0; i < job->count; i++) {
        text_truncate(&place, 0);
        print_rank(&place, "", job->runs[i]);
        width = u64_max(width, place.length);
    }
    text_free(&place);
    return u64_min(width, PLACE_WIDTH_MAX);
}

static void print_extreme(struct text *out, size_t column, const struct run *run, bool differs,
                          size_t width)
{
    text_printf(out, " %9s  ",
                column_human(layout_column(run->layout, column), (double)run->values[column]).text);
    size_t start = out->length;
    if (differs) {
        print_rank(out, "", run);
    }
    pad_from(out, start, width);
}

static void print_spread(struct text *out, const struct merge *merge, size_t column, size_t width)
{
    const struct spread *spread = &merge->spreads[column];
    if (isnan(spread->imbalance)) {
        return;
    }
    size_t start = out->length;
    text_add_printable(out, layout_column(merge->layout, column)->name);
    pad_from(out, start, LABEL_WIDTH);
    print_extreme(out, column, spread->min, spread->min != spread->max, width);
    text_printf(out, " %9s",
                column_human(layout_column(merge->layout, column), spread->median).text);
    print_extreme(out, column, spread->max, spread->min != spread->max, width);
    text_printf(out, " %8.2f", spread->imbalance);
    if (spread->count < merge->job->count) {
        text_printf(out, "  (%zu rank%s)", spread->count, plural(spread->count));
    }
    text_add(out, "\n");
}

static void print_spreads(struct text *out, const struct merge *merge)
{
    size_t width = place_width(merge->job);
    text_printf(out, "%*s %9s  %-*s %9s %9s  %-*s %8s\n", LABEL_WIDTH, "", "min", (int)width,
                "rank", "median", "max", (int)width, "rank", "max/mean");
    print_spread(out, merge, METRIC_T_NS, width);
    for (size_t column = COLUMN_CPU_NS; column < COLUMN_DERIVED_END; column++) {
        print_spread(out, merge, column, width);
    }
    for (size_t column = 0; column < layout_count(merge->layout); column++) {
        if (column != METRIC_T_NS && !runs_column_is_derived(column)) {
            print_spread(out, merge, column, width);
        }
    }
}

/* Ranks that wait busily all use the same CPU time; only the stacks show who does the work. */
static void print_application_time(struct text *out, const struct merge *merge)
{
    const struct spread *own = &merge->spreads[COLUMN_APPLICATION_NS];
    const struct spread *mpi = &merge->spreads[COLUMN_MPI_NS];
    if (own->count < 2 || !(own->imbalance > 0) || mpi->count != own->count) {
        return;
    }
    double most = (double)own->max->values[COLUMN_APPLICATION_NS];
    double others = (own->mean * (double)own->count - most) / (double)(own->count - 1);
    print_rank(out, "\nMost application time: rank ", own->max);
    text_printf(out, ", with %s against a mean of %s for the others\n", human_duration(most).text,
                human_duration(others).text);
    text_printf(out, "MPI libraries took %.0f%% of the profiled time\n",
                100 * mpi->mean / (mpi->mean + own->mean));
}

static void print_nodes(struct text *out, const struct merge *merge)
{
    text_add(out, merge->node_count > 0 ? "\nPeak of the ranks' summed RSS at one time:\n" : "");
    for (size_t i = 0; i < u64_min(merge->node_count, LISTED); i++) {
        const struct node *node = &merge->nodes[i];
        text_printf(out, "    %9s%s on ", human_bytes((double)node->peak.level).text,
                    node->exact ? "" : " at most");
        text_add_printable(out, node->host);
        text_printf(out, " (%zu rank%s)\n", node->rank_count, plural(node->rank_count));
    }
    print_more(out, merge->node_count);
}

static void print_missing(struct text *out, const struct merge *merge)
{
    if (merge->missing == 0) {
        return;
    }
    text_printf(out, "\nMissing: %" PRIu64 " rank%s (", merge->missing, plural(merge->missing));
    size_t cursor = 0;
    size_t listed = 0;
    for (uint64_t first, last; merge_next_missing(merge, &cursor, &first, &last); listed++) {
        if (listed == LISTED) {
            text_add(out, ", ...");
            break;
        }
        text_printf(out, "%s%" PRIu64, listed ? ", " : "", first);
        if (last > first) {
            text_printf(out, "-%" PRIu64, last);
        }
    }
    text_add(out, ")\n");
}

static void print_failure(struct text *out, const struct run *run)
{
    print_rank(out, "    rank ", run);
    text_add(out, ": ");
    run_print_ending(out, run);
}

static void print_failed(struct text *out, const struct merge *merge)
{
    if (merge->failed == 0) {
        return;
    }
    text_printf(out, "\nFailed: %zu rank%s\n", merge->failed, plural(merge->failed));
    print_failure(out, merge->first_to_fail);
    text_add(out, merge->failed > 1 ? " (the first to end)\n" : "\n");
    for (size_t i = 0, listed = 1; i < merge->job->count && listed < LISTED; i++) {
        const struct run *run = merge->job->runs[i];
        if (run_failed(run) && run != merge->first_to_fail) {
            print_failure(out, run);
            text_add(out, "\n");
            listed++;
        }
    }
    print_more(out, merge->failed);
}

static void print_files(struct text *out, const char *heading, const struct job_runs *job,
                        bool duplicates)
{
    size_t count = 0;
    for (size_t i = 0; i < job->count + job->duplicate_count; i++) {
        const struct run *run = job->runs[i];
        if (run->duplicate == duplicates && (duplicates || !run->complete) && count++ < LISTED) {
            text_add(out, count == 1 ? heading : "");
            print_rank(out, "    rank ", run);
            text_add(out, ": ");
            text_add_printable(out, run->path);
            text_add(out, "\n");
        }
    }
    print_more(out, count);
}

static void print_losses(struct text *out, const struct runs *runs)
{
    int64_t missed = json_get_i64(runs->quality, "missed", 0);
    int64_t dropped = json_get_i64(runs->quality, "dropped", 0);
    if (missed > 0 || dropped > 0) {
        text_printf(out,
                    "\nOver all ranks: %" PRId64 " ticks missed, %" PRId64 " samples dropped\n",
                    missed, dropped);
    }
}

void merge_print(struct text *out, const struct runs *runs, const struct merge *merge)
{
    print_title(out, merge);
    print_spreads(out, merge);
    print_application_time(out, merge);
    print_nodes(out, merge);
    print_losses(out, runs);
    print_missing(out, merge);
    print_failed(out, merge);
    print_files(out, "\nIncomplete (still running, or timem was killed):\n", merge->job, false);
    print_files(out, "\nLeft out, as the rank has another file:\n", merge->job, true);
    text_add(out, merge->findings.count > 0 ? "\n" : "");
    findings_print(out, &merge->findings, "", SEVERITY_NOTE);
}
