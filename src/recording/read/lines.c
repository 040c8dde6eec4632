#include "lines.h"

#include "timem/base/number.h"

#include <string.h>

static bool has_type(const cJSON *record, const char *type)
{
    const char *its_type = json_get_text(record, "type");
    return its_type && strcmp(its_type, type) == 0;
}

cJSON *lines_read_header(struct scanner *scanner)
{
    cJSON *header = scanner_tree(scanner);
    if (!has_type(header, "header")) {
        scanner_refuse(scanner, "the first record is not a timem recording's header");
    }
    return header;
}

/* Reads the record as a sample until its type says otherwise. */
static bool read_sample(struct fields *fields, struct sample *sample)
{
    struct scanner *scanner = fields->scanner;
    fields_reset(fields, sample);
    if (pattern_match(scanner, sample)) {
        return true;
    }
    fields_reset(fields, sample);
    bool is_sample = false;
    size_t previous = FIELDS_MAX;
    scanner_enter(scanner, '{');
    for (const char *key; (key = scanner_key(scanner));) {
        if (key[0] != 't' || strcmp(key, "type") != 0) {
            fields_read(fields, key, &previous, sample);
            continue;
        }
        const char *type = scanner_string(scanner);
        is_sample = type && strcmp(type, "sample") == 0;
        if (!is_sample) {
            break;
        }
    }
    pattern_learn(scanner, is_sample);
    return is_sample;
}

static void read_other(struct scanner *scanner, struct yield *yield)
{
    cJSON *record = scanner_tree(scanner);
    if (has_type(record, "summary")) {
        cJSON_Delete(yield->summary);
        yield->summary = record;
        return;
    }
    if (has_type(record, "header")) {
        scanner_refuse(scanner, "a second recording starts here: give each its own file");
    } else if (record && !json_get_text(record, "type")) {
        scanner_refuse(scanner, "a record has no type");
    }
    yield->events = yield->events ? yield->events : cJSON_CreateArray();
    if (record && !json_append(yield->events, record)) {
        scanner_refuse(scanner, "out of memory");
    }
}

void lines_skip_stacks(struct scanner *scanner, uint64_t t_ns)
{
    static const char start[] = "{\"type\":\"stack\",\"t_ns\":";
    while (scanner_peek(scanner) == '{' &&
           strncmp(scanner->buffer + scanner->at, start, strlen(start)) == 0) {
        const char *at = scanner->buffer + scanner->at + strlen(start);
        uint64_t its_ns;
        if (!number_scan_u64(&at, &its_ns) || *at != ',' || its_ns >= t_ns ||
            strncmp(at + strcspn(at, "{}\n"), "}\n", 2) != 0) {
            return;
        }
        scanner_skip_line(scanner);
    }
}

bool lines_step(struct fields *fields, bool is_list, struct yield *yield)
{
    struct scanner *scanner = fields->scanner;
    if (is_list ? !scanner_element(scanner) : scanner_peek(scanner) == SCANNER_END) {
        if (scanner_peek(scanner) != SCANNER_END) {
            scanner_malformed(scanner, "the end of the file");
        }
        yield->ended = true;
        return false;
    }
    if (scanner_peek(scanner) != '{') {
        scanner_malformed(scanner, "a record");
        return false;
    }
    scanner_begin_record(scanner);
    struct unfit_values unfit = fields->unfit;
    bool is_sample = read_sample(fields, &yield->sample);
    if (!is_sample && scanner->state == SCANNER_OK) {
        fields->unfit = unfit;
        scanner_seek(scanner, scanner->record);
        read_other(scanner, yield);
    } else {
        scanner_end_record(scanner);
    }
    return is_sample;
}
