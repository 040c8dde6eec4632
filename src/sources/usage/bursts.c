#include "bursts.h"

#include "timem/base/number.h"
#include "timem/model/amount.h"

/* The threads' states are read one after another. Where their turns are shorter than this, two that
 * hand work to each other would seem to run together. */
#define TURN_MIN_NS 200000

/* Fewer samples than this may all be chance, such as a runtime's start. */
#define SAMPLES_MIN 3

void bursts_add(struct bursts *bursts, const struct sample *sample, size_t runnable)
{
    uint64_t t_ns = u64_max(sample->values[METRIC_T_NS], bursts->t_ns);
    uint64_t cpu_ns = u64_max(amount_sum(0, sample_cpu_ns(sample)), bursts->cpu_ns);
    uint64_t sleeps =
        u64_max(amount_sum(0, sample->values[METRIC_VOLUNTARY_SWITCHES]), bursts->sleeps);
    bool has_short_turns = (cpu_ns - bursts->cpu_ns) / TURN_MIN_NS < sleeps - bursts->sleeps;
    size_t width = u64_min(runnable, has_short_turns ? 1 : u64_min(bursts->cpus, BURST_WIDTH_MAX));
    bursts->at[width].samples++;
    bursts->at[width].ns += u64_min(t_ns - bursts->t_ns, 2 * sample->period_ns);
    bursts->widest = u64_max(bursts->widest, width);
    bursts->t_ns = t_ns;
    bursts->cpu_ns = cpu_ns;
    bursts->sleeps = sleeps;
}

/* Samples can fall in step with the bursts, and meet too many or too few. So they tell only how the
 * work was shared among the widths, and the CPU time tells how much work there was. On N CPUs, the
 * work that was wider takes its CPU time divided by N. */
uint64_t bursts_needed_cpus(const struct bursts *bursts)
{
    double seen_ns = 0;
    double busy_ns = 0;
    for (size_t width = 1; width <= bursts->widest; width++) {
        seen_ns += (double)width * (double)bursts->at[width].ns;
        busy_ns += (double)bursts->at[width].ns;
    }
    if (seen_ns == 0) {
        return 1;
    }
    double scale = (double)bursts->cpu_ns / seen_ns;
    scale = scale * busy_ns > (double)bursts->t_ns ? (double)bursts->t_ns / busy_ns : scale;
    double wider_ns = 0;
    double wider_cpu_ns = 0;
    uint64_t samples = 0;
    for (size_t cpus = bursts->widest; cpus > 1; cpus--) {
        wider_ns += scale * (double)bursts->at[cpus].ns;
        wider_cpu_ns += scale * (double)bursts->at[cpus].ns * (double)cpus;
        samples += bursts->at[cpus].samples;
        if (samples >= SAMPLES_MIN &&
            wider_cpu_ns / (double)(cpus - 1) - wider_ns > (double)bursts->t_ns / 10) {
            return cpus;
        }
    }
    return 1;
}
