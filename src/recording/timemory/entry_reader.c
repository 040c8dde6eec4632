#include "entry_reader.h"

#include "timem/model/quantities.h"

#include <stdlib.h>
#include <string.h>

/* The first of a pair is its amount; the rate is derived, and not needed. */
static struct decimal read_amount(struct scanner *scanner)
{
    if (scanner_peek(scanner) != '{') {
        return scanner_decimal(scanner);
    }
    struct decimal amount = {.state = DECIMAL_UNFIT};
    scanner_enter(scanner, '{');
    for (const char *key; (key = scanner_key(scanner));) {
        if (strcmp(key, "first") == 0 || strcmp(key, "value0") == 0) {
            amount = scanner_decimal(scanner);
        } else {
            scanner_skip(scanner);
        }
    }
    return amount;
}

static void read_quantity(struct entry_reader *reader, enum metric_id id, struct entry *entry)
{
    struct scanner *scanner = reader->fields->scanner;
    struct decimal amount = {.state = DECIMAL_UNFIT};
    uint64_t scale = metrics[id].unit == UNIT_COUNT;
    bool inside = scanner_enter(scanner, '{');
    for (const char *key; inside && (key = scanner_key(scanner));) {
        if (strcmp(key, "value") == 0) {
            amount = read_amount(scanner);
        } else if (strcmp(key, "unit_value") == 0) {
            scale = decimal_scale(read_amount(scanner), 1, &scale) ? scale : 0;
        } else if (id == METRIC_T_NS && strcmp(key, "laps") == 0) {
            fields_read_value(reader->fields, &entry->laps);
        } else {
            scanner_skip(scanner);
        }
    }
    if (scale == 0 && amount.state == DECIMAL_VALID) {
        amount.state = DECIMAL_UNFIT;
    }
    if (scale > 0 && scanner->state == SCANNER_OK) {
        reader->scales[metrics[id].unit] = scale;
    }
    fields_store(reader->fields, &entry->sample.values[id], amount, scale);
    entry->seen[id] = true;
}

static void read_network(struct entry_reader *reader, struct entry *entry)
{
    struct scanner *scanner = reader->fields->scanner;
    bool inside = scanner_enter(scanner, '{');
    for (const char *key; inside && (key = scanner_key(scanner));) {
        bool numbered = strlen(key) == sizeof "value" && strncmp(key, "value", 5) == 0;
        size_t index = numbered ? (size_t)(key[5] - '0') : NETWORK_QUANTITIES;
        struct decimal amount = scanner_decimal(scanner);
        if (index < NETWORK_QUANTITIES) {
            enum metric_id id = network_quantities[index].metric;
            fields_store(reader->fields, &entry->sample.values[id], amount,
                         metrics[id].unit == UNIT_BYTES ? 1000 : 1);
            entry->seen[id] = true;
        }
    }
}

static void read_counters(struct entry_reader *reader, struct entry *entry)
{
    struct scanner *scanner = reader->fields->scanner;
    bool inside = scanner_enter(scanner, '[');
    while (inside && scanner_element(scanner)) {
        uint64_t unlisted;
        bool is_listed =
            !reader->fields->layout || entry->event_count < reader->fields->event_count;
        fields_read_value(reader->fields,
                          is_listed ? &entry->sample.values[METRIC_COUNT + entry->event_count]
                                    : &unlisted);
        if (entry->event_count == COUNTERS_MAX) {
            scanner_refuse(scanner, "papi_array holds more than the limit of %d counters",
                           COUNTERS_MAX);
        } else {
            entry->event_count += is_listed;
        }
    }
}

static void read_collection(struct entry_reader *reader, bool is_network, struct entry *entry)
{
    struct scanner *scanner = reader->fields->scanner;
    bool inside = scanner_enter(scanner, '{');
    for (const char *key; inside && (key = scanner_key(scanner));) {
        if (strcmp(key, "value") == 0) {
            (is_network ? read_network : read_counters)(reader, entry);
        } else if (!is_network && !reader->fields->layout && strcmp(key, "repr") == 0) {
            const char *repr = scanner_string(scanner);
            free(entry->counters_repr);
            entry->counters_repr = repr ? strdup(repr) : NULL;
        } else {
            scanner_skip(scanner);
        }
    }
}

static void read_timestamp(struct entry_reader *reader, struct entry *entry)
{
    struct scanner *scanner = reader->fields->scanner;
    bool inside = scanner_enter(scanner, '{');
    for (const char *key; inside && (key = scanner_key(scanner));) {
        if (strcmp(key, "time_since_epoch") == 0) {
            fields_read_value(reader->fields, &entry->sample.unix_ns);
        } else {
            scanner_skip(scanner);
        }
    }
}

static void read_extra(struct entry_reader *reader, struct entry *entry)
{
    struct scanner *scanner = reader->fields->scanner;
    size_t previous = FIELDS_MAX;
    entry->has_extra = scanner_enter(scanner, '{');
    for (const char *key; entry->has_extra && (key = scanner_key(scanner));) {
        if (strcmp(key, "events") != 0) {
            fields_read(reader->fields, key, &previous, &entry->sample);
        } else {
            entry->has_events = true;
            cJSON_Delete(entry->events);
            entry->events = scanner_tree(scanner);
        }
    }
}

static enum metric_id find_quantity(const char *key)
{
    for (const struct quantity *row = quantities; row < quantities + QUANTITIES; row++) {
        if (row->key[0] == key[0] && strcmp(row->key, key) == 0) {
            return row->kind == QUANTITY_CPU || row->kind == QUANTITY_UTIL ? METRIC_COUNT
                                                                           : row->metric;
        }
    }
    return METRIC_COUNT;
}

void entry_read(struct entry_reader *reader, struct entry *entry)
{
    struct scanner *scanner = reader->fields->scanner;
    memset(&entry->seen, 0, sizeof *entry - offsetof(struct entry, seen));
    fields_reset(reader->fields, &entry->sample);
    bool inside = scanner_enter(scanner, '{');
    for (const char *key; inside && (key = scanner_key(scanner));) {
        enum metric_id id = find_quantity(key);
        if (id != METRIC_COUNT) {
            read_quantity(reader, id, entry);
        } else if (!reader->is_original && strcmp(key, "extra") == 0) {
            read_extra(reader, entry);
        } else if (strcmp(key, "sample_timestamp") == 0) {
            read_timestamp(reader, entry);
        } else if (strcmp(key, "papi_array") == 0) {
            read_collection(reader, false, entry);
        } else if (reader->is_original && strcmp(key, "network_stats") == 0) {
            read_collection(reader, true, entry);
        } else {
            scanner_skip(scanner);
        }
    }
}
