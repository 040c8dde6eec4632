/* The timem layout's object of quantities, read without a tree. */
#ifndef TIMEM_TIMEMORY_ENTRY_READER_H
#define TIMEM_TIMEMORY_ENTRY_READER_H

#include "../json/fields.h"

/* A history entry, or the totals, which have the same shape. */
struct entry {
    struct sample sample;
    bool seen[METRIC_COUNT];
    size_t event_count;
    uint64_t laps;
    bool has_extra;
    bool has_events;     /* the last member that timem writes */
    cJSON *events;       /* the caller frees both of these */
    char *counters_repr; /* of the original's totals */
};

struct entry_reader {
    struct fields *fields;
    bool is_original;                /* written by timemory's timem */
    uint64_t scales[UNIT_COUNT + 1]; /* the units last met */
};

void entry_read(struct entry_reader *reader, struct entry *entry);

#endif
