/* JSON's grammar. */
#include "pattern.h"
#include "scanner_buffer.h"
#include "tokens.h"

#include "timem/base/utf8.h"

#include <stdlib.h>
#include <string.h>

int scanner_peek(struct scanner *scanner)
{
    while (scanner->state == SCANNER_OK) {
        unsigned char next = (unsigned char)scanner->buffer[scanner->at];
        if (next > ' ') {
            return next;
        }
        if (next == ' ' || next == '\n' || next == '\r' || next == '\t') {
            scanner->line += next == '\n';
            scanner->at++;
        } else if (scanner->at < scanner->end) {
            return next;
        } else if (!scanner_refill(scanner)) {
            break;
        }
    }
    return SCANNER_END;
}

static bool take(struct scanner *scanner, char token, const char *expected)
{
    if (scanner_peek(scanner) != token) {
        scanner_malformed(scanner, expected);
        return false;
    }
    scanner->at++;
    return true;
}

/* Makes sure that a number or a word lies whole in the buffer. */
static void look_ahead(struct scanner *scanner)
{
    if (scanner->end - scanner->at <= SCANNER_NUMBER_MAX) {
        scanner_refill(scanner);
    }
}

static const char *decode_string(struct scanner *scanner, size_t length, bool escaped)
{
    const char *token = scanner->buffer + scanner->at;
    text_truncate(&scanner->string, 0);
    if (escaped) {
        cJSON *item = cJSON_ParseWithLength(token, length);
        if (!item) {
            scanner_malformed(scanner, "a string with valid escapes");
            return NULL;
        }
        text_add(&scanner->string, item->valuestring);
        cJSON_Delete(item);
    } else {
        text_add_bytes(&scanner->string, token + 1, length - 2);
    }
    if (scanner->string.failed) {
        scanner_refuse(scanner, "out of memory");
        return NULL;
    }
    scanner->at += length;
    return text_string(&scanner->string);
}

static const char *take_string(struct scanner *scanner)
{
    size_t length = 1;
    bool escaped = false;
    for (;;) {
        const char *token = scanner->buffer + scanner->at;
        length = (size_t)(token_plain_end(token + length) - token);
        if (token[length] == '"') {
            return decode_string(scanner, length + 1, escaped);
        }
        bool backslash = token[length] == '\\';
        if (backslash && (unsigned char)token[length + 1] >= ' ') {
            escaped = true;
            length += 2;
        } else if (scanner->at + length + backslash < scanner->end || !scanner_refill(scanner)) {
            scanner->at += length + backslash;
            scanner_malformed(scanner, "a closing quote");
            return NULL;
        }
    }
}

static void take_word(struct scanner *scanner, const char *word)
{
    look_ahead(scanner);
    for (; *word && scanner->buffer[scanner->at] == *word; word++) {
        scanner->at++;
    }
    if (*word) {
        scanner_malformed(scanner, "true, false or null");
    }
}

/* Gives the number's length too; its text ends where the scanner then stands. */
static struct decimal take_number(struct scanner *scanner, size_t *length)
{
    look_ahead(scanner);
    struct decimal number;
    const char *first = scanner->buffer + scanner->at;
    const char *at = first + (*first == '-');
    bool has_digits = token_number(&at, &number);
    *length = (size_t)(at - first);
    scanner->at += *length;
    if (*length > SCANNER_NUMBER_MAX) {
        scanner_refuse(scanner, "a number is longer than the limit of %d characters",
                       SCANNER_NUMBER_MAX);
    } else if (!has_digits) {
        scanner_malformed(scanner, *length ? "a digit" : "a value");
    }
    if (scanner->state != SCANNER_OK || (*first == '-' && number.digits)) {
        number.state = DECIMAL_UNFIT;
    }
    return number;
}

bool decimal_scale(struct decimal number, uint64_t scale, uint64_t *product)
{
    /* A unit's zeros mostly cancel the places, which spares a slow division. */
    for (; number.exponent < 0 && scale >= 10 && scale % 10 == 0; number.exponent++) {
        scale /= 10;
    }
    unsigned __int128 value = (unsigned __int128)number.digits * scale;
    for (; number.exponent > 0 && value && value <= INT64_MAX; number.exponent--) {
        value *= 10;
    }
    if (number.exponent < -38) {
        value = 0;
    } else if (number.exponent < 0) {
        unsigned __int128 tenths = 1;
        while (++number.exponent < 0) {
            tenths *= 10;
        }
        value = value / tenths;
        value = value / 10 + (value % 10 >= 5);
    }
    *product = (uint64_t)value;
    return number.state == DECIMAL_VALID && value <= INT64_MAX;
}

bool scanner_enter(struct scanner *scanner, char bracket)
{
    if (scanner_peek(scanner) != bracket) {
        scanner_skip(scanner);
        return false;
    }
    if (scanner->depth == SCANNER_DEPTH_MAX) {
        scanner_refuse(scanner, "values are nested deeper than the limit of %d", SCANNER_DEPTH_MAX);
        return false;
    }
    scanner->at++;
    scanner->depth++;
    scanner->fresh = true;
    return true;
}

static bool advance(struct scanner *scanner, char closing, const char *expected)
{
    int next = scanner_peek(scanner);
    bool fresh = scanner->fresh;
    scanner->fresh = false;
    if (next == closing) {
        scanner->at++;
        scanner->depth--;
        return false;
    }
    return (fresh && next != SCANNER_END) || take(scanner, ',', expected);
}

bool scanner_element(struct scanner *scanner)
{
    return advance(scanner, ']', "',' or ']'");
}

const char *scanner_key(struct scanner *scanner)
{
    if (!advance(scanner, '}', "',' or '}'")) {
        return NULL;
    }
    if (scanner_peek(scanner) != '"') {
        scanner_malformed(scanner, "a key in quotes");
        return NULL;
    }
    const char *key = take_string(scanner);
    return take(scanner, ':', "':'") ? key : NULL;
}

/* A short cut through an array: passes over whole numbers, each with the comma after it. */
static void skip_whole_numbers(struct scanner *scanner)
{
    for (const char *first = scanner->buffer + scanner->at;;) {
        const char *end = first + (*first == '0');
        while (*first != '0' && is_digit(*end)) {
            end++;
        }
        if (end == first || end - first > SCANNER_NUMBER_MAX || *end != ',') {
            return;
        }
        first = end + 1;
        scanner->at = (size_t)(first - scanner->buffer);
    }
}

void scanner_skip(struct scanner *scanner)
{
    size_t length;
    int next = scanner_peek(scanner);
    uint64_t from = scanner_tell(scanner).offset;
    switch (next) {
    case '{':
        for (scanner_enter(scanner, '{'); scanner_key(scanner);) {
            scanner_skip(scanner);
        }
        break;
    case '[':
        for (scanner_enter(scanner, '['); scanner_element(scanner);) {
            skip_whole_numbers(scanner);
            scanner_skip(scanner);
        }
        break;
    case '"':
        take_string(scanner);
        pattern_note(scanner, from, true);
        break;
    case 't':
        take_word(scanner, "true");
        break;
    case 'f':
        take_word(scanner, "false");
        break;
    case 'n':
        take_word(scanner, "null");
        break;
    case SCANNER_END:
        scanner_malformed(scanner, "a value");
        break;
    default:
        take_number(scanner, &length);
        pattern_note(scanner, from, true);
    }
}

const char *scanner_string(struct scanner *scanner)
{
    if (scanner_peek(scanner) == '"') {
        return take_string(scanner);
    }
    scanner_skip(scanner);
    return NULL;
}

struct decimal scanner_decimal(struct scanner *scanner)
{
    int next = scanner_peek(scanner);
    uint64_t from = scanner_tell(scanner).offset;
    struct decimal number = {.state = next == 'n' ? DECIMAL_NULL : DECIMAL_UNFIT};
    size_t length;
    if (next == '-' || is_digit((char)next)) {
        number = take_number(scanner, &length);
    } else {
        scanner_skip(scanner);
    }
    number.gap = number.state == DECIMAL_UNFIT ? 0 : pattern_note(scanner, from, false);
    return number;
}

static cJSON *take_tree(struct scanner *scanner, size_t *values_left);

/* `key` is the scanner's last string, or NULL in an array. */
static void add_child(struct scanner *scanner, cJSON *parent, const char *key, size_t *values_left)
{
    char *repaired = key && !utf8_is_valid(key) ? utf8_repair(key) : NULL;
    size_t size = repaired ? strlen(repaired) + 1 : scanner->string.length + 1;
    char *name = key ? cJSON_malloc(size) : NULL;
    if (name) {
        memcpy(name, repaired ? repaired : key, size);
    }
    free(repaired);
    cJSON *child = take_tree(scanner, values_left);
    if (child) {
        child->string = name;
    } else {
        cJSON_free(name);
    }
    if ((key && !name) || !cJSON_AddItemToArray(parent, child)) {
        cJSON_Delete(child);
        scanner_refuse(scanner, "out of memory");
    }
}

static cJSON *take_raw_number(struct scanner *scanner)
{
    size_t length;
    take_number(scanner, &length);
    return scanner->state == SCANNER_OK
               ? json_digits(scanner->buffer + scanner->at - length, length)
               : NULL;
}

static cJSON *take_tree(struct scanner *scanner, size_t *values_left)
{
    if ((*values_left)-- == 0) {
        scanner_refuse(scanner, "a record holds more than the limit of %d values",
                       SCANNER_VALUES_MAX);
    }
    int next = scanner_peek(scanner);
    cJSON *tree;
    switch (next) {
    case '{':
        tree = cJSON_CreateObject();
        scanner_enter(scanner, '{');
        for (const char *key; (key = scanner_key(scanner));) {
            if (scanner->unwanted_key && *key == *scanner->unwanted_key &&
                strcmp(key, scanner->unwanted_key) == 0) {
                scanner_skip(scanner);
            } else {
                add_child(scanner, tree, key, values_left);
            }
        }
        return tree;
    case '[':
        tree = cJSON_CreateArray();
        for (scanner_enter(scanner, '['); scanner_element(scanner);) {
            add_child(scanner, tree, NULL, values_left);
        }
        return tree;
    case '"':
        return json_text(take_string(scanner));
    case 't':
    case 'f':
    case 'n':
    case SCANNER_END:
        scanner_skip(scanner);
        return next == 'n' ? cJSON_CreateNull() : cJSON_CreateBool(next == 't');
    default:
        return take_raw_number(scanner);
    }
}

cJSON *scanner_tree(struct scanner *scanner)
{
    bool is_record = !scanner->in_record;
    if (is_record) {
        scanner_begin_record(scanner);
    }
    size_t values_left = SCANNER_VALUES_MAX;
    cJSON *tree = take_tree(scanner, &values_left);
    if (!tree) {
        scanner_refuse(scanner, "out of memory");
    }
    if (is_record) {
        scanner_end_record(scanner);
    }
    if (scanner->state != SCANNER_OK) {
        cJSON_Delete(tree);
        return NULL;
    }
    return tree;
}
