#include "fields.h"

#include "timem/base/number.h"

#include <string.h>

/* Below these, a field's id is a column's index. */
enum {
    FIELD_ID_SEQ = LAYOUT_MAX,
    FIELD_ID_UNIX_NS,
    FIELD_ID_TRIGGER,
    FIELD_ID_PERIOD_NS,
    FIELD_ID_MISSED,
    FIELD_ID_COUNTERS,
    FIELD_ID_UNKNOWN
};

static void add_field(struct fields *fields, const char *name, int id)
{
    fields->names[fields->count] = name;
    fields->ids[fields->count++] = id;
}

/* Tries `guess` first. Gives `count` if the name is not there. */
static size_t find_name(const char *const *names, size_t count, size_t guess, const char *name)
{
    bool is_right = guess < count && strcmp(names[guess], name) == 0;
    return is_right ? guess : text_find(name, names, count, count);
}

void fields_prepare(struct fields *fields, const struct layout *layout)
{
    fields->layout = layout;
    fields->count = 0;
    fields->event_count = layout_event_count(layout);
    /* The last two are read by the callers. */
    static const char *const names[] = {"seq",    "unix_ns",  "trigger", "period_ns",
                                        "missed", "counters", "type",    "events"};
    for (int id = FIELD_ID_SEQ; id < FIELD_ID_UNKNOWN; id++) {
        add_field(fields, names[id - FIELD_ID_SEQ], id);
    }
    for (size_t i = 0; i < layout_count(layout); i++) {
        const struct column *column = layout_column(layout, i);
        if (!layout->has[i] || column->is_event) {
            continue;
        }
        if (find_name(names, ARRAY_LENGTH(names), 0, column->name) < ARRAY_LENGTH(names)) {
            scanner_refuse(fields->scanner,
                           "a column cannot be named '%s': samples use that key for something else",
                           column->name);
        }
        add_field(fields, column->name, (int)i);
    }
}

uint64_t fields_count_unfit(struct fields *fields)
{
    if (fields->unfit.count++ == 0) {
        fields->unfit.first_line = fields->scanner->line;
    }
    return VALUE_UNKNOWN;
}

void fields_store(struct fields *fields, uint64_t *place, struct decimal number, uint64_t scale)
{
    if (number.state == DECIMAL_NULL || fields->scanner->state != SCANNER_OK) {
        *place = VALUE_UNKNOWN;
    } else if (!decimal_scale(number, scale, place)) {
        *place = fields_count_unfit(fields);
    }
    pattern_bind(fields->scanner, number.gap, place, scale);
}

void fields_read_value(struct fields *fields, uint64_t *place)
{
    fields_store(fields, place, scanner_decimal(fields->scanner), 1);
}

void fields_reset(const struct fields *fields, struct sample *sample)
{
    if (fields->layout) {
        sample_reset(sample, fields->layout);
    } else {
        sample_clear(sample);
    }
    sample->seq = sample->unix_ns = VALUE_UNKNOWN;
}

static void read_counters(struct fields *fields, struct sample *sample)
{
    const struct layout *layout = fields->layout;
    if (!scanner_enter(fields->scanner, '{')) {
        return;
    }
    size_t guess = 0;
    for (const char *name; (name = scanner_key(fields->scanner)); guess++) {
        bool guessed = guess < fields->event_count && strcmp(layout->added[guess].name, name) == 0;
        size_t index = guessed ? METRIC_COUNT + guess : layout_find(layout, name);
        if (index != LAYOUT_NONE && layout_column(layout, index)->is_event) {
            fields_read_value(fields, &sample->values[index]);
        } else {
            scanner_skip(fields->scanner);
        }
    }
}

static enum trigger read_trigger(struct scanner *scanner)
{
    const char *name = scanner_string(scanner);
    for (enum trigger trigger = TRIGGER_MARK; name && trigger <= TRIGGER_EXIT; trigger++) {
        if (strcmp(name, trigger_name(trigger)) == 0) {
            return trigger;
        }
    }
    return TRIGGER_TICK;
}

void fields_read(struct fields *fields, const char *key, size_t *previous, struct sample *sample)
{
    size_t index = find_name(fields->names, fields->count, fields->after[*previous], key);
    fields->after[*previous] = index;
    *previous = index;

    int id = index < fields->count ? fields->ids[index] : FIELD_ID_UNKNOWN;
    switch (id) {
    case FIELD_ID_SEQ:
        fields_read_value(fields, &sample->seq);
        break;
    case FIELD_ID_UNIX_NS:
        fields_read_value(fields, &sample->unix_ns);
        break;
    case FIELD_ID_TRIGGER:
        sample->trigger = read_trigger(fields->scanner);
        break;
    case FIELD_ID_PERIOD_NS:
        fields_read_value(fields, &sample->period_ns);
        break;
    case FIELD_ID_MISSED:
        fields_read_value(fields, &sample->missed);
        break;
    case FIELD_ID_COUNTERS:
        read_counters(fields, sample);
        break;
    case FIELD_ID_UNKNOWN:
        scanner_skip(fields->scanner);
        break;
    default:
        fields_read_value(fields, &sample->values[id]);
    }
}
