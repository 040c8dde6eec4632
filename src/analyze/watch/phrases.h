/* The wording that watch's screen and its log lines share. The functions that take a document
 * append to its last block. */
#ifndef TIMEM_WATCH_PHRASES_H
#define TIMEM_WATCH_PHRASES_H

#include "live_job.h"

#include "timem/report/document.h"

const char *resource_label(enum resource resource);
struct human resource_human(enum resource resource, double value);

/* "1.98 of 4", or the use alone if the grant is unknown. */
struct human usage_human(enum resource resource, struct usage usage);

/* The sign before an ended job's figure that is a bound or an estimate; otherwise "". */
const char *usage_mark(const struct live_job *job, enum resource resource);

/* "4711.0 (melt)", or a file's name if the job has no id. */
void print_job_name(struct text *out, const struct live_job *job);

/* "rank 3 on n01" */
void say_rank(struct document *document, const struct job_run *run);

/* "running for 12 s, with 59m 48s of 1h 00m left", or how the job ended. */
void say_state(struct document *document, const struct live_job *job);

/* "solve, for 1m 40s" */
void say_phase(struct document *document, const struct live_job *job);

/* These add a sentence, after `prefix`, if any file has stopped growing or any rank has no file. */
void add_silence_line(struct document *document, const struct live_job *job, const char *prefix);
void add_missing_line(struct document *document, const struct live_job *job, const char *prefix);

#endif
