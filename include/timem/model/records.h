/* The header and summary records. They are JSON trees, so that a source can add a part of its own
 * and a reader can hand on parts that it does not know. */
#ifndef TIMEM_RECORDS_H
#define TIMEM_RECORDS_H

#include "timem/base/json.h"
#include "timem/model/sample.h"

#define FORMAT_VERSION 1

/* How a checkpoint event starts. No user's text can hold these bytes in a recording, since its
 * quotes would be escaped. */
#define CHECKPOINT_START "{\"type\":\"checkpoint\""

/* A header with its type, versions, `metrics` and `events`. */
cJSON *header_create(const struct layout *layout);

/* The layout that a header describes; it borrows the header's strings. Built-in names keep their
 * built-in meaning. False if the header has more than LAYOUT_ADDED_MAX other columns. */
bool header_get_layout(const cJSON *header, struct layout *layout);

/* The t_ns at which counters are zero: 0, or that of a window's first sample. */
uint64_t header_origin_ns(const cJSON *header);

/* Whether its ticks, but the first, fall on multiples of the period on the wall clock. */
bool header_has_aligned_ticks(const cJSON *header);

/* The command as a shell would take it, safe for a terminal. */
void header_print_command(struct text *out, const cJSON *header);

struct sample_counts {
    uint64_t samples; /* in the recording, or taken if there is none */
    uint64_t missed;
    uint64_t dropped;
    uint64_t dropped_events;
};

/* An incomplete summary: `exit` holds nulls until summary_set_exit. */
cJSON *summary_create(const struct layout *layout, const struct sample *totals);
void summary_set_counts(cJSON *summary, const struct sample_counts *counts);

/* Takes a wait status, and makes the summary complete. */
void summary_set_exit(cJSON *summary, int status);

/* Why a metric or counter is null, in the totals or in some samples. The first reason stays. */
void summary_set_unavailable(cJSON *summary, const char *name, const char *reason);

/* Why the total of a metric is only a lower bound. The first reason stays. */
void summary_set_lower_bound(cJSON *summary, const char *name, const char *reason);

/* Why a total is only an estimate. The first reason stays. */
void summary_set_estimate(cJSON *summary, const char *name, const char *reason);

/* The object of a sample or of `totals` that holds the column: itself, or its `counters`. */
cJSON *values_holder(cJSON *values, const struct column *column);

/* Adds a sentence to `quality.notes`, unless it is there. */
void summary_add_note(cJSON *summary, const char *format, ...) PRINTF_LIKE(2, 3);

/* For a summary, or any other object with `totals`. */
void summary_set_totals(cJSON *summary, const struct layout *layout, const struct sample *totals);
void summary_get_totals(const cJSON *summary, const struct layout *layout, struct sample *totals);

#endif
