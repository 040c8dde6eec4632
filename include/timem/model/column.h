/* What one value of a sample means. A source declares it, or a recording's header does. */
#ifndef TIMEM_COLUMN_H
#define TIMEM_COLUMN_H

#include "timem/base/json.h"
#include "timem/base/number.h"

enum unit {
    UNIT_NS,
    UNIT_BYTES,
    UNIT_COUNT,
    UNIT_PERCENT,
    UNIT_MICROJOULES,
    UNIT_HERTZ,
    UNIT_OTHER /* one that only a later timem knows */
};

enum kind {
    KIND_COUNTER,   /* cumulative; its total is its last value */
    KIND_GAUGE,     /* a level now; its total is the highest sampled */
    KIND_HIGH_WATER /* the highest level so far */
};

/* What a figure is measured over. Ranks may share a cgroup, a node or a device, so only figures of
 * the job add up over ranks. */
enum scope {
    SCOPE_JOB,
    SCOPE_CGROUP,
    SCOPE_NODE,
    SCOPE_DEVICE
};

/* A column borrows its strings. */
struct column {
    const char *name;
    const char *help;       /* one line; never NULL in a layout */
    const char *metric;     /* for one of a set, "gpu_memory_bytes"; otherwise NULL */
    const char *instance;   /* and "gpu0" */
    const char *other_unit; /* how UNIT_OTHER is spelt */
    enum unit unit;
    enum kind kind;
    enum scope scope;
    bool is_event; /* a counter of -e: files list it in `events` and keep it under `counters` */
};

struct column column_of_event(const char *name);

/* A row of the header's `metrics`, and back. `name` is NULL if the row has none. A kind that we do
 * not know is read as a gauge, and such a scope as the node's, since neither is ever summed. */
cJSON *column_create_row(const struct column *column);
struct column column_of_row(const cJSON *row);

/* Whether the values of two columns can be compared and combined. */
bool column_is_alike(const struct column *a, const struct column *b);

const char *column_unit_name(const struct column *column);
const char *kind_name(enum kind kind);
const char *scope_name(enum scope scope);

/* A value with its unit, safe for a terminal: "1.50 GiB", "87%", "12.3 kJ", "41 celsius". */
struct human column_human(const struct column *column, double value);

#endif
