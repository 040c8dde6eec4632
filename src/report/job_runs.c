/* The runs of a job of several: its nodes and steps, and the runs that failed or are absent. */
#include "parts.h"

#include "timem/base/wording.h"
#include "timem/model/amount.h"
#include "timem/report/figures.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* In a list of runs or steps, the entries after so many are minor. */
#define MAIN_ENTRIES 8

static void say_peak(struct document *document, const struct peak *peak)
{
    document_say(document, "%s%s%s", peak->exact && !peak->simultaneous ? "about " : "",
                 human_bytes(figure_real(peak->bytes)).text, peak->exact ? "" : " at most");
}

/* Ranks have their times in the table of spreads, so only a job of steps gets lines for those. */
void report_add_job_figures(struct document *document, const struct job *job, bool all)
{
    double wall_ns = figure_real(job->row.wall_ns);
    double cpu_ns = figure_real(job->row.cpu_ns);
    double recorded_ns = (double)job->row.efficiency.recorded_ns;
    if (job->steps && wall_ns > 0) {
        document_add(document, BLOCK_LINE, "Time");
        document_figure(document, "", "", human_duration(wall_ns));
        document_say(document, "%s", job->row.attempt_count > 1 ? " over all attempts" : "");
    }
    if (job->steps && recorded_ns > 0 && cpu_ns >= 0) {
        document_add(document, BLOCK_LINE, "CPU");
        document_figure(document, "", quality_sign(job->row.cpu_quality), human_duration(cpu_ns));
        document_say(document, " = %.2f CPUs%s", cpu_ns / recorded_ns,
                     recorded_ns < 0.99 * wall_ns ? " while a step ran" : "");
    }
    size_t count = job->node_count;
    for (size_t i = 0; i < (all ? count : u64_min(count, 1)); i++) {
        const struct node *node = &job->nodes[i];
        document_add(document, BLOCK_LINE, i == 0 ? "Node peak" : "");
        say_peak(document, &node->peak);
        document_say(document, " on %s", node->host);
        if (!job->steps) {
            document_say(document, " (%zu rank%s)", node->rank_count, plural(node->rank_count));
        }
        if (!all && count > 1) {
            document_say(document, "; the %s ", count == 2 ? "other had" : "lowest was");
            say_peak(document, &job->nodes[count - 1].peak);
        }
    }
    const cJSON *quality = json_get(job->view.summary, "quality");
    if (amount_get(quality, "missed") > 0 || amount_get(quality, "dropped") > 0) {
        document_line(document, "Samples", "%" PRIu64 " missed and %" PRIu64 " dropped in all",
                      amount_get(quality, "missed"), amount_get(quality, "dropped"));
    }
}

/* Starts an entry, "rank 3 on n01: ", in a table of one column. */
static void begin_entry(struct table *table, struct text *entry, const struct job_run *run)
{
    if (table->column_count == 0) {
        table_column(table, "", ALIGN_LEFT);
    }
    table->row_kind = table->row_kinds.length < MAIN_ENTRIES ? ROW_MAIN : ROW_MINOR;
    if (job_identity_is_rank(&run->job)) {
        text_add(entry, "rank ");
        print_rank(entry, run);
        text_add(entry, ": ");
    }
}

static void add_failure(struct table *table, const struct job_run *run, const char *remark)
{
    struct text entry = {0};
    begin_entry(table, &entry, run);
    ending_print_brief(&entry, &run->ending);
    text_add(&entry, remark);
    move_to_cell(table, &entry);
}

static void add_failed(struct document *document, const struct job *job, bool all)
{
    const struct job_row *row = &job->row;
    bool is_named = false;
    for (size_t i = 0; i < row->findings.count; i++) {
        is_named |= strcmp(row->findings.items[i].id, "rank_failed") == 0;
    }
    if (row->failed == 0 || (is_named && !all)) {
        return;
    }
    struct table table = {0};
    table_title(&table, "Failed: %zu rank%s", row->failed, plural(row->failed));
    add_failure(&table, row->run, row->failed > 1 ? " (the first to end)" : "");
    for (size_t i = 0; i < job->count; i++) {
        if (ending_is_failure(&job->runs[i]->ending) && job->runs[i] != row->run) {
            add_failure(&table, job->runs[i], "");
        }
    }
    document_table(document, &table);
}

static void add_missing(struct document *document, const struct job_row *row, bool all)
{
    if (row->missing == 0) {
        return;
    }
    document_start_part(document, PART_FINDINGS);
    document_line(document, NULL, "Missing: %" PRIu64 " rank%s (", row->missing,
                  plural(row->missing));
    size_t cursor = 0;
    size_t listed = 0;
    for (uint64_t first, last; launch_next_missing(row->main, &cursor, &first, &last); listed++) {
        if (listed == MAIN_ENTRIES && !all) {
            document_say(document, ", ...");
            break;
        }
        document_say(document, "%s%" PRIu64, listed ? ", " : "", first);
        if (last > first) {
            document_say(document, "-%" PRIu64, last);
        }
    }
    document_say(document, ")");
}

static void add_files(struct document *document, const struct job *job, const char *title,
                      bool left_out)
{
    struct table table = {0};
    for (size_t i = 0; i < job->count + job->left_out_count; i++) {
        const struct job_run *run = job->runs[i];
        if (run_is_left_out(run) == left_out && (left_out || !run->ending.is_complete)) {
            struct text entry = {0};
            begin_entry(&table, &entry, run);
            text_add(&entry, run->path);
            move_to_cell(&table, &entry);
        }
    }
    table_title(&table, "%s", table.column_count > 0 ? title : "");
    document_table(document, &table);
}

/* A job of steps has their outcomes in its table instead. */
void report_add_absent_runs(struct document *document, const struct job *job, bool all)
{
    if (job_is_of_ranks(job)) {
        add_failed(document, job, all);
        add_missing(document, &job->row, all);
        add_files(document, job, "Incomplete (still running, or timem was killed):", false);
    }
}

void report_add_left_out_runs(struct document *document, const struct job *job)
{
    add_files(document, job,
              job_is_of_ranks(job) ? "Left out, as the rank has another file:"
                                   : "Left out, as the run has another file:",
              true);
}

static void add_step(struct table *table, const struct job *job, const struct job_row *step)
{
    const struct job_run *run = step->main->runs[0];
    struct text cell = {0};
    if (job->row.attempt_count > 1 && run->job.attempt != VALUE_UNKNOWN) {
        text_printf(&cell, "%" PRIu64, run->job.attempt);
    }
    move_to_cell(table, &cell);
    table_cell(table, "%s", run->job.step ? run->job.step : "-");
    table_cell(table, step->missing > 0 ? "%zu of %" PRIu64 : "%zu", step->found, step->size);
    table_cell(table, "%s", human_duration(figure_real(step->wall_ns)).text);
    table_cell(table, "%s%s", step->cpu_ns == VALUE_UNKNOWN ? "" : quality_sign(step->cpu_quality),
               human_duration(figure_real(step->cpu_ns)).text);
    table_cell(table, "%s%s", step->peak.exact || step->peak.bytes == VALUE_UNKNOWN ? "" : "<=",
               human_bytes(figure_real(step->peak.bytes)).text);
    print_outcome(&cell, step);
    move_to_cell(table, &cell);
    table_cell(table, "%s", run->command);
}

/* Of many steps, the main ones are the first few and those that did not succeed. */
void report_add_steps(struct document *document, const struct job *job)
{
    if (!job->steps) {
        return;
    }
    struct table table = {0};
    table_column(&table, job->row.attempt_count > 1 ? "Attempt" : "", ALIGN_LEFT);
    table_column(&table, "Step", ALIGN_LEFT);
    static const char *const figures[] = {"Ranks", "Time", "CPU time", "Memory"};
    for (size_t i = 0; i < ARRAY_LENGTH(figures); i++) {
        table_column(&table, figures[i], ALIGN_RIGHT);
    }
    table_column(&table, "Result", ALIGN_LEFT);
    table_column(&table, "Command", ALIGN_NAME);
    size_t amiss = 0;
    bool has_nested = false;
    for (size_t i = 0; i < job->row.launches.count; i++) {
        const struct job_row *step = &job->steps[i];
        bool is_amiss = step->outcome >= OUTCOME_INCOMPLETE && amiss++ < MAIN_ENTRIES;
        table.row_kind =
            i < MAIN_ENTRIES || is_amiss || step->main == job->row.main ? ROW_MAIN : ROW_MINOR;
        add_step(&table, job, step);
        has_nested |= step->run->standing == STANDING_NESTED;
    }
    if (has_nested) {
        table_note(&table,
                   "Some steps ran inside others. The job's figures count their work once.");
    }
    document_table(document, &table);
}

static void add_rank_bars(struct document *document, const struct job *job)
{
    static const char *const parts[] = {"application", "MPI", "OpenMP"};
    struct block_series *bars = &document_add(document, BLOCK_BARS, "CPU time by rank")->series;
    *bars = (struct block_series){.row_name = "rank",
                                  .part_names = parts,
                                  .part_count = job->facts.work.openmp_ns > 0 ? 3 : 2};
    size_t width = 1 + bars->part_count;
    bars->values = calloc(job->count * width, sizeof *bars->values);
    document->failed |= !bars->values;
    for (size_t i = 0; bars->values && i < job->count; i++) {
        const struct job_run *run = job->runs[i];
        double row[] = {(double)run->job.rank, figure_real(run->values[COLUMN_APPLICATION_NS]),
                        figure_real(run->values[COLUMN_MPI_NS]), (double)run->facts.work.openmp_ns};
        if (row[1] >= 0 && row[2] >= 0) {
            memcpy(bars->values + width * bars->count++, row, width * sizeof *row);
        }
    }
}

/* Ranks that wait busily all use the same CPU time; only the stacks show who does the work. */
void report_add_rank_times(struct document *document, const struct job *job)
{
    if (!job_is_of_ranks(job) || (job->facts.work.mpi_ns == 0 && job->facts.work.openmp_ns == 0)) {
        return;
    }
    document_start_part(document, PART_FIGURES);
    add_rank_bars(document, job);
    const struct spread *own = &job->spreads[COLUMN_APPLICATION_NS];
    const struct spread *mpi = &job->spreads[COLUMN_MPI_NS];
    if (own->count < 2 || !(own->imbalance > 0) || !(mpi->mean > 0) || mpi->count != own->count) {
        return;
    }
    double most = (double)own->max->values[COLUMN_APPLICATION_NS];
    double others = (own->mean * (double)own->count - most) / (double)(own->count - 1);
    struct text rank = {0};
    print_rank(&rank, own->max);
    document_line(document, NULL, "Most application time: rank ");
    move_to_block(document, &rank);
    document_say(document, ", with %s against a mean of %s for the others",
                 human_duration(most).text, human_duration(others).text);
    document_line(document, NULL, "MPI libraries took %.0f%% of the profiled time",
                  100 * mpi->mean / (mpi->mean + own->mean));
}
