#include "window.h"

#include "tail.h"

#include "timem/base/clock.h"
#include "timem/base/duration.h"
#include "timem/base/number.h"
#include "timem/base/tally.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MARKS_LISTED_MAX 20

/* An event can be written ahead of earlier samples: by a flush interval, and by as long as the
 * writer was held up. */
#define WRITER_DELAY_NS (60 * NS_PER_S)

#define EVENTS_HELD_MAX 100000

static void list_marks(const struct tally *marks, const char *wanted, struct text *problem)
{
    text_printf(problem, "'%s' is neither a duration (such as 90s, 1h30m or -5m) nor a mark",
                wanted);
    text_add(problem, marks->count ? "; the marks are " : "; the recording has no marks");
    for (size_t i = 0; i < marks->count && i < MARKS_LISTED_MAX; i++) {
        text_printf(problem, "%s'%s'", i ? ", " : "", marks->entries[i]->key);
        if (marks->entries[i]->count > 1) {
            text_printf(problem, " (%" PRIu64 " times)", marks->entries[i]->count);
        }
    }
    if (marks->count > MARKS_LISTED_MAX) {
        text_printf(problem, " and %zu more", marks->count - MARKS_LISTED_MAX);
    }
}

/* Whether `wanted` is "TEXT#N" for this mark. */
static bool is_numbered(const char *wanted, const struct tally_entry *mark)
{
    uint64_t number;
    return strncmp(wanted, mark->key, mark->key_size) == 0 && wanted[mark->key_size] == '#' &&
           number_parse_u64(wanted + mark->key_size + 1, &number) && number == mark->count;
}

/* A bare text is its first mark at or after `earliest`, or else its first of all. */
static int find_mark(struct parser *parser, const char *wanted, uint64_t earliest, uint64_t *ns,
                     struct text *problem)
{
    struct tally marks = {0};
    struct record record;
    uint64_t fallback = VALUE_UNKNOWN;
    int status = 0;
    *ns = parser->pass.stacks_from_ns = VALUE_UNKNOWN;
    while (*ns == VALUE_UNKNOWN && (status = parser_next(parser, &record)) > 0) {
        const char *text = record_mark(&record);
        const struct tally_entry *mark = text ? tally_add(&marks, text, 0) : NULL;
        uint64_t t_ns = json_get_u64(record.event, "t_ns");
        if (mark && strcmp(text, wanted) == 0 && t_ns >= earliest) {
            *ns = t_ns;
        } else if (mark && (strcmp(text, wanted) == 0 || is_numbered(wanted, mark))) {
            fallback = u64_min(fallback, t_ns);
        }
    }
    *ns = *ns == VALUE_UNKNOWN ? fallback : *ns;
    if (status >= 0 && *ns == VALUE_UNKNOWN) {
        list_marks(&marks, wanted, problem);
        status = -EINVAL;
    }
    tally_free(&marks);
    if (status >= 0) {
        parser_rewind(parser);
    }
    return status;
}

/* The time of the last sample, or 0. */
static int find_end(struct parser *parser, uint64_t *end_ns)
{
    struct record record;
    int status = 0;
    if (!parser_skip_history(parser)) {
        parser_seek_time(parser, UINT64_MAX);
        parser->pass.stacks_from_ns = UINT64_MAX;
        while ((status = parser_next(parser, &record)) > 0) {
        }
    }
    *end_ns = parser->pass.highest.values[METRIC_T_NS];
    if (status == 0) {
        parser_rewind(parser);
    }
    return status;
}

static int resolve(struct parser *parser, const char *wanted, uint64_t earliest, uint64_t *ns,
                   struct text *problem)
{
    if (!wanted || duration_parse(wanted, ns)) {
        return 0;
    }
    uint64_t back_ns;
    if (*wanted != '-' || !duration_parse(wanted + 1, &back_ns)) {
        return find_mark(parser, wanted, earliest, ns, problem);
    }
    int status = find_end(parser, ns);
    if (status == 0 && *ns == 0) {
        text_printf(problem, "%s needs a history, and this recording has only totals", wanted);
        return -EINVAL;
    }
    *ns = u64_excess(*ns, back_ns);
    return status;
}

static bool is_inside(const struct narrowing *narrowing, const struct record *record)
{
    uint64_t t_ns =
        record->sample ? record->sample->values[METRIC_T_NS] : json_get_u64(record->event, "t_ns");
    return (t_ns >= narrowing->from_ns && t_ns <= narrowing->to_ns) || record_is(record, "frame");
}

/* The frames that stacks name can be anywhere before them. */
static void approach(const struct narrowing *narrowing, struct parser *parser)
{
    double flush_s = json_get_real(json_get(parser->header, "config"), "flush_interval");
    bool has_frames = !parser->is_document && json_get(parser->header, "profile");
    uint64_t lead_ns = !has_frames && flush_s >= 0 && flush_s < 1e9
                           ? WRITER_DELAY_NS + (uint64_t)(flush_s * 1e9)
                           : UINT64_MAX;
    parser_seek_time(parser, u64_excess(narrowing->from_ns, lead_ns));
    parser->pass.stacks_from_ns = narrowing->from_ns;
}

/* Counters are known only at samples, so they count from the first sample inside. What has been
 * read of the window by then is handed back to the parser, unless that is too much to hold. */
static int find_base(struct narrowing *narrowing, struct parser *parser, struct text *problem)
{
    struct record record;
    int status;
    cJSON *held = cJSON_CreateArray();
    size_t held_count = 0;
    approach(narrowing, parser);
    while ((status = parser_next(parser, &record)) > 0 &&
           !(record.sample && record.sample->values[METRIC_T_NS] >= narrowing->from_ns)) {
        if (record.event && is_inside(narrowing, &record) &&
            (++held_count > EVENTS_HELD_MAX ||
             !json_append(held, cJSON_Duplicate(record.event, true)))) {
            cJSON_Delete(held);
            held = NULL;
            held_count = EVENTS_HELD_MAX;
        }
    }
    if (status > 0) {
        interval_begin(&narrowing->interval, record.sample);
        if (held) {
            parser_take_back(parser, held);
        } else {
            approach(narrowing, parser);
        }
        return 0;
    }
    cJSON_Delete(held);
    if (status == 0 && parser->pass.counts.samples == 0) {
        text_add(problem, "--from needs a history, and this recording has only totals");
    } else if (status == 0) {
        text_printf(problem, "--from (%s) is past the last sample (%s)",
                    human_duration((double)narrowing->from_ns).text,
                    human_duration((double)parser->pass.totals.values[METRIC_T_NS]).text);
    }
    return status < 0 ? status : -EINVAL;
}

int narrowing_prepare(struct narrowing *narrowing, struct parser *parser,
                      const struct window *window, struct text *problem)
{
    *narrowing = (struct narrowing){.to_ns = UINT64_MAX};
    uint64_t origin = header_origin_ns(parser->header);
    interval_begin_run(&narrowing->interval, origin);
    int status = resolve(parser, window->from, 0, &narrowing->from_ns, problem);
    if (status >= 0) {
        status = resolve(parser, window->to, narrowing->from_ns + 1, &narrowing->to_ns, problem);
    }
    if (status >= 0 && narrowing->to_ns <= narrowing->from_ns) {
        text_printf(problem, "--to (%s) is not after --from (%s)",
                    human_duration((double)narrowing->to_ns).text,
                    human_duration((double)narrowing->from_ns).text);
        return -EINVAL;
    }
    return status >= 0 && narrowing->from_ns > origin ? find_base(narrowing, parser, problem)
                                                      : status;
}

bool narrowing_pass(struct narrowing *narrowing, const struct layout *layout, struct record *record)
{
    const struct sample *sample = record->sample;
    bool passes = is_inside(narrowing, record);
    if (!passes || !sample) {
        return passes;
    }
    struct sample_counts *counts = &narrowing->counts;
    if (counts->samples++ > 0) {
        counts->missed = u64_min(counts->missed + sample->missed, INT64_MAX);
        counts->dropped += u64_excess(sample->seq, narrowing->last_seq + 1);
    }
    narrowing->last_seq = sample->seq;
    interval_add(&narrowing->interval, sample, layout);
    sample_copy(&narrowing->sample, sample, layout);
    interval_rebase(&narrowing->interval, &narrowing->sample, layout);
    record->sample = &narrowing->sample;
    return true;
}

static void copy_member(cJSON *to, const cJSON *from, const char *key)
{
    json_set(to, key, cJSON_Duplicate(json_get(from, key), true));
}

cJSON *narrowing_summary(const struct narrowing *narrowing, const struct parser *parser)
{
    const cJSON *whole = parser->pass.yield.summary;
    struct sample totals;
    uint64_t from_ns = narrowing->interval.base.values[METRIC_T_NS];
    bool is_measured = narrowing->counts.samples >= (from_ns ? 2U : 1U);
    sample_clear(&totals);
    if (is_measured) {
        interval_totals(&narrowing->interval, &parser->layout, &totals);
    }
    cJSON *summary = summary_create(&parser->layout, &totals);
    summary_set_counts(summary, &narrowing->counts);
    copy_member(summary, whole, "complete");
    copy_member(summary, whole, "exit");
    if (json_get(whole, "detached")) {
        copy_member(summary, whole, "detached");
    }
    /* Without a summary, `unavailable` tells only of the samples that were read. */
    static const char *const kept[] = {"dropped_events", "lower_bounds", "estimates", "notes",
                                       "unavailable"};
    for (size_t i = 0; i < ARRAY_LENGTH(kept) - !parser->pass.had_summary; i++) {
        copy_member(json_get(summary, "quality"), json_get(whole, "quality"), kept[i]);
    }

    cJSON *window = json_object_at(summary, "window");
    json_set(window, "from_ns", json_u64(from_ns));
    json_set(window, "to_ns", json_u64(narrowing->interval.highest.values[METRIC_T_NS]));
    if (!is_measured) {
        summary_add_note(summary, "too few samples lie inside the window to measure it");
    }
    for (size_t id = 0; id < layout_count(&parser->layout); id++) {
        const struct column *column = layout_column(&parser->layout, id);
        if (parser->layout.has[id] && totals.values[id] == VALUE_UNKNOWN) {
            bool sampled = is_measured && narrowing->interval.highest.values[id] != VALUE_UNKNOWN;
            summary_set_unavailable(summary, column->name,
                                    sampled && column->kind == KIND_HIGH_WATER
                                        ? "its peak came before the window"
                                        : "the window's samples do not have it");
        }
    }
    return summary;
}
