/* The first screen's figures: a line for each resource. */
#include "timem/model/amount.h"
#include "timem/report/column_labels.h"
#include "timem/report/figures.h"
#include "timem/report/screen.h"

#include <inttypes.h>
#include <stdio.h>

/* Two peaks of memory that are this close say the same. */
#define SAME_PEAK_SHARE 0.02

struct usage {
    struct text *out;
    const struct screen *screen;
    const uint64_t *totals;
    double wall_ns;
    bool handled[METRIC_COUNT];
    const char *label; /* of a line that has nothing on it yet */
};

static void begin_line(struct usage *usage, const char *label)
{
    usage->label = label;
}

static void end_line(struct usage *usage)
{
    text_add(usage->out, usage->label ? "" : "\n");
    usage->label = NULL;
}

static void begin_item(struct usage *usage)
{
    text_printf(usage->out, usage->label ? "%-10s" : ", %s", usage->label ? usage->label : "");
    usage->label = NULL;
}

/* Adds "BEFORE value AFTER" to the line, if the total is known. */
static bool add_total(struct usage *usage, const char *before, size_t id, const char *after)
{
    usage->handled[id] = true;
    if (usage->totals[id] == VALUE_UNKNOWN) {
        return false;
    }
    begin_item(usage);
    text_printf(usage->out, "%s%s%s%s", before, quality_sign(usage->screen->view->quality[id]),
                column_human(&metrics[id], (double)usage->totals[id]).text, after);
    return true;
}

/* Whether to show a figure. Either way, it gets no line of its own later. */
static bool wants(struct usage *usage, size_t id)
{
    usage->handled[id] = true;
    return usage->screen->all ||
           column_matters(&metrics[id], figure_real(usage->totals[id]), usage->wall_ns);
}

static bool add_if_wanted(struct usage *usage, const char *before, size_t id, const char *after)
{
    return wants(usage, id) && add_total(usage, before, id, after);
}

static void add_peak(struct usage *usage, const char *before, size_t id, bool with_time)
{
    const struct level_history *levels = usage->screen->levels;
    if (add_total(usage, before, id, "") && with_time && levels &&
        levels[id].peak_t_ns != VALUE_UNKNOWN) {
        text_printf(usage->out, " %s %s", metrics[id].kind == KIND_GAUGE ? "at" : "by",
                    human_duration((double)levels[id].peak_t_ns).text);
    }
}

/* Unknown if the job bound itself more narrowly than timem was. */
static uint64_t allowed_cpus(const struct run_view *view)
{
    uint64_t ours = json_get_u64(json_get(view->header, "machine"), "allowed_cpus");
    uint64_t its =
        json_get_u64(json_get(json_get(view->summary, "usage"), "oversubscribed"), "allowed_cpus");
    return its == VALUE_UNKNOWN || its == ours ? ours : VALUE_UNKNOWN;
}

static void print_cpu(struct usage *usage)
{
    const struct run_view *view = usage->screen->view;
    double cpu_ns = figure_real(sample_cpu_ns(&view->totals));
    uint64_t allowed = allowed_cpus(view);
    begin_line(usage, "CPU");
    if (usage->wall_ns > 0 && cpu_ns >= 0) {
        begin_item(usage);
        text_printf(usage->out, "%s%s = %.2f CPUs", quality_sign(run_view_cpu_quality(view)),
                    human_duration(cpu_ns).text, cpu_ns / usage->wall_ns);
        if (allowed != VALUE_UNKNOWN) {
            text_printf(usage->out, " of %" PRIu64 " allowed", allowed);
        }
    }
    add_total(usage, "user ", METRIC_USER_NS, "");
    add_total(usage, "system ", METRIC_SYSTEM_NS, "");
    end_line(usage);
}

static void print_memory(struct usage *usage)
{
    const struct screen *screen = usage->screen;
    double sum = figure_real(usage->totals[METRIC_RSS_BYTES]);
    double largest = figure_real(usage->totals[METRIC_PEAK_RSS_BYTES]);
    begin_line(usage, "Memory");
    /* The kernel's record of one process can be above every sample of the sum. */
    bool was_missed = !screen->all && largest > (1 + SAME_PEAK_SHARE) * sum;
    if (was_missed) {
        add_total(usage, "peak ", METRIC_PEAK_RSS_BYTES, " in one process");
    }
    add_peak(usage, was_missed ? "sampled " : "peak ", METRIC_RSS_BYTES, true);
    if (screen->levels && screen->levels[METRIC_RSS_BYTES].mean >= 0) {
        begin_item(usage);
        text_printf(usage->out, "mean %s", human_bytes(screen->levels[METRIC_RSS_BYTES].mean).text);
    }
    usage->handled[METRIC_PEAK_RSS_BYTES] = true;
    if (screen->all && !usage->label) {
        end_line(usage);
        begin_line(usage, "");
    }
    if (screen->all || !(largest >= (1 - SAME_PEAK_SHARE) * sum)) {
        add_peak(usage, "largest process ", METRIC_PEAK_RSS_BYTES, screen->all);
    }
    end_line(usage);
    begin_line(usage, "");
    add_peak(usage, "PSS ", METRIC_PSS_BYTES, true);
    add_if_wanted(usage, "swap ", METRIC_SWAP_BYTES, "");
    add_if_wanted(usage, "virtual ", METRIC_VM_BYTES, "");
    end_line(usage);
    begin_line(usage, "Faults");
    add_if_wanted(usage, "", METRIC_MINOR_FAULTS, " minor");
    add_if_wanted(usage, "", METRIC_MAJOR_FAULTS, " major");
    end_line(usage);
}

/* Without a limit, the cgroup is often the whole session's or machine's. */
static void print_cgroup(struct usage *usage)
{
    const struct screen *screen = usage->screen;
    uint64_t limit = amount_as(needs_cgroup_item(screen->view, "memory_limit_bytes"));
    usage->handled[METRIC_CGROUP_MEMORY_BYTES] = true;
    begin_line(usage, "Cgroup");
    if ((screen->all || (limit > 0 && screen->view->allocation.memory_bytes > 0)) &&
        add_total(usage, "peak ", METRIC_CGROUP_MEMORY_BYTES, " with the page cache") &&
        limit > 0) {
        text_printf(usage->out, ", limit %s", human_bytes((double)limit).text);
    }
    end_line(usage);
}

/* What was deleted while it was still in the page cache never got there. */
static void add_stored(struct usage *usage)
{
    const struct run_view *view = usage->screen->view;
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
    const char *sign = quality.certainty == CERTAINTY_EXACT ? "" : "~";
    begin_item(usage);
    text_printf(usage->out, "%s%s to storage", sign,
                human_bytes((double)u64_excess(written, cancelled)).text);
    if (cancelled > written / 100) {
        text_printf(usage->out, " (%s more was deleted first)",
                    human_bytes((double)cancelled).text);
    }
}

/* Begins the line, unless both figures are trifles. */
static bool begin_traffic(struct usage *usage, const char *label, enum metric_id all,
                          enum metric_id stored)
{
    bool wants_all = wants(usage, all);
    if (!wants(usage, stored) && !wants_all) {
        return false;
    }
    begin_line(usage, label);
    if (add_total(usage, "", all, "") && usage->totals[all] > 0 && usage->wall_ns > 0) {
        text_printf(usage->out, " = %s/s",
                    human_bytes((double)usage->totals[all] * 1e9 / usage->wall_ns).text);
    }
    return true;
}

static void print_io(struct usage *usage)
{
    if (begin_traffic(usage, "Read", METRIC_READ_CHARS, METRIC_READ_BYTES)) {
        add_total(usage, "", METRIC_READ_BYTES, " from storage");
        end_line(usage);
    }
    if (begin_traffic(usage, "Written", METRIC_WRITTEN_CHARS, METRIC_WRITTEN_BYTES)) {
        add_stored(usage);
        end_line(usage);
    }
}

static void print_tasks(struct usage *usage)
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
    end_line(usage);
    begin_line(usage, "Switches");
    add_if_wanted(usage, "", METRIC_VOLUNTARY_SWITCHES, " voluntary");
    add_if_wanted(usage, "", METRIC_INVOLUNTARY_SWITCHES, " involuntary");
    end_line(usage);
}

/* Every other built-in metric that is not zero. */
static void print_others(struct usage *usage)
{
    begin_line(usage, "Also");
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        if (!usage->handled[id] && usage->totals[id] > 0) {
            char before[64];
            snprintf(before, sizeof before, "%s: ", column_label_of(&metrics[id]).text);
            add_if_wanted(usage, before, id, "");
        }
    }
    end_line(usage);
}

void screen_print_usage(struct text *out, const struct screen *screen)
{
    const struct run_view *view = screen->view;
    struct usage usage = {.out = out,
                          .screen = screen,
                          .totals = view->totals.values,
                          .wall_ns = figure_real(view->totals.values[METRIC_T_NS])};
    begin_line(&usage, "Time");
    add_total(&usage, "", METRIC_T_NS,
              view->ending.is_complete || view->is_window ? "" : " so far");
    end_line(&usage);
    print_cpu(&usage);
    print_memory(&usage);
    print_cgroup(&usage);
    print_io(&usage);
    print_tasks(&usage);
    begin_line(&usage, "Network");
    add_total(&usage, "the node received ", METRIC_NET_RX_BYTES, "");
    add_total(&usage, "sent ", METRIC_NET_TX_BYTES, "");
    end_line(&usage);
    print_others(&usage);
}
