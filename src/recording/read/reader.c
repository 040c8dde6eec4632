#include "ahead.h"
#include "input_file.h"
#include "tail.h"
#include "window.h"

#include "timem/base/fd.h"
#include "timem/base/pool.h"
#include "timem/base/progress.h"
#include "timem/recording/load.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define FILES_NOTED_MAX 10

struct reader {
    struct input input;
    struct parser parser;
    bool narrowed;
    struct narrowing narrowing;
    cJSON *window_summary;

    bool ended;
};

bool record_is(const struct record *record, const char *type)
{
    const char *its_type = json_get_text(record->event, "type");
    return its_type && strcmp(its_type, type) == 0;
}

const char *record_mark(const struct record *record)
{
    return record_is(record, "mark") ? json_get_text(record->event, "text") : NULL;
}

void record_fold(const struct record *record, struct fold *fold)
{
    if (fold && record->sample) {
        fold_add_sample(fold, record->sample);
    } else if (fold) {
        fold_add_event(fold, record->event);
    }
}

static int report_failure(const struct reader *reader, int status)
{
    const struct scanner *scanner = &reader->parser.scanner;
    const char *name = input_name(&reader->input);
    if (status == -ENOMSG || bytes_problem(scanner->bytes)) {
        log_error("%s: %s", name, scanner->problem);
    } else {
        log_error("%s: line %" PRIu64 ": %s", name, scanner->failed_line, scanner->problem);
    }
    return status;
}

static int narrow(struct reader *reader, const struct window *window)
{
    struct text problem = {0};
    reader->narrowed = true;
    int status = narrowing_prepare(&reader->narrowing, &reader->parser, window, &problem);
    if (status == -EINVAL) {
        log_error("%s: %s", input_name(&reader->input), text_string(&problem));
    } else if (status < 0) {
        report_failure(reader, status);
    } else if (reader->narrowing.interval.base.values[METRIC_T_NS] > 0) {
        json_set(json_object_at(reader->parser.header, "window"), "from_ns",
                 json_u64(reader->narrowing.interval.base.values[METRIC_T_NS]));
    }
    text_free(&problem);
    return status;
}

int reader_open(const struct input *input, const struct window *window, struct reader **reader)
{
    struct bytes *bytes;
    *reader = NULL;
    int status = input_open_bytes(input, &bytes);
    if (status < 0) {
        return status;
    }
    struct reader *opened = calloc(1, sizeof *opened);
    if (!opened) {
        log_error("out of memory");
        bytes_close(bytes);
        return -ENOMEM;
    }
    opened->input = *input;
    struct document_index own = {0};
    bool is_indexed = input->file && input->file->document_index.part_count > 0;
    status = parser_open(&opened->parser, bytes, is_indexed ? &input->file->document_index : &own,
                         input->part);
    document_index_free(&own);
    opened->parser.input = &opened->input;
    if (status < 0) {
        report_failure(opened, status);
    } else if (window && (window->from || window->to)) {
        status = narrow(opened, window);
    }
    if (status < 0) {
        reader_close(opened);
        return status;
    }
    *reader = opened;
    return 0;
}

void reader_close(struct reader *reader)
{
    if (reader) {
        parser_close(&reader->parser);
        cJSON_Delete(reader->window_summary);
        free(reader);
    }
}

cJSON *reader_close_for_header(struct reader *reader)
{
    cJSON *header = reader->parser.header;
    reader->parser.header = NULL;
    reader_close(reader);
    return header;
}

const cJSON *reader_header(const struct reader *reader)
{
    return reader->parser.header;
}

const struct layout *reader_layout(const struct reader *reader)
{
    return &reader->parser.layout;
}

uint64_t reader_origin_ns(const struct reader *reader)
{
    return header_origin_ns(reader->parser.header);
}

const cJSON *reader_summary(const struct reader *reader)
{
    return reader->narrowed ? reader->window_summary : reader->parser.pass.yield.summary;
}

/* Once a file, however many passes a command makes. */
static void warn_of_notes(const struct reader *reader)
{
    struct input_file *file = reader->input.file;
    const cJSON *notes = json_get(json_get(reader_summary(reader), "quality"), "notes");
    if (!notes || !file || file->set->shows_notes_itself) {
        return;
    }
    pool_wait_turn();
    if (file->noted) {
        return;
    }
    file->noted = true;
    if (file->set->files_noted++ > FILES_NOTED_MAX) {
        return;
    }
    if (file->set->files_noted > FILES_NOTED_MAX) {
        log_warning("more files have flaws; `timem-report summary FILE` names those of one");
        return;
    }
    for (const cJSON *note = notes->child; note; note = note->next) {
        log_warning("%s: %s", input_name(&reader->input),
                    cJSON_IsString(note) ? note->valuestring : "");
    }
}

static int finish(struct reader *reader)
{
    reader->ended = true;
    if (reader->narrowed) {
        reader->window_summary = narrowing_summary(&reader->narrowing, &reader->parser);
    }
    const struct input_file *file = reader->input.file;
    if (file && file->index + 1 == file->set->file_count && pool_has_turn()) {
        progress_clear();
    }
    if (!reader_summary(reader)) {
        log_error("out of memory");
        return -ENOMEM;
    }
    warn_of_notes(reader);
    return 0;
}

static bool is_wanted(struct reader *reader, struct record *record)
{
    return !reader->narrowed || narrowing_pass(&reader->narrowing, &reader->parser.layout, record);
}

int reader_next(struct reader *reader, struct record *record)
{
    while (!reader->ended) {
        int status = parser_next(&reader->parser, record);
        if (status <= 0) {
            return status < 0 ? report_failure(reader, status) : finish(reader);
        }
        if (is_wanted(reader, record)) {
            return 1;
        }
    }
    return 0;
}

struct delivery {
    struct reader *reader;
    record_taker *take;
    void *context;
    int status;
};

static bool deliver_record(void *context)
{
    struct delivery *delivery = context;
    struct record record;
    delivery->status = parser_next(&delivery->reader->parser, &record);
    return delivery->status > 0 &&
           (!is_wanted(delivery->reader, &record) || delivery->take(delivery->context, &record));
}

int reader_each(struct reader *reader, record_taker *take, void *context)
{
    struct delivery delivery = {reader, take, context, 0};
    parser_read_ahead(&reader->parser, deliver_record, &delivery);
    return delivery.status > 0   ? 1
           : delivery.status < 0 ? report_failure(reader, delivery.status)
                                 : finish(reader);
}

static bool take_into_fold(void *fold, const struct record *record)
{
    record_fold(record, fold);
    return true;
}

void reader_skip_outline(struct reader *reader)
{
    reader->parser.scanner.unwanted_key = "outline";
}

cJSON *reader_fold(struct reader *reader, enum fold_detail detail)
{
    struct parser *parser = &reader->parser;
    bool is_stored = !reader->narrowed && parser_skip_history(parser);
    const cJSON *stored = parser->pass.yield.summary;
    /* The tables that a full disk took from the summary can be made again from the events. */
    if (is_stored && (!fold_is_stored(stored, detail) || json_get(stored, "omitted"))) {
        parser_rewind(parser);
        is_stored = false;
    }
    struct fold *fold = is_stored          ? NULL
                        : reader->narrowed ? fold_create(parser->header, &parser->layout)
                                           : parser_resume(parser, 0);
    int status = reader_each(reader, take_into_fold, fold);
    cJSON **own = reader->narrowed ? &reader->window_summary : &parser->pass.yield.summary;
    cJSON *summary = status == 0 ? *own : NULL;
    *own = summary ? NULL : *own;
    if (status == 0 && !(summary && (is_stored || (fold && fold_summarize(fold, summary))))) {
        log_error("out of memory");
        cJSON_Delete(summary);
        summary = NULL;
    }
    fold_destroy(fold);
    return summary;
}

struct reader_extent reader_extent(const struct reader *reader)
{
    const struct parser *parser = &reader->parser;
    return (struct reader_extent){
        .shape = parser->is_document ? SHAPE_DOCUMENT
                 : parser->is_list   ? SHAPE_LIST
                                     : SHAPE_LINES,
        .is_packed = bytes_are_packed(parser->bytes),
        .stops_short = parser->pass.stops_short,
        .is_growing = bytes_have_changed(parser->bytes),
        .is_original = parser->document.entries.is_original,
        .has_summary = parser->pass.had_summary,
        .has_history = parser->document.has_history,
        .samples = parser->pass.counts.samples,
        .time_scale = parser->document.entries.scales[UNIT_NS],
        .memory_scale = parser->document.entries.scales[UNIT_BYTES],
        .torn_line = parser->pass.torn_line,
        .intact_size = parser->pass.intact.offset,
    };
}

int reader_copy(struct reader *reader, uint64_t size, FILE *out)
{
    struct bytes *bytes = reader->parser.bytes;
    char chunk[65536];
    ssize_t count = bytes_seek(bytes, 0) ? 1 : -1;
    for (; size > 0 && count > 0; size -= (uint64_t)count) {
        count = bytes_read(bytes, chunk, size < sizeof chunk ? size : sizeof chunk);
        fwrite(chunk, 1, count > 0 ? (size_t)count : 0, out);
    }
    if (count < 0) {
        log_error("cannot read %s: %s", input_name(&reader->input), bytes_problem(bytes));
        return -EIO;
    }
    return 0;
}
