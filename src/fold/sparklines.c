#include "sparklines.h"

#include "timem/base/clock.h"
#include "timem/fold/outline.h"

#include <math.h>

#define COLUMNS_MIN 4
#define COLUMN_MIN_NS (50 * NS_PER_MS)

/* The kernel counts CPU time in steps of up to 10 ms, so a steady rate needs about ten of them. */
#define CPU_WINDOW_NS (100 * NS_PER_MS)

enum {
    POINT_CPU = POINT_LEVEL + 1,
    POINT_READ,
    POINT_WRITTEN,
    POINT_WIDTH
};

struct columns {
    size_t count;
    uint64_t from_ns;
    double width_ns;
    double sum[OUTLINE_COLUMNS]; /* of value times nanoseconds */
    double known_ns[OUTLINE_COLUMNS];
    double highest[OUTLINE_COLUMNS];
};

struct thinned sparklines_create(void)
{
    return (struct thinned){.width = POINT_WIDTH, .limit = OUTLINE_POINTS, .keeps_last = true};
}

void sparklines_add(struct thinned *points, uint64_t t_ns, uint64_t rss,
                    const struct sample *sample)
{
    thinned_add(points, (const uint64_t[POINT_WIDTH]){t_ns, rss, sample_cpu_ns(sample),
                                                      sample->values[METRIC_READ_CHARS],
                                                      sample->values[METRIC_WRITTEN_CHARS]});
}

/* timem does not link the maths library. */
static double lesser(double a, double b)
{
    return a < b ? a : b;
}

static double greater(double a, double b)
{
    return a > b ? a : b;
}

static uint64_t rounded(double value)
{
    return u64_of_real(value + 0.5);
}

static void spread(struct columns *columns, uint64_t from_ns, uint64_t to_ns, double value)
{
    double from = (double)u64_excess(from_ns, columns->from_ns);
    double to = (double)u64_excess(to_ns, columns->from_ns);
    for (size_t i = (size_t)lesser(from / columns->width_ns, OUTLINE_COLUMNS);
         i < columns->count && (double)i * columns->width_ns < to; i++) {
        double ns = lesser(to, (double)(i + 1) * columns->width_ns) -
                    greater(from, (double)i * columns->width_ns);
        if (ns > 0) {
            columns->sum[i] += value * ns;
            columns->known_ns[i] += ns;
            columns->highest[i] = greater(columns->highest[i], value);
        }
    }
}

static void spread_levels(struct columns *columns, const struct thinned *points)
{
    uint64_t from_ns = columns->from_ns;
    for (size_t i = 0; i < points->count; i++) {
        const uint64_t *point = thinned_point(points, i);
        if (point[POINT_LEVEL] != VALUE_UNKNOWN) {
            spread(columns, from_ns, point[POINT_TIME], (double)point[POINT_LEVEL]);
        }
        from_ns = point[POINT_TIME];
    }
}

/* Takes each rate over at least `window_ns`. A shorter rest at the end joins the last window. */
static void spread_rates(struct columns *columns, const struct thinned *points, size_t counter,
                         uint64_t window_ns)
{
    uint64_t end_ns = thinned_point(points, points->count - 1)[POINT_TIME];
    uint64_t from_ns = columns->from_ns;
    uint64_t before = 0;
    for (size_t i = 0; i < points->count; i++) {
        const uint64_t *point = thinned_point(points, i);
        uint64_t t_ns = point[POINT_TIME];
        bool is_known = before <= point[counter] && point[counter] != VALUE_UNKNOWN;
        if (is_known && t_ns < end_ns && u64_min(t_ns - from_ns, end_ns - t_ns) < window_ns) {
            continue;
        }
        if (is_known && t_ns > from_ns) {
            spread(columns, from_ns, t_ns,
                   (double)(point[counter] - before) / (double)(t_ns - from_ns));
        }
        from_ns = t_ns;
        before = point[counter];
    }
}

void sparklines_summarize(const struct thinned *points, uint64_t from_ns, uint64_t samples,
                          uint64_t period_ns, cJSON *outline)
{
    static const char *const keys[POINT_WIDTH] = {[POINT_LEVEL] = "rss_bytes",
                                                  [POINT_CPU] = "cpus",
                                                  [POINT_READ] = "read_chars_per_s",
                                                  [POINT_WRITTEN] = "written_chars_per_s"};
    uint64_t to_ns = points->count ? thinned_point(points, points->count - 1)[POINT_TIME] : from_ns;
    uint64_t length_ns = u64_excess(to_ns, from_ns);
    size_t count = u64_min(u64_min(OUTLINE_COLUMNS, samples), length_ns / COLUMN_MIN_NS);
    count = count < COLUMNS_MIN ? 0 : count;
    /* Ticks that are a window apart each get a rate of their own, in spite of jitter. */
    uint64_t cpu_window_ns = period_ns >= CPU_WINDOW_NS ? CPU_WINDOW_NS / 4 * 3
                             : length_ns > 2 * NS_PER_S ? 2 * CPU_WINDOW_NS
                                                        : CPU_WINDOW_NS;
    json_set(outline, "from_ns", json_u64(from_ns));
    json_set(outline, "to_ns", json_u64(to_ns));
    for (size_t line = POINT_LEVEL; line < POINT_WIDTH; line++) {
        cJSON *values = json_set(outline, keys[line], cJSON_CreateArray());
        if (count == 0) {
            continue;
        }
        struct columns columns = {count, from_ns, .width_ns = (double)length_ns / (double)count};
        if (line == POINT_LEVEL) {
            spread_levels(&columns, points);
        } else {
            spread_rates(&columns, points, line, line == POINT_CPU ? cpu_window_ns : 0);
        }
        for (size_t i = 0; i < count; i++) {
            double mean = columns.known_ns[i] > 0 ? columns.sum[i] / columns.known_ns[i] : NAN;
            double whole = line == POINT_LEVEL ? columns.highest[i] : mean * 1e9;
            json_append(values, isnan(mean)         ? cJSON_CreateNull()
                                : line == POINT_CPU ? json_real((double)rounded(mean * 1e4) / 1e4)
                                                    : json_u64(rounded(whole)));
        }
    }
}
