#include "document_reader.h"

#include "timem/base/array.h"

#include <stdlib.h>
#include <string.h>

#define PARTS_MAX 1000000

/* How deep the members of `timemory` lie. */
#define DEPTH_TIMEMORY 2

/* With a header already met the file is ours and has one run, so there is no need to read on. */
static bool find_parts(struct scanner *scanner, struct document_index *index)
{
    bool is_ours = json_get(index->opening, "header");
    if (!scanner_enter(scanner, '[')) {
        return false;
    }
    while (scanner_element(scanner)) {
        if (index->part_count == PARTS_MAX) {
            scanner_refuse(scanner, "it holds more than the limit of %d ranks", PARTS_MAX);
        } else if (!ARRAY_RESERVE(index->parts, index->capacity, index->part_count + 1)) {
            scanner_refuse(scanner, "out of memory");
        } else if (scanner_peek(scanner) != '{') {
            scanner_malformed(scanner, "the object of a run");
        } else {
            index->parts[index->part_count++] = scanner_tell(scanner);
        }
        if (is_ours) {
            return true;
        }
        scanner_skip(scanner);
    }
    return false;
}

bool document_index_read(struct document_index *index, struct scanner *scanner)
{
    static const char *const kept[] = {"header", "summary", "command_line", "config"};
    index->opening = cJSON_CreateObject();
    bool inside = scanner_enter(scanner, '{');
    for (const char *key; inside && (key = scanner_key(scanner));) {
        size_t place = TEXT_FIND(key, kept, SIZE_MAX);
        if (place != SIZE_MAX) {
            json_set(index->opening, kept[place], scanner_tree(scanner));
        } else if (strcmp(key, "timem") != 0) {
            scanner_skip(scanner);
        } else if (find_parts(scanner, index)) {
            return true;
        }
    }
    bool is_foreign = index->part_count == 0 && scanner->state == SCANNER_OK &&
                      !json_get(index->opening, "header");
    if (index->part_count == 0) {
        scanner_refuse(scanner, "not a timem recording: \"timemory\" holds no run under \"timem\"");
    } else if (scanner->state == SCANNER_MALFORMED) {
        /* Reading the last run meets the failure again, and can then judge it. */
        scanner_seek(scanner, index->parts[0]);
    }
    return !is_foreign;
}

void document_index_free(struct document_index *index)
{
    cJSON_Delete(index->opening);
    free(index->parts);
    *index = (struct document_index){0};
}

static void enter_history(struct document_reader *reader, struct position part)
{
    struct scanner *scanner = reader->entries.fields->scanner;
    scanner_seek(scanner, part);
    scanner_enter(scanner, '{');
    reader->has_history = false;
    for (const char *key; !reader->has_history && (key = scanner_key(scanner));) {
        if (strcmp(key, "history") == 0) {
            reader->has_history = scanner_enter(scanner, '[');
        } else {
            scanner_skip(scanner);
        }
    }
}

/* The original has no header: what a run holds shows in its totals and first entry. */
static cJSON *survey_original(struct document_reader *reader, const struct document_index *index,
                              size_t part)
{
    struct scanner *scanner = reader->entries.fields->scanner;
    scanner_seek(scanner, index->parts[part]);
    entry_read(&reader->entries, &reader->original_totals);

    struct entry first = {.sample.unix_ns = VALUE_UNKNOWN};
    enter_history(reader, index->parts[part]);
    if (reader->has_history && scanner_element(scanner)) {
        entry_read(&reader->entries, &first);
    }
    cJSON *header =
        original_header(index->opening, part, index->part_count, &reader->original_totals, &first);
    free(first.counters_repr);
    reader->original_period_ns = original_period_ns(header);
    return header;
}

cJSON *document_reader_open(struct document_reader *reader, const struct document_index *index,
                            size_t part)
{
    struct scanner *scanner = reader->entries.fields->scanner;
    if (part >= index->part_count) {
        scanner_refuse(scanner, "it holds no run number %zu", part);
    }
    if (scanner->state != SCANNER_OK) {
        return NULL;
    }
    const cJSON *header = json_get(index->opening, "header");
    const cJSON *summary = json_get(index->opening, "summary");
    reader->entries.is_original = !header;
    reader->is_last_part = part + 1 == index->part_count;
    reader->early_summary = cJSON_IsObject(summary) ? cJSON_Duplicate(summary, true) : NULL;
    cJSON *own = header ? cJSON_Duplicate(header, true) : survey_original(reader, index, part);
    enter_history(reader, index->parts[part]);
    return own;
}

void document_reader_close(struct document_reader *reader)
{
    cJSON_Delete(reader->early_summary);
    free(reader->original_totals.counters_repr);
}

static void read_members(struct scanner *scanner, struct yield *yield)
{
    for (const char *key; (key = scanner_key(scanner));) {
        if (scanner->depth == DEPTH_TIMEMORY && strcmp(key, "summary") == 0 &&
            scanner_peek(scanner) == '{') {
            cJSON_Delete(yield->summary);
            yield->summary = scanner_tree(scanner);
        } else {
            scanner_skip(scanner);
        }
    }
}

static void read_rest(struct document_reader *reader, struct yield *yield)
{
    struct scanner *scanner = reader->entries.fields->scanner;
    if (reader->has_history) {
        read_members(scanner, yield);
    }
    if (!reader->is_last_part) {
        return;
    }
    if (scanner_element(scanner) && scanner_peek(scanner) == '{') {
        scanner_refuse(scanner, "a second run follows under one header: give each its own file");
    }
    read_members(scanner, yield);
    read_members(scanner, yield);
    if (scanner_peek(scanner) != SCANNER_END) {
        scanner_malformed(scanner, "the end of the file");
    }
}

static void read_entry(struct document_reader *reader, struct entry *entry, struct yield *yield)
{
    struct scanner *scanner = reader->entries.fields->scanner;
    struct entry_reader before = reader->entries;
    entry_read(&reader->entries, entry);
    /* An entry that matches the pattern must be in the units last met. */
    if (memcmp(before.scales, reader->entries.scales, sizeof before.scales) != 0) {
        pattern_free(&scanner->pattern);
    }
    free(entry->counters_repr);
    cJSON_Delete(yield->events);
    yield->events = entry->events;
    /* A flush that is cut off can splice half an entry to the totals of the flush before. */
    bool on_own_line = scanner->line > 1 && scanner->line == scanner->record.line;
    if (!reader->entries.is_original && !(on_own_line ? entry->has_events : entry->has_extra)) {
        scanner_malformed(scanner, "a history entry with a whole \"extra\"");
    }
    pattern_learn(scanner, reader->entries.is_original ||
                               (entry->has_extra && entry->events && !entry->events->child));
}

bool document_reader_step(struct document_reader *reader, struct yield *yield)
{
    struct scanner *scanner = reader->entries.fields->scanner;
    if (!reader->has_history || !scanner_element(scanner)) {
        read_rest(reader, yield);
        yield->ended = true;
        return false;
    }
    struct entry entry;
    scanner_begin_record(scanner);
    fields_reset(reader->entries.fields, &entry.sample);
    if (!pattern_match(scanner, &entry.sample)) {
        read_entry(reader, &entry, yield);
    }
    scanner_end_record(scanner);
    if (scanner->state != SCANNER_OK) {
        return false;
    }
    sample_copy(&yield->sample, &entry.sample, reader->entries.fields->layout);
    if (reader->entries.is_original) {
        original_mend_sample(&yield->sample);
        yield->sample.period_ns = reader->original_period_ns;
    }
    return true;
}
