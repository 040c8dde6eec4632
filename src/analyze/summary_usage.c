/* The summary's screen: totals and sparklines. */
#include "digest.h"
#include "figures.h"

#include "timem/base/clock.h"
#include "timem/base/terminal.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define STRIP_COLUMNS_MAX 48
#define STRIP_COLUMNS_MIN 4

/* The kernel accounts CPU time in steps of up to 10 ms, which narrower columns would show. */
#define STRIP_COLUMN_MIN_NS (50 * NS_PER_MS)

struct usage {
    struct text *out;
    const struct digest *digest;
    bool shown[METRIC_COUNT];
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
    const struct digest *digest = usage->digest;
    const struct column *column = layout_column(digest->layout, id);
    uint64_t total = digest->view.totals.values[id];
    usage->shown[id] = true;
    if (total == VALUE_UNKNOWN) {
        return false;
    }
    begin_item(usage);
    text_printf(usage->out, "%s%s%s%s", before, quality_sign(digest->view.quality[id]),
                column_human(column, (double)total).text, after);
    return true;
}

static void add_peak(struct usage *usage, const char *before, size_t id, const char *after)
{
    uint64_t t_ns = digest_peak_t_ns(usage->digest, id);
    if (add_total(usage, before, id, after) && t_ns != VALUE_UNKNOWN) {
        text_printf(usage->out, " %s %s",
                    layout_column(usage->digest->layout, id)->kind == KIND_GAUGE ? "at" : "by",
                    human_duration((double)t_ns).text);
    }
}

static void print_cpu(struct usage *usage)
{
    const struct digest *digest = usage->digest;
    double wall_ns = figure_real(digest->view.totals.values[METRIC_T_NS]);
    double cpu_ns = figure_real(sample_cpu_ns(&digest->view.totals));
    uint64_t allowed = json_get_u64(json_get(digest->header, "machine"), "allowed_cpus");
    begin_line(usage, "CPU");
    if (wall_ns > 0 && cpu_ns >= 0) {
        begin_item(usage);
        text_printf(usage->out, "%s%s = %.2f CPUs",
                    quality_sign(run_view_cpu_quality(&digest->view)), human_duration(cpu_ns).text,
                    cpu_ns / wall_ns);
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
    double mean = digest_mean(usage->digest, METRIC_RSS_BYTES);
    begin_line(usage, "Memory");
    add_peak(usage, "peak ", METRIC_RSS_BYTES, "");
    add_peak(usage, "largest process ", METRIC_PEAK_RSS_BYTES, "");
    end_line(usage);
    begin_line(usage, "");
    if (mean >= 0) {
        begin_item(usage);
        text_printf(usage->out, "mean %s", human_bytes(mean).text);
    }

    add_peak(usage, "PSS ", METRIC_PSS_BYTES, "");
    add_total(usage, "swap ", METRIC_SWAP_BYTES, "");
    add_total(usage, "virtual ", METRIC_VM_BYTES, "");
    end_line(usage);
    begin_line(usage, "Faults");
    add_total(usage, "", METRIC_MINOR_FAULTS, " minor");
    add_total(usage, "", METRIC_MAJOR_FAULTS, " major");
    end_line(usage);
}

static void add_traffic(struct usage *usage, enum metric_id all)
{
    const uint64_t *totals = usage->digest->view.totals.values;
    double wall_ns = figure_real(totals[METRIC_T_NS]);
    if (add_total(usage, "", all, "") && totals[all] > 0 && wall_ns > 0) {
        text_printf(usage->out, " = %s/s", human_bytes((double)totals[all] * 1e9 / wall_ns).text);
    }
}

/* What was deleted while it was still in the page cache never got there. */
static void add_stored(struct usage *usage)
{
    const struct run_view *view = &usage->digest->view;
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
    usage->shown[METRIC_WRITTEN_BYTES] = true;
    begin_item(usage);
    text_printf(usage->out, "%s%s to storage", sign,
                human_bytes((double)u64_excess(written, cancelled)).text);
    if (cancelled > written / 100) {
        text_printf(usage->out, " (%s more was deleted first)",
                    human_bytes((double)cancelled).text);
    }
}

static void print_io(struct usage *usage)
{
    begin_line(usage, "Read");
    add_traffic(usage, METRIC_READ_CHARS);
    add_total(usage, "", METRIC_READ_BYTES, " from storage");
    end_line(usage);
    begin_line(usage, "Written");
    add_traffic(usage, METRIC_WRITTEN_CHARS);
    add_stored(usage);
    end_line(usage);
}

static void print_tasks(struct usage *usage)
{
    const uint64_t *totals = usage->digest->view.totals.values;
    begin_line(usage, "Tasks");
    add_total(usage, "up to ", METRIC_PROCESSES,
              totals[METRIC_PROCESSES] == 1 ? " process" : " processes");
    add_total(usage, "", METRIC_THREADS, totals[METRIC_THREADS] == 1 ? " thread" : " threads");
    add_total(usage, "waited ", METRIC_RUNQUEUE_WAIT_NS, " for a CPU");
    end_line(usage);
    begin_line(usage, "Switches");
    add_total(usage, "", METRIC_VOLUNTARY_SWITCHES, " voluntary");
    add_total(usage, "", METRIC_INVOLUNTARY_SWITCHES, " involuntary");
    end_line(usage);
}

/* Every other built-in metric that is not zero, by name. */
static void print_others(struct usage *usage)
{
    const char *label = "Also";
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        uint64_t total = usage->digest->view.totals.values[id];
        if (!usage->shown[id] && total != VALUE_UNKNOWN && total > 0) {
            char name[64];
            snprintf(name, sizeof name, "%s ", metrics[id].name);
            begin_line(usage, label);
            add_peak(usage, name, id, "");
            end_line(usage);
            label = "";
        }
    }
}

void digest_print_usage(struct text *out, const struct digest *digest)
{
    struct usage usage = {.out = out, .digest = digest};
    bool ended = digest->view.ending.is_complete || digest->view.is_window;
    begin_line(&usage, "Time");
    add_total(&usage, "", METRIC_T_NS, ended ? "" : " so far");
    end_line(&usage);
    print_cpu(&usage);
    print_memory(&usage);
    print_io(&usage);
    print_tasks(&usage);
    begin_line(&usage, "Network");
    add_total(&usage, "the node received ", METRIC_NET_RX_BYTES, "");
    add_total(&usage, "sent ", METRIC_NET_TX_BYTES, "");
    end_line(&usage);
    usage.shown[METRIC_NET_RX_PACKETS] = usage.shown[METRIC_NET_TX_PACKETS] = true;
    print_others(&usage);
}

static bool print_strip(struct text *out, const struct digest *digest, enum strip_id id,
                        size_t columns)
{
    static const char *const labels[] = {"CPU", "Memory", "Read", "Written"};
    static const char *const bars[2][8] = {{"_", ".", ":", "-", "=", "+", "*", "#"},
                                           {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
    double origin = seconds_of(digest->origin_ns);
    double width = (seconds_of(digest->last.values[METRIC_T_NS]) - origin) / (double)columns;
    double values[STRIP_COLUMNS_MAX] = {0};
    double top = 0;
    for (size_t i = 0; i < columns; i++) {
        double start = origin + (double)i * width;
        struct bin bin = bins_read(&digest->strips[id], 0, start, start + width);
        values[i] = bin.seconds == 0 ? NAN : id == STRIP_MEMORY ? bin.high : bin.sum / bin.seconds;
        top = fmax(top, values[i]);
    }
    if (!(top > 0)) {
        return false;
    }
    /* A job that hardly ran should not look busy. */
    top = id == STRIP_CPU ? fmax(top, 1) : top;
    text_printf(out, "%-10s", labels[id]);
    const char *const *bar = bars[terminal_detect(STDOUT_FILENO).utf8];
    for (size_t i = 0; i < STRIP_COLUMNS_MAX; i++) {
        double value = values[i * columns / STRIP_COLUMNS_MAX];
        text_add(out, isnan(value) ? " " : bar[(int)(7 * value / top + 0.5)]);
    }
    if (id == STRIP_CPU) {
        text_printf(out, "  0 to %.2f CPUs\n", top);
    } else {
        text_printf(out, "  0 to %s%s\n", human_bytes(top).text, id == STRIP_MEMORY ? "" : "/s");
    }
    return true;
}

void digest_print_strips(struct text *out, const struct digest *digest)
{
    uint64_t end_ns = digest->last.values[METRIC_T_NS];
    size_t columns = u64_min(u64_min(STRIP_COLUMNS_MAX, digest->samples),
                             (end_ns - digest->origin_ns) / STRIP_COLUMN_MIN_NS);
    if (columns < STRIP_COLUMNS_MIN) {
        return;
    }

    bool any = false;
    for (enum strip_id id = 0; id < STRIP_COUNT; id++) {
        any |= print_strip(out, digest, id, columns);
    }
    if (any) {
        text_printf(out, "%10s%-12s%*s\n", "", human_duration((double)digest->origin_ns).text,
                    STRIP_COLUMNS_MAX - 12, human_duration((double)end_ns).text);
    }
}
