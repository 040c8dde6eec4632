/* Narrows a run to an interval of time. */
#ifndef TIMEM_READ_WINDOW_H
#define TIMEM_READ_WINDOW_H

#include "parser.h"

#include "timem/model/interval.h"

struct narrowing {
    uint64_t from_ns;
    uint64_t to_ns;
    struct interval interval;
    struct sample_counts counts;
    uint64_t last_seq;
    struct sample sample;
};

/* Leaves the parser before the window's first record. Gives -EBADMSG as the parser does, or -EINVAL
 * and the `problem`. */
int narrowing_prepare(struct narrowing *narrowing, struct parser *parser,
                      const struct window *window, struct text *problem);

/* Whether the record is inside. A sample is replaced by one that counts from the window's start. */
bool narrowing_pass(struct narrowing *narrowing, const struct layout *layout,
                    struct record *record);

cJSON *narrowing_summary(const struct narrowing *narrowing, const struct parser *parser);

#endif
