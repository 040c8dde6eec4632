#include "timem/model/metrics.h"

#include <string.h>

#define METRIC_ROW(id, name, unit, kind, help) {name, UNIT_##unit, KIND_##kind, help},
const struct metric metrics[METRIC_COUNT] = {METRIC_TABLE(METRIC_ROW)};

enum metric_id metric_find(const char *name)
{
    enum metric_id id = 0;
    while (id < METRIC_COUNT && strcmp(metrics[id].name, name) != 0) {
        id++;
    }
    return id;
}

const char *metric_unit_name(enum metric_unit unit)
{
    static const char *const names[] = {"ns", "bytes", "count"};
    return names[unit];
}

const char *metric_kind_name(enum metric_kind kind)
{
    static const char *const names[] = {"counter", "gauge", "high-water mark"};
    return names[kind];
}
