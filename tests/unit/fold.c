/* A seeded run goes through the real writer. However it is then read, the answer must be that of
 * folding every record. */
#include "../../src/recording/write/channels.h"
#include "random.h"

#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/fold/outline.h"
#include "timem/model/added_columns.h"
#include "timem/model/interim.h"
#include "timem/recording/follower.h"
#include "timem/recording/load.h"
#include "timem/recording/writer.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define STARTED_UNIX_NS (UINT64_C(1800000000) * NS_PER_S)
#define PERIOD_NS (200 * NS_PER_MS)
#define MIB (UINT64_C(1) << 20)

static char folder[] = "/tmp/timem-fold-XXXXXX";
static char path[sizeof folder + 16];

static void make_folder(void)
{
    cr_assert(mkdtemp(folder));
}

static void remove_folder(void)
{
    unlink(path);
    rmdir(folder);
}

TestSuite(fold, .init = make_folder, .fini = remove_folder);

static void make_layout(struct layout *layout)
{
    static const enum metric_id ids[] = {
        METRIC_T_NS,           METRIC_USER_NS,      METRIC_SYSTEM_NS,       METRIC_RSS_BYTES,
        METRIC_PEAK_RSS_BYTES, METRIC_MINOR_FAULTS, METRIC_READ_CHARS,      METRIC_WRITTEN_CHARS,
        METRIC_PROCESSES,      METRIC_THREADS,      METRIC_RUNQUEUE_WAIT_NS};
    for (size_t i = 0; i < ARRAY_LENGTH(ids); i++) {
        layout->has[ids[i]] = true;
    }
    layout_add(layout,
               &(struct column){COLUMN_LEAST_NEEDED, "", .unit = UNIT_BYTES, .kind = KIND_GAUGE});
}

/* The next sample of a job that changes its pace now and then. */
static void advance(struct sample *sample, uint64_t *seed, uint64_t *cpus)
{
    uint64_t *values = sample->values;
    uint64_t passed_ns = PERIOD_NS + random_below(seed, NS_PER_MS);
    *cpus = random_below(seed, 40) == 0 ? random_below(seed, 9) : *cpus;
    sample->missed = random_below(seed, 200) == 0;
    values[METRIC_T_NS] += passed_ns * (1 + sample->missed);
    values[METRIC_USER_NS] += passed_ns * *cpus;
    values[METRIC_RUNQUEUE_WAIT_NS] += random_below(seed, passed_ns * *cpus + 1);
    values[METRIC_READ_CHARS] += *cpus == 1 ? random_below(seed, 64 * MIB) : 0;
    values[METRIC_MINOR_FAULTS] += random_below(seed, 1000);
    values[METRIC_RSS_BYTES] = values[METRIC_T_NS] / 1000 + random_below(seed, 64 * MIB);
    values[METRIC_PEAK_RSS_BYTES] =
        u64_max(values[METRIC_PEAK_RSS_BYTES], values[METRIC_RSS_BYTES]);
    values[METRIC_PROCESSES] = values[METRIC_THREADS] = 1 + *cpus;
    values[METRIC_COUNT] = values[METRIC_RSS_BYTES] / 2;
    sample->unix_ns = STARTED_UNIX_NS + values[METRIC_T_NS];
}

static void send_events(struct channel *channel, struct sample *sample, uint64_t *seed,
                        uint64_t mark_odds)
{
    static const char *const names[] = {"load", "solve", "\"type\":\"checkpoint\"", "save"};
    uint64_t t_ns = sample->values[METRIC_T_NS];
    bool was_paused = sample->period_ns == 0;
    sample->period_ns = random_below(seed, 300) == 0 ? 0 : PERIOD_NS;
    if (was_paused || sample->period_ns == 0) {
        struct event_value values[] = {{.u64 = sample->period_ns},
                                       {.text = was_paused ? "resume" : "pause"}};
        cr_assert(channel_send_event(channel, &(struct event){&rate_event, t_ns - 1, values}));
    }
    sample->trigger =
        sample->period_ns == 0 || random_below(seed, mark_odds) == 0 ? TRIGGER_MARK : TRIGGER_TICK;
    if (sample->trigger == TRIGGER_MARK) {
        struct event_value text = {.text = names[random_below(seed, ARRAY_LENGTH(names))]};
        cr_assert(channel_send_event(channel, &(struct event){&mark_event, t_ns, &text}));
    }
    if (random_below(seed, 20) == 0) {
        struct event_value values[EVENT_FIELDS_MAX] = {{.text = "0-3"},
                                                       {.u64 = random_below(seed, NS_PER_S)}};
        cr_assert(channel_send_event(channel, &(struct event){&placement_event, t_ns, values}));
    }
}

static void record(const char *name, size_t count, uint64_t mark_odds, uint64_t seed)
{
    static struct layout layout;
    make_layout(&layout);
    struct config config = {.format = text_has_suffix(name, ".json") ? FORMAT_JSON : FORMAT_JSONL,
                            .flush_interval = 1,
                            .buffer_size = count,
                            .units = units_default()};
    cJSON *header = header_create(&layout);
    json_set(header, "started_unix_ns", json_u64(STARTED_UNIX_NS));
    json_set(json_object_at(header, "config"), "spaced_after_ns", json_u64(count / 2 * PERIOD_NS));
    snprintf(path, sizeof path, "%s/%s", folder, name);
    struct writer *writer;
    struct channel *channel;
    struct text problem = {0};
    cr_assert_eq(writer_open(&config, path, &writer), 0);
    cr_assert(writer_prepare(writer, header, &layout, NULL, &channel, &problem));
    writer_start(writer);
    writer_confirm(writer);

    struct sample sample = {.period_ns = PERIOD_NS};
    struct sample totals;
    struct interim sent = {0};
    uint64_t cpus = 2;
    sample_clear(&totals);
    for (; sample.seq < count; sample.seq++) {
        static const char *const key = "mapped_file_bytes";
        advance(&sample, &seed, &cpus);
        send_events(channel, &sample, &seed, mark_odds);
        summary_part_put(&(struct summary_part){"usage", NULL, &key,
                                                &sample.values[METRIC_PEAK_RSS_BYTES], 1, 0},
                         &(struct part_outlet){channel, &sample, NULL}, &sent);
        cr_assert(channel_send_sample(channel, &sample, &layout));
        sample_fold(&totals, &sample, &layout);
    }
    cJSON *summary = summary_create(&layout, &totals);
    summary_set_exit(summary, 0);
    json_object_at(summary, "placement");
    cr_assert_eq(writer_finish(writer, NULL, summary, count, &problem), WRITER_WHOLE);
    writer_destroy(writer);
    text_free(&problem);
    cJSON_Delete(summary);
    cJSON_Delete(header);
}

/* Drops what the recorder stored, so that all of it must come from the records. */
static cJSON *fold_every_record(void)
{
    static const char *const stored[] = {"sampling",   "peaks",   "means",    "phases",
                                         "phase_sums", "outline", "activity", "usage"};
    struct reader *reader;
    struct record record;
    cr_assert_eq(reader_open(&(struct input){.path = path}, NULL, &reader), 0);
    struct fold *fold = fold_create(reader_header(reader), reader_layout(reader));
    int status;
    while ((status = reader_next(reader, &record)) > 0) {
        record_fold(&record, fold);
    }
    cr_assert_eq(status, 0);
    cJSON *summary = cJSON_Duplicate(reader_summary(reader), true);
    for (size_t i = 0; i < ARRAY_LENGTH(stored); i++) {
        cJSON_DeleteItemFromObjectCaseSensitive(summary, stored[i]);
    }
    cr_assert(fold_summarize(fold, summary));
    fold_destroy(fold);
    reader_close(reader);
    return summary;
}

/* Numbers are compared as they are printed. */
static void assert_same_parts(const cJSON *found, const cJSON *expected)
{
    cr_assert_eq(cJSON_GetArraySize(found), cJSON_GetArraySize(expected));
    for (const cJSON *part = expected->child; part; part = part->next) {
        struct text a = {0};
        struct text b = {0};
        json_print(&a, json_get(found, part->string));
        json_print(&b, part);
        cr_assert_str_eq(text_string(&a), text_string(&b), "%s:\n%.2000s\n%.2000s", part->string,
                         text_string(&a), text_string(&b));
        text_free(&a);
        text_free(&b);
    }
}

/* Spoils an early sample, or mends it again: a reader that passes the test has not read it. */
static void toggle_damage(void)
{
    enum {
        EARLY = 40000
    };
    char bytes[8192];
    int fd = open(path, O_RDWR | O_CLOEXEC);
    cr_assert_eq(pread(fd, bytes, sizeof bytes, EARLY), (ssize_t)sizeof bytes);
    char *line = (char *)memchr(bytes, '\n', sizeof bytes) + 1;
    *line ^= 0x40;
    cr_assert_eq(pwrite(fd, line, 1, EARLY + (line - bytes)), 1);
    close(fd);
}

static void check_short_cut(enum fold_detail detail, bool must_skip)
{
    cJSON *expected = fold_every_record();
    struct run_records run;
    if (must_skip) {
        toggle_damage();
    }
    cr_assert_eq(run_records_load(&run, &(struct input){.path = path}, NULL, detail), 0);
    if (must_skip) {
        toggle_damage();
    }
    if (!json_get(run.summary, "phases") && detail != FOLD_ALL) {
        cJSON_DeleteItemFromObjectCaseSensitive(expected, "phases");
        cJSON_DeleteItemFromObjectCaseSensitive(expected, "phase_sums");
    }
    assert_same_parts(run.summary, expected);
    run_records_free(&run);
    cJSON_Delete(expected);
}

static off_t file_size(void)
{
    struct stat about;
    cr_assert_eq(stat(path, &about), 0);
    return about.st_size;
}

/* The first checkpoint comes after 256 KiB, as soon as no event is in its way. */
static void check_kills(uint64_t seed)
{
    for (off_t size = file_size(); size > 60000;
         size -= 1 + (off_t)random_below(&seed, (uint64_t)size / 3)) {
        cr_assert_eq(truncate(path, size), 0);
        check_short_cut(FOLD_ALL, size > 400000);
    }
}

Test(fold, lines_read_from_their_end_give_the_whole_fold)
{
    record("run.jsonl", 6000, 300, 1);
    check_kills(2);
}

Test(fold, a_document_read_from_its_end_gives_the_whole_fold)
{
    record("run.json", 1500, 100, 3);
    check_kills(4);
}

Test(fold, phases_too_many_to_store_come_from_a_checkpoint)
{
    record("run.jsonl", 3000, 2, 5);
    check_short_cut(FOLD_OUTLINE, true);
    check_short_cut(FOLD_ALL, true);
}

Test(fold, checkpoints_take_little_of_the_file)
{
    record("run.jsonl", 12000, 100000, 6);
    size_t size = (size_t)file_size();
    char *text = malloc(size + 1);
    cr_assert_eq(fd_read_file(path, text, size + 1), (ssize_t)size);
    size_t taken = 0;
    size_t count = 0;
    for (const char *at = text; (at = strstr(at, "\n" CHECKPOINT_START)); count++) {
        taken += strcspn(++at, "\n");
    }
    cr_assert(count >= 3 && taken < size / 40, "%zu take %zu of %zu", count, taken, size);
    free(text);
}

struct listener {
    uint64_t first_ns;
    uint64_t marks_before;
};

static void begin(void *context, const cJSON *header, const struct layout *layout)
{
    (void)header, (void)layout;
    *(struct listener *)context = (struct listener){0};
}

static void add(void *context, const struct record *record)
{
    struct listener *listener = context;
    listener->marks_before += listener->first_ns == 0 && record_mark(record);
    if (record->sample && listener->first_ns == 0) {
        listener->first_ns = record->sample->values[METRIC_T_NS];
    }
}

static void forget(void *context)
{
    (void)context;
}

Test(fold, a_followed_file_starts_late_and_gives_the_whole_fold)
{
    record("run.jsonl", 12000, 300, 7);
    size_t size = (size_t)file_size();
    char *text = malloc(size + 1);
    cr_assert_eq(fd_read_file(path, text, size + 1), (ssize_t)size);
    struct listener listener;
    struct follower *follower =
        follower_create(path, (struct follow_listener){begin, add, forget, &listener});
    follower_keep_only_recent(follower, 300 * NS_PER_S);
    int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    for (size_t tenths = 8, written = 0; tenths <= 10; tenths++) {
        size_t end = (size_t)(strchr(text + size * tenths / 10 - 1, '\n') + 1 - text);
        cr_assert(fd_write_all(fd, text + written, end - written) >= 0);
        written = end;
        follower_look(follower);
        cJSON *expected = fold_every_record();
        cJSON *found = follower_create_summary(follower);
        assert_same_parts(found, expected);
        uint64_t end_ns = json_get_u64(json_get(found, "totals"), "t_ns");
        cr_assert(listener.first_ns > 60 * NS_PER_S && listener.first_ns < end_ns - 300 * NS_PER_S);
        cr_assert_eq(listener.marks_before, 1);
        cJSON_Delete(expected);
        cJSON_Delete(found);
    }
    cr_assert_eq(follower_state(follower), FOLLOW_ENDED);
    follower_destroy(follower);
    close(fd);
    free(text);
}

enum {
    RANKS = 5,
    INSTANTS_MAX = 4000
};

/* A rank with random levels, each of which it also adds to `sums`. */
static struct rss_curve *create_rank(uint64_t *sums, size_t instants, size_t limit, uint64_t *seed)
{
    static const struct layout layout = {.has[METRIC_RSS_BYTES] = true};
    struct fold *fold = fold_create(NULL, &layout);
    struct sample sample = {0};
    size_t first = random_below(seed, instants);
    size_t last = first + random_below(seed, instants - first);
    for (size_t at = first; at <= last; at++) {
        if (at == first || at == last || random_below(seed, 3) == 0) {
            sample.values[METRIC_RSS_BYTES] = random_below(seed, 1000);
            sample.values[METRIC_T_NS] = (at - first) * PERIOD_NS;
            sample.unix_ns = STARTED_UNIX_NS + at * PERIOD_NS;
            fold_add_sample(fold, &sample);
        }
        sums[at] += sample.values[METRIC_RSS_BYTES];
    }
    cJSON *summary = cJSON_CreateObject();
    cr_assert(fold_summarize(fold, summary));
    struct rss_curve *curve = rss_curve_create(summary, limit);
    cr_assert(curve && curve->count <= u64_min(limit, OUTLINE_POINTS));
    cJSON_Delete(summary);
    fold_destroy(fold);
    return curve;
}

/* Gives how many of the rounds were exact. */
static int check_peaks(size_t instants, size_t limit, int rounds)
{
    uint64_t seed = 8;
    int exact = 0;
    for (int round = 0; round < rounds; round++) {
        uint64_t sums[INSTANTS_MAX] = {0};
        uint64_t truth = 0;
        uint64_t all_peaks = 0;
        struct rss_curve *curves[RANKS];
        for (size_t rank = 0; rank < RANKS; rank++) {
            curves[rank] = create_rank(sums, instants, limit, &seed);
            all_peaks += curves[rank]->highest;
        }
        for (size_t at = 0; at < instants; at++) {
            truth = u64_max(truth, sums[at]);
        }
        struct rss_peak peak;
        cr_assert(rss_curves_find_peak((const struct rss_curve *const *)curves, RANKS, &peak));
        cr_assert(peak.bytes >= truth && peak.bytes <= (peak.is_exact ? truth : all_peaks));
        cr_assert_not(peak.is_simultaneous);
        exact += peak.is_exact;
        for (size_t rank = 0; rank < RANKS; rank++) {
            free(curves[rank]);
        }
    }
    return exact;
}

Test(outline, a_short_jobs_peak_is_exact)
{
    cr_assert_eq(check_peaks(OUTLINE_POINTS, SIZE_MAX, 100), 100);
}

Test(outline, a_thinned_peak_is_a_bound_and_says_so)
{
    cr_assert_lt(check_peaks(INSTANTS_MAX, SIZE_MAX, 40), 10);
    cr_assert_lt(check_peaks(OUTLINE_POINTS, 4, 100), 10);
}

static cJSON *fold_levels(const char *header_text, const struct rss_point *points, size_t count)
{
    static const struct layout layout = {.has[METRIC_RSS_BYTES] = true};
    cJSON *header = cJSON_Parse(header_text);
    cJSON *summary = cJSON_CreateObject();
    struct fold *fold = fold_create(header, &layout);
    for (size_t i = 0; i < count; i++) {
        fold_add_sample(
            fold,
            &(struct sample){
                .unix_ns = points[i].unix_ns,
                .values = {[METRIC_T_NS] = i * NS_PER_S, [METRIC_RSS_BYTES] = points[i].bytes}});
    }
    cr_assert(fold_summarize(fold, summary));
    fold_destroy(fold);
    cJSON_Delete(header);
    return summary;
}

Test(outline, keeps_a_peak_from_while_the_clock_was_set_back)
{
    cJSON *summary =
        fold_levels("{}", (struct rss_point[]){{100, 1}, {10, 9}, {20, 2}, {110, 3}}, 4);
    struct rss_curve *curve = rss_curve_create(summary, SIZE_MAX);
    cr_assert(curve->highest == 9 && !curve->is_exact);
    free(curve);
    cJSON_Delete(summary);
}

Test(outline, a_spaced_sample_tells_of_the_time_before_it)
{
    cJSON *summary = fold_levels("{\"config\":{\"spaced_after_ns\":1}}",
                                 (struct rss_point[]){{100, 1}, {200, 9}, {300, 2}, {400, 4}}, 4);
    struct rss_curve *curve = rss_curve_create(summary, SIZE_MAX);
    cr_assert(curve->points[1].unix_ns == 101 && curve->points[1].bytes == 9 && !curve->is_exact);
    cr_assert_float_eq(json_get_real(json_get(summary, "means"), "rss_bytes"), 5, 1e-9);
    free(curve);
    cJSON_Delete(summary);
}

Test(interim, a_value_that_swings_for_a_day_is_sent_seldom)
{
    static const char *const key = "kernel_rise_bytes";
    struct channels channels = {0};
    struct channel *channel = channel_open(&channels, 4096, 1);
    struct interim sent = {0};
    struct sample sample = {0};
    for (uint64_t tick = 0; tick < 5 * 86400; tick++) {
        uint64_t value = tick % 2 * 1024 * MIB;
        sample.values[METRIC_T_NS] = tick * PERIOD_NS;
        summary_part_put(&(struct summary_part){"cgroup", NULL, &key, &value, 1, MIB},
                         &(struct part_outlet){channel, &sample, NULL}, &sent);
    }
    cr_assert(sent.events > 400 && sent.events <= 800);
    channels_free(&channels);
}

Test(interim, two_sources_share_a_part)
{
    static const struct layout layout = {0};
    static const char *const events[] = {
        "{\"type\":\"interim\",\"part\":\"usage\",\"values\":{\"busy_cpus\":2}}",
        "{\"type\":\"interim\",\"part\":\"usage\",\"values\":{\"mapped_file_bytes\":5}}",
        "{\"type\":\"interim\",\"part\":\"usage\",\"values\":{\"busy_cpus\":8}}",
        "{\"type\":\"interim\",\"part\":\"exit\",\"values\":{\"code\":0}}"};
    struct fold *fold = fold_create(NULL, &layout);
    for (size_t i = 0; i < ARRAY_LENGTH(events); i++) {
        cJSON *event = cJSON_Parse(events[i]);
        fold_add_event(fold, event);
        cJSON_Delete(event);
    }
    cJSON *summary = cJSON_CreateObject();
    cr_assert(fold_summarize(fold, summary));
    cr_assert_eq(json_get_u64(json_get(summary, "usage"), "busy_cpus"), 8);
    cr_assert_eq(json_get_u64(json_get(summary, "usage"), "mapped_file_bytes"), 5);
    cr_assert_null(json_get(summary, "exit"));
    cJSON_Delete(summary);
    fold_destroy(fold);
}
