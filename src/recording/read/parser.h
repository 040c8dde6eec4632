/* One whole run as checked records, whatever its encoding. Nothing here logs: a failure is left in
 * the scanner. */
#ifndef TIMEM_READ_PARSER_H
#define TIMEM_READ_PARSER_H

#include "../timemory/document_reader.h"

#include "timem/recording/inputs.h"

/* What one pass through the records has met. */
struct pass {
    uint64_t steps;
    struct yield yield;
    struct sample totals;
    struct sample highest;
    struct sample_counts counts;
    uint64_t next_seq;
    uint64_t torn_line;     /* 0 unless the file is torn */
    struct position intact; /* after the last whole record or entry */
    bool sample_waits;      /* behind its events */
    cJSON *event;
    bool had_summary;
    bool stops_short;        /* the gzip data has no end */
    bool is_partial;         /* it began in mid-history */
    uint64_t skipped_bytes;  /* whose lines have not been counted */
    uint64_t stacks_from_ns; /* earlier stacks are not wanted, and may be passed over */

    /* While following. */
    bool is_paused;  /* the scanner stands where the rest will be written; clear it to go on */
    bool is_cut_off; /* paused before a record that is not whole */
    bool is_damaged; /* paused at more than a write that is under way; see the scanner's problem */
};

struct parser {
    const struct input *input; /* for showing progress; may be NULL */
    struct bytes *bytes;
    struct scanner scanner;
    bool is_document; /* the timem layout */
    bool is_list;     /* JSON Lines' records in an array, as `jq -s` leaves them */
    bool is_foreign;  /* after a failure to open: nothing in the file says that it is a recording */
    bool follows;     /* set after opening: the file may still grow, so only a summary ends it */

    cJSON *header;
    struct layout layout;
    struct fields fields;
    struct document_reader document;
    struct position start;
    struct pass pass;
};

/* Whether the bytes start as timem starts a recording, which then holds one run. */
bool parser_sees_our_header(struct bytes *bytes);

/* Opening gives -ENOMSG for what is no recording at all, and -EBADMSG for other failures.
 * `index` starts from {0}, and is filled if it is still empty. */
int parser_open(struct parser *parser, struct bytes *bytes, struct document_index *index,
                size_t part);
/* The layout borrows from the header, so a change to that needs this. False if it is too large. */
bool parser_decode_layout(struct parser *parser);
void parser_close(struct parser *parser);
void parser_rewind(struct parser *parser);

/* 1 with a record; 0 at a pause, or at the end, which sets `pass.yield.summary`; or -EBADMSG. */
int parser_next(struct parser *parser, struct record *record);

/* Straight after a sample: the next records will be these events, and then that sample again. */
void parser_take_back(struct parser *parser, cJSON *events);

#endif
