#include "timem_entry.h"

#include "../json/sample_fields.h"

#include "timem/model/quantities.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"

#include <math.h>
#include <stdio.h>

/* Each quantity has these blanks. */
enum {
    PART_VALUE,
    PART_SHOWN_VALUE,
    PART_RATE,
    PART_SHOWN_RATE,
    PARTS
};

enum {
    BLANK_LAPS = SAMPLE_BLANKS,
    BLANK_LOCALTIME,
    BLANK_EVENTS,
    BLANK_QUANTITIES,
    BLANK_NETWORK = BLANK_QUANTITIES + QUANTITIES * PARTS,
    BLANK_PAPI = BLANK_NETWORK + NETWORK_QUANTITIES * PARTS,
    ENTRY_BLANKS = BLANK_PAPI + COUNTERS_MAX * PARTS
};

static bool is_pair(const struct quantity *quantity)
{
    return quantity->kind == QUANTITY_READ || quantity->kind == QUANTITY_WRITE;
}

static void add_quantity(cJSON *entry, const char *key, cJSON *value, cJSON *repr,
                         cJSON *unit_value, cJSON *unit_repr)
{
    cJSON *object = json_object_at(entry, key);
    json_set(object, "value", value);
    json_set(object, "repr", repr);
    json_set(object, "laps", form_blank(BLANK_LAPS));
    json_set(object, "unit_value", unit_value);
    json_set(object, "unit_repr", unit_repr);
}

static cJSON *pair_of(const struct quantity *quantity, cJSON *amount, cJSON *rate)
{
    cJSON *pair = cJSON_CreateObject();
    json_set(pair, quantity->kind == QUANTITY_READ ? "first" : "value0", amount);
    json_set(pair, quantity->kind == QUANTITY_READ ? "second" : "value1", rate);
    return pair;
}

/* A `repr` string is built as raw text, because it has blanks inside its quotes. */
static void repr_add(struct text *repr, const char *separator, size_t blank, const char *label)
{
    struct text quoted = {0};
    json_print_text(&quoted, label);
    text_add(repr, repr->length ? separator : "\"");
    form_add_blank(repr, blank);
    text_add(repr, " ");
    if (!quoted.failed) {
        text_add_bytes(repr, quoted.data + 1, quoted.length - 2);
    }
    text_free(&quoted);
}

static cJSON *repr_finish(struct text *repr)
{
    text_add(repr, "\"");
    cJSON *item = repr->failed ? NULL : cJSON_CreateRaw(repr->data);
    text_free(repr);
    return item;
}

static void add_pair(cJSON *entry, const struct quantity *quantity, size_t blanks,
                     const struct units *units)
{
    char rate_unit[32];
    char rate_label[64];
    snprintf(rate_unit, sizeof rate_unit, "%s/%s", units->memory.unit, units->timing.unit);
    snprintf(rate_label, sizeof rate_label, "%s %s", rate_unit, quantity->repr_label);
    struct text repr = {0};
    repr_add(&repr, ", ", blanks + PART_SHOWN_VALUE, units->memory.unit);
    repr_add(&repr, ", ", blanks + PART_SHOWN_RATE, rate_label);

    double bytes = (double)units->memory.scale;
    double bytes_per_second = bytes * (double)NS_PER_S / (double)units->timing.scale;
    add_quantity(entry, quantity->key,
                 pair_of(quantity, form_blank(blanks + PART_VALUE), form_blank(blanks + PART_RATE)),
                 repr_finish(&repr),
                 pair_of(quantity, json_real(bytes), json_real(bytes_per_second)),
                 pair_of(quantity, json_text(units->memory.unit), json_text(rate_unit)));
}

static void add_network(cJSON *entry)
{
    cJSON *values = cJSON_CreateObject();
    struct text repr = {0};
    for (size_t i = 0; i < NETWORK_QUANTITIES; i++) {
        char key[] = "value0";
        key[sizeof key - 2] = (char)('0' + i);
        size_t blanks = BLANK_NETWORK + i * PARTS;
        json_set(values, key, form_blank(blanks + PART_VALUE));
        repr_add(&repr, ", ", blanks + PART_SHOWN_VALUE, network_quantities[i].repr_label);
    }
    add_quantity(entry, "network_stats", values, repr_finish(&repr), json_u64(1), json_text(""));
}

static void add_counters(cJSON *entry, const struct layout *layout)
{
    cJSON *values = cJSON_CreateArray();
    struct text repr = {0};
    for (size_t i = 0; i < layout_event_count(layout); i++) {
        size_t blanks = BLANK_PAPI + i * PARTS;
        json_append(values, form_blank(blanks + PART_VALUE));
        repr_add(&repr, "\\n", blanks + PART_SHOWN_VALUE, layout->added[i].name);
    }
    add_quantity(entry, "papi_array", values, repr_finish(&repr), json_u64(1), json_text(""));
}

static void add_quantities(cJSON *shape, struct timem_entry *entry)
{
    for (size_t i = 0; i < QUANTITIES; i++) {
        const struct quantity *quantity = &quantities[i];
        struct quantity_style style = quantity_style(quantity, &entry->units);
        size_t blanks = BLANK_QUANTITIES + i * PARTS;
        if (!entry->layout.has[quantity->metric]) {
            continue;
        }
        entry->extra.has[quantity->metric] = false;
        if (is_pair(quantity)) {
            add_pair(shape, quantity, blanks, &entry->units);
        } else {
            add_quantity(shape, quantity->key, form_blank(blanks + PART_VALUE),
                         form_blank(blanks + PART_VALUE), json_u64(style.scale),
                         json_text(style.unit));
        }
    }
    if (entry->layout.has[METRIC_NET_RX_BYTES]) {
        add_network(shape);
    }
    if (entry->event_count > 0) {
        add_counters(shape, &entry->layout);
    }
}

bool timem_entry_create(struct timem_entry *entry, const cJSON *header, const struct units *units,
                        bool in_history)
{
    entry->form = (struct form){0};
    entry->localtime = (struct text){0};
    entry->localtime_second = 0;
    entry->units = *units;
    entry->in_history = in_history;
    quantities_get_layout(header, &entry->layout);
    layout_copy(&entry->extra, &entry->layout);
    entry->event_count = layout_event_count(&entry->layout);
    for (size_t i = 0; i < entry->event_count; i++) {
        entry->extra.has[METRIC_COUNT + i] = false;
    }

    cJSON *shape = cJSON_CreateObject();
    if (in_history) {
        cJSON *timestamp = json_object_at(shape, "sample_timestamp");
        json_set(timestamp, "localtime", form_blank(BLANK_LOCALTIME));
        json_set(timestamp, "time_since_epoch", form_blank(BLANK_UNIX_NS));
    }
    add_quantities(shape, entry);
    if (in_history) {
        /* Readers of timemory's files take every key but the timestamp for a quantity. */
        add_quantity(shape, "extra", json_u64(0), json_u64(0), json_u64(1), json_text(""));
        cJSON *extra = json_object_at(shape, "extra");
        sample_fields_add(extra, &entry->extra);
        json_append(json_set(extra, "events", cJSON_CreateArray()), form_blank(BLANK_EVENTS));
    }
    return form_create(&entry->form, shape, ENTRY_BLANKS);
}

void timem_entry_free(struct timem_entry *entry)
{
    form_free(&entry->form);
    text_free(&entry->localtime);
}

/* For figures that are derived from exact ones, nine or more digits are plenty, and far cheaper. */
static void set_derived(struct form *form, size_t blank, double value)
{
    if (value == 0 || (value >= 1e-3 && value < 1e6)) {
        form_set_ratio(form, blank, (uint64_t)(value * 1e12), UINT64_C(1000000000000));
        return;
    }
    char digits[NUMBER_SIZE];
    form_set(form, blank, digits, number_format_real(digits, value));
}

static void set_shown(struct form *form, size_t blank, const struct quantity_style *style,
                      double value)
{
    char shown[QUANTITY_SIZE];
    form_set(form, blank, shown, (size_t)units_format(shown, style, value));
}

static void set_shown_count(struct timem_entry *entry, size_t blank, uint64_t count)
{
    char shown[QUANTITY_SIZE];
    form_set(&entry->form, blank, shown,
             quantity_format_count(shown, entry->units.other.width, count));
}

static void set_quantity(struct timem_entry *entry, const struct quantity *quantity, size_t blanks,
                         const struct sample *sample)
{
    struct form *form = &entry->form;
    struct quantity_style style = quantity_style(quantity, &entry->units);
    if (quantity->kind == QUANTITY_COUNT) {
        form_set_u64(form, blanks + PART_VALUE, quantity_raw(quantity, sample));
    } else if (quantity->kind == QUANTITY_UTIL) {
        set_derived(form, blanks + PART_VALUE, quantity_value(quantity, &style, sample));
    } else {
        form_set_ratio(form, blanks + PART_VALUE, quantity_raw(quantity, sample), style.scale);
    }
    if (is_pair(quantity)) {
        double amount = quantity_value(quantity, &style, sample);
        double wall = (double)sample->values[METRIC_T_NS] / (double)entry->units.timing.scale;
        double rate = wall > 0 || isnan(amount) ? amount / wall : 0;
        set_derived(form, blanks + PART_RATE, rate);
        set_shown(form, blanks + PART_SHOWN_VALUE, &style, amount);
        set_shown(form, blanks + PART_SHOWN_RATE, &style, rate);
    }
}

static void set_localtime(struct timem_entry *entry, uint64_t unix_ns)
{
    uint64_t second = unix_ns / NS_PER_S;
    if (entry->localtime.length == 0 || entry->localtime_second != second) {
        char date[128];
        struct tm fields;
        bool known = unix_ns != VALUE_UNKNOWN && localtime_r(&(time_t){(time_t)second}, &fields) &&
                     strftime(date, sizeof date, "%a %b %e %H:%M:%S %Y %Z", &fields);
        text_truncate(&entry->localtime, 0);
        json_print_text(&entry->localtime, known ? date : NULL);
        entry->localtime_second = second;
    }
    entry->form.answers.failed |= entry->localtime.failed;
    form_set(&entry->form, BLANK_LOCALTIME, entry->localtime.data, entry->localtime.length);
}

void timem_entry_print(struct timem_entry *entry, const struct sample *sample, uint64_t laps,
                       const struct text *events, struct text *out)
{
    struct form *form = &entry->form;
    form_set_u64(form, BLANK_LAPS, laps);
    for (size_t i = 0; i < QUANTITIES; i++) {
        set_quantity(entry, &quantities[i], BLANK_QUANTITIES + i * PARTS, sample);
    }
    for (size_t i = 0; entry->layout.has[METRIC_NET_RX_BYTES] && i < NETWORK_QUANTITIES; i++) {
        uint64_t value = network_quantity_value(network_quantities[i].metric, sample);
        form_set_u64(form, BLANK_NETWORK + i * PARTS + PART_VALUE, value);
        set_shown_count(entry, BLANK_NETWORK + i * PARTS + PART_SHOWN_VALUE, value);
    }
    for (size_t i = 0; i < entry->event_count; i++) {
        form_set_ratio(form, BLANK_PAPI + i * PARTS + PART_VALUE, sample->values[METRIC_COUNT + i],
                       1);
        set_shown_count(entry, BLANK_PAPI + i * PARTS + PART_SHOWN_VALUE,
                        sample->values[METRIC_COUNT + i]);
    }
    if (entry->in_history) {
        set_localtime(entry, sample->unix_ns);
        sample_fields_set(form, &entry->extra, sample);
        form_set(form, BLANK_EVENTS, events->data, events->length);
    }
    form_print(form, out);
}
