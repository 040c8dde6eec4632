/* The brief of a job's ranks, and of unrelated jobs. */
#include "../brief.h"

#include "merge.h"

#include "timem/base/wording.h"

#include <inttypes.h>
#include <stdlib.h>

static void describe_outcome(struct brief *brief, const struct merge *merge)
{
    struct text *out = &brief->outcome;
    size_t count = merge->job->count;
    if (merge->first_to_fail) {
        text_printf(out, "%zu of %zu rank%s failed", merge->failed, count, plural(count));
        /* Of several, a finding names the one that matters. */
        if (merge->failed == 1) {
            merge_print_rank(out, "; rank ", merge->first_to_fail);
            text_add(out, merge->first_to_fail->ending.signal ? " was " : " ");
            ending_print(out, &merge->first_to_fail->ending);
        }
    } else if (merge->incomplete < count) {
        text_printf(out, "%zu rank%s exited with status 0", count - merge->incomplete,
                    plural(count - merge->incomplete));
    }
    if (merge->incomplete > 0) {
        text_printf(out, "%s%zu rank%s incomplete (still running, or timem was killed)",
                    out->length ? "; " : "", merge->incomplete, plural(merge->incomplete));
    }
    if (merge->missing > 0) {
        text_printf(out, "; %" PRIu64 " missing", merge->missing);
    }
    brief->is_amiss = merge->failed > 0 || merge->incomplete > 0 || merge->missing > 0;
}

static void add_context(struct brief *brief, const struct merge *merge)
{
    const struct loaded_run *first = merge->job->runs[0];
    brief_add_start(brief, first->started_unix_ns);
    if (merge->node_count > 1) {
        table_cell(&brief->context, "Nodes");
        table_cell(&brief->context, "%zu", merge->node_count);
    } else {
        brief_add_context(brief, "Host", first->host);
    }
    brief_add_placement(brief, &first->job);
}

static void add_rank_times(struct brief *brief, const struct merge *merge)
{
    if (merge->facts.work.mpi_ns == 0 && merge->facts.work.openmp_ns == 0) {
        return;
    }
    brief->ranks = calloc(merge->job->count, sizeof *brief->ranks);
    brief->failed |= !brief->ranks;
    for (size_t i = 0; brief->ranks && i < merge->job->count; i++) {
        const struct loaded_run *run = merge->job->runs[i];
        struct rank_time time = {run->job.rank,
                                 {[PART_APPLICATION] = run->values[COLUMN_APPLICATION_NS],
                                  [PART_MPI] = run->values[COLUMN_MPI_NS],
                                  [PART_OPENMP] = run->facts.work.openmp_ns}};
        if (time.ns[PART_APPLICATION] != VALUE_UNKNOWN && time.ns[PART_MPI] != VALUE_UNKNOWN) {
            brief->ranks[brief->rank_count++] = time;
        }
    }
}

void brief_note_job(struct brief *brief, const struct merge *merge)
{
    if (!brief) {
        return;
    }
    text_add(&brief->command, merge->job->runs[0]->command);
    describe_outcome(brief, merge);
    add_context(brief, merge);
    brief_add_findings(brief, &merge->findings, NULL);
    brief_set_figures(brief, &merge->facts, merge_total_quality(merge, COLUMN_CPU_NS));
    brief->memory_scope = merge->node_count > 1    ? ", fullest node"
                          : merge->node_count == 0 ? ", largest rank"
                                                   : "";
    merge_print_request(&brief->request, merge);
    add_rank_times(brief, merge);
}

void brief_note_jobs(struct brief *brief, const struct jobs *jobs)
{
    if (!brief) {
        return;
    }
    text_printf(&brief->command, "%zu run%s", jobs->count, plural(jobs->count));
    for (size_t i = 0; i < jobs->count; i++) {
        struct merge merge;
        if (merge_job(&merge, &jobs->items[i])) {
            brief_add_findings(brief, &merge.findings, merge.job->runs[0]->path);
            brief->is_amiss |= merge.failed > 0 || merge.incomplete > 0;
        } else {
            brief->failed = true;
        }
        merge_free(&merge);
    }
}
