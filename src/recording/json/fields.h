/* Reads the members of a sample without a tree, in either encoding. A failure is left in the
 * scanner. */
#ifndef TIMEM_JSON_FIELDS_H
#define TIMEM_JSON_FIELDS_H

#include "pattern.h"

#include "timem/model/sample.h"

#define FIELDS_MAX (LAYOUT_MAX + 7)

/* Values that no metric can have, which were read as unknown. */
struct unfit_values {
    uint64_t count;
    uint64_t first_line;
};

/* Start from {.scanner = ...}. */
struct fields {
    struct scanner *scanner;
    const struct layout *layout; /* NULL until it is prepared */
    size_t event_count;
    struct unfit_values unfit;

    const char *names[FIELDS_MAX];
    int ids[FIELDS_MAX];
    size_t count;
    size_t after[FIELDS_MAX + 1]; /* a guess: samples repeat their order of keys */
};

/* What the reader of an encoding has met. A step through the file reads a sample and says so, or
 * adds to the events, or ends. */
struct yield {
    struct sample sample;
    cJSON *events;
    cJSON *summary;
    bool ended;
};

/* Borrows the layout. Refuses a column that is named like one of a sample's other members. */
void fields_prepare(struct fields *fields, const struct layout *layout);

/* `*previous` starts at FIELDS_MAX for each sample. */
void fields_read(struct fields *fields, const char *key, size_t *previous, struct sample *sample);

/* Stores unknown for null, and for an unfit number, which is counted. */
void fields_store(struct fields *fields, uint64_t *place, struct decimal number, uint64_t scale);
void fields_read_value(struct fields *fields, uint64_t *place);

/* Before a sample is read, by its pattern or by its fields. */
void fields_reset(const struct fields *fields, struct sample *sample);

/* Gives VALUE_UNKNOWN. */
uint64_t fields_count_unfit(struct fields *fields);

#endif
