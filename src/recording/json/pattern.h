/* A sample's text with gaps for its values: the reader's side of a form. While the general reader
 * takes a sample apart, the pattern notes where each value went. Samples that differ from it only
 * in the gaps then cost some comparing and their numbers. Anything else, and any value that the
 * general reader would remark on, is left to that reader, so both always give the same. */
#ifndef TIMEM_JSON_PATTERN_H
#define TIMEM_JSON_PATTERN_H

#include "scanner.h"

#include "timem/model/sample.h"

/* At a record's start, with an empty sample. After a failure, which may leave values in the sample,
 * the caller reads the record into it, and calls pattern_learn. */
bool pattern_match(struct scanner *scanner, struct sample *sample);

/* The record that was just read becomes the pattern, if the caller found it a plain sample. */
void pattern_learn(struct scanner *scanner, bool is_plain);

/* For the scanner: a value ends here that nobody has used. Gives the gap's number, or 0. */
uint16_t pattern_note(struct scanner *scanner, uint64_t from, bool is_skipped);

/* Says where the value of a gap goes. A place outside the sample only has its values checked. */
void pattern_bind(struct scanner *scanner, uint16_t gap, const uint64_t *place, uint64_t scale);

/* Leaves NULL. */
void pattern_free(struct pattern **pattern);

/* The lines of some bytes that match a pattern, which pattern_match then need only copy. Set
 * `sample_size`, and zero the rest. */
struct matches {
    size_t sample_size; /* as much of a sample as its layout uses */
    struct text found;  /* for each, a `struct match` and then the sample */
    size_t used;
};

/* For any thread. The text is at `offset` in the file, and `sample` is empty. */
void pattern_match_lines(const struct pattern *pattern, const char *text, size_t size,
                         uint64_t offset, struct sample *sample, struct matches *matches);

#endif
