/* A table of unrelated jobs, by falling CPU time. */
#ifndef TIMEM_HEAVIEST_H
#define TIMEM_HEAVIEST_H

#include "jobs.h"

struct heaviest_row;

struct heaviest {
    struct heaviest_row *rows;
    size_t count;
    struct needs needs; /* covers every job */
};

/* False without memory. */
bool heaviest_create(struct heaviest *table, const struct jobs *jobs);
void heaviest_free(struct heaviest *table);

void heaviest_print(struct text *out, const struct heaviest *table);
cJSON *heaviest_create_json(const struct heaviest *table);

#endif
