/* The summary's sparklines. */
#include "digest.h"

#include "timem/base/clock.h"
#include "timem/base/terminal.h"
#include "timem/report/column_labels.h"
#include "timem/report/figures.h"

#include <math.h>
#include <unistd.h>

#define STRIP_COLUMNS_MAX 48
#define STRIP_COLUMNS_MIN 4

/* The kernel accounts CPU time in steps of up to 10 ms, which narrower columns would show. */
#define STRIP_COLUMN_MIN_NS (50 * NS_PER_MS)

/* Below these, a line would show only noise. */
#define STRIP_CPUS_MIN 0.05
#define STRIP_MEMORY_MIN (8.0 * 1024 * 1024)

static bool is_trifle(const struct digest *digest, enum strip_id id, double top)
{
    if (id == STRIP_CPU || id == STRIP_MEMORY) {
        return top < (id == STRIP_CPU ? STRIP_CPUS_MIN : STRIP_MEMORY_MIN);
    }
    size_t column = id == STRIP_READ ? METRIC_READ_CHARS : METRIC_WRITTEN_CHARS;
    return !column_matters(&metrics[column], figure_real(digest->view.totals.values[column]), NAN);
}

static bool print_strip(struct text *out, const struct digest *digest, enum strip_id id,
                        size_t columns, bool all)
{
    static const char *const labels[] = {"CPU", "Memory", "Read", "Written"};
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
    if (!(top > 0) || (!all && is_trifle(digest, id, top))) {
        return false;
    }
    /* A job that hardly ran should not look busy. */
    top = id == STRIP_CPU ? fmax(top, 1) : top;
    text_printf(out, "%-10s", labels[id]);
    bool utf8 = terminal_detect(STDOUT_FILENO).utf8;
    for (size_t i = 0; i < STRIP_COLUMNS_MAX; i++) {
        double value = values[i * columns / STRIP_COLUMNS_MAX];
        text_add(out, terminal_bar(value / top, utf8));
    }
    if (id == STRIP_CPU) {
        text_printf(out, "  0 to %.2f CPUs\n", top);
    } else {
        text_printf(out, "  0 to %s%s\n", human_bytes(top).text, id == STRIP_MEMORY ? "" : "/s");
    }
    return true;
}

void digest_print_strips(struct text *out, const struct digest *digest, size_t most, bool all)
{
    uint64_t end_ns = digest->last.values[METRIC_T_NS];
    size_t columns = u64_min(u64_min(STRIP_COLUMNS_MAX, digest->samples),
                             (end_ns - digest->origin_ns) / STRIP_COLUMN_MIN_NS);
    if (columns < STRIP_COLUMNS_MIN) {
        return;
    }

    size_t count = 0;
    for (enum strip_id id = 0; id < STRIP_COUNT && count < most; id++) {
        count += print_strip(out, digest, id, columns, all);
    }
    if (count > 0) {
        text_printf(out, "%10s%-12s%*s\n", "", human_duration((double)digest->origin_ns).text,
                    STRIP_COLUMNS_MAX - 12, human_duration((double)end_ns).text);
    }
}
