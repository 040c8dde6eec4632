#include "timem/model/column.h"

#include "timem/base/wording.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *const unit_names[] = {"ns", "bytes", "count", "percent", "microjoules", "hertz"};
static const char *const kind_names[] = {"counter", "gauge", "high-water mark"};
static const char *const scope_names[] = {"job", "cgroup", "node", "device"};

struct column column_of_event(const char *name)
{
    return (struct column){.name = name,
                           .help = "A performance counter",
                           .unit = UNIT_COUNT,
                           .kind = KIND_COUNTER,
                           .is_event = true};
}

cJSON *column_create_row(const struct column *column)
{
    cJSON *row = cJSON_CreateObject();
    json_set(row, "name", json_text(column->name));
    json_set(row, "unit", json_text(column_unit_name(column)));
    json_set(row, "kind", json_text(kind_name(column->kind)));
    json_set(row, "scope", json_text(scope_name(column->scope)));
    json_set(row, "help", json_text(column->help));
    if (column->metric) {
        json_set(row, "metric", json_text(column->metric));
    }
    if (column->instance) {
        json_set(row, "instance", json_text(column->instance));
    }
    return row;
}

struct column column_of_row(const cJSON *row)
{
    const char *unit = json_get_text(row, "unit");
    const char *scope = json_get_text(row, "scope");
    return (struct column){
        .name = json_get_text(row, "name"),
        .help = json_get_text(row, "help"),
        .metric = json_get_text(row, "metric"),
        .instance = json_get_text(row, "instance"),
        .other_unit = unit,
        .unit = (enum unit)TEXT_FIND(unit, unit_names, unit ? UNIT_OTHER : UNIT_COUNT),
        .kind = (enum kind)TEXT_FIND(json_get_text(row, "kind"), kind_names, KIND_GAUGE),
        .scope = (enum scope)TEXT_FIND(scope, scope_names, scope ? SCOPE_NODE : SCOPE_JOB),
    };
}

bool column_is_alike(const struct column *a, const struct column *b)
{
    return a->kind == b->kind && strcmp(column_unit_name(a), column_unit_name(b)) == 0;
}

const char *column_unit_name(const struct column *column)
{
    return column->unit == UNIT_OTHER ? column->other_unit : unit_names[column->unit];
}

const char *kind_name(enum kind kind)
{
    return kind_names[kind];
}

const char *scope_name(enum scope scope)
{
    return scope_names[scope];
}

/* A symbol takes the number's prefix, as in "12.3 kJ"; a word stands apart from it. */
static struct human with_unit(double value, const char *unit, bool is_symbol)
{
    struct human shown = human_count(value);
    if (isfinite(value)) {
        struct text text = {0};
        text_printf(&text, "%s%s", shown.text, is_symbol && strchr(shown.text, ' ') ? "" : " ");
        text_add_printable(&text, unit);
        const char *whole = text_string(&text);
        size_t length = wording_fit(whole, SIZE_MAX, sizeof shown.text - 1);
        snprintf(shown.text, sizeof shown.text, "%.*s", (int)length, whole);
        text_free(&text);
    }
    return shown;
}

struct human column_human(const struct column *column, double value)
{
    struct human shown = human_count(value);
    switch (column->unit) {
    case UNIT_NS:
        return human_duration(value);
    case UNIT_BYTES:
        return human_bytes(value);
    case UNIT_PERCENT:
        strncat(shown.text, isfinite(value) ? "%" : "", sizeof shown.text - strlen(shown.text) - 1);
        return shown;
    case UNIT_MICROJOULES:
        return with_unit(value / 1e6, "J", true);
    case UNIT_HERTZ:
        return with_unit(value, "Hz", true);
    case UNIT_OTHER:
        return with_unit(value, column->other_unit, false);
    default:
        return shown;
    }
}
