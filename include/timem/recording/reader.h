/* Reads any recording as a stream of records: either encoding, or the original timem's. Failures
 * are logged here, with the file, line and cause, and come back as negative errno values. */
#ifndef TIMEM_READER_H
#define TIMEM_READER_H

#include "timem/model/records.h"

#include <stdio.h>

/* --from and --to: a duration since the start or a mark's text; NULL leaves that side open. */
struct window {
    const char *from;
    const char *to;
};

/* One run. A file of the original timem can hold several ranks; each is an input of its own. */
struct input {
    char *path; /* "-" for stdin, which can be opened more than once */
    size_t part;
    struct input_file *file; /* set by inputs_add; NULL will do for a regular file */
};

/* For messages: the path, or "standard input". */
const char *input_name(const struct input *input);

/* Whether its file holds other runs too. */
bool input_shares_file(const struct input *input);

/* A copy of the run's header, or NULL if that cannot be read. Logs nothing. */
cJSON *input_peek_header(const struct input *input);

/* Reads the run without a word, as far as it can be read. Gives its wall time, and returns whether
 * it is complete. */
bool input_measure(const struct input *input, uint64_t *wall_ns);

/* Exactly one is set. It lasts until the next call on the reader. A sample's t_ns is always known
 * and never falls, nor does a counter that is known; every known value is below 2^63. */
struct record {
    const struct sample *sample; /* in nanoseconds and bytes, whatever the file's units */
    const cJSON *event;          /* with `type` and `t_ns`; only samples are sure to be in order */
};

bool record_is(const struct record *record, const char *type);

/* The text of a mark; NULL for any other record. */
const char *record_mark(const struct record *record);

struct reader;

/* With a window (which may be NULL), only what falls inside is delivered, and counters count from
 * its start; t_ns stays the time since the command's start. `frame` events always pass, because
 * stacks refer to them. */
int reader_open(const struct input *input, const struct window *window, struct reader **reader);
void reader_close(struct reader *reader);
cJSON *reader_close_for_header(struct reader *reader); /* which the caller takes over */

/* A header record in our form, made up from what there is if the file has none. */
const cJSON *reader_header(const struct reader *reader);
const struct layout *reader_layout(const struct reader *reader);

/* The t_ns at which counters are zero: 0, or that of the window's first sample. */
uint64_t reader_origin_ns(const struct reader *reader);

/* 1 with a record, 0 at the end. */
int reader_next(struct reader *reader, struct record *record);

/* Gives every record to `take`, in order, and sooner than a loop would: a few threads read, and
 * take turns at calling it. 0 at the end, or 1 once `take` has given false. */
typedef bool record_taker(void *context, const struct record *record);
int reader_each(struct reader *reader, record_taker *take, void *context);

/* After the end: a summary record, never NULL. For a file that is torn or still being written it is
 * made from the samples, with `complete` false. With a window, its totals are the window's, and
 * parts that describe the whole run only are left out; it then has `window`. Flaws of the file are
 * sentences in `quality.notes`. */
const cJSON *reader_summary(const struct reader *reader);

/* After the end: how the file is stored, for mending it. */
struct reader_extent {
    enum {
        SHAPE_LINES,
        SHAPE_LIST, /* the same records in an array */
        SHAPE_DOCUMENT
    } shape;
    bool is_packed;
    bool stops_short; /* the gzip data has no end */
    bool is_growing;
    bool is_original;
    bool has_summary;
    bool has_history;
    uint64_t samples;
    uint64_t time_scale; /* a document's units, in nanoseconds and bytes; 0 if none was met */
    uint64_t memory_scale;
    uint64_t torn_line;   /* 0 unless the file is torn */
    uint64_t intact_size; /* up to the end of the last whole record or history entry */
};
struct reader_extent reader_extent(const struct reader *reader);

/* After the end: copies the first `size` bytes, unpacked, or all that there are. */
int reader_copy(struct reader *reader, uint64_t size, FILE *out);

#endif
