#include "merge.h"

#include "timem/base/number.h"
#include "timem/base/wording.h"
#include "timem/report/screen.h"

#include <inttypes.h>
#include <string.h>

/* Lists end after this many entries; --json has them all. */
#define LISTED 8

static void print_more(struct text *out, uint64_t count)
{
    if (count > LISTED) {
        text_printf(out, "    ... and %" PRIu64 " more\n", count - LISTED);
    }
}

void merge_print_rank(struct text *out, const char *word, const struct loaded_run *run)
{
    text_printf(out, "%s%" PRIu64 "%s", word, run->job.rank, run->host ? " on " : "");
    text_add_printable(out, run->host ? run->host : "");
}

static void print_title(struct text *out, const struct merge *merge, bool all)
{
    const struct loaded_run *first = merge->job->runs[0];
    text_add(out, "Command   ");
    wording_add_short(out, first->command,
                      all ? SIZE_MAX / 8 : SCREEN_COLUMNS - SCREEN_LABEL_WIDTH);
    size_t start = out->length + 1;
    text_printf(out, "\nRan as    %zu", merge->job->count);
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
    text_add(out, "\n");
    wording_wrap(out, start, SCREEN_COLUMNS, SCREEN_LABEL_WIDTH);
    if (merge->needs.is_attached) {
        text_add(out, "Result    not known: timem was attached, and saw only a part of the run\n");
    } else if (merge->failed == 0 && merge->incomplete == 0 && merge->missing == 0) {
        text_add(out, "Result    every rank ");
        ending_print(out, &first->ending);
        text_add(out, "\n");
    }
}

/* Ranks that wait busily all use the same CPU time; only the stacks show who does the work. */
static void print_application_time(struct text *out, const struct merge *merge)
{
    const struct spread *own = &merge->spreads[COLUMN_APPLICATION_NS];
    const struct spread *mpi = &merge->spreads[COLUMN_MPI_NS];
    if (own->count < 2 || !(own->imbalance > 0) || !(mpi->mean > 0) || mpi->count != own->count) {
        return;
    }
    double most = (double)own->max->values[COLUMN_APPLICATION_NS];
    double others = (own->mean * (double)own->count - most) / (double)(own->count - 1);
    size_t start = screen_next_part(out)->length;
    merge_print_rank(out, "Most application time: rank ", own->max);
    text_printf(out, ", with %s against a mean of %s for the others\n", human_duration(most).text,
                human_duration(others).text);
    text_printf(out, "MPI libraries took %.0f%% of the profiled time\n",
                100 * mpi->mean / (mpi->mean + own->mean));
    wording_wrap(out, start, SCREEN_COLUMNS, 4);
}

static void print_peak(struct text *out, const struct node *node)
{
    text_printf(out, "%s%s%s", node->exact && !node->simultaneous ? "about " : "",
                human_bytes((double)node->peak.level).text, node->exact ? "" : " at most");
}

static void print_node(struct text *out, const char *label, const struct node *node)
{
    text_printf(out, "%-*s", SCREEN_LABEL_WIDTH, label);
    print_peak(out, node);
    text_add(out, " on ");
    text_add_printable(out, node->host);
    text_printf(out, " (%zu rank%s)", node->rank_count, plural(node->rank_count));
}

/* The peak of the ranks' summed RSS at one time. */
static void print_nodes(struct text *out, const struct merge *merge, bool all)
{
    size_t count = merge->node_count;
    for (size_t i = 0; i < (all ? count : u64_min(count, 1)); i++) {
        print_node(out, i == 0 ? "Node peak" : "", &merge->nodes[i]);
        if (!all && count > 1) {
            text_printf(out, "; the %s ", count == 2 ? "other had" : "lowest was");
            print_peak(out, &merge->nodes[count - 1]);
        }
        text_add(out, "\n");
    }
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

static void print_failure(struct text *out, const struct loaded_run *run)
{
    merge_print_rank(out, "    rank ", run);
    text_add(out, ": ");
    ending_print_brief(out, &run->ending);
}

static bool names_failed_rank(const struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        if (strcmp(findings->items[i].id, "rank_failed") == 0) {
            return true;
        }
    }
    return false;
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
        const struct loaded_run *run = merge->job->runs[i];
        if (ending_is_failure(&run->ending) && run != merge->first_to_fail) {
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
        const struct loaded_run *run = job->runs[i];
        if (run->duplicate == duplicates && (duplicates || !run->ending.is_complete) &&
            count++ < LISTED) {
            text_add(out, count == 1 ? heading : "");
            merge_print_rank(out, "    rank ", run);
            text_add(out, ": ");
            text_add_printable(out, run->path);
            text_add(out, "\n");
        }
    }
    print_more(out, count);
}

static void print_losses(struct text *out, const struct runs *runs)
{
    int64_t missed = json_get_i64(runs->tables.quality, "missed", 0);
    int64_t dropped = json_get_i64(runs->tables.quality, "dropped", 0);
    if (missed > 0 || dropped > 0) {
        text_printf(screen_next_part(out),
                    "Over all ranks: %" PRId64 " ticks missed, %" PRId64 " samples dropped\n",
                    missed, dropped);
    }
}

void merge_print_request(struct text *out, const struct merge *merge)
{
    needs_print_advice(out, &merge->needs,
                       merge->node_count > 0 ? " (memory per node)" : " (memory per rank)");
}

void merge_print(struct text *out, const struct runs *runs, const struct merge *merge, bool all)
{
    print_title(out, merge, all);
    size_t start = screen_next_part(out)->length;
    findings_print(out, &merge->findings, "", SEVERITY_NOTE);
    wording_wrap(out, start, SCREEN_COLUMNS, 0);
    screen_finish(out);
    if (all || !names_failed_rank(&merge->findings)) {
        print_failed(out, merge);
    }
    print_missing(out, merge);
    print_files(out, "\nIncomplete (still running, or timem was killed):\n", merge->job, false);

    start = screen_next_part(out)->length;
    efficiency_print(out, "Used      ", &merge->facts.efficiency, merge->needs.wall_ns);
    print_nodes(out, merge, all);
    wording_wrap(out, start, SCREEN_COLUMNS, SCREEN_LABEL_WIDTH);
    merge_print_figures(screen_next_part(out), merge, all);
    print_application_time(out, merge);
    print_losses(out, runs);
    print_files(out, "\nLeft out, as the rank has another file:\n", merge->job, true);

    start = screen_next_part(out)->length;
    merge_print_request(out, merge);
    screen_wrap_request(out, start);
}
