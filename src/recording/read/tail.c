/* Short cuts into a recording: to a complete one's summary, to the last checkpoint, or to a time.
 * timem gives each record or history entry a line, so the parser can take up its work at any. */
#include "tail.h"

#include "timem/base/clock.h"
#include "timem/model/amount.h"

#include <string.h>

/* A shorter file is read whole. */
#define TAIL_MIN 8192

/* Room for the last sample, before the summary. */
#define SAMPLE_BYTES 4096
#define TAIL_GROWTH 8

/* How far the wall clock may have been set during a run. Beyond it, the whole file is read. */
#define CLOCK_STEP_MAX_NS (50 * NS_PER_MS)

/* Each that is torn, damaged or from another version costs a search. */
#define CHECKPOINT_FAILURES_MAX 3

/* The writer puts the first checkpoint well within this many bytes, or writes none. */
#define FIRST_CHECKPOINT_BYTES ((uint64_t)4 << 20)

/* A search for a time ends when it is this close. */
#define NEAR_BYTES 32768

/* Any will do but the first, where the parser is stricter. */
#define SOME_LINE 2

#define NOT_FOUND UINT64_MAX

enum attempt {
    ATTEMPT_TOO_SHORT,
    ATTEMPT_DOUBTFUL,
    ATTEMPT_DONE
};

/* Where `wanted` last lies wholly before `end` and after the header, or NOT_FOUND. */
static uint64_t find_last(struct parser *parser, const char *wanted, uint64_t end)
{
    char chunk[16384];
    size_t length = strlen(wanted);
    uint64_t found = NOT_FOUND;
    while (found == NOT_FOUND && end >= parser->start.offset + length) {
        uint64_t from = u64_max(u64_excess(end, sizeof chunk), parser->start.offset);
        size_t size = end - from;
        if (bytes_peek(parser->bytes, from, chunk, size) != (ssize_t)size) {
            break;
        }
        for (const char *at = chunk; (at = memmem(at, size - (size_t)(at - chunk), wanted, length));
             at++) {
            found = from + (uint64_t)(at - chunk);
        }
        end = from + length - 1;
    }
    return found;
}

/* The start of the line that holds `offset`, or 0 if that is the header's. */
static uint64_t find_line(struct parser *parser, uint64_t offset)
{
    return find_last(parser, "\n", offset) + 1;
}

static void seek_line(struct parser *parser, uint64_t offset, uint64_t line)
{
    parser_rewind(parser);
    scanner_seek(&parser->scanner,
                 (struct position){.offset = offset, .line = line, .depth = parser->start.depth});
}

static bool has_lines_of_history(const struct parser *parser)
{
    return !parser->is_list && !parser->document.entries.is_original &&
           (!parser->is_document || parser->document.has_history);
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
    seek_line(parser, line, parser->start.line);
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
    if (!has_lines_of_history(parser)) {
        return false;
    }
    enum attempt attempt = ATTEMPT_TOO_SHORT;
    if (!parser->is_document && bytes_find_last_member(parser->bytes)) {
        attempt = read_from(parser, BYTES_LAST_MEMBER);
    }
    uint64_t last_line = size > parser->start.offset + TAIL_MIN ? find_line(parser, size - 1) : 0;
    for (uint64_t tail = SAMPLE_BYTES;
         attempt == ATTEMPT_TOO_SHORT && tail < u64_excess(last_line, parser->start.offset + 1);
         tail *= TAIL_GROWTH) {
        uint64_t line = find_line(parser, last_line - tail);
        if (line > parser->start.offset + 1) {
            attempt = read_from(parser, line);
        }
    }
    if (attempt != ATTEMPT_DONE) {
        parser_rewind(parser);
    }
    return attempt == ATTEMPT_DONE;
}

/* Spares a file that has none a search through all of it. */
static bool has_checkpoints(struct parser *parser)
{
    uint64_t end =
        u64_min(parser->start.offset + FIRST_CHECKPOINT_BYTES, bytes_size(parser->bytes));
    return has_lines_of_history(parser) && (end == bytes_size(parser->bytes) ||
                                            find_last(parser, CHECKPOINT_START, end) != NOT_FOUND);
}

/* NULL if it is torn, or another run's. */
static cJSON *read_checkpoint(struct parser *parser, uint64_t offset)
{
    scanner_seek(&parser->scanner, (struct position){.offset = offset, .line = 1});
    cJSON *checkpoint = scanner_tree(&parser->scanner);
    if (json_get_u64(checkpoint, "started_unix_ns") !=
        json_get_u64(parser->header, "started_unix_ns")) {
        cJSON_Delete(checkpoint);
        return NULL;
    }
    return checkpoint;
}

/* Sets the pass to what it would have held, had it read all that lies before the checkpoint. */
static void resume_pass(struct parser *parser, const cJSON *checkpoint, uint64_t offset)
{
    struct pass *pass = &parser->pass;
    seek_line(parser, find_line(parser, offset), amount_get(checkpoint, "line"));
    pass->intact = scanner_tell(&parser->scanner);
    pass->counts.samples = amount_get(checkpoint, "samples");
    pass->counts.missed = amount_get(checkpoint, "missed");
    pass->next_seq = amount_get(checkpoint, "next_seq");
    pass->counts.dropped = u64_excess(pass->next_seq, pass->counts.samples);
    summary_get_totals(checkpoint, &parser->layout, &pass->totals);
    for (size_t id = 0; id < layout_count(&parser->layout); id++) {
        uint64_t *total = &pass->totals.values[id];
        *total = *total > INT64_MAX ? VALUE_UNKNOWN : *total;
        pass->highest.values[id] = amount_sum(*total, 0);
    }
}

struct fold *parser_resume(struct parser *parser, uint64_t recent_ns)
{
    uint64_t offset = has_checkpoints(parser) && !json_get(parser->header, "window")
                          ? bytes_size(parser->bytes)
                          : 0;
    uint64_t latest_ns = 0;
    for (int failures = 0; failures < CHECKPOINT_FAILURES_MAX &&
                           (offset = find_last(parser, CHECKPOINT_START, offset)) != NOT_FOUND;) {
        cJSON *checkpoint = read_checkpoint(parser, offset);
        uint64_t t_ns = amount_get(json_get(checkpoint, "totals"), "t_ns");
        latest_ns = u64_max(latest_ns, t_ns);
        bool is_too_late = checkpoint && latest_ns - t_ns < recent_ns;
        struct fold *fold = is_too_late || find_line(parser, offset) == 0
                                ? NULL
                                : fold_restore(parser->header, &parser->layout, checkpoint);
        if (fold) {
            resume_pass(parser, checkpoint, offset);
        }
        cJSON_Delete(checkpoint);
        if (fold) {
            return fold;
        }
        failures += !is_too_late;
    }
    parser_rewind(parser);
    return fold_create(parser->header, &parser->layout);
}

/* The time of the next sample from a line on; unknown if anything is amiss before it. */
static uint64_t probe_time(struct parser *parser, uint64_t line)
{
    struct record record = {0};
    seek_line(parser, line, SOME_LINE);
    while (!record.sample && parser_next(parser, &record) > 0) {
    }
    return record.sample && is_of_this_run(parser, record.sample)
               ? record.sample->values[METRIC_T_NS]
               : VALUE_UNKNOWN;
}

void parser_seek_time(struct parser *parser, uint64_t t_ns)
{
    uint64_t low = parser->start.offset;
    uint64_t high = has_lines_of_history(parser) && t_ns > 0 ? bytes_size(parser->bytes) : 0;
    uint64_t found = 0;
    while (high > low + NEAR_BYTES) {
        uint64_t middle = low + (high - low) / 2;
        uint64_t line = find_line(parser, middle);
        if (line > low + 1 && probe_time(parser, line) <= u64_min(t_ns, INT64_MAX)) {
            low = found = line;
        } else {
            high = middle;
        }
    }
    parser_rewind(parser);
    if (found) {
        seek_line(parser, found, SOME_LINE);
        parser->pass.is_partial = true;
        parser->pass.skipped_bytes = found;
    }
}

/* A checkpoint knows its own line. */
uint64_t parser_count_skipped_lines(struct parser *parser)
{
    uint64_t end = parser->pass.skipped_bytes;
    if (end == 0) {
        return 0;
    }
    struct position from = parser->start;
    uint64_t offset =
        has_checkpoints(parser) ? find_last(parser, CHECKPOINT_START, end) : NOT_FOUND;
    cJSON *checkpoint = offset == NOT_FOUND ? NULL : read_checkpoint(parser, offset);
    if (checkpoint) {
        from = (struct position){.offset = offset, .line = amount_get(checkpoint, "line")};
    }
    cJSON_Delete(checkpoint);
    scanner_seek(&parser->scanner, from);
    while (scanner_tell(&parser->scanner).offset < end && scanner_skip_line(&parser->scanner)) {
    }
    return parser->scanner.line - SOME_LINE;
}
