/* The timem layout: one document, whose keys may come in any order. */
#include "parser.h"

#include "timem/base/array.h"

#include <stdlib.h>
#include <string.h>

#define PARTS_MAX 1000000

/* How deep the members of `timemory` lie. */
#define DEPTH_TIMEMORY 2

/* With a header already met the file is ours and has one run, so there is no need to read on. */
static bool find_parts(struct scanner *scanner, struct outline *outline)
{
    bool is_ours = json_get(outline->opening, "header");
    if (!scanner_enter(scanner, '[')) {
        return false;
    }
    while (scanner_element(scanner)) {
        if (outline->part_count == PARTS_MAX) {
            scanner_refuse(scanner, "it holds more than the limit of %d ranks", PARTS_MAX);
        } else if (!ARRAY_RESERVE(outline->parts, outline->capacity, outline->part_count + 1)) {
            scanner_refuse(scanner, "out of memory");
        } else if (scanner_peek(scanner) != '{') {
            scanner_malformed(scanner, "the object of a run");
        } else {
            outline->parts[outline->part_count++] = scanner_tell(scanner);
        }
        if (is_ours) {
            return true;
        }
        scanner_skip(scanner);
    }
    return false;
}

void document_outline(struct parser *parser, struct outline *outline)
{
    static const char *const kept[] = {"header", "summary", "command_line", "config", NULL};
    struct scanner *scanner = &parser->scanner;
    outline->opening = cJSON_CreateObject();
    bool inside = scanner_enter(scanner, '{');
    for (const char *key; inside && (key = scanner_key(scanner));) {
        const char *const *name = kept;
        while (*name && strcmp(*name, key) != 0) {
            name++;
        }
        if (*name) {
            json_set(outline->opening, *name, scanner_tree(scanner));
        } else if (strcmp(key, "timem") != 0) {
            scanner_skip(scanner);
        } else if (find_parts(scanner, outline)) {
            return;
        }
    }
    if (outline->part_count == 0) {
        parser->is_foreign = scanner->state == SCANNER_OK && !json_get(outline->opening, "header");
        scanner_refuse(scanner, "not a timem recording: \"timemory\" holds no run under \"timem\"");
    } else if (scanner->state == SCANNER_MALFORMED) {
        /* Reading the last run meets the failure again, and can then judge it. */
        scanner_seek(scanner, outline->parts[0]);
    }
}

static void enter_history(struct parser *parser, struct position part)
{
    struct scanner *scanner = &parser->scanner;
    scanner_seek(scanner, part);
    scanner_enter(scanner, '{');
    parser->has_history = false;
    for (const char *key; !parser->has_history && (key = scanner_key(scanner));) {
        if (strcmp(key, "history") == 0) {
            parser->has_history = scanner_enter(scanner, '[');
        } else {
            scanner_skip(scanner);
        }
    }
}

/* The original has no header: what a run holds shows in its totals and first entry. */
static cJSON *survey_original(struct parser *parser, const struct outline *outline, size_t part)
{
    struct scanner *scanner = &parser->scanner;
    scanner_seek(scanner, outline->parts[part]);
    entry_read(parser, &parser->original_totals);

    struct entry first = {.sample.unix_ns = VALUE_UNKNOWN};
    enter_history(parser, outline->parts[part]);
    if (parser->has_history && scanner_element(scanner)) {
        entry_read(parser, &first);
    }
    cJSON *header = original_header(outline, part, &parser->original_totals, &first);
    free(first.counters_repr);
    return header;
}

void document_open(struct parser *parser, const struct outline *outline, size_t part)
{
    if (part >= outline->part_count) {
        scanner_refuse(&parser->scanner, "it holds no run number %zu", part);
    }
    if (parser->scanner.state != SCANNER_OK) {
        return;
    }
    const cJSON *header = json_get(outline->opening, "header");
    const cJSON *summary = json_get(outline->opening, "summary");
    parser->is_original = !header;
    parser->is_last_part = part + 1 == outline->part_count;
    parser->early_summary = cJSON_IsObject(summary) ? cJSON_Duplicate(summary, true) : NULL;
    cJSON *own = header ? cJSON_Duplicate(header, true) : survey_original(parser, outline, part);
    enter_history(parser, outline->parts[part]);
    parser_set_header(parser, own);
}

static void read_members(struct parser *parser)
{
    struct scanner *scanner = &parser->scanner;
    for (const char *key; (key = scanner_key(scanner));) {
        if (scanner->depth == DEPTH_TIMEMORY && strcmp(key, "summary") == 0 &&
            scanner_peek(scanner) == '{') {
            cJSON_Delete(parser->pass.summary);
            parser->pass.summary = scanner_tree(scanner);
        } else {
            scanner_skip(scanner);
        }
    }
}

static void read_rest(struct parser *parser)
{
    struct scanner *scanner = &parser->scanner;
    if (parser->has_history) {
        read_members(parser);
    }
    if (!parser->is_last_part) {
        return;
    }
    if (scanner_element(scanner) && scanner_peek(scanner) == '{') {
        scanner_refuse(scanner, "a second run follows under one header: give each its own file");
    }
    read_members(parser);
    read_members(parser);
    if (scanner_peek(scanner) != SCANNER_END) {
        scanner_malformed(scanner, "the end of the file");
    }
}

bool document_step(struct parser *parser)
{
    struct scanner *scanner = &parser->scanner;
    if (!parser->has_history || !scanner_element(scanner)) {
        read_rest(parser);
        parser->pass.ended = true;
        return false;
    }
    struct entry entry;
    scanner_begin_record(scanner);
    entry_read(parser, &entry);
    free(entry.counters_repr);
    /* A flush that is cut off can splice half an entry to the totals of the flush before. */
    bool on_own_line = scanner->line > 1 && scanner->line == scanner->record.line;
    if (!parser->is_original && !(on_own_line ? entry.has_events : entry.has_extra)) {
        scanner_malformed(scanner, "a history entry with a whole \"extra\"");
    }
    scanner_end_record(scanner);
    if (scanner->state != SCANNER_OK) {
        return false;
    }
    sample_copy(&parser->sample, &entry.sample, &parser->layout);
    parser->pass.intact = scanner_tell(scanner);
    if (parser->is_original) {
        original_mend_sample(parser);
    }
    return true;
}
