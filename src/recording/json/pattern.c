#include "pattern.h"

#include "scanner_buffer.h"
#include "tokens.h"

#include "timem/base/array.h"

#include <stdlib.h>

/* Values past this count stay part of the text. */
#define GAPS_MAX 4096

#define NO_PLACE UINT16_MAX

struct gap {
    uint64_t scale;  /* 0 if the value is skipped */
    uint32_t offset; /* in the text */
    uint32_t length;
    uint16_t place; /* the offset in a sample */
    enum {
        GAP_CLOSED, /* what was read here shaped the reading, as a unit does */
        GAP_NUMBER,
        GAP_STRING
    } kind;
};

struct gaps {
    struct gap *items;
    size_t count;
    size_t capacity;
};

struct pattern {
    struct text text;
    struct gaps gaps;
    uint64_t lines;
    enum trigger trigger;

    const struct sample *sample; /* being read, while gaps are noted */
    struct gaps noted;
};

struct match {
    uint64_t offset;
    size_t length;
    uint64_t lines;
};

void pattern_free(struct pattern **pattern)
{
    if (*pattern) {
        text_free(&(*pattern)->text);
        free((*pattern)->gaps.items);
        free((*pattern)->noted.items);
        free(*pattern);
    }
    *pattern = NULL;
}

static const char *record_text(const struct scanner *scanner)
{
    return scanner->buffer + (scanner->record.offset - scanner->buffer_offset);
}

uint16_t pattern_note(struct scanner *scanner, uint64_t from, bool is_skipped)
{
    struct pattern *pattern = scanner->pattern;
    struct gaps *noted = pattern && pattern->sample ? &pattern->noted : NULL;
    if (!noted || scanner->state != SCANNER_OK || noted->count == GAPS_MAX ||
        !ARRAY_RESERVE(noted->items, noted->capacity, noted->count + 1)) {
        return 0;
    }
    uint64_t offset = from - scanner->record.offset;
    noted->items[noted->count++] = (struct gap){
        .offset = (uint32_t)offset,
        .length = (uint32_t)(scanner_tell(scanner).offset - from),
        .place = NO_PLACE,
        .kind = !is_skipped                           ? GAP_CLOSED
                : record_text(scanner)[offset] == '"' ? GAP_STRING
                                                      : GAP_NUMBER,
    };
    return (uint16_t)noted->count;
}

void pattern_bind(struct scanner *scanner, uint16_t gap, const uint64_t *place, uint64_t scale)
{
    struct pattern *pattern = scanner->pattern;
    if (!pattern || !pattern->sample) {
        return;
    }
    if (gap == 0 || scale == 0) {
        pattern->sample = NULL;
        return;
    }
    uintptr_t offset = (uintptr_t)place - (uintptr_t)pattern->sample;
    struct gap *bound = &pattern->noted.items[gap - 1];
    bound->kind = GAP_NUMBER;
    bound->scale = scale;
    bound->place = offset < sizeof *pattern->sample ? (uint16_t)offset : NO_PLACE;
}

void pattern_learn(struct scanner *scanner, bool is_plain)
{
    struct pattern *pattern = scanner->pattern;
    if (!pattern) {
        return;
    }
    struct gaps *gaps = &pattern->gaps;
    if (pattern->sample && is_plain && scanner->state == SCANNER_OK &&
        ARRAY_RESERVE(gaps->items, gaps->capacity, pattern->noted.count)) {
        gaps->count = 0;
        for (size_t i = 0; i < pattern->noted.count; i++) {
            gaps->items[gaps->count] = pattern->noted.items[i];
            gaps->count += pattern->noted.items[i].kind != GAP_CLOSED;
        }
        text_truncate(&pattern->text, 0);
        text_add_bytes(&pattern->text, record_text(scanner),
                       scanner_tell(scanner).offset - scanner->record.offset);
        pattern->lines = scanner->line - scanner->record.line;
        pattern->trigger = pattern->sample->trigger;
    }
    pattern->sample = NULL;
}

/* Keys are short, and a call of memcmp would cost more than comparing their two ends. */
static inline bool is_same(const char *a, const char *b, size_t length)
{
    if (length < 8 || length > 32) {
        return memcmp(a, b, length) == 0;
    }
    return length <= 16 ? !memcmp(a, b, 8) && !memcmp(a + length - 8, b + length - 8, 8)
                        : !memcmp(a, b, 16) && !memcmp(a + length - 16, b + length - 16, 16);
}

/* These give the end of what they took, or NULL. */
static inline const char *take_text(const char *at, const char *end, const char *text,
                                    size_t length)
{
    return (size_t)(end - at) >= length && is_same(at, text, length) ? at + length : NULL;
}

/* Line ends part the counters in a `repr`. */
static const char *take_string(const char *at)
{
    if (*at != '"') {
        return NULL;
    }
    for (at = token_plain_end(at + 1); at[0] == '\\' && at[1] == 'n';) {
        at = token_plain_end(at + 2);
    }
    return *at == '"' ? at + 1 : NULL;
}

static const char *take_number(const char *at, const char *end, const struct gap *gap,
                               struct sample *sample)
{
    uint64_t value = VALUE_UNKNOWN;
    const char *first = at;
    struct decimal number;
    if (*at == 'n') {
        at = take_text(at, end, "null", 4);
    } else if (token_number(&at, &number) && at - first <= SCANNER_NUMBER_MAX) {
        bool is_plain = gap->scale == 1 && number.exponent == 0 && number.digits <= INT64_MAX;
        value = number.digits;
        if (!is_plain && gap->scale && !decimal_scale(number, gap->scale, &value)) {
            return NULL;
        }
    } else {
        return NULL;
    }
    if (gap->place != NO_PLACE) {
        memcpy((char *)sample + gap->place, &value, sizeof value);
    }
    return at;
}

static const char *take_sample(const struct pattern *pattern, const char *at, const char *end,
                               struct sample *sample)
{
    if (pattern->text.length == 0) {
        return NULL;
    }
    const char *text = pattern->text.data;
    size_t done = 0;
    for (const struct gap *gap = pattern->gaps.items, *last = gap + pattern->gaps.count; gap < last;
         gap++) {
        at = take_text(at, end, text + done, gap->offset - done);
        at = !at                       ? NULL
             : gap->kind == GAP_STRING ? take_string(at)
                                       : take_number(at, end, gap, sample);
        if (!at) {
            return NULL;
        }
        done = gap->offset + gap->length;
    }
    sample->trigger = pattern->trigger;
    return take_text(at, end, text + done, pattern->text.length - done);
}

void pattern_match_lines(const struct pattern *pattern, const char *text, size_t size,
                         uint64_t offset, struct sample *sample, struct matches *matches)
{
    const char *end = text + size;
    for (const char *at = text; (at = memchr(at, '\n', (size_t)(end - at)));) {
        at += 1 + (at[1] == ',');
        const char *after = take_sample(pattern, at, end, sample);
        if (after) {
            struct match match = {offset + (size_t)(at - text), (size_t)(after - at),
                                  pattern->lines};
            text_add_bytes(&matches->found, (const char *)&match, sizeof match);
            text_add_bytes(&matches->found, (const char *)sample, matches->sample_size);
            at = after;
        }
    }
}

static bool find_match(struct scanner *scanner, struct match *wanted, struct sample *sample)
{
    struct matches *matches = scanner->matches;
    size_t size = matches ? sizeof *wanted + matches->sample_size : 0;
    for (; matches && matches->used + size <= matches->found.length; matches->used += size) {
        struct match match;
        const char *stored = matches->found.data + matches->used;
        memcpy(&match, stored, sizeof match);
        if (match.offset > wanted->offset) {
            break;
        }
        if (match.offset == wanted->offset && match.length <= scanner->end - scanner->at) {
            *wanted = match;
            memcpy(sample, stored + sizeof match, matches->sample_size);
            return true;
        }
    }
    return false;
}

static bool make_match(struct scanner *scanner, struct match *match, struct sample *sample)
{
    struct pattern *pattern = scanner->pattern ? scanner->pattern : calloc(1, sizeof *pattern);
    scanner->pattern = pattern;
    if (!pattern) {
        return false;
    }
    if (scanner->end - scanner->at < 2 * pattern->text.length && !scanner->is_drained) {
        scanner_refill(scanner);
    }
    const char *at = scanner->buffer + scanner->at;
    const char *after = take_sample(pattern, at, scanner->buffer + scanner->end, sample);
    *match = (struct match){.length = after ? (size_t)(after - at) : 0, .lines = pattern->lines};
    pattern->sample = after ? NULL : sample;
    pattern->noted.count = 0;
    return after != NULL;
}

bool pattern_match(struct scanner *scanner, struct sample *sample)
{
    struct match match = {.offset = scanner->record.offset};
    if (scanner->state != SCANNER_OK ||
        !(find_match(scanner, &match, sample) || make_match(scanner, &match, sample))) {
        return false;
    }
    scanner->at += match.length;
    scanner->line += match.lines;
    scanner->fresh = false;
    return true;
}
