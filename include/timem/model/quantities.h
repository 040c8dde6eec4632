/* What timemory's timem reports, in its order and under its names. The text report and the timem
 * layout are both made from these tables. */
#ifndef TIMEM_RECORDING_QUANTITIES_H
#define TIMEM_RECORDING_QUANTITIES_H

#include "timem/base/json.h"
#include "timem/model/sample.h"
#include "timem/model/units.h"

enum quantity_kind {
    QUANTITY_TIME,
    QUANTITY_CPU,  /* user plus system time */
    QUANTITY_UTIL, /* that, as a percentage of wall time */
    QUANTITY_MEMORY,
    QUANTITY_COUNT,
    QUANTITY_READ, /* an amount and a rate, called "first" and "second" */
    QUANTITY_WRITE /* the same, called "value0" and "value1" */
};

struct quantity {
    const char *key;   /* in the timem layout */
    const char *label; /* in the text report */
    enum quantity_kind kind;
    enum metric_id metric;
    const char *repr_label; /* ends a pair's `repr` */
};

#define QUANTITIES 16
extern const struct quantity quantities[QUANTITIES];

struct network_quantity {
    enum metric_id metric;
    const char *repr_label;
};

/* In the order of value0 to value7. Bytes are shown in whole KB, whatever the memory unit. */
#define NETWORK_QUANTITIES 8
extern const struct network_quantity network_quantities[NETWORK_QUANTITIES];
uint64_t network_quantity_value(enum metric_id metric, const struct sample *sample);

/* The layout of the header, less the gauges of a run that was never sampled. */
void quantities_get_layout(const cJSON *header, struct layout *layout);

/* The summary's totals. For a command too short to be sampled, the original's scripts expect a
 * number for memory, and get the highest sampled: the exit sample's 0. */
void quantities_get_totals(const cJSON *summary, const struct layout *layout,
                           struct sample *totals);

struct quantity_style quantity_style(const struct quantity *quantity, const struct units *units);

/* In nanoseconds, bytes or a count; VALUE_UNKNOWN if it is not known. */
uint64_t quantity_raw(const struct quantity *quantity, const struct sample *sample);

/* In the style's unit; NaN if it is not known. */
double quantity_value(const struct quantity *quantity, const struct quantity_style *style,
                      const struct sample *sample);

/* Pads a count to the width; "n/a" if it is not known. Returns the length. */
size_t quantity_format_count(char out[QUANTITY_SIZE], int width, uint64_t count);

#endif
