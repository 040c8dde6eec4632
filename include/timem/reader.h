/* Reads any recording as a stream of records: either encoding, or the original timem's. Failures
 * are logged here, with the file, line and cause, and come back as negative errno values. */
#ifndef TIMEM_READER_H
#define TIMEM_READER_H

#include "timem/records.h"

/* --from and --to: a duration since the start or a mark's text; NULL leaves that side open. */
struct window {
    const char *from;
    const char *to;
};

/* One run. A file of the original timem can hold several ranks; each is an input of its own. */
struct input {
    char *path; /* "-" for stdin, which can be opened more than once */
    size_t part;
};

/* Exactly one is set. It lasts until the next call on the reader. */
struct record {
    const struct sample *sample; /* in nanoseconds and bytes, whatever the file's units */
    const cJSON *event;          /* with `type` and `t_ns`; only samples are sure to be in order */
};

struct reader;

/* With a window (which may be NULL), only what falls inside is delivered, and counters count from
 * its start; t_ns stays the time since the command's start. `frame` events always pass, because
 * stacks refer to them. */
int reader_open(const struct input *input, const struct window *window, struct reader **reader);
void reader_close(struct reader *reader);

/* A header record in our form, made up from what there is if the file has none. */
const cJSON *reader_header(const struct reader *reader);
const struct layout *reader_layout(const struct reader *reader);

/* The t_ns at which counters are zero: 0, or the window's start. Known once a record has come. */
uint64_t reader_origin_ns(const struct reader *reader);

/* 1 with a record, 0 at the end. */
int reader_next(struct reader *reader, struct record *record);

/* After the end: a summary record, never NULL. For a file that is torn or still being written it is
 * made from the samples, with `complete` false. With a window, its totals are the window's, and
 * parts that describe the whole run only are left out. */
const cJSON *reader_summary(const struct reader *reader);

#endif
