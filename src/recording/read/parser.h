/* One whole run as checked records, whatever its encoding. Nothing here logs: a failure is left in
 * the scanner. */
#ifndef TIMEM_READ_PARSER_H
#define TIMEM_READ_PARSER_H

#include "scanner.h"

#include "timem/model/stretch.h"
#include "timem/recording/inputs.h"

#define FIELDS_MAX (LAYOUT_MAX + 7)

/* Where the runs of a document start. Kept for a file of several, to go through it only once. */
struct outline {
    cJSON *opening; /* the members of `timemory`, but for `timem` */
    struct position *parts;
    size_t part_count;
    size_t capacity;
};

/* A history entry, or the totals, which have the same shape. */
struct entry {
    struct sample sample;
    bool seen[METRIC_COUNT];
    size_t event_count;
    uint64_t laps;
    bool has_extra;
    bool has_events;     /* the last member that timem writes */
    char *counters_repr; /* of the original's totals; the caller frees it */
};

/* What one pass through the records has met. */
struct pass {
    uint64_t steps;
    bool ended;
    struct sample totals;
    struct sample highest;
    struct sample_counts counts;
    uint64_t next_seq;
    uint64_t unfit_values;
    uint64_t first_unfit_line;
    uint64_t torn_line;     /* 0 unless the file is torn */
    struct position intact; /* after the last whole record or entry */
    bool sample_waits;      /* behind its events */
    cJSON *events;
    cJSON *event;
    cJSON *summary;
    bool had_summary;
};

struct parser {
    const struct input *input; /* for showing progress; may be NULL */
    struct bytes *bytes;
    struct scanner scanner;
    bool is_document; /* the timem layout */
    bool is_list;     /* JSON Lines' records in an array, as `jq -s` leaves them */
    bool is_original;
    bool is_foreign; /* after a failure to open: nothing in the file says that it is a recording */
    bool is_last_part;
    bool has_history;

    cJSON *header;
    struct layout layout;
    size_t event_count;
    cJSON *early_summary; /* sorted keys put it before the history */
    struct entry original_totals;
    struct position start;
    uint64_t scales[UNIT_COUNT + 1]; /* the units last met in a document */

    const char *field_names[FIELDS_MAX];
    int field_ids[FIELDS_MAX];
    size_t field_count;
    size_t field_after[FIELDS_MAX + 1]; /* a guess: samples repeat their order of keys */

    struct sample sample;
    struct pass pass;
};

/* parser.c. Opening gives -ENOMSG for what is no recording at all, and -EBADMSG for other failures.
 * `outline` starts from {0}, and is filled if it is still empty. */
int parser_open(struct parser *parser, struct bytes *bytes, struct outline *outline, size_t part);
void parser_close(struct parser *parser);
void parser_rewind(struct parser *parser);
void outline_free(struct outline *outline);

/* 1 with a record, 0 at the end, which sets `pass.summary`, or -EBADMSG. */
int parser_next(struct parser *parser, struct record *record);

/* Takes over the header and checks it. */
void parser_set_header(struct parser *parser, cJSON *header);

/* Unknown for null. Any other number that no metric can have is unknown too, and counted. */
uint64_t parser_value(struct parser *parser, struct decimal number, uint64_t scale);

/* ending.c: sets `pass.summary`. */
void ending_summarize(struct parser *parser);

/* fields.c: the members of a sample, read without a tree. Preparing refuses a column that is named
 * like one of the other members. */
void fields_prepare(struct parser *parser);
void fields_read(struct parser *parser, const char *key, size_t *previous, struct sample *sample);

/* lines.c and document.c. Each step reads a sample into `sample` and says so, or adds to
 * `pass.events`, or sets `pass.ended`. */
void lines_open(struct parser *parser);
bool lines_step(struct parser *parser);
void document_outline(struct parser *parser, struct outline *outline);
void document_open(struct parser *parser, const struct outline *outline, size_t part);
bool document_step(struct parser *parser);

/* entry.c */
void entry_read(struct parser *parser, struct entry *entry);

/* original.c: what timemory's timem leaves out or gets wrong. */
cJSON *original_header(const struct outline *outline, size_t part, const struct entry *totals,
                       const struct entry *first);
void original_mend_sample(struct parser *parser);
cJSON *original_summary(const struct parser *parser);

#endif
