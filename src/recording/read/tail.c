/* The short cut to the summary of a complete recording. timem gives each record or history entry a
 * line, so the parser can take up its work at any line. */
#include "parser.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"

#include <string.h>

/* The tail that is tried first, which holds a plain summary and the last sample. */
#define TAIL_MIN 8192
#define TAIL_GROWTH 8

/* How far the wall clock may have been set during a run. Beyond it, the whole file is read. */
#define CLOCK_STEP_MAX_NS (50 * NS_PER_MS)

enum attempt {
    ATTEMPT_TOO_SHORT,
    ATTEMPT_DOUBTFUL,
    ATTEMPT_DONE
};

/* The start of the first line after `offset`, or 0. It leaves the bytes anywhere. */
static uint64_t find_line(struct bytes *bytes, uint64_t offset)
{
    char chunk[4096];
    bytes_seek(bytes, offset);
    for (ssize_t count; (count = bytes_read(bytes, chunk, sizeof chunk)) > 0;) {
        const char *end = memchr(chunk, '\n', (size_t)count);
        if (end) {
            return offset + (uint64_t)(end - chunk) + 1;
        }
        offset += (uint64_t)count;
    }
    return 0;
}

/* Where `cat` has joined two recordings, the end is not the header's. */
static bool is_of_this_run(const struct parser *parser, const struct sample *sample)
{
    uint64_t started_ns = json_get_u64(parser->header, "started_unix_ns");
    uint64_t told_ns = sample->unix_ns - sample->values[METRIC_T_NS];
    return started_ns != VALUE_UNKNOWN &&
           u64_max(started_ns, told_ns) - u64_min(started_ns, told_ns) <= CLOCK_STEP_MAX_NS;
}

static enum attempt read_from(struct parser *parser, uint64_t line)
{
    struct position position = parser->start;
    position.offset = line;
    position.fresh = false;
    parser_rewind(parser);
    scanner_seek(&parser->scanner, position);
    parser->pass.is_partial = true;

    struct record record;
    bool is_ours = true;
    int status;
    while ((status = parser_next(parser, &record)) > 0) {
        is_ours = record.sample ? is_of_this_run(parser, record.sample) : is_ours;
    }
    const struct pass *pass = &parser->pass;
    if (status < 0 || !is_ours || pass->torn_line || pass->stops_short ||
        parser->fields.unfit.count > 0) {
        return ATTEMPT_DOUBTFUL;
    }
    if (pass->counts.samples == 0) {
        return ATTEMPT_TOO_SHORT;
    }
    bool is_complete = cJSON_IsTrue(json_get(pass->yield.summary, "complete"));
    return is_complete && !parser->document.early_summary ? ATTEMPT_DONE : ATTEMPT_DOUBTFUL;
}

bool parser_skip_history(struct parser *parser)
{
    uint64_t size = bytes_size(parser->bytes);
    if (parser->is_list || parser->document.entries.is_original ||
        (parser->is_document && !parser->document.has_history)) {
        return false;
    }
    enum attempt attempt = ATTEMPT_TOO_SHORT;
    if (!parser->is_document && bytes_find_last_member(parser->bytes)) {
        attempt = read_from(parser, BYTES_LAST_MEMBER);
    }
    for (uint64_t tail = TAIL_MIN;
         attempt == ATTEMPT_TOO_SHORT && tail < u64_excess(size, parser->start.offset);
         tail *= TAIL_GROWTH) {
        const struct scanner *scanner = &parser->scanner;
        uint64_t line = find_line(parser->bytes, size - tail);
        bytes_seek(parser->bytes, scanner->buffer_offset + scanner->end);
        if (line > 0 && line < size) {
            attempt = read_from(parser, line);
        }
    }
    if (attempt != ATTEMPT_DONE) {
        parser_rewind(parser);
    }
    return attempt == ATTEMPT_DONE;
}
