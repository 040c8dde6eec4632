#include "../../src/recording/write/document.h"

#include "timem/base/number.h"
#include "timem/recording/gzip.h"
#include "timem/recording/reader.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define FLUSHES 24
#define PER_FLUSH 3
#define SAMPLES (FLUSHES * PER_FLUSH + 1)

struct run {
    struct layout layout;
    cJSON *header;
    struct units units;
    struct document document;
    char path[64];
    struct input input;
    uint64_t sent;
    bool ended;
};

struct found {
    uint64_t samples;
    uint64_t next_seq;
    uint64_t dropped;
    bool is_complete;
    bool has_note;
    bool stops_short;
};

static uint64_t value_at(uint64_t seq)
{
    return (UINT64_C(0x9e3779b97f4a7c15) * (seq + 1)) >> (1 + seq % 63);
}

static void begin(struct run *run, const char *folder)
{
    json_set(run->header, "cwd", json_text(folder));
    document_begin(&run->document);
    document_write(&run->document, NULL, &run->ended);
}

/* As timem does, it writes the header twice; here the second is much the shorter. */
static void start(struct run *run)
{
    cr_assert_null(gzip_load());
    *run = (struct run){.layout.has = {[METRIC_T_NS] = true, [METRIC_RSS_BYTES] = true},
                        .units = units_default()};
    struct document *document = &run->document;
    run->header = header_create(&run->layout);
    document->sink.fd = memfd_create("recording", MFD_CLOEXEC);
    document->packed = packed_file_create(&document->sink);
    document->layout = &run->layout;
    document->lines = calloc(DOCUMENT_LINES_MAX, sizeof *document->lines);
    document->encoder = encoder_create(FORMAT_JSONL, run->header, &run->units);
    sample_clear(&document->totals);
    snprintf(run->path, sizeof run->path, "/proc/self/fd/%d", document->sink.fd);
    run->input.path = run->path;
    begin(run, "/The quick brown fox/JUMPS OVER/0123456789");
    begin(run, "/");
}

static void add_sample(struct run *run)
{
    struct sample sample = {0};
    sample_clear(&sample);
    sample.seq = sample.values[METRIC_T_NS] = run->sent++;
    sample.values[METRIC_RSS_BYTES] = value_at(sample.seq);
    document_add_sample(&run->document, &sample);
}

static void flush(struct run *run, int times)
{
    for (int i = 1; i <= times * PER_FLUSH; i++) {
        add_sample(run);
        if (i % PER_FLUSH == 0) {
            document_write(&run->document, NULL, &run->ended);
        }
    }
}

static void end(struct run *run)
{
    add_sample(run);
    cJSON *summary = summary_create(&run->layout, &run->document.totals);
    summary_set_exit(summary, 0);
    document_write(&run->document, summary, &run->ended);
    cJSON_Delete(summary);
}

static void stop(struct run *run)
{
    document_free(&run->document);
    cJSON_Delete(run->header);
}

static off_t size_of(const struct run *run)
{
    return lseek(run->document.sink.fd, 0, SEEK_END);
}

static void limit_files(rlim_t size)
{
    struct rlimit limit;
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = u64_min(size, limit.rlim_max);
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

/* Checks each sample that it finds. */
static struct found read_back(const struct run *run)
{
    struct reader *reader;
    struct record record;
    struct found found = {0};
    int status;
    cr_assert_eq(reader_open(&run->input, NULL, &reader), 0);
    for (; (status = reader_next(reader, &record)) > 0; found.samples++) {
        uint64_t seq = record.sample->seq;
        if (seq < found.next_seq || record.sample->values[METRIC_RSS_BYTES] != value_at(seq)) {
            cr_assert_fail("a wrong sample");
        }
        found.next_seq = seq + 1;
    }
    cr_assert_eq(status, 0);
    const cJSON *quality = json_get(reader_summary(reader), "quality");
    found.dropped = json_get_u64(quality, "dropped");
    found.is_complete = cJSON_IsTrue(json_get(reader_summary(reader), "complete"));
    found.has_note = json_get(quality, "notes") != NULL;
    found.stops_short = reader_extent(reader).stops_short;
    reader_close(reader);
    return found;
}

/* With `zeros`, the lost end is followed by them, as a crash can leave it. */
static void cut_at_every_byte(off_t zeros)
{
    struct run run;
    off_t flushed[FLUSHES + 1];
    start(&run);
    for (int i = 0; i <= FLUSHES; i++) {
        flush(&run, i > 0);
        flushed[i] = size_of(&run);
    }
    end(&run);
    struct found found = read_back(&run);
    cr_assert(found.samples == SAMPLES && found.is_complete && !found.has_note);

    uint64_t flushes = FLUSHES;
    for (off_t size = size_of(&run) - 1; size >= flushed[0]; size--) {
        uint64_t before = found.samples;
        flushes -= size < flushed[flushes];
        cr_assert_eq(ftruncate(run.document.sink.fd, size), 0);
        cr_assert_eq(ftruncate(run.document.sink.fd, size + zeros), 0);
        found = read_back(&run);
        cr_assert(found.samples == found.next_seq && found.samples <= before &&
                      found.samples >= flushes * PER_FLUSH &&
                      (!found.is_complete || found.has_note),
                  "cut at %ld", (long)size);
    }
    stop(&run);
}

Test(packed_file, a_cut_at_any_byte_leaves_every_flush_before_it_and_is_told)
{
    cut_at_every_byte(0);
}

Test(packed_file, zeros_in_place_of_the_end_are_a_cut)
{
    cut_at_every_byte(700);
}

Test(packed_file, with_any_room_each_sample_is_in_the_file_or_counted)
{
    struct run run;
    start(&run);
    off_t header_size = size_of(&run);
    flush(&run, FLUSHES);
    end(&run);
    off_t whole_size = size_of(&run);
    stop(&run);

    for (off_t room = header_size; room <= whole_size; room++) {
        start(&run);
        limit_files((rlim_t)room);
        flush(&run, FLUSHES);
        end(&run);
        limit_files(RLIM_INFINITY);
        struct found found = read_back(&run);
        struct sample_counts counts = document_counts(&run.document);
        cr_assert(found.samples == counts.samples && counts.samples + counts.dropped == SAMPLES &&
                      found.is_complete == run.ended && !found.has_note,
                  "room for %ld", (long)room);
        cr_assert(run.ended ? found.dropped == counts.dropped && !found.stops_short
                            : room < header_size + 400,
                  "room for %ld", (long)room);
        cr_assert_eq(counts.dropped == 0, room == whole_size);
        stop(&run);
    }
}

Test(packed_file, the_stream_goes_on_after_a_write_that_broke_off_anywhere)
{
    for (off_t room = 0; room < 200; room++) {
        struct run run;
        start(&run);
        flush(&run, 2);
        limit_files((rlim_t)(size_of(&run) + room));
        flush(&run, 5);
        limit_files(RLIM_INFINITY);
        flush(&run, 2);
        end(&run);
        struct found found = read_back(&run);
        cr_assert(found.is_complete && !found.has_note && found.dropped > 0);
        cr_assert(found.next_seq == run.sent && found.samples + found.dropped == run.sent);
        stop(&run);
    }
}

Test(packed_file, a_header_that_did_not_fit_is_written_later)
{
    struct run run;
    start(&run);
    limit_files(20);
    begin(&run, "/");
    flush(&run, 1);
    limit_files(RLIM_INFINITY);
    flush(&run, 1);
    end(&run);
    struct found found = read_back(&run);
    cr_assert(found.is_complete && found.samples == PER_FLUSH + 1 && found.dropped == PER_FLUSH);
    stop(&run);
}
