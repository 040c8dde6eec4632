/* The timem layout's object of quantities: a history entry, or the totals. */
#ifndef TIMEM_TIMEMORY_TIMEM_ENTRY_H
#define TIMEM_TIMEMORY_TIMEM_ENTRY_H

#include "../json/form.h"

#include "timem/model/sample.h"
#include "timem/model/units.h"

struct timem_entry {
    struct form form;
    struct units units;
    struct layout layout;
    struct layout extra; /* the columns that no quantity holds exactly */
    size_t event_count;
    bool in_history;
    uint64_t localtime_second;
    struct text localtime;
};

/* The entry needs no clearing first, and must be freed even after a failure. */
bool timem_entry_create(struct timem_entry *entry, const cJSON *header, const struct units *units,
                        bool in_history);
void timem_entry_free(struct timem_entry *entry);

/* `events` is the inside of a JSON array; the totals have no use for it. */
void timem_entry_print(struct timem_entry *entry, const struct sample *sample, uint64_t laps,
                       const struct text *events, struct text *out);

#endif
