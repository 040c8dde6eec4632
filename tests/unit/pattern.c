#include "../../src/recording/json/tokens.h"
#include "random.h"
#include "transcript.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/recording/encoder.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static struct text write_run(enum format format, size_t size, uint64_t *seed)
{
    struct layout layout = {.has = {[METRIC_T_NS] = true,
                                    [METRIC_USER_NS] = true,
                                    [METRIC_RSS_BYTES] = true,
                                    [METRIC_READ_CHARS] = true,
                                    [METRIC_THREADS] = true}};
    struct column counters[] = {column_of_event("a"), column_of_event("b")};
    layout_add(&layout, &counters[0]);
    layout_add(&layout, &counters[1]);
    cJSON *header = header_create(&layout);
    cJSON *mark = cJSON_Parse("{\"type\":\"mark\",\"t_ns\":1,\"text\":\"m\"}");
    struct units units = units_default();
    struct encoder *encoder = encoder_create(format, header, &units);
    struct text out = {0};
    struct sample sample = {0};
    encoder_begin(encoder, &out);
    for (; out.length < size; sample.seq++) {
        for (size_t id = 0; id < layout_count(&layout); id++) {
            sample.values[id] += random_next(seed) >> (20 + random_below(seed, 44));
        }
        sample.values[METRIC_RSS_BYTES] = random_below(seed, 9)
                                              ? random_next(seed) >> (1 + random_below(seed, 63))
                                              : VALUE_UNKNOWN;
        sample.trigger = random_below(seed, 20) ? TRIGGER_TICK : TRIGGER_MARK;
        if (sample.trigger == TRIGGER_MARK) {
            encoder_event(encoder, mark, &out);
        }
        encoder_sample(encoder, &sample, sample.seq == 0, &out);
    }
    cJSON *summary = summary_create(&layout, &sample);
    encoder_end(encoder, summary, &out);
    encoder_destroy(encoder);
    cJSON_Delete(summary);
    cJSON_Delete(mark);
    cJSON_Delete(header);
    return out;
}

/* Most edits replace a value, and so leave a line that the pattern nearly fits. */
static int save_edited(const struct text *run, size_t spacing, size_t kinds, uint64_t *seed)
{
    static const char *const edits[] = {
        "null", "0", "-0", "-1", "1.5", "2e3", "1E-2", "1e30", "9223372036854775807",
        "9223372036854775808", "0.00000000000000000000001", "123456789012345678901234e-20", " 7",
        "\n7", "true", "\"7\"", "\"\\n\"", "\"\\u0041\"", "[1]", "{\"first\":3}",
        "1,\"threads\":null", "1,\"value\":2", "1,\"unit_value\":0", "1,\"other\":\"x\"",
        /* These break the JSON. */
        "", "01", "1.", "1e", "-", "nul", "\"\t\"", "\"\\", "1}"};
    int fd = memfd_create("recording", MFD_CLOEXEC);
    const char *at = run->data;
    const char *end = at + run->length;
    for (const char *next = strchr(at, '\n'); (next += random_below(seed, spacing)) < end;) {
        const char *colon = strchr(next, ':');
        /* A time that is amiss would end the reading. */
        if (!colon || !strncmp(colon - 5, "t_ns", 4) || !strncmp(colon - 20, "wall_clock", 10) ||
            strchr("{[", colon[1])) {
            continue;
        }
        const char *edit = edits[random_below(seed, u64_min(kinds, ARRAY_LENGTH(edits)))];
        fd_write_all(fd, at, (size_t)(colon + 1 - at));
        fd_write_all(fd, edit, strlen(edit));
        next = at = colon + 1 + strcspn(colon + 1, ",}");
    }
    fd_write_all(fd, at,
                 (size_t)(end - at) -
                     (random_below(seed, 3) ? 0 : random_below(seed, (size_t)(end - at))));
    return fd;
}

Test(pattern, edited_files_read_as_without_it)
{
    uint64_t seed = 1;
    for (size_t round = 0; round < 500; round++) {
        struct text run = write_run(round % 2 ? FORMAT_JSON : FORMAT_JSONL, 12000, &seed);
        int fd = save_edited(&run, round % 2 ? 5000 : 1500, round % 3 ? 24 : SIZE_MAX, &seed);
        cr_assert(reads_like_the_general_way(fd, WAY_PATTERN, NULL), "round %zu", round);
        close(fd);
        text_free(&run);
    }
}

Test(pattern, threads_read_edited_files_as_one_does)
{
    uint64_t seed = 2;
    for (size_t round = 0; round < 2; round++) {
        struct text run = write_run(round ? FORMAT_JSON : FORMAT_JSONL, 5 << 20, &seed);
        size_t matched_ahead = 0;
        for (size_t kinds = 1; kinds < 40; kinds += 11) {
            int fd = save_edited(&run, 400000, kinds, &seed);
            cr_assert(reads_like_the_general_way(fd, WAY_AHEAD, &matched_ahead));
            close(fd);
        }
        cr_assert_gt(matched_ahead, 2000);
        text_free(&run);
    }
}

/* Both ways share this code, so it is set against the C library. */
Test(pattern, numbers_of_every_length_are_exact)
{
    uint64_t seed = 3;
    for (size_t round = 0; round < 20000; round++) {
        uint64_t value = random_next(&seed) >> (1 + round % 63);
        char ours[NUMBER_SIZE];
        char text[64] = {0};
        number_format_u64(ours, 2 * value + round % 2);
        snprintf(text, sizeof text, "%" PRIu64, 2 * value + round % 2);
        cr_assert_str_eq(ours, text);

        uint64_t scale = 1;
        int places = (int)random_below(&seed, 18) + 1;
        for (int i = 0; i < places; i++) {
            scale *= 10;
        }
        int length = snprintf(text, sizeof text, "%" PRIu64 ".%0*" PRIu64, value / scale, places,
                              value % scale);
        text[length] = ",}:/\xff"[round % 5];
        const char *at = text;
        struct decimal number;
        uint64_t product;
        cr_assert(token_number(&at, &number) && at == text + length);
        cr_assert(decimal_scale(number, scale, &product) && product == value, "%s", text);
    }
}
