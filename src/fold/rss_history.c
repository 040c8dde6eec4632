#include "rss_history.h"

#include "timem/base/clock.h"
#include "timem/fold/outline.h"
#include "timem/model/records.h"

#include <string.h>

/* The recorder knows the wall clock to within the first; the second outlasts a busy CPU's queue. */
#define EARLY_NS_MAX (20 * NS_PER_US)
#define LATE_NS_MAX (50 * NS_PER_MS)

/* The result is never 0, and is exact in any JSON reader. */
static uint64_t mix(uint64_t hash, uint64_t number)
{
    const uint64_t both[] = {hash, number};
    return (tally_hash(both, sizeof both) >> 12) | 1;
}

struct rss_history rss_history_create(const cJSON *header)
{
    const cJSON *config = json_get(header, "config");
    double frequency = json_get_real(config, "sample_freq");
    uint64_t ticks = mix(cJSON_IsTrue(json_get(config, "auto_freq")),
                         frequency > 0 && frequency < 1e9 ? (uint64_t)(frequency * 1e9) : 0);
    return (struct rss_history){.points = {.width = POINT_LEVEL + 1, .limit = OUTLINE_POINTS},
                                .ticks = header_has_aligned_ticks(header) ? ticks : 0};
}

void rss_history_add_rate(struct rss_history *history, const cJSON *event)
{
    /* The ticks of -f auto at one rate are among those at the rate before. */
    const char *cause = json_get_text(event, "cause");
    if (history->ticks && (!cause || strcmp(cause, "auto") != 0)) {
        history->ticks = mix(history->ticks, json_get_u64(event, "period_ns"));
    }
}

/* Ranks take a tick some microseconds apart. Summed in that order, memory that one gave up and
 * another gained would count twice. So a prompt tick stands for the moment at which it was due. */
static uint64_t moment_of(const struct rss_history *history, const struct sample *sample)
{
    if (!history->ticks || sample->trigger != TRIGGER_TICK || sample->period_ns == 0) {
        return sample->unix_ns;
    }
    uint64_t unix_ns = sample->unix_ns + EARLY_NS_MAX;
    uint64_t late_ns = unix_ns % sample->period_ns;
    bool is_prompt = late_ns <= u64_min(LATE_NS_MAX, u64_excess(unix_ns, history->end_unix_ns));
    return is_prompt ? unix_ns - late_ns : sample->unix_ns;
}

void rss_history_add(struct rss_history *history, const struct sample *sample, bool is_spaced)
{
    struct thinned *points = &history->points;
    uint64_t rss = sample->values[METRIC_RSS_BYTES];
    if (sample->unix_ns == 0 || sample->unix_ns > INT64_MAX / 2 || rss == VALUE_UNKNOWN) {
        return;
    }
    uint64_t moment = moment_of(history, sample);
    uint64_t *last = points->count > 0 ? thinned_point(points, points->count - 1) : NULL;
    if (last && moment < history->end_unix_ns) {
        /* The wall clock was set back. Until it has caught up, the highest level holds. */
        last[POINT_LEVEL] = u64_max(last[POINT_LEVEL], rss);
        history->is_rough = true;
        return;
    }
    if (!last || last[POINT_LEVEL] != rss) {
        uint64_t from = last && is_spaced ? u64_min(history->end_unix_ns + 1, moment) : moment;
        thinned_add(points, (const uint64_t[]){from, rss});
    }
    history->is_rough |= is_spaced;
    history->end_unix_ns = moment;
}

void rss_history_summarize(const struct rss_history *history, cJSON *outline)
{
    const struct thinned *points = &history->points;
    if (points->count == 0) {
        return;
    }
    cJSON *part = json_object_at(outline, "memory");
    uint64_t unix_ns = thinned_point(points, 0)[POINT_TIME];
    json_set(part, "from_unix_ns", json_u64(unix_ns));
    json_set(part, "ticks", json_u64(history->ticks));
    json_set(part, "is_exact", cJSON_CreateBool(!history->is_rough && !points->lost_levels));
    cJSON *levels = json_set(part, "rss_bytes", cJSON_CreateArray());
    cJSON *lengths = json_set(part, "held_ns", cJSON_CreateArray());
    for (size_t i = 0; i < points->count; i++) {
        uint64_t next_ns =
            i + 1 < points->count ? thinned_point(points, i + 1)[POINT_TIME] : history->end_unix_ns;
        json_append(levels, json_u64(thinned_point(points, i)[POINT_LEVEL]));
        json_append(lengths, json_u64(next_ns - unix_ns));
        unix_ns = next_ns;
    }
}

void rss_history_code(struct rss_history *history, struct codec *codec)
{
    thinned_code(&history->points, codec);
    codec_bounded(codec, &history->end_unix_ns, INT64_MAX - 1);
    codec_numbers(codec, &history->ticks, 1);
    codec_flag(codec, &history->is_rough);
}
