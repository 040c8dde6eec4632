/* All that the parser makes of a file, as bytes to compare, by each of its ways of reading. */
#ifndef TIMEM_TESTS_TRANSCRIPT_H
#define TIMEM_TESTS_TRANSCRIPT_H

#include "../../src/recording/read/ahead.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

enum way {
    WAY_GENERAL,
    WAY_PATTERN,
    WAY_AHEAD
};

struct transcript {
    enum way way;
    struct parser parser;
    struct text text;
    size_t matched_ahead;
};

static bool transcribe_record(void *context)
{
    struct transcript *transcript = context;
    struct parser *parser = &transcript->parser;
    struct text *text = &transcript->text;
    if (transcript->way == WAY_GENERAL) {
        pattern_free(&parser->scanner.pattern);
    }
    struct record record;
    int status = parser_next(parser, &record);
    transcript->matched_ahead += parser->scanner.matches && parser->scanner.matches->used > 0;
    if (record.sample) {
        uint64_t packed[sizeof *record.sample / sizeof(uint64_t)];
        sample_pack(record.sample, &parser->layout, packed);
        text_add_bytes(text, (char *)packed, sample_packed_size(&parser->layout));
    } else if (status < 0) {
        text_printf(text, "%" PRIu64 ": %s", parser->scanner.failed_line, parser->scanner.problem);
    } else {
        json_print(text, status > 0 ? record.event : parser->pass.yield.summary);
        text_printf(text, "%" PRIu64 " %" PRIu64, parser->pass.intact.offset,
                    parser->pass.intact.line);
    }
    return status > 0;
}

/* Damage to gzip data is met as early as the buffer reaches it, so such files give no text. */
static void transcribe(struct transcript *transcript, int fd)
{
    struct bytes *bytes;
    struct document_index index = {0};
    if (bytes_open(fcntl(fd, F_DUPFD_CLOEXEC, 0), 0, &bytes) < 0) {
        return;
    }
    bool is_open = parser_open(&transcript->parser, bytes, &index, 0) == 0;
    if (is_open && transcript->way == WAY_AHEAD) {
        parser_read_ahead(&transcript->parser, transcribe_record, transcript);
    }
    while (is_open && transcript->way != WAY_AHEAD && transcribe_record(transcript)) {
    }
    text_truncate(&transcript->text, bytes_problem(bytes) ? 0 : SIZE_MAX);
    document_index_free(&index);
    parser_close(&transcript->parser);
}

/* Adds to `matched_ahead`, unless that is NULL. */
static bool reads_like_the_general_way(int fd, enum way way, size_t *matched_ahead)
{
    struct transcript general = {.way = WAY_GENERAL};
    struct transcript other = {.way = way};
    transcribe(&general, fd);
    transcribe(&other, fd);
    bool is_same = general.text.length == other.text.length &&
                   !memcmp(text_string(&general.text), text_string(&other.text), other.text.length);
    if (matched_ahead) {
        *matched_ahead += other.matched_ahead;
    }
    text_free(&general.text);
    text_free(&other.text);
    return is_same;
}

#endif
