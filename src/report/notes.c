/* What was missed, not measured or inexact, and flaws of the file. */
#include "parts.h"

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

#define NOTE "Note"
#define NAMES_SHOWN 4
#define NOTABLE_GAP_BYTES (UINT64_C(32) << 20)
#define CANCELLED_NOTED_BYTES (1 << 20)

static void note_ending(struct document *document, const cJSON *ending)
{
    int64_t signal = json_get_i64(ending, "signal", 0);
    int64_t code = json_get_i64(ending, "code", 0);
    if (signal) {
        document_line(document, NOTE, "Killed by signal %" PRId64 " (SIG%s)%s", signal,
                      signame_of((int)signal).text,
                      cJSON_IsTrue(json_get(ending, "core_dumped")) ? ", core dumped" : "");
    } else if (code) {
        document_line(document, NOTE, "Exited with status %" PRId64 "", code);
    }
}

static void note_attachment(struct document *document, const struct run_view *view)
{
    struct text words = {0};
    if (view->ending.detachment) {
        document_line(document, NOTE, "Attached ");
        attachment_print(&words, view->header);
        move_to_block(document, &words);
        document_line(document, NOTE, "The process ");
        ending_print(&words, &view->ending);
        move_to_block(document, &words);
    }
}

static void note_missed(struct document *document, const cJSON *quality)
{
    int64_t missed = json_get_i64(quality, "missed", 0);
    int64_t throttled = json_get_i64(quality, "throttled", 0);
    if (missed == 0) {
        return;
    }
    document_line(document, NOTE, "Missed %" PRId64 " tick%s", missed, plural((uint64_t)missed));
    if (throttled) {
        document_say(document, ", %" PRId64 " of them skipped to limit timem's CPU use: lower -f",
                     throttled);
    }
}

/* People request memory by peak_rss, which is one process's. */
static void note_job_peak(struct document *document, const cJSON *totals)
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
    document_line(document, NOTE, "peak_rss is one process's; the whole job reached %s",
                  human_bytes((double)whole).text);
    if (outside > u64_excess(resident, largest)) {
        document_say(document, " with huge pages and page tables");
    } else if (pss == 0) {
        document_say(document, ", or less if processes share pages (--pss)");
    }
}

static void note_cancelled(struct document *document, const cJSON *totals)
{
    uint64_t cancelled = amount_get(totals, CANCELLED_WRITTEN_BYTES);
    if (cancelled >= CANCELLED_NOTED_BYTES &&
        cancelled > amount_get(totals, "written_bytes") / 100) {
        document_line(document, NOTE, "%s of bytes_written was deleted before it reached storage",
                      human_bytes((double)cancelled).text);
    }
}

static bool have_same_reason(const cJSON *a, const cJSON *b)
{
    return cJSON_IsString(a) && cJSON_IsString(b) && strcmp(a->valuestring, b->valuestring) == 0;
}

/* One line for each reason, with the names that share it. */
static void note_reasons(struct document *document, const char *heading, const cJSON *reasons,
                         bool all)
{
    for (const cJSON *item = reasons ? reasons->child : NULL; item; item = item->next) {
        const cJSON *first = reasons->child;
        while (first != item && !have_same_reason(first, item)) {
            first = first->next;
        }
        if (first != item || !cJSON_IsString(item) || !item->string) {
            continue;
        }
        document_line(document, NOTE, "%s (", heading);
        int count = 0;
        for (const cJSON *other = item; other; other = other->next) {
            if (have_same_reason(other, item) && (count++ < NAMES_SHOWN || all)) {
                document_say(document, "%s%s", other == item ? "" : ", ", other->string);
            }
        }
        if (count > NAMES_SHOWN && !all) {
            document_say(document, " and %d more", count - NAMES_SHOWN);
        }
        document_say(document, "): %s", item->valuestring);
    }
}

/* These gaps need no note: gauges without sampling, PSS before it was first read, and the gauges
 * that are read together with RSS. */
static bool is_expected_gap(const struct run_view *view, size_t id)
{
    const struct column *column = layout_column(&view->layout, id);
    return (column->kind == KIND_GAUGE &&
            cJSON_IsFalse(json_get(json_get(view->header, "config"), "use_sample"))) ||
           ((id == METRIC_PSS_BYTES || id == METRIC_SWAP_BYTES) &&
            !cJSON_IsNull(json_get(json_get(view->summary, "totals"), column->name))) ||
           (id >= METRIC_COUNT && column->kind == KIND_GAUGE && !column_matters(column, NAN, NAN));
}

/* The table of GPUs gives the reasons for their columns. */
static void note_quality(struct document *document, const struct run_view *view, bool all)
{
    static const char *const kinds[][2] = {{"unavailable", "Not measured"},
                                           {"lower_bounds", "Lower bounds"},
                                           {"estimates", "Estimates"}};
    for (size_t kind = 0; kind < ARRAY_LENGTH(kinds); kind++) {
        cJSON *reasons =
            cJSON_Duplicate(json_get(json_get(view->summary, "quality"), kinds[kind][0]), true);
        for (size_t id = 0; reasons && id < layout_count(&view->layout); id++) {
            const struct column *column = layout_column(&view->layout, id);
            if ((id >= METRIC_COUNT && gpu_figure_of(column) != GPU_FIGURE_COUNT) ||
                (kind == 0 && is_expected_gap(view, id))) {
                cJSON_DeleteItemFromObjectCaseSensitive(reasons, column->name);
            }
        }
        note_reasons(document, kinds[kind][1], reasons, all);
        cJSON_Delete(reasons);
    }
}

static void note_devices(struct document *document, const cJSON *header, const cJSON *totals)
{
    double watts = 1e3 * json_get_real(totals, COLUMN_NODE_ENERGY) / json_get_real(totals, "t_ns");
    const char *covers = json_get_text(json_get(header, "energy"), "covers");
    if (isfinite(watts) && covers) {
        document_line(document, NOTE,
                      "The energy is the node's (%s), not the job's: a mean of %.0f W", covers,
                      watts);
    }
    if (gpus_were_overlooked(header)) {
        document_line(document, NOTE, "The job was granted GPUs: --gpu measures them");
    }
}

static void note_network(struct document *document, const cJSON *header)
{
    if (cJSON_IsTrue(json_get(json_get(header, "config"), "network_stats"))) {
        document_line(document, NOTE, "The network figures are the whole node's, not the job's");
    }
}

void report_add_classic_notes(struct document *document, const struct run_view *view)
{
    const cJSON *totals = json_get(view->summary, "totals");
    document_start_part(document, PART_NOTES);
    note_ending(document, json_get(view->summary, "exit"));
    note_attachment(document, view);
    note_missed(document, json_get(view->summary, "quality"));
    note_cancelled(document, totals);
    note_job_peak(document, totals);
    note_quality(document, view, false);
    note_devices(document, view->header, totals);
    note_network(document, view->header);
}

static void say_count(struct document *document, const cJSON *quality, const char *key,
                      const char *label, bool even_if_zero)
{
    uint64_t count = json_get_u64(quality, key);
    if (count != VALUE_UNKNOWN && (count > 0 || even_if_zero)) {
        document_say(document, ", %" PRIu64 " %s", count, label);
    }
}

/* The line is a main one only if the history has gaps. */
static void add_sampling(struct document *document, const struct run_view *view)
{
    const cJSON *quality = json_get(view->summary, "quality");
    const cJSON *sampling = json_get(view->summary, "sampling");
    uint64_t samples = amount_get(sampling, "samples");
    uint64_t longest_ns = amount_get(sampling, "longest_period_ns");
    uint64_t shortest_ns = amount_get(sampling, "shortest_period_ns");
    uint64_t paused_ns = amount_get(quality, "paused_ns");
    document_add(document, BLOCK_LINE, "Samples")->is_minor =
        samples > 0 && paused_ns == 0 && amount_get(quality, "missed") == 0 &&
        amount_get(quality, "dropped") == 0 && amount_get(quality, "dropped_events") == 0;
    if (samples > 0 || view->is_window) {
        document_say(document, "%" PRIu64, samples);
    } else {
        document_say(document, "none in the file");
    }
    if (longest_ns > 0) {
        document_say(document, " at %.4g", 1e9 / (double)longest_ns);
        if (shortest_ns != longest_ns) {
            document_say(document, " to %.5g", 1e9 / (double)shortest_ns);
        }
        document_say(document, " Hz");
    }
    say_count(document, quality, "missed", "missed", samples > 0);
    say_count(document, quality, "dropped", "dropped", samples > 0);
    say_count(document, quality, "dropped_events", "events dropped", false);
    if (paused_ns > 0) {
        document_say(document, ", paused for %s", human_duration((double)paused_ns).text);
    }
    if (json_get_real(quality, "sampler_cpu_ns") >= 0) {
        document_say(document, "; timem used %s of CPU",
                     human_duration(json_get_real(quality, "sampler_cpu_ns")).text);
    }
}

void report_add_notes(struct document *document, const struct run_view *view, bool all)
{
    const cJSON *quality = json_get(view->summary, "quality");
    document_start_part(document, PART_NOTES);
    if (json_get(view->summary, "sampling")) {
        add_sampling(document, view);
    }
    if (amount_get(quality, "throttled") > 0) {
        note_missed(document, quality);
    }
    note_quality(document, view, all);
    note_network(document, view->header);
    for (const cJSON *note = json_first(quality, "notes"); note; note = note->next) {
        if (cJSON_IsString(note)) {
            document_line(document, NOTE, "%s", note->valuestring);
        }
    }
}
