/* A recording as it grows. Lines gather in memory and go out in one write, with the closing text
 * if the encoding needs one. When a write fails, the file is cut back to whole lines and closed
 * again, and what was cut is counted. */
#ifndef TIMEM_WRITE_DOCUMENT_H
#define TIMEM_WRITE_DOCUMENT_H

#include "packed_file.h"
#include "sink.h"

#include "timem/model/records.h"
#include "timem/recording/encoder.h"

#define DOCUMENT_LINES_MAX 1024

/* The summary's list of its keys that were left out, since the file had no room for them. */
#define SUMMARY_OMITTED "omitted"

struct document {
    struct sink sink;
    struct packed_file *packed; /* NULL for plain text; document_free destroys it */
    struct encoder *encoder;
    const struct layout *layout;
    bool needs_closing; /* after every write */

    struct sample totals;
    struct sample_counts upstream; /* what never came here; the caller keeps it current */
    uint64_t missed;
    uint64_t dropped_samples;
    uint64_t dropped_events;

    struct text pending;
    struct text closing;     /* as it was last written */
    bool closing_intact;     /* no write has failed since */
    uint64_t closing_events; /* those that it holds or counts as dropped */
    off_t file_size;

    /* Oldest first: some written lines, up to `last_written`, and then all pending ones. */
    struct line_end *lines; /* room for DOCUMENT_LINES_MAX; document_free frees it */
    size_t line_count;
    size_t last_written;
};

/* Starts from the top, with the header. */
void document_begin(struct document *document);

void document_add_sample(struct document *document, const struct sample *sample);
void document_add_event(struct document *document, const void *packed);

/* Gives its size in the file, or 0 if memory ran out. */
size_t document_add_checkpoint(struct document *document, const cJSON *checkpoint);

/* Whether document_write must come before the next line. */
bool document_is_full(const struct document *document);

/* Writes the pending lines and then, unless it is NULL, the final summary, whose counts it sets.
 * Negative errno if anything failed; the final summary may still be in, as `*ended` tells. */
int document_write(struct document *document, cJSON *final_summary, bool *ended);

struct sample_counts document_counts(const struct document *document);
void document_free(struct document *document);

#endif
