/* From an event's name to a way of counting it here, or to the reason why there is none. */
#ifndef TIMEM_COUNTERS_CATALOG_H
#define TIMEM_COUNTERS_CATALOG_H

#include "natives.h"
#include "presets.h"
#include "terms.h"

/* Which library, if any, resolved an event's name. */
enum backend {
    BACKEND_NONE,
    BACKEND_PERF, /* the two defaults and raw codes, which need no library */
    BACKEND_LIBPFM,
    BACKEND_PAPI
};

struct counter {
    const char *name;
    enum backend backend;
    bool misspelt;
    struct problem problem; /* for BACKEND_NONE */
    size_t term_count;
    size_t terms[TERMS_MAX]; /* indexes into the catalog's terms */
    struct formula formula;  /* for BACKEND_PAPI; any other has one term */
};

/* What this machine, this user and this build offer. Libraries are loaded when first needed. */
struct catalog {
    struct terms terms;
    int perf_error; /* negative if perf events are forbidden altogether */
    bool kernel;    /* whether kernel mode may be counted */
    struct natives *natives;
    struct presets *presets;
    struct problem no_natives;
    struct problem no_presets;
};

/* Starts a catalog whose events are opened on `pid`. With 0 they are only tried. */
void catalog_init(struct catalog *catalog, struct pmus pmus, pid_t pid);
void catalog_free(struct catalog *catalog);

/* NULL if the library is missing; the catalog then holds the reason. */
struct natives *catalog_natives(struct catalog *catalog);
struct presets *catalog_presets(struct catalog *catalog);

/* Adds what the event needs to the catalog's terms, or nothing if it cannot be counted. */
void catalog_open(struct catalog *catalog, const char *name, struct counter *counter);

/* The same for an event that is given by its code. */
void catalog_open_raw(struct catalog *catalog, const char *name, uint64_t config,
                      struct counter *counter);

/* A counter's total at the last terms_read. */
struct event_total catalog_total(const struct catalog *catalog, const struct counter *counter);

/* Lowers the coverage of a derived total to that of one of its parts. */
void event_total_include(struct event_total *total, const struct event_total *part);

/* Visits every name that is known here, countable or not. */
void catalog_each(struct catalog *catalog, name_visitor *visit, void *context);

extern const char catalog_no_pmu[];

#endif
