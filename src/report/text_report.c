#include "timem/report/text_report.h"

#include "timem/model/event_sets.h"
#include "timem/model/quantities.h"
#include "timem/model/records.h"
#include "timem/report/column_labels.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define INDENT "    "

void text_report_prefix(struct text *out, const cJSON *header)
{
    const char *name = cJSON_GetStringValue(cJSON_GetArrayItem(json_get(header, "command"), 0));
    const cJSON *job = json_get(header, "job");
    text_add(out, "[");
    text_add_printable(out, name ? name : "");
    text_add(out, "]");
    if (json_get_u64(job, "size") != 1) {
        text_printf(out, "[rank %" PRIu64 "]", json_get_u64(job, "rank"));
    }
    text_add(out, "> ");
}

static void print_count(struct text *out, const struct units *units, uint64_t count,
                        const char *unit, const char *label)
{
    char shown[QUANTITY_SIZE];
    quantity_format_count(shown, units->other.width, count);
    text_printf(out, INDENT "%s %s", shown, unit);
    text_add_printable(out, label);
}

static void print_quantity(struct text *out, const struct units *units,
                           const struct quantity *quantity, const struct sample *sample)
{
    if (quantity->kind == QUANTITY_COUNT) {
        print_count(out, units, quantity_raw(quantity, sample), "", quantity->label);
    } else {
        struct quantity_style style = quantity_style(quantity, units);
        char shown[QUANTITY_SIZE];
        units_format(shown, &style, quantity_value(quantity, &style, sample));
        text_printf(out, INDENT "%s %s %s", shown, style.unit, quantity->label);
    }
    text_add(out, "\n");
}

/* Sizes and times are shown in the chosen unit, so their names lose the unit that they end with. */
static void print_column(struct text *out, const struct units *units, const struct column *column,
                         uint64_t value)
{
    struct text label = {0};
    text_add_printable(&label, column->name);
    struct quantity_style joules = units->other;
    joules.unit = "J";
    joules.scale = 1000000;
    if (column->unit == UNIT_BYTES || column->unit == UNIT_NS || column->unit == UNIT_MICROJOULES) {
        const struct quantity_style *style = column->unit == UNIT_NS      ? &units->timing
                                             : column->unit == UNIT_BYTES ? &units->memory
                                                                          : &joules;
        const char *ending = style == &joules ? "uj" : column_unit_name(column);
        const char *suffix = strrchr(text_string(&label), '_');
        if (suffix && strcmp(suffix + 1, ending) == 0) {
            text_truncate(&label, (size_t)(suffix - label.data));
        }
        char shown[QUANTITY_SIZE];
        units_format(shown, style,
                     value == VALUE_UNKNOWN ? NAN : (double)value / (double)style->scale);
        text_printf(out, INDENT "%s %s %s", shown, style->unit, text_string(&label));
    } else {
        print_count(out, units, value, "",
                    column->unit == UNIT_COUNT ? "" : column_unit_name(column));
        text_printf(out, "%s%s", column->unit == UNIT_COUNT ? "" : " ", text_string(&label));
    }
    text_free(&label);
}

/* Some added columns are in every run, and are mostly no news. */
static bool is_shown(const struct layout *layout, size_t index, const struct sample *sample)
{
    uint64_t value = sample->values[index];
    return layout->has[index] &&
           (index < METRIC_COUNT ||
            (value != VALUE_UNKNOWN && column_is_of_set(layout_column(layout, index))) ||
            column_matters(layout_column(layout, index),
                           value == VALUE_UNKNOWN ? NAN : (double)value, NAN));
}

static void print_values(struct text *out, const struct units *units, const struct layout *layout,
                         const struct sample *sample, const cJSON *estimates)
{
    for (size_t i = 0; i < QUANTITIES; i++) {
        if (layout->has[quantities[i].metric]) {
            print_quantity(out, units, &quantities[i], sample);
        }
    }
    for (size_t i = 0; layout->has[METRIC_NET_RX_BYTES] && i < NETWORK_QUANTITIES; i++) {
        /* The text puts each receive line before its transmit line. */
        enum metric_id id = network_quantities[i / 2 + i % 2 * NETWORK_QUANTITIES / 2].metric;
        print_count(out, units, network_quantity_value(id, sample),
                    metrics[id].unit == UNIT_BYTES ? "KB " : "", metrics[id].name);
        text_add(out, "\n");
    }
    /* The counters are the last of timemory's lines, and all of ours follow them. */
    size_t events_end = METRIC_COUNT + layout_event_count(layout);
    const size_t ranges[][2] = {{METRIC_COUNT, events_end},
                                {METRIC_PSS_BYTES, METRIC_SWAP_BYTES + 1},
                                {events_end, layout_count(layout)}};
    for (size_t range = 0; range < ARRAY_LENGTH(ranges); range++) {
        for (size_t i = ranges[range][0]; i < ranges[range][1]; i++) {
            if (is_shown(layout, i, sample)) {
                print_column(out, units, layout_column(layout, i), sample->values[i]);
                bool is_estimate = json_get(estimates, layout_column(layout, i)->name);
                text_add(out, is_estimate ? " (estimate)\n" : "\n");
            }
        }
    }
    text_add(out, "\n");
}

void text_report_totals(struct text *out, const struct text_report *report, const cJSON *summary)
{
    struct layout layout;
    struct sample totals;
    quantities_get_layout(report->header, &layout);
    quantities_get_totals(summary, &layout, &totals);

    text_add(out, "\n");
    if (report->output_name) {
        const char *name = report->output_name;
        text_report_prefix(out, report->header);
        text_add(out, *name == '/' || *name == '.' ? "Outputting '" : "Outputting './");
        text_add_printable(out, name);
        text_add(out, "'...\n");
    }
    text_add(out, report->colour ? "\033[1m" : "");
    text_report_prefix(out, report->header);
    text_add(out, report->colour ? "Measurement totals:\033[0m\n" : "Measurement totals:\n");
    print_values(out, report->units, &layout, &totals,
                 json_get(json_get(summary, "quality"), "estimates"));
}

void text_report_sample(struct text *out, const struct text_report *report,
                        const struct sample *sample)
{
    struct layout layout;
    quantities_get_layout(report->header, &layout);
    text_report_prefix(out, report->header);
    text_printf(out, "Sample %" PRIu64 ":\n", sample->seq + 1);
    print_values(out, report->units, &layout, sample, NULL);
}
