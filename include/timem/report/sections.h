/* The tables of a report: programs, profile, waits and system calls. timem prints them from its
 * summary record. timem-report first fills in the parts that the record lacks, because the run was
 * killed or still runs or because a window was asked for, and it adds up those of a job's ranks. */
#ifndef TIMEM_SECTIONS_H
#define TIMEM_SECTIONS_H

#include "timem/base/json.h"
#include "timem/base/table.h"

struct sections;

/* For the run with this header, which it borrows; without one, for a job. NULL without memory. */
struct sections *sections_create(const cJSON *header, uint64_t origin_ns);
void sections_destroy(struct sections *sections);

/* Each event of the run (NULL is ignored), and then its summary, which gains the parts that it
 * lacks. What a part still lacks is a line in `quality.table_notes`. False if memory ever ran out.
 */
void sections_fold(struct sections *sections, const cJSON *event);
bool sections_complete(struct sections *sections, cJSON *summary);

/* Each rank, once completed, and then the job's summary, which has its totals. */
void sections_merge(struct sections *job, const cJSON *summary, const struct sections *rank);
bool sections_summarize_job(struct sections *job, cJSON *summary);

/* Fills an empty table; it stays empty if the summary has nothing for it. False past the last. */
bool sections_tabulate(struct table *table, const cJSON *summary, size_t number);

/* Every table, each followed by an empty line. */
void sections_print(struct text *out, const cJSON *summary);

#endif
