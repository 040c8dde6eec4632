#include "parser.h"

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

static void add_field(struct parser *parser, const char *name, int id)
{
    parser->field_names[parser->field_count] = name;
    parser->field_ids[parser->field_count++] = id;
}

/* Tries `guess` first. Gives `count` if the name is not there. */
static size_t find_name(const char *const *names, size_t count, size_t guess, const char *name)
{
    if (guess < count && strcmp(names[guess], name) == 0) {
        return guess;
    }
    size_t index = 0;
    while (index < count && strcmp(names[index], name) != 0) {
        index++;
    }
    return index;
}

void fields_prepare(struct parser *parser)
{
    /* The last two are read by the callers. */
    static const char *const names[] = {"seq",    "unix_ns",  "trigger", "period_ns",
                                        "missed", "counters", "type",    "events"};
    for (int id = FIELD_ID_SEQ; id < FIELD_ID_UNKNOWN; id++) {
        add_field(parser, names[id - FIELD_ID_SEQ], id);
    }
    for (size_t i = 0; i < layout_count(&parser->layout); i++) {
        const struct column *column = layout_column(&parser->layout, i);
        if (!parser->layout.has[i] || column->is_event) {
            continue;
        }
        if (find_name(names, ARRAY_LENGTH(names), 0, column->name) < ARRAY_LENGTH(names)) {
            scanner_refuse(&parser->scanner,
                           "a column cannot be named '%s': samples use that key for something else",
                           column->name);
        }
        add_field(parser, column->name, (int)i);
    }
}

static uint64_t read_value(struct parser *parser)
{
    return parser_value(parser, scanner_decimal(&parser->scanner), 1);
}

static void read_counters(struct parser *parser, struct sample *sample)
{
    const struct layout *layout = &parser->layout;
    if (!scanner_enter(&parser->scanner, '{')) {
        return;
    }
    size_t guess = 0;
    for (const char *name; (name = scanner_key(&parser->scanner)); guess++) {
        bool guessed = guess < parser->event_count && strcmp(layout->added[guess].name, name) == 0;
        size_t index = guessed ? METRIC_COUNT + guess : layout_find(layout, name);
        if (index != LAYOUT_NONE && layout_column(layout, index)->is_event) {
            sample->values[index] = read_value(parser);
        } else {
            scanner_skip(&parser->scanner);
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

void fields_read(struct parser *parser, const char *key, size_t *previous, struct sample *sample)
{
    size_t index =
        find_name(parser->field_names, parser->field_count, parser->field_after[*previous], key);
    parser->field_after[*previous] = index;
    *previous = index;

    int id = index < parser->field_count ? parser->field_ids[index] : FIELD_ID_UNKNOWN;
    switch (id) {
    case FIELD_ID_SEQ:
        sample->seq = read_value(parser);
        break;
    case FIELD_ID_UNIX_NS:
        sample->unix_ns = read_value(parser);
        break;
    case FIELD_ID_TRIGGER:
        sample->trigger = read_trigger(&parser->scanner);
        break;
    case FIELD_ID_PERIOD_NS:
        sample->period_ns = read_value(parser);
        break;
    case FIELD_ID_MISSED:
        sample->missed = read_value(parser);
        break;
    case FIELD_ID_COUNTERS:
        read_counters(parser, sample);
        break;
    case FIELD_ID_UNKNOWN:
        scanner_skip(&parser->scanner);
        break;
    default:
        sample->values[id] = read_value(parser);
    }
}
