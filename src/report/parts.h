/* The parts that the reports of report.h are put together from. Each may add nothing. */
#ifndef TIMEM_REPORT_PARTS_H
#define TIMEM_REPORT_PARTS_H

#include "timem/report/report.h"

/* Of one run. */
void report_add_run_figures(struct document *document, const struct run_view *view, bool all);
void report_add_columns(struct document *document, const struct run_view *view, bool all);
void report_add_sparklines(struct document *document, const struct run_view *view, bool all);
void report_add_phases(struct document *document, const struct run_view *view, bool all);
void report_add_notes(struct document *document, const struct run_view *view, bool all);

/* The main programs, functions and wait, a line for each. */
void report_add_highlights(struct document *document, const struct job *job);

void report_add_time_shares(struct document *document, const struct job *job);

/* Of one run or several. */
void report_add_core_lines(struct document *document, const struct job *job);

/* Of several runs. */
void report_add_job_figures(struct document *document, const struct job *job, bool all);
void report_add_absent_runs(struct document *document, const struct job *job, bool all);
void report_add_left_out_runs(struct document *document, const struct job *job);
void report_add_steps(struct document *document, const struct job *job);
void report_add_spreads(struct document *document, const struct job *job, bool all);
void report_add_rank_times(struct document *document, const struct job *job);

/* `scope` follows the word "Request": " (memory per node)". */
void report_add_needs(struct document *document, const struct needs *needs, const char *scope);
void report_add_memory_need(struct document *document, const struct needs *needs);
void report_add_memory_notes(struct document *document, const struct needs *needs);

/* Of a list. The table of jobs is for the page alone. */
void report_add_groups(struct document *document, const struct job_list *list, enum job_key by,
                       struct report_scope scope);
void report_add_job_table(struct document *document, const struct job_list *list);
void add_cpu_cell(struct table *table, uint64_t cpu_ns, struct quality quality);

/* A number without its unit: "0.25", "1.5", "120"; "n/a" for NaN. */
struct human human_hours(double hours);

/* "Idle CPUs" for idle_cpus; and the first `count` of a tally: "idle_cpus (3), serial (1)". */
void print_finding_title(struct text *out, const char *id);
void print_finding_counts(struct text *out, const struct tally *findings, size_t count,
                          bool as_titles);

/* The blocks for JSON. */
void report_add_job_data(struct document *document, const struct job *job);
void report_add_list_data(struct document *document, const struct job_list *list, enum job_key by);

/* "3 on n01". */
void print_rank(struct text *out, const struct job_run *run);

/* "ok", "status 3", "incomplete" and so on. */
void print_outcome(struct text *out, const struct job_row *row);

/* When a level first stood at its peak, and its mean; NaN where the samples do not tell. */
double level_peak_ns(const struct run_view *view, const struct column *column);
double level_mean(const struct run_view *view, const struct column *column);

/* Moves the text into the table's next cell, or into the last block, and leaves it empty. */
void move_to_cell(struct table *table, struct text *text);
void move_to_block(struct document *document, struct text *text);

#endif
