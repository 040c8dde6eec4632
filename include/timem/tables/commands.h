/* The single commands that used the most CPU time: the summary's `commands`. The recorder and the
 * readers both choose them with this. Start from {0}; row_write and row_free take the type. */
#ifndef TIMEM_TABLES_COMMANDS_H
#define TIMEM_TABLES_COMMANDS_H

#include "timem/tables/rows.h"

struct command_row {
    cJSON *arguments;
    const char *name;
    uint64_t pid;
    uint64_t from_ns;
    uint64_t t_ns;
    uint64_t cpu_ns;
    uint64_t peak_rss_bytes; /* 0 if no sample saw it */
    bool ended;
    uint64_t rank; /* VALUE_UNKNOWN except in a job's table */
    bool is_open;  /* more of its events are to come */
};

struct costliest {
    struct row_list commands;
    bool any_estimated;
};

extern const struct row_type costliest_type;

/* Whether a command that used this much would be kept. One that used nothing never is. */
bool costliest_admits(const struct costliest *costliest, uint64_t cpu_ns);

/* Copies the row. */
void costliest_add(struct costliest *costliest, const struct command_row *row);

#endif
