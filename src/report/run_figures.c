/* One run's figures: a line for each resource. */
#include "parts.h"

#include "timem/model/amount.h"
#include "timem/report/column_labels.h"
#include "timem/report/figures.h"

#include <inttypes.h>
#include <stdio.h>

/* Two peaks of memory that differ by less than this share are shown as one. */
#define SAME_PEAK_SHARE 0.02

struct usage {
    struct document *document;
    const struct run_view *view;
    const uint64_t *totals;
    double wall_ns;
    bool all;
    bool handled[METRIC_COUNT]; /* shown or passed over, so not for the last line */
};

static void begin_line(struct usage *usage, const char *label)
{
    document_add(usage->document, BLOCK_LINE, label);
}

/* Adds "LEAD value AFTER" to the line, if the total is known. */
static bool add_total(struct usage *usage, const char *lead, size_t id, const char *after)
{
    usage->handled[id] = true;
    if (usage->totals[id] == VALUE_UNKNOWN) {
        return false;
    }
    document_figure(usage->document, lead, quality_sign(usage->view->quality[id]),
                    column_human(&metrics[id], (double)usage->totals[id]));
    document_say(usage->document, "%s", after);
    return true;
}

/* Whether a total is large enough to show. */
static bool wants(struct usage *usage, size_t id)
{
    usage->handled[id] = true;
    return usage->all ||
           column_matters(&metrics[id], figure_real(usage->totals[id]), usage->wall_ns);
}

static bool add_if_wanted(struct usage *usage, const char *lead, size_t id, const char *after)
{
    return wants(usage, id) && add_total(usage, lead, id, after);
}

static void add_peak(struct usage *usage, const char *lead, size_t id, bool with_time)
{
    double t_ns = level_peak_ns(usage->view, &metrics[id]);
    if (add_total(usage, lead, id, "") && with_time && t_ns >= 0) {
        document_say(usage->document, " %s %s", metrics[id].kind == KIND_GAUGE ? "at" : "by",
                     human_duration(t_ns).text);
    }
}

/* Unknown if the job bound itself to fewer CPUs than timem had. */
static uint64_t allowed_cpus(const struct run_view *view)
{
    uint64_t ours = json_get_u64(json_get(view->header, "machine"), "allowed_cpus");
    uint64_t its =
        json_get_u64(json_get(json_get(view->summary, "usage"), "oversubscribed"), "allowed_cpus");
    return its == VALUE_UNKNOWN || its == ours ? ours : VALUE_UNKNOWN;
}

static void add_cpu(struct usage *usage)
{
    const struct run_view *view = usage->view;
    double cpu_ns = figure_real(sample_cpu_ns(&view->totals));
    uint64_t allowed = allowed_cpus(view);
    begin_line(usage, "CPU");
    if (usage->wall_ns > 0 && cpu_ns >= 0) {
        document_figure(usage->document, "", quality_sign(run_view_cpu_quality(view)),
                        human_duration(cpu_ns));
        document_say(usage->document, " = %.2f CPUs", cpu_ns / usage->wall_ns);
        if (allowed != VALUE_UNKNOWN) {
            document_say(usage->document, " of %" PRIu64 " allowed", allowed);
        }
    }
    add_total(usage, "user ", METRIC_USER_NS, "");
    add_total(usage, "system ", METRIC_SYSTEM_NS, "");
}

static void add_memory(struct usage *usage)
{
    double sum = figure_real(usage->totals[METRIC_RSS_BYTES]);
    double largest = figure_real(usage->totals[METRIC_PEAK_RSS_BYTES]);
    double mean = level_mean(usage->view, &metrics[METRIC_RSS_BYTES]);
    begin_line(usage, "Memory");
    /* The kernel's record of one process can be above every sample of the sum. */
    bool was_missed = !usage->all && largest > (1 + SAME_PEAK_SHARE) * sum;
    if (was_missed) {
        add_total(usage, "peak ", METRIC_PEAK_RSS_BYTES, " in one process");
    }
    add_peak(usage, was_missed ? "sampled " : "peak ", METRIC_RSS_BYTES, true);
    if (mean >= 0) {
        document_figure(usage->document, "mean ", "", human_bytes(mean));
    }
    usage->handled[METRIC_PEAK_RSS_BYTES] = true;
    if (usage->all && sum >= 0) {
        begin_line(usage, "");
    }
    if (usage->all || !(largest >= (1 - SAME_PEAK_SHARE) * sum)) {
        add_peak(usage, "largest process ", METRIC_PEAK_RSS_BYTES, usage->all);
    }
    begin_line(usage, "");
    add_peak(usage, "PSS ", METRIC_PSS_BYTES, true);
    add_if_wanted(usage, "swap ", METRIC_SWAP_BYTES, "");
    add_if_wanted(usage, "virtual ", METRIC_VM_BYTES, "");
    begin_line(usage, "Faults");
    add_if_wanted(usage, "", METRIC_MINOR_FAULTS, " minor");
    add_if_wanted(usage, "", METRIC_MAJOR_FAULTS, " major");
}

/* A cgroup without a limit is often the whole session's or machine's. */
static void add_cgroup(struct usage *usage)
{
    uint64_t limit = amount_as(needs_cgroup_item(usage->view, "memory_limit_bytes"));
    usage->handled[METRIC_CGROUP_MEMORY_BYTES] = true;
    begin_line(usage, "Cgroup");
    if ((usage->all || (limit > 0 && usage->view->allocation.memory_bytes > 0)) &&
        add_total(usage, "peak ", METRIC_CGROUP_MEMORY_BYTES, " with the page cache") &&
        limit > 0) {
        document_figure(usage->document, "limit ", "", human_bytes((double)limit));
    }
}

/* Data that was deleted while it was still in the page cache never reached storage. */
static void add_stored(struct usage *usage)
{
    const struct run_view *view = usage->view;
    size_t index = layout_find(&view->layout, CANCELLED_WRITTEN_BYTES);
    uint64_t written = view->totals.values[METRIC_WRITTEN_BYTES];
    uint64_t cancelled = index == LAYOUT_NONE ? 0 : view->totals.values[index];
    if (written == VALUE_UNKNOWN || cancelled == VALUE_UNKNOWN || cancelled == 0) {
        add_total(usage, "", METRIC_WRITTEN_BYTES, " to storage");
        return;
    }
    /* The difference of two lower bounds is no bound. */
    struct quality quality =
        quality_worse(view->quality[METRIC_WRITTEN_BYTES], view->quality[index]);
    document_figure(usage->document, "", quality.certainty == CERTAINTY_EXACT ? "" : "~",
                    human_bytes((double)u64_excess(written, cancelled)));
    document_say(usage->document, " to storage");
    if (cancelled > written / 100) {
        document_say(usage->document, " (%s more was deleted first)",
                     human_bytes((double)cancelled).text);
    }
}

/* Begins a line of I/O, unless both of its totals are too small to show. */
static bool begin_traffic(struct usage *usage, const char *label, enum metric_id all,
                          enum metric_id stored)
{
    bool wants_all = wants(usage, all);
    if (!wants(usage, stored) && !wants_all) {
        return false;
    }
    begin_line(usage, label);
    if (add_total(usage, "", all, "") && usage->totals[all] > 0 && usage->wall_ns > 0) {
        document_say(usage->document, " = %s/s",
                     human_bytes((double)usage->totals[all] * 1e9 / usage->wall_ns).text);
    }
    return true;
}

static void add_tasks(struct usage *usage)
{
    const uint64_t *totals = usage->totals;
    begin_line(usage, "Tasks");
    usage->handled[METRIC_PROCESSES] = true;
    if (wants(usage, METRIC_THREADS) || wants(usage, METRIC_PROCESSES)) {
        add_total(usage, "up to ", METRIC_PROCESSES,
                  totals[METRIC_PROCESSES] == 1 ? " process" : " processes");
        add_total(usage, "", METRIC_THREADS, totals[METRIC_THREADS] == 1 ? " thread" : " threads");
    }
    add_if_wanted(usage, "waited ", METRIC_RUNQUEUE_WAIT_NS, " for a CPU");
    begin_line(usage, "Switches");
    add_if_wanted(usage, "", METRIC_VOLUNTARY_SWITCHES, " voluntary");
    add_if_wanted(usage, "", METRIC_INVOLUNTARY_SWITCHES, " involuntary");
}

/* Every other built-in metric that is not zero. */
static void add_others(struct usage *usage)
{
    begin_line(usage, "Also");
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        if (!usage->handled[id] && usage->totals[id] > 0) {
            char lead[64];
            snprintf(lead, sizeof lead, "%s: ", column_label_of(&metrics[id]).text);
            add_if_wanted(usage, lead, id, "");
        }
    }
}

void report_add_run_figures(struct document *document, const struct run_view *view, bool all)
{
    struct usage usage = {.document = document,
                          .view = view,
                          .totals = view->totals.values,
                          .wall_ns = figure_real(view->totals.values[METRIC_T_NS]),
                          .all = all};
    begin_line(&usage, "Time");
    add_total(&usage, "", METRIC_T_NS,
              view->ending.is_complete || view->is_window ? "" : " so far");
    add_cpu(&usage);
    add_memory(&usage);
    add_cgroup(&usage);
    if (begin_traffic(&usage, "Read", METRIC_READ_CHARS, METRIC_READ_BYTES)) {
        add_total(&usage, "", METRIC_READ_BYTES, " from storage");
    }
    if (begin_traffic(&usage, "Written", METRIC_WRITTEN_CHARS, METRIC_WRITTEN_BYTES)) {
        add_stored(&usage);
    }
    add_tasks(&usage);
    begin_line(&usage, "Network");
    add_total(&usage, "the node received ", METRIC_NET_RX_BYTES, "");
    add_total(&usage, "sent ", METRIC_NET_TX_BYTES, "");
    add_others(&usage);
}
