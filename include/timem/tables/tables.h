/* The tables of a summary: GPUs, placement, threads, programs, commands, profile, waits, blocked
 * processes, system calls and files. Each is a part of the summary record. This layer makes those
 * parts from a run's events, merges them over ranks and steps, and lays them out for the report.
 * Functions that return bool give false if memory ever ran out. */
#ifndef TIMEM_TABLES_H
#define TIMEM_TABLES_H

#include "timem/base/json.h"
#include "timem/base/table.h"

struct tables;

/* For the run with this header, which it borrows, from `origin_ns` on (0, or a window's start).
 * Without a header, for tables_merge. NULL without memory. */
struct tables *tables_create(const cJSON *header, uint64_t origin_ns);
void tables_destroy(struct tables *tables);

/* Takes each event of the run, in order. NULL is ignored. */
void tables_fold(struct tables *tables, const cJSON *event);

/* Gives a summary that has its totals the parts that it lacks. What a part still lacks is a line in
 * `quality.table_notes`. More can be folded or merged afterwards. */
bool tables_summarize(struct tables *tables, cJSON *summary);

/* Before any event: goes on from a "checkpoint" record that tables_summarize wrote to. False if a
 * table in use needs more than a summary holds; then destroy it, and fold all events in a new one.
 */
bool tables_resume(struct tables *tables, const cJSON *summary);

enum merge_order {
    SIDE_BY_SIDE,   /* the ranks of one launch */
    ONE_AFTER_OTHER /* the steps or attempts of one job */
};

/* Adds the tables and the `quality` of a summary, which may itself be a merged one; `header` is
 * then NULL. Keeps no pointer to either. tables_summarize writes the sums; those of one summary
 * are its own tables, unchanged. */
void tables_merge(struct tables *sum, const cJSON *header, const cJSON *summary,
                  enum merge_order order);

/* Fills an empty table; it stays empty if the summary has nothing for it. False past the last. */
bool tables_tabulate(struct table *table, const cJSON *summary, size_t number);

#endif
