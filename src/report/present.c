#include "timem/report/present.h"

#include "timem/base/number.h"
#include "timem/model/devices.h"
#include "timem/report/figures.h"

#include <math.h>

static double rate_of(uint64_t earlier, uint64_t latest, double ns)
{
    return ns > 0 ? (figure_real(latest) - figure_real(earlier)) / ns : NAN;
}

static struct human bytes_or_unknown(double bytes)
{
    return isnan(bytes) ? (struct human){"?"} : human_bytes(bytes);
}

struct gpu_sum {
    double sum;
    size_t count;
};

/* The job's own figure where every GPU has one, and otherwise the whole devices'. */
static struct gpu_sum sum_gpus(const struct layout *layout, const struct sample *sample,
                               enum gpu_figure own, enum gpu_figure whole)
{
    struct gpu_sum sums[2] = {{0}};
    for (size_t i = METRIC_COUNT; i < layout_count(layout); i++) {
        enum gpu_figure figure = gpu_figure_of(layout_column(layout, i));
        if (figure == own || figure == whole) {
            sums[figure == whole].sum += figure_real(sample->values[i]);
            sums[figure == whole].count++;
        }
    }
    return sums[isnan(sums[0].sum)];
}

static void print_gpus(struct text *out, const struct layout *layout, const struct sample *sample)
{
    struct gpu_sum busy = sum_gpus(layout, sample, GPU_JOB_PERCENT, GPU_BUSY_PERCENT);
    struct gpu_sum memory = sum_gpus(layout, sample, GPU_MEMORY, GPU_DEVICE_MEMORY);
    if (busy.count == 0) {
        return;
    }
    text_add(out, busy.count == 1 ? "  GPU " : "  GPUs ");
    if (isnan(busy.sum)) {
        text_add(out, "?");
    } else {
        text_printf(out, "%.0f%%", busy.sum / (double)busy.count);
    }
    text_printf(out, " %s", bytes_or_unknown(memory.sum).text);
}

void present_print(struct text *out, const struct layout *layout, const struct sample *earlier,
                   const struct sample *latest)
{
    const uint64_t *from = earlier->values;
    const uint64_t *to = latest->values;
    double ns = figure_real(to[METRIC_T_NS]) - figure_real(from[METRIC_T_NS]);
    double cpus = rate_of(sample_cpu_ns(earlier), sample_cpu_ns(latest), ns);
    if (isnan(cpus)) {
        text_add(out, "? CPUs");
    } else {
        text_printf(out, "%.2f CPUs", cpus);
    }
    bool has_pss = layout->has[METRIC_PSS_BYTES] && to[METRIC_PSS_BYTES] != VALUE_UNKNOWN;
    text_printf(
        out, "  %s  read %s/s  write %s/s",
        bytes_or_unknown(figure_real(to[has_pss ? METRIC_PSS_BYTES : METRIC_RSS_BYTES])).text,
        bytes_or_unknown(1e9 * rate_of(from[METRIC_READ_CHARS], to[METRIC_READ_CHARS], ns)).text,
        bytes_or_unknown(1e9 * rate_of(from[METRIC_WRITTEN_CHARS], to[METRIC_WRITTEN_CHARS], ns))
            .text);
    print_gpus(out, layout, latest);
}
