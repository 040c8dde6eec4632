#include "input_file.h"
#include "lines.h"
#include "summary_check.h"
#include "tail.h"

#include "timem/base/number.h"
#include "timem/base/secrets.h"
#include "timem/base/wording.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define STEPS_PER_PROGRESS 2048

bool parser_decode_layout(struct parser *parser)
{
    bool fits = header_get_layout(parser->header, &parser->layout);
    parser->layout.has[METRIC_T_NS] = true;
    fields_prepare(&parser->fields, &parser->layout);
    return fits;
}

/* Takes over the header and checks it. */
static void set_header(struct parser *parser, cJSON *header)
{
    parser->header = header;
    secrets_mask_record(header);
    bool fits = parser_decode_layout(parser);

    uint64_t version = json_get_u64(header, "format_version");
    if (version == VALUE_UNKNOWN) {
        scanner_refuse(&parser->scanner, "the header has no valid format_version");
    } else if (version > FORMAT_VERSION) {
        scanner_refuse(&parser->scanner,
                       "format_version %" PRIu64
                       " needs a newer timem-report; this one reads up to %d",
                       version, FORMAT_VERSION);
    } else if (!cJSON_IsArray(json_get(header, "metrics"))) {
        scanner_refuse(&parser->scanner, "the header has no list of metrics");
    } else if (cJSON_GetArraySize(json_get(header, "events")) > COUNTERS_MAX) {
        scanner_refuse(&parser->scanner, "the header lists more than the limit of %d counters",
                       COUNTERS_MAX);
    } else if (!fits) {
        scanner_refuse(&parser->scanner,
                       "the header lists more than the limit of %d counters and added columns",
                       LAYOUT_ADDED_MAX);
    }
}

/* Goes by the keys of the first object, and stops in a document before the value of `timemory`. */
static int recognize(struct parser *parser)
{
    struct scanner *scanner = &parser->scanner;
    parser->is_list =
        scanner_peek(scanner) == '[' && scanner_enter(scanner, '[') && scanner_element(scanner);
    int first = scanner_peek(scanner);
    struct position start = scanner_tell(scanner);
    if (first == '{') {
        scanner_enter(scanner, '{');
        for (const char *key; (key = scanner_key(scanner));) {
            if (strcmp(key, "timemory") == 0 && !parser->is_list) {
                parser->is_document = true;
                return 0;
            }
            if (strcmp(key, "type") == 0) {
                const char *type = scanner_string(scanner);
                parser->is_foreign =
                    scanner->state == SCANNER_OK && !(type && strcmp(type, "header") == 0);
                scanner_seek(scanner, start);
                return 0;
            }
            scanner_skip(scanner);
        }
    }
    parser->is_foreign = !bytes_problem(parser->bytes);
    if (scanner->state != SCANNER_OK) {
        return -EBADMSG;
    }
    scanner_refuse(scanner, "not a timem recording: %s",
                   first == SCANNER_END ? "it is empty"
                   : first == '{'       ? "its first object has neither \"type\" nor \"timemory\""
                                        : "it does not start with a JSON object");
    return -ENOMSG;
}

static bool enters_at_key(struct scanner *scanner, const char *wanted, const char **key)
{
    *key =
        scanner_peek(scanner) == '{' && scanner_enter(scanner, '{') ? scanner_key(scanner) : NULL;
    return *key && strcmp(*key, wanted) == 0;
}

bool parser_sees_our_header(struct bytes *bytes)
{
    struct scanner scanner;
    scanner_init(&scanner, bytes);
    const char *key;
    bool is_ours;
    if (enters_at_key(&scanner, "timemory", &key)) {
        is_ours = enters_at_key(&scanner, "header", &key);
    } else {
        const char *type = key && strcmp(key, "type") == 0 ? scanner_string(&scanner) : NULL;
        is_ours = type && strcmp(type, "header") == 0;
    }
    scanner_free(&scanner);
    bytes_seek(bytes, 0);
    return is_ours;
}

static void pass_reset(struct parser *parser)
{
    cJSON_Delete(parser->pass.yield.events);
    cJSON_Delete(parser->pass.event);
    cJSON_Delete(parser->pass.yield.summary);
    parser->pass = (struct pass){.intact = parser->start};
    parser->fields.unfit = (struct unfit_values){0};
    sample_clear(&parser->pass.totals);
}

int parser_open(struct parser *parser, struct bytes *bytes, struct document_index *index,
                size_t part)
{
    *parser = (struct parser){.bytes = bytes, .is_document = index->part_count > 0};
    scanner_init(&parser->scanner, bytes);
    parser->fields.scanner = &parser->scanner;
    parser->document.entries.fields = &parser->fields;
    int status = parser->is_document ? 0 : recognize(parser);
    if (status < 0) {
        return status;
    }
    if (parser->is_document && index->part_count == 0) {
        parser->is_foreign = !document_index_read(index, &parser->scanner);
    }
    set_header(parser, parser->is_document ? document_reader_open(&parser->document, index, part)
                                           : lines_read_header(&parser->scanner));
    parser->start = scanner_tell(&parser->scanner);
    pass_reset(parser);
    return parser->scanner.state == SCANNER_OK ? 0 : -EBADMSG;
}

void parser_close(struct parser *parser)
{
    pass_reset(parser);
    cJSON_Delete(parser->header);
    document_reader_close(&parser->document);
    scanner_free(&parser->scanner);
    bytes_close(parser->bytes);
}

void parser_rewind(struct parser *parser)
{
    pass_reset(parser);
    scanner_seek(&parser->scanner, parser->start);
}

static void keep_from_falling(struct parser *parser, uint64_t *value, uint64_t *highest)
{
    if (*value < *highest) {
        *value = fields_count_unfit(&parser->fields);
    } else if (*value != VALUE_UNKNOWN) {
        *highest = *value;
    }
}

static uint64_t add_saturating(uint64_t sum, uint64_t amount)
{
    return u64_min(sum + amount, INT64_MAX);
}

static bool accept_sample(struct parser *parser)
{
    struct sample *sample = &parser->pass.yield.sample;
    struct pass *pass = &parser->pass;
    uint64_t t_ns = sample->values[METRIC_T_NS];
    if (t_ns == VALUE_UNKNOWN) {
        scanner_refuse(&parser->scanner, "a sample has no valid time");
        return false;
    }
    if (t_ns < pass->highest.values[METRIC_T_NS]) {
        scanner_refuse(&parser->scanner, "time goes backwards, from %" PRIu64 " to %" PRIu64 " ns",
                       pass->highest.values[METRIC_T_NS], t_ns);
        return false;
    }
    for (size_t id = 0, count = layout_count(&parser->layout); id < count; id++) {
        if (!parser->layout.has[id]) {
            sample->values[id] = VALUE_UNKNOWN;
        } else if (layout_column(&parser->layout, id)->kind == KIND_COUNTER) {
            keep_from_falling(parser, &sample->values[id], &pass->highest.values[id]);
        }
    }
    sample->seq = sample->seq == VALUE_UNKNOWN ? pass->next_seq : sample->seq;
    sample->missed = sample->missed == VALUE_UNKNOWN ? 0 : sample->missed;
    sample->period_ns = sample->period_ns == VALUE_UNKNOWN ? 0 : sample->period_ns;

    pass->counts.samples++;
    pass->counts.missed = add_saturating(pass->counts.missed, sample->missed);
    pass->counts.dropped =
        add_saturating(pass->counts.dropped, u64_excess(sample->seq, pass->next_seq));
    pass->next_seq = sample->seq + 1;
    sample_fold(&pass->totals, sample, &parser->layout);
    return true;
}

/* A record without t_ns is of a kind that we do not know. A checkpoint serves only tail.c,
 * and would be wrong in a copy of a part of the run. */
static bool take_event(struct parser *parser)
{
    struct pass *pass = &parser->pass;
    while (pass->yield.events && pass->yield.events->child) {
        cJSON_Delete(pass->event);
        pass->event = cJSON_DetachItemViaPointer(pass->yield.events, pass->yield.events->child);
        const cJSON *time = json_get(pass->event, "t_ns");
        const char *type = json_get_text(pass->event, "type");
        if (time && type && strcmp(type, "checkpoint") != 0) {
            if (json_as_u64(time) <= INT64_MAX) {
                secrets_mask_record(pass->event);
                return true;
            }
            fields_count_unfit(&parser->fields);
        }
    }
    return false;
}

static void summarize(struct parser *parser)
{
    struct pass *pass = &parser->pass;
    const struct document_reader *document = &parser->document;
    cJSON *summary =
        pass->yield.summary ? pass->yield.summary : cJSON_Duplicate(document->early_summary, true);
    pass->had_summary = summary || document->entries.is_original;
    if (summary) {
        summary_check(summary, &parser->layout, pass->is_partial ? 0 : pass->counts.samples);
    } else if (document->entries.is_original) {
        struct history_read history = {&parser->layout, &pass->totals, pass->counts.samples,
                                       pass->torn_line > 0};
        summary = original_summary(&document->original_totals, &history);
    } else {
        summary = summary_from_samples(&parser->layout, &pass->totals, &pass->counts);
    }
    pass->yield.summary = summary;
    secrets_mask_record(summary);
    if (parser->is_document && cJSON_IsArray(json_get(summary, "events"))) {
        cJSON_Delete(pass->yield.events);
        pass->yield.events = cJSON_DetachItemFromObjectCaseSensitive(summary, "events");
    }
    struct unfit_values unfit = parser->fields.unfit;
    uint64_t skipped = pass->torn_line || unfit.count ? parser_count_skipped_lines(parser) : 0;
    if (pass->torn_line) {
        pass->torn_line += skipped;
        summary_add_note(summary, "the recording was torn at line %" PRIu64 ", which is left out",
                         pass->torn_line);
    }
    pass->stops_short = bytes_stop_short(parser->bytes);
    if (pass->stops_short && pass->had_summary && !pass->torn_line && !parser->follows) {
        summary_add_note(summary, "the gzip data lacks its last bytes, and so its checksum");
    }
    if (unfit.count) {
        summary_add_note(summary,
                         "%" PRIu64 " impossible value%s (negative, too large, not a number, or a "
                         "counter that falls) read as unknown, the first on line %" PRIu64,
                         unfit.count, plural(unfit.count), unfit.first_line + skipped);
    }
}

/* A document has a summary from its first flush on. */
static bool is_last_word(const struct parser *parser)
{
    const cJSON *summary = parser->pass.yield.summary;
    return parser->is_list || parser->document.early_summary ||
           (summary && !(parser->is_document && cJSON_IsFalse(json_get(summary, "complete"))));
}

/* Takes back a step. A shared file system can show zeros for data that is still on its way. */
static void pause_at(struct parser *parser, struct position position)
{
    struct scanner *scanner = &parser->scanner;
    struct pass *pass = &parser->pass;
    bool is_early = scanner->state == SCANNER_MALFORMED && scanner->buffer[scanner->at] == '\0';
    pass->is_cut_off = scanner->state != SCANNER_OK;
    pass->is_damaged =
        pass->is_cut_off && !is_early && !scanner_failed_at_tail(scanner, parser->is_document);
    cJSON_Delete(pass->yield.events);
    cJSON_Delete(pass->yield.summary);
    pass->yield.events = pass->yield.summary = NULL;
    pass->yield.ended = false;
    pass->is_paused = true;
    scanner_seek(scanner, position);
}

static int fail(struct parser *parser)
{
    struct scanner failed = parser->scanner;
    uint64_t line = failed.failed_line + parser_count_skipped_lines(parser);
    parser->scanner.state = failed.state;
    parser->scanner.failed_line = line;
    memcpy(parser->scanner.problem, failed.problem, sizeof failed.problem);
    return -EBADMSG;
}

static int step(struct parser *parser)
{
    struct scanner *scanner = &parser->scanner;
    struct pass *pass = &parser->pass;
    if (pass->steps++ % STEPS_PER_PROGRESS == 0 && parser->input) {
        input_show_progress(parser->input, bytes_fraction(parser->bytes));
    }
    if (pass->stacks_from_ns > 0 && !parser->is_document && !parser->is_list) {
        lines_skip_stacks(scanner, pass->stacks_from_ns);
    }
    scanner_peek(scanner);
    struct position before = scanner_tell(scanner);
    bool has_sample = parser->is_document
                          ? document_reader_step(&parser->document, &pass->yield)
                          : lines_step(&parser->fields, parser->is_list, &pass->yield);
    if (scanner->state == SCANNER_OK && !pass->yield.ended) {
        pass->intact = scanner_tell(scanner);
    }
    pass->sample_waits = has_sample && scanner->state == SCANNER_OK && accept_sample(parser);
    if (parser->follows && (scanner->state != SCANNER_OK || pass->yield.ended) &&
        (!is_last_word(parser) || (parser->is_document && scanner->state != SCANNER_OK))) {
        pause_at(parser, before);
        return 0;
    }
    if (scanner->state != SCANNER_OK) {
        uint64_t line = scanner->in_record ? scanner->record.line : scanner->failed_line;
        if (!scanner_failed_at_tail(scanner,
                                    parser->is_document && !parser->document.entries.is_original)) {
            return fail(parser);
        }
        cJSON_Delete(pass->yield.events);
        pass->yield.events = NULL;
        pass->torn_line = line;
        pass->yield.ended = true;
    }
    if (pass->yield.ended) {
        summarize(parser);
    }
    if (pass->yield.ended && !pass->yield.summary) {
        scanner_refuse(scanner, "out of memory");
        return -EBADMSG;
    }
    return 0;
}

int parser_next(struct parser *parser, struct record *record)
{
    struct pass *pass = &parser->pass;
    *record = (struct record){0};
    for (;;) {
        if (take_event(parser)) {
            record->event = pass->event;
            return 1;
        }
        if (pass->sample_waits) {
            pass->sample_waits = false;
            record->sample = &parser->pass.yield.sample;
            return 1;
        }
        if (pass->yield.ended || pass->is_paused) {
            return 0;
        }
        if (step(parser) < 0) {
            return -EBADMSG;
        }
    }
}

void parser_take_back(struct parser *parser, cJSON *events)
{
    cJSON_Delete(parser->pass.yield.events);
    parser->pass.yield.events = events;
    parser->pass.sample_waits = true;
}
