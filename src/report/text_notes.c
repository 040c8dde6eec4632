#include "timem/report/text_report.h"

#include "timem/base/signame.h"
#include "timem/base/wording.h"
#include "timem/model/added_columns.h"
#include "timem/model/amount.h"
#include "timem/model/attachment.h"
#include "timem/model/devices.h"
#include "timem/model/ending.h"
#include "timem/model/records.h"
#include "timem/report/column_labels.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define NOTABLE_GAP_BYTES (UINT64_C(32) << 20)

#define CANCELLED_NOTED_BYTES (1 << 20)

static void note_ending(struct text *out, const cJSON *header, const cJSON *ending)
{
    int64_t signal = json_get_i64(ending, "signal", 0);
    int64_t code = json_get_i64(ending, "code", 0);
    if (signal) {
        text_report_prefix(out, header);
        text_printf(out, "Killed by signal %" PRId64 " (SIG%s)%s\n", signal,
                    signame_of((int)signal).text,
                    cJSON_IsTrue(json_get(ending, "core_dumped")) ? ", core dumped" : "");
    } else if (code) {
        text_report_prefix(out, header);
        text_printf(out, "Exited with status %" PRId64 "\n", code);
    }
}

static void note_attachment(struct text *out, const cJSON *header, const cJSON *summary)
{
    struct ending ending = ending_decode(summary);
    if (ending.detachment) {
        text_report_prefix(out, header);
        text_add(out, "Attached ");
        attachment_print(out, header);
        text_add(out, "\n");
        text_report_prefix(out, header);
        text_add(out, "The process ");
        ending_print(out, &ending);
        text_add(out, "\n");
    }
}

static void note_missed(struct text *out, const cJSON *header, const cJSON *quality)
{
    int64_t missed = json_get_i64(quality, "missed", 0);
    int64_t throttled = json_get_i64(quality, "throttled", 0);
    if (missed == 0) {
        return;
    }
    text_report_prefix(out, header);
    text_printf(out, "Missed %" PRId64 " tick%s", missed, plural((uint64_t)missed));
    if (throttled) {
        text_printf(out, ", %" PRId64 " of them skipped to limit timem's CPU use: lower -f",
                    throttled);
    }
    text_add(out, "\n");
}

/* People request memory by peak_rss, which is one process's. */
static void note_job_peak(struct text *out, const cJSON *header, const cJSON *totals)
{
    uint64_t largest = amount_get(totals, metrics[METRIC_PEAK_RSS_BYTES].name);
    uint64_t rss = amount_get(totals, metrics[METRIC_RSS_BYTES].name);
    uint64_t pss = amount_get(totals, metrics[METRIC_PSS_BYTES].name);
    uint64_t resident = pss > 0 ? pss : rss;
    uint64_t outside =
        amount_sum(amount_get(totals, COLUMN_HUGETLB), amount_get(totals, COLUMN_PAGE_TABLES));
    uint64_t whole = amount_sum(resident, outside);
    if (largest == 0 || u64_excess(whole, largest) < u64_max(largest / 4, NOTABLE_GAP_BYTES)) {
        return;
    }
    text_report_prefix(out, header);
    text_printf(out, "peak_rss is one process's; the whole job reached %s",
                human_bytes((double)whole).text);
    if (outside > u64_excess(resident, largest)) {
        text_add(out, " with huge pages and page tables");
    } else if (pss == 0) {
        text_add(out, ", or less if processes share pages (--pss)");
    }
    text_add(out, "\n");
}

static void note_cancelled(struct text *out, const cJSON *header, const cJSON *totals)
{
    uint64_t cancelled = amount_get(totals, CANCELLED_WRITTEN_BYTES);
    if (cancelled >= CANCELLED_NOTED_BYTES &&
        cancelled > amount_get(totals, "written_bytes") / 100) {
        text_report_prefix(out, header);
        text_printf(out, "%s of bytes_written was deleted before it reached storage\n",
                    human_bytes((double)cancelled).text);
    }
}

static bool have_same_reason(const cJSON *a, const cJSON *b)
{
    return cJSON_IsString(a) && cJSON_IsString(b) && strcmp(a->valuestring, b->valuestring) == 0;
}

/* One line for each reason, with the names that share it. */
static void note_reasons(struct text *out, const cJSON *header, const char *heading,
                         const cJSON *reasons)
{
    enum {
        NAMES_SHOWN = 4
    };
    for (const cJSON *item = reasons ? reasons->child : NULL; item; item = item->next) {
        const cJSON *first = reasons->child;
        while (first != item && !have_same_reason(first, item)) {
            first = first->next;
        }
        if (first != item) {
            continue;
        }
        text_report_prefix(out, header);
        text_printf(out, "%s (", heading);
        int count = 0;
        for (const cJSON *other = item; other; other = other->next) {
            if (have_same_reason(other, item) && count++ < NAMES_SHOWN) {
                text_add(out, other == item ? "" : ", ");
                text_add_printable(out, other->string);
            }
        }
        if (count > NAMES_SHOWN) {
            text_printf(out, " and %d more", count - NAMES_SHOWN);
        }
        text_add(out, "): ");
        text_add_printable(out, item->valuestring);
        text_add(out, "\n");
    }
}

/* The table of GPUs gives the reasons for their columns. */
static void note_quality(struct text *out, const cJSON *header, const char *heading,
                         const cJSON *reasons, const struct layout *layout)
{
    cJSON *rest = cJSON_Duplicate(reasons, true);
    for (size_t id = METRIC_COUNT; rest && id < layout_count(layout); id++) {
        if (gpu_figure_of(layout_column(layout, id)) != GPU_FIGURE_COUNT) {
            cJSON_DeleteItemFromObjectCaseSensitive(rest, layout_column(layout, id)->name);
        }
    }
    note_reasons(out, header, heading, rest);
    cJSON_Delete(rest);
}

static void note_devices(struct text *out, const cJSON *header, const cJSON *totals)
{
    double watts = 1e3 * json_get_real(totals, COLUMN_NODE_ENERGY) / json_get_real(totals, "t_ns");
    const char *covers = json_get_text(json_get(header, "energy"), "covers");
    if (isfinite(watts) && covers) {
        text_report_prefix(out, header);
        text_add(out, "The energy is the node's (");
        text_add_printable(out, covers);
        text_printf(out, "), not the job's: a mean of %.0f W\n", watts);
    }
    if (totals && gpus_were_overlooked(header)) {
        text_report_prefix(out, header);
        text_add(out, "The job was granted GPUs: --gpu measures them\n");
    }
}

void text_report_notes(struct text *out, const cJSON *header, const cJSON *summary)
{
    const cJSON *config = json_get(header, "config");
    const cJSON *quality = json_get(summary, "quality");
    note_ending(out, header, json_get(summary, "exit"));
    note_attachment(out, header, summary);
    note_missed(out, header, quality);
    note_cancelled(out, header, json_get(summary, "totals"));
    note_job_peak(out, header, json_get(summary, "totals"));

    /* No news: gauges without sampling, PSS before its first reading, and what goes with RSS. */
    cJSON *unavailable = cJSON_Duplicate(json_get(quality, "unavailable"), true);
    struct layout layout;
    header_get_layout(header, &layout);
    for (size_t id = 0; id < layout_count(&layout); id++) {
        const struct column *column = layout_column(&layout, id);
        bool has_total = !cJSON_IsNull(json_get(json_get(summary, "totals"), column->name));
        if ((column->kind == KIND_GAUGE && cJSON_IsFalse(json_get(config, "use_sample"))) ||
            (has_total && (id == METRIC_PSS_BYTES || id == METRIC_SWAP_BYTES)) ||
            (id >= METRIC_COUNT && column->kind == KIND_GAUGE &&
             !column_matters(column, NAN, NAN))) {
            cJSON_DeleteItemFromObjectCaseSensitive(unavailable, column->name);
        }
    }
    note_quality(out, header, "Not measured", unavailable, &layout);
    cJSON_Delete(unavailable);
    note_quality(out, header, "Lower bounds", json_get(quality, "lower_bounds"), &layout);
    note_quality(out, header, "Estimates", json_get(quality, "estimates"), &layout);

    note_devices(out, header, json_get(summary, "totals"));
    if (cJSON_IsTrue(json_get(config, "network_stats"))) {
        text_report_prefix(out, header);
        text_add(out, "The network figures are the whole node's, not the job's\n");
    }
}
