#include "../../src/recording/json/scanner.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/recording/encoder.h"
#include "timem/recording/follower.h"

#include <criterion/criterion.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SAMPLES_MAX 400

struct written {
    int fd;
    char path[64];
    size_t size;
    size_t header_end;
    size_t sample_ends[SAMPLES_MAX];
};

/* Values of every length from 1 to 19 digits, so that tokens fall across every refill. */
static uint64_t value_at(size_t index)
{
    return (UINT64_C(0x9e3779b97f4a7c15) * (index + 1)) >> (1 + index % 63);
}

static void write_recording(struct written *written, enum format format, size_t count)
{
    struct layout layout = {.has = {[METRIC_T_NS] = true, [METRIC_RSS_BYTES] = true}};
    cJSON *header = header_create(&layout);
    json_set(header, "cwd", json_text("\"\\\n\xc3\xa9"));
    struct units units = units_default();
    struct encoder *encoder = encoder_create(format, header, &units);
    struct text out = {0};
    struct sample sample;
    sample_clear(&sample);
    encoder_begin(encoder, &out);
    written->header_end = out.length - 1;
    for (size_t i = 0; i < count; i++) {
        sample.seq = sample.values[METRIC_T_NS] = i;
        sample.values[METRIC_RSS_BYTES] = value_at(i);
        encoder_sample(encoder, &sample, i == 0, &out);
        written->sample_ends[i] = out.length - 1;
    }
    cJSON *summary = summary_create(&layout, &sample);
    summary_set_exit(summary, 0);
    encoder_end(encoder, summary, &out);

    written->fd = memfd_create("recording", MFD_CLOEXEC);
    written->size = out.length;
    snprintf(written->path, sizeof written->path, "/proc/self/fd/%d", written->fd);
    cr_assert_eq(fd_write_all(written->fd, out.data, out.length), 0);
    text_free(&out);
    encoder_destroy(encoder);
    cJSON_Delete(summary);
    cJSON_Delete(header);
}

/* Gives the number of samples, each of them checked. */
static size_t read_to_end(struct reader *reader)
{
    struct record record;
    size_t count = 0;
    int status;
    for (; (status = reader_next(reader, &record)) > 0; count++) {
        cr_assert_eq(record.sample->values[METRIC_RSS_BYTES], value_at(count));
    }
    cr_assert_eq(status, 0);
    return count;
}

Test(reader, values_come_back_exactly_in_both_encodings)
{
    for (enum format format = FORMAT_JSON; format <= FORMAT_JSONL; format++) {
        struct written written;
        struct reader *reader;
        write_recording(&written, format, SAMPLES_MAX);
        cr_assert_eq(reader_open(&(struct input){.path = written.path}, NULL, &reader), 0);
        cr_assert_eq(read_to_end(reader), SAMPLES_MAX);
        cr_assert_str_eq(json_get_text(reader_header(reader), "cwd"), "\"\\\n\xc3\xa9");
        reader_close(reader);
        close(written.fd);
    }
}

Test(reader, a_cut_at_any_byte_keeps_every_whole_sample)
{
    for (enum format format = FORMAT_JSON; format <= FORMAT_JSONL; format++) {
        struct written written;
        size_t whole = 3;
        write_recording(&written, format, whole);
        for (size_t size = written.size; size >= written.header_end; size--) {
            struct reader *reader;
            whole -= whole > 0 && size < written.sample_ends[whole - 1];
            cr_assert_eq(ftruncate(written.fd, (off_t)size), 0);
            cr_assert_eq(reader_open(&(struct input){.path = written.path}, NULL, &reader), 0);
            cr_assert_eq(read_to_end(reader), whole, "cut at %zu", size);
            bool has_summary = size + strlen(format == FORMAT_JSON ? "}}\n" : "\n") >= written.size;
            cr_assert_eq(cJSON_IsTrue(json_get(reader_summary(reader), "complete")), has_summary);
            reader_close(reader);
        }
        close(written.fd);
    }
}

Test(reader, a_file_that_is_rewritten_meanwhile_is_not_damaged)
{
    struct written written;
    struct reader *reader;
    write_recording(&written, FORMAT_JSON, SAMPLES_MAX);
    cr_assert_eq(reader_open(&(struct input){.path = written.path}, NULL, &reader), 0);
    cr_assert_eq(pwrite(written.fd, "?\n?\n", 4, (off_t)written.sample_ends[SAMPLES_MAX - 1] + 9),
                 4);
    cr_assert_eq(fd_write_all(written.fd, "?\n", 2), 0);
    cr_assert_eq(read_to_end(reader), SAMPLES_MAX);
    cr_assert(cJSON_IsFalse(json_get(reader_summary(reader), "complete")));
    reader_close(reader);
    close(written.fd);
}

Test(reader, decimals_scale_without_drift)
{
    static const struct {
        uint64_t digits;
        int exponent;
        uint64_t scale;
        uint64_t expected;
    } cases[] = {
        {376100861, -9, 1000000000, 376100861},
        {348046875, -5, 1024, 3564000},
        {16666666666666666, -18, 60000000000, 1000000000},
        {15, -1, 1, 2},
        {1, -400, 1, 0},
        {0, 9999, 1, 0},
        {9, 18, 1, 9000000000000000000},
        {1, 19, 1, VALUE_UNKNOWN},
        {UINT64_MAX, 0, UINT64_MAX, VALUE_UNKNOWN},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        uint64_t product;
        struct decimal number = {cases[i].digits, cases[i].exponent, DECIMAL_VALID, 0};
        bool fits = decimal_scale(number, cases[i].scale, &product);
        cr_assert_eq(fits ? product : VALUE_UNKNOWN, cases[i].expected, "case %zu", i);
    }
}

struct heard {
    size_t beginnings;
    size_t samples;
};

static void hear_beginning(void *context, const cJSON *header, const struct layout *layout)
{
    (void)header, (void)layout;
    ((struct heard *)context)->beginnings++;
}

static void hear_record(void *context, const struct record *record)
{
    struct heard *heard = context;
    cr_assert_eq(record->sample->values[METRIC_RSS_BYTES], value_at(heard->samples));
    heard->samples++;
}

static void hear_nothing(void *context)
{
    (void)context;
}

Test(reader, a_file_that_grows_a_byte_at_a_time_gives_each_sample_once)
{
    for (enum format format = FORMAT_JSON; format <= FORMAT_JSONL; format++) {
        struct written written;
        size_t count = 4;
        write_recording(&written, format, count);
        char *bytes = malloc(written.size);
        cr_assert_eq(pread(written.fd, bytes, written.size, 0), (ssize_t)written.size);
        cr_assert_eq(ftruncate(written.fd, 0), 0);
        struct heard heard = {0};
        struct follower *follower =
            follower_create(written.path, (struct follow_listener){hear_beginning, hear_record,
                                                                   hear_nothing, &heard});
        size_t whole = 0;
        size_t size = 0;
        while (size < written.size && follower_state(follower) != FOLLOW_ENDED) {
            cr_assert_eq(pwrite(written.fd, bytes + size, 1, (off_t)size), 1);
            size++;
            whole += whole < count && size >= written.sample_ends[whole];
            cr_assert(follower_look(follower));
            cr_assert_eq(heard.samples, whole, "at %zu", size);
            cr_assert_str_empty(follower_problem(follower), "at %zu", size);
        }
        cr_assert_eq(size, written.size - strlen("\n"));
        cr_assert_eq(heard.beginnings, 1);
        follower_destroy(follower);
        free(bytes);
        close(written.fd);
    }
}
