/* The one way from a run's samples and events to its summary, in bounded memory. The recorder, the
 * reader, windows and `watch` all use it, so the same samples always give the same answer.
 *
 * Beside the tables and the parts that usage.h lists, it gives a summary:
 *   sampling    samples, marks, shortest_period_ns, longest_period_ns, period_ns (the present one;
 *               0 in a pause), is_spaced (late samples hold peaks, so means are upper bounds), and
 *               last_mark {text, t_ns}
 *   peaks       for each level: value, and t_ns when it first stood there (null if no sample did)
 *   means       cpus, and each gauge's mean over time
 *   phases      name, marks, from_ns, to_ns, cpu_ns, totals; summary_get_totals reads an item
 *   phase_sums  the same, summed by name; only with more than PHASES_UNSUMMED_MAX phases
 *   outline     see outline.h
 *   quality.paused_ns */
#ifndef TIMEM_FOLD_H
#define TIMEM_FOLD_H

#include "timem/model/records.h"

#define PHASES_UNSUMMED_MAX 12

struct fold;

/* Borrows both. The header tells where a window starts. NULL without memory. */
struct fold *fold_create(const cJSON *header, const struct layout *layout);

/* The recorder's fold, which can be saved. It leaves the summary's tables to the sources, and
 * stores the phases only if they are few. */
struct fold *fold_create_recording(const cJSON *header, const struct layout *layout);
void fold_destroy(struct fold *fold);

/* In the order of the file. Samples' times must not fall. */
void fold_add_sample(struct fold *fold, const struct sample *sample);
void fold_add_event(struct fold *fold, const cJSON *event);

/* The last mark event so far, or NULL. */
const cJSON *fold_last_mark(const struct fold *fold);

/* For the recorder: an event as it crosses the ring. */
void fold_add_packed_event(struct fold *fold, const void *packed);

/* Completes a summary that has its totals. More records may follow, and another call. Tables and
 * usage that the summary already has are kept. False if memory ever ran out. */
bool fold_summarize(struct fold *fold, cJSON *summary);

/* How much of the fold's result a caller needs. */
enum fold_detail {
    FOLD_TOTALS,  /* with `activity` and `usage`: enough for a list of jobs */
    FOLD_OUTLINE, /* all but the phases: enough to merge ranks */
    FOLD_ALL
};

/* Whether the recorder stored that much in this summary. */
bool fold_is_stored(const cJSON *summary, enum fold_detail detail);

/* Puts the state of the recorder's fold in a checkpoint that has its totals. False if memory ran
 * out, or if the run records programs, stacks or system calls. */
bool fold_save(struct fold *fold, cJSON *checkpoint);

/* A fold that goes on from a checkpoint. NULL if that is damaged or from another version. */
struct fold *fold_restore(const cJSON *header, const struct layout *layout,
                          const cJSON *checkpoint);

#endif
