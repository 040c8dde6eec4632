/* The timem layout: one document, whose keys may come in any order. A failure is left in the
 * scanner. */
#ifndef TIMEM_TIMEMORY_DOCUMENT_READER_H
#define TIMEM_TIMEMORY_DOCUMENT_READER_H

#include "original.h"

/* Where the runs of a document start. Kept for a file of several, to go through it only once. */
struct document_index {
    cJSON *opening; /* the members of `timemory`, but for `timem` */
    struct position *parts;
    size_t part_count;
    size_t capacity;
};

/* Start from {.entries.fields = ...}. */
struct document_reader {
    struct entry_reader entries;
    bool is_last_part;
    bool has_history;
    cJSON *early_summary; /* sorted keys put it before the history */
    struct entry original_totals;
    uint64_t original_period_ns;
};

/* From just before the value of `timemory`. False if nothing in it says that it is a recording. */
bool document_index_read(struct document_index *index, struct scanner *scanner);
void document_index_free(struct document_index *index);

/* Gives the run's header, which the caller frees, or NULL if the scanner had failed. */
cJSON *document_reader_open(struct document_reader *reader, const struct document_index *index,
                            size_t part);

/* True with a sample. */
bool document_reader_step(struct document_reader *reader, struct yield *yield);

void document_reader_close(struct document_reader *reader);

#endif
