#include "timem/model/quantities.h"

#include "timem/base/number.h"
#include "timem/model/records.h"

#include <math.h>
#include <string.h>

const struct quantity quantities[QUANTITIES] = {
    {"wall_clock", "wall", QUANTITY_TIME, METRIC_T_NS, NULL},
    {"user_clock", "user", QUANTITY_TIME, METRIC_USER_NS, NULL},
    {"system_clock", "sys", QUANTITY_TIME, METRIC_SYSTEM_NS, NULL},
    {"cpu_clock", "cpu", QUANTITY_CPU, METRIC_USER_NS, NULL},
    {"cpu_util", "cpu_util", QUANTITY_UTIL, METRIC_USER_NS, NULL},
    {"peak_rss", "peak_rss", QUANTITY_MEMORY, METRIC_PEAK_RSS_BYTES, NULL},
    {"page_rss", "page_rss", QUANTITY_MEMORY, METRIC_RSS_BYTES, NULL},
    {"virtual_memory", "virtual_memory", QUANTITY_MEMORY, METRIC_VM_BYTES, NULL},
    {"num_major_page_faults", "major_page_flts", QUANTITY_COUNT, METRIC_MAJOR_FAULTS, NULL},
    {"num_minor_page_faults", "minor_page_flts", QUANTITY_COUNT, METRIC_MINOR_FAULTS, NULL},
    {"priority_context_switch", "prio_cxt_swch", QUANTITY_COUNT, METRIC_INVOLUNTARY_SWITCHES, NULL},
    {"voluntary_context_switch", "vol_cxt_swch", QUANTITY_COUNT, METRIC_VOLUNTARY_SWITCHES, NULL},
    {"read_char", "char_read", QUANTITY_READ, METRIC_READ_CHARS, "rchar"},
    {"read_bytes", "bytes_read", QUANTITY_READ, METRIC_READ_BYTES, "read_bytes"},
    {"written_char", "char_written", QUANTITY_WRITE, METRIC_WRITTEN_CHARS, "wchar"},
    {"written_bytes", "bytes_written", QUANTITY_WRITE, METRIC_WRITTEN_BYTES, "write_bytes"},
};

const struct network_quantity network_quantities[NETWORK_QUANTITIES] = {
    {METRIC_NET_RX_BYTES, "KB rx_bytes"}, {METRIC_NET_RX_PACKETS, "rx_packets"},
    {METRIC_NET_RX_ERRORS, "rx_errors"},  {METRIC_NET_RX_DROPPED, "rx_dropped"},
    {METRIC_NET_TX_BYTES, "KB tx_bytes"}, {METRIC_NET_TX_PACKETS, "tx_packets"},
    {METRIC_NET_TX_ERRORS, "tx_errors"},  {METRIC_NET_TX_DROPPED, "tx_dropped"},
};

uint64_t network_quantity_value(enum metric_id metric, const struct sample *sample)
{
    uint64_t value = sample->values[metric];
    return value != VALUE_UNKNOWN && metrics[metric].unit == UNIT_BYTES ? value / 1000 : value;
}

void quantities_get_layout(const cJSON *header, struct layout *layout)
{
    header_get_layout(header, layout);
    if (cJSON_IsFalse(json_get(json_get(header, "config"), "use_sample"))) {
        layout->has[METRIC_RSS_BYTES] = false;
        layout->has[METRIC_VM_BYTES] = false;
    }
}

void quantities_get_totals(const cJSON *summary, const struct layout *layout, struct sample *totals)
{
    summary_get_totals(summary, layout, totals);
    bool too_short = cJSON_IsTrue(json_get(json_get(summary, "quality"), "too_short_to_sample"));
    for (size_t id = METRIC_RSS_BYTES; too_short && id <= METRIC_VM_BYTES; id++) {
        if (totals->values[id] == VALUE_UNKNOWN) {
            totals->values[id] = 0;
        }
    }
}

struct quantity_style quantity_style(const struct quantity *quantity, const struct units *units)
{
    struct quantity_style style = units->other;
    switch (quantity->kind) {
    case QUANTITY_TIME:
    case QUANTITY_CPU:
        return units->timing;
    case QUANTITY_UTIL:
        style.unit = "%";
        return style;
    case QUANTITY_COUNT:
        return style;
    default:
        return units->memory;
    }
}

uint64_t quantity_raw(const struct quantity *quantity, const struct sample *sample)
{
    bool is_cpu = quantity->kind == QUANTITY_CPU || quantity->kind == QUANTITY_UTIL;
    return is_cpu ? sample_cpu_ns(sample) : sample->values[quantity->metric];
}

double quantity_value(const struct quantity *quantity, const struct quantity_style *style,
                      const struct sample *sample)
{
    uint64_t raw = quantity_raw(quantity, sample);
    uint64_t wall = sample->values[METRIC_T_NS];
    if (raw == VALUE_UNKNOWN) {
        return NAN;
    }
    if (quantity->kind == QUANTITY_UTIL) {
        return wall == VALUE_UNKNOWN ? NAN : wall ? 100 * (double)raw / (double)wall : 0;
    }
    return (double)raw / (double)style->scale;
}

size_t quantity_format_count(char out[QUANTITY_SIZE], int width, uint64_t count)
{
    char digits[NUMBER_SIZE] = "n/a";
    size_t length = count == VALUE_UNKNOWN ? 3 : number_format_u64(digits, count);
    size_t padding = u64_excess((uint64_t)width, length);
    memset(out, ' ', padding);
    memcpy(out + padding, digits, length + 1);
    return padding + length;
}
