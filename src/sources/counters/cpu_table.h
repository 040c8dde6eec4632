/* How each CPU counts the sets of -e. To add a CPU, add a row to cpu_table.c. */
#ifndef TIMEM_COUNTERS_CPU_TABLE_H
#define TIMEM_COUNTERS_CPU_TABLE_H

#include "timem/model/event_sets.h"
#include "timem/model/quality.h"

struct raw_event {
    const char *name; /* perf's */
    uint64_t config;
};

/* A formula is arithmetic on whole numbers, the row's events and PAPI's presets. */
struct recipe {
    const char *formula; /* NULL if the CPU cannot count the column */
    enum certainty certainty;
    const char *reason; /* unless it is exact */
};

struct cpu_row {
    const char *name;
    const char *ids;                /* patterns for cpuinfo_id, with spaces between them */
    const struct raw_event *events; /* ends with a NULL name; NULL in the row for any other CPU */
    unsigned flop_per_cycle;        /* the most that a core can do, in its narrowest type */
    struct recipe recipes[SET_COLUMNS];
};

/* The first row that matches counts, and the last matches any CPU. */
extern const struct cpu_row cpu_rows[];
extern const size_t cpu_row_count;

const struct cpu_row *cpu_row_of_this_machine(void);

/* Also gives the columns that all CPUs count alike. */
struct recipe cpu_row_recipe(const struct cpu_row *row, enum set_column column);

/* NULL for a preset of PAPI's. */
const struct raw_event *cpu_row_event(const struct cpu_row *row, const char *name);

#endif
