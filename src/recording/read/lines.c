/* JSON Lines. Line ends carry no meaning, since tools that re-save a file move them. */
#include "parser.h"

#include <string.h>

static bool has_type(const cJSON *record, const char *type)
{
    const char *its_type = json_get_text(record, "type");
    return its_type && strcmp(its_type, type) == 0;
}

void lines_open(struct parser *parser)
{
    cJSON *header = scanner_tree(&parser->scanner);
    if (!has_type(header, "header")) {
        scanner_refuse(&parser->scanner, "the first record is not a timem recording's header");
    }
    parser_set_header(parser, header);
}

/* Reads the record as a sample until its type says otherwise. */
static bool read_sample(struct parser *parser)
{
    struct scanner *scanner = &parser->scanner;
    sample_reset(&parser->sample, &parser->layout);
    parser->sample.seq = parser->sample.unix_ns = VALUE_UNKNOWN;
    bool is_sample = false;
    size_t previous = FIELDS_MAX;
    scanner_enter(scanner, '{');
    for (const char *key; (key = scanner_key(scanner));) {
        if (key[0] != 't' || strcmp(key, "type") != 0) {
            fields_read(parser, key, &previous, &parser->sample);
            continue;
        }
        const char *type = scanner_string(scanner);
        is_sample = type && strcmp(type, "sample") == 0;
        if (!is_sample) {
            break;
        }
    }
    return is_sample;
}

static void read_other(struct parser *parser)
{
    struct pass *pass = &parser->pass;
    cJSON *record = scanner_tree(&parser->scanner);
    if (has_type(record, "summary")) {
        cJSON_Delete(pass->summary);
        pass->summary = record;
        return;
    }
    if (has_type(record, "header")) {
        scanner_refuse(&parser->scanner, "a second recording starts here: give each its own file");
    } else if (record && !json_get_text(record, "type")) {
        scanner_refuse(&parser->scanner, "a record has no type");
    }
    pass->events = pass->events ? pass->events : cJSON_CreateArray();
    if (record && !json_append(pass->events, record)) {
        scanner_refuse(&parser->scanner, "out of memory");
    }
}

bool lines_step(struct parser *parser)
{
    struct scanner *scanner = &parser->scanner;
    struct pass *pass = &parser->pass;
    if (parser->is_list ? !scanner_element(scanner) : scanner_peek(scanner) == SCANNER_END) {
        if (scanner_peek(scanner) != SCANNER_END) {
            scanner_malformed(scanner, "the end of the file");
        }
        pass->ended = true;
        return false;
    }
    if (scanner_peek(scanner) != '{') {
        scanner_malformed(scanner, "a record");
        return false;
    }
    scanner_begin_record(scanner);
    uint64_t unfit_values = pass->unfit_values;
    bool is_sample = read_sample(parser);
    if (!is_sample && scanner->state == SCANNER_OK) {
        pass->unfit_values = unfit_values;
        scanner_seek(scanner, scanner->record);
        read_other(parser);
    } else {
        scanner_end_record(scanner);
    }
    if (scanner->state == SCANNER_OK) {
        pass->intact = scanner_tell(scanner);
    }
    return is_sample;
}
