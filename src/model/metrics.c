#include "timem/model/metrics.h"

#include <string.h>

#define METRIC_ROW(id, its_name, its_unit, its_kind, its_scope, its_help)                          \
    {.name = (its_name),                                                                           \
     .help = (its_help),                                                                           \
     .unit = UNIT_##its_unit,                                                                      \
     .kind = KIND_##its_kind,                                                                      \
     .scope = SCOPE_##its_scope},
const struct column metrics[METRIC_COUNT] = {METRIC_TABLE(METRIC_ROW)};

enum metric_id metric_find(const char *name)
{
    enum metric_id id = 0;
    while (id < METRIC_COUNT &&
           (*metrics[id].name != *name || strcmp(metrics[id].name, name) != 0)) {
        id++;
    }
    return id;
}

const char *metric_alias(const char *word)
{
    static const struct {
        const char *word;
        const char *name;
    } aliases[] = {
        {"cpu", "cpu_ns"},
        {"memory", "rss_bytes"},
        {"rss", "rss_bytes"},
        {"time", "t_ns"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(aliases); i++) {
        if (strcasecmp(word, aliases[i].word) == 0) {
            return aliases[i].name;
        }
    }
    return word;
}
