/* The scanner's place in the stream, and its failures. */
#include "scanner_buffer.h"

#include "pattern.h"

#include "timem/base/number.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Small at first, since often only the header is wanted. */
#define FIRST_CAPACITY 8192
#define STEADY_CAPACITY 131072
#define RECORD_SIZE_MAX ((size_t)SCANNER_RECORD_MIB_MAX << 20)

/* The last line of a .json file that was cut off holds the rest of the flush before. */
#define TORN_LINE_MAX (1 << 20)

void scanner_init(struct scanner *scanner, struct bytes *bytes)
{
    *scanner = (struct scanner){.bytes = bytes, .line = 1};
    if (scanner_refill(scanner) && strncmp(scanner->buffer, "\xef\xbb\xbf", 3) == 0) {
        scanner->at = 3;
    }
}

void scanner_free(struct scanner *scanner)
{
    free(scanner->buffer);
    text_free(&scanner->string);
    pattern_free(&scanner->pattern);
}

void scanner_refuse(struct scanner *scanner, const char *format, ...)
{
    if (scanner->state == SCANNER_OK) {
        scanner->state = SCANNER_REFUSED;
        scanner->failed_line = scanner->line;
        va_list values;
        va_start(values, format);
        vsnprintf(scanner->problem, sizeof scanner->problem, format, values);
        va_end(values);
    }
}

void scanner_malformed(struct scanner *scanner, const char *expected)
{
    if (scanner->state != SCANNER_OK) {
        return;
    }
    unsigned char found = (unsigned char)scanner->buffer[scanner->at];
    if (scanner->at == scanner->end) {
        scanner_refuse(scanner, "expected %s, found the end of the file", expected);
    } else if (found == '\n' || found == '\r') {
        scanner_refuse(scanner, "expected %s, found the end of the line", expected);
    } else if (found < ' ' || found > '~') {
        scanner_refuse(scanner, "expected %s, found the byte 0x%02x", expected, found);
    } else {
        scanner_refuse(scanner, "expected %s, found '%c'", expected, found);
    }
    scanner->state = SCANNER_MALFORMED;
}

static void refuse_size(struct scanner *scanner)
{
    scanner_refuse(scanner, "a record is larger than the limit of %d MiB", SCANNER_RECORD_MIB_MAX);
}

static bool make_room(struct scanner *scanner)
{
    size_t spent =
        scanner->in_record ? scanner->record.offset - scanner->buffer_offset : scanner->at;
    if (spent > 0) {
        memmove(scanner->buffer, scanner->buffer + spent, scanner->end - spent + 1);
        scanner->buffer_offset += spent;
        scanner->at -= spent;
        scanner->end -= spent;
    }
    if (scanner->at > RECORD_SIZE_MAX || scanner->end > RECORD_SIZE_MAX + STEADY_CAPACITY) {
        refuse_size(scanner);
        return false;
    }
    bool is_roomy = scanner->capacity >= STEADY_CAPACITY || scanner->is_drained;
    if (is_roomy && scanner->end < scanner->capacity / 2) {
        return true;
    }
    size_t capacity = u64_min(u64_max(2 * scanner->capacity, FIRST_CAPACITY),
                              RECORD_SIZE_MAX + 2 * STEADY_CAPACITY);
    char *buffer = realloc(scanner->buffer, capacity + 1 + SCANNER_PADDING);
    if (!buffer) {
        scanner_refuse(scanner, "out of memory");
        return false;
    }
    scanner->buffer = buffer;
    scanner->capacity = capacity;
    return true;
}

/* Blanks cost no memory, but a megabyte of gzip data unpacks to a gigabyte of them. NULs count too,
 * since they are passed over at the end of a torn file. */
static bool has_too_many_blanks(struct scanner *scanner, const char *fresh, size_t size)
{
    size_t blanks = 0;
    while (blanks < size && (unsigned char)fresh[blanks] <= ' ') {
        blanks++;
    }
    scanner->blank_bytes += blanks == size && bytes_are_packed(scanner->bytes) ? size : 0;
    return scanner->blank_bytes > RECORD_SIZE_MAX;
}

bool scanner_refill(struct scanner *scanner)
{
    if (!make_room(scanner)) {
        return false;
    }
    ssize_t count = bytes_read(scanner->bytes, scanner->buffer + scanner->end,
                               scanner->capacity - scanner->end);
    if (count < 0) {
        scanner_refuse(scanner, "cannot be read: %s", bytes_problem(scanner->bytes));
    } else if (has_too_many_blanks(scanner, scanner->buffer + scanner->end, (size_t)count)) {
        scanner_refuse(scanner, "it unpacks to more than %d MiB of blanks", SCANNER_RECORD_MIB_MAX);
        count = 0;
    } else {
        scanner->end += (size_t)count;
    }
    scanner->is_drained = scanner->end < scanner->capacity;
    scanner->buffer[scanner->end] = '\0';
    return count > 0;
}

bool scanner_failed_at_tail(struct scanner *scanner, bool overwrites)
{
    if (scanner->state != SCANNER_MALFORMED) {
        return false;
    }
    if (bytes_have_changed(scanner->bytes)) {
        return true;
    }
    /* Debris may follow only on a last line that no earlier line's record runs into. */
    bool own_line = !scanner->in_record || scanner->record.line == scanner->line;
    size_t debris_allowed = overwrites && scanner->line > 1 && own_line ? TORN_LINE_MAX : 0;
    scanner->in_record = false;
    while (scanner->at < scanner->end || scanner_refill(scanner)) {
        char next = scanner->buffer[scanner->at++];
        if (next == '\n') {
            debris_allowed = 0;
        } else if (!strchr(" \t\r", next) && debris_allowed-- == 0) {
            return false;
        }
    }
    return !bytes_problem(scanner->bytes) && scanner->blank_bytes <= RECORD_SIZE_MAX;
}

struct position scanner_tell(const struct scanner *scanner)
{
    return (struct position){scanner->buffer_offset + scanner->at, scanner->line, scanner->depth,
                             scanner->fresh};
}

void scanner_seek(struct scanner *scanner, struct position position)
{
    if (!scanner->buffer) {
        return;
    }
    scanner->state = SCANNER_OK;
    scanner->line = position.line;
    scanner->depth = position.depth;
    scanner->fresh = position.fresh;
    scanner->in_record = false;
    if (position.offset >= scanner->buffer_offset &&
        position.offset <= scanner->buffer_offset + scanner->end) {
        scanner->at = position.offset - scanner->buffer_offset;
        return;
    }
    scanner->buffer_offset = position.offset;
    scanner->at = scanner->end = 0;
    scanner->blank_bytes = 0;
    scanner->buffer[0] = '\0';
    if (!bytes_seek(scanner->bytes, position.offset)) {
        scanner_refuse(scanner, "cannot be read: %s", bytes_problem(scanner->bytes));
    }
}

void scanner_adopt(struct scanner *scanner, char *buffer, uint64_t offset, size_t size)
{
    uint64_t here = scanner_tell(scanner).offset;
    if (here < offset || here >= offset + size) {
        free(buffer);
        return;
    }
    free(scanner->buffer);
    scanner->buffer = buffer;
    scanner->buffer_offset = offset;
    scanner->at = here - offset;
    scanner->end = scanner->capacity = size;
    bytes_seek(scanner->bytes, offset + size);
}

bool scanner_skip_line(struct scanner *scanner)
{
    const char *end;
    while (!(end = memchr(scanner->buffer + scanner->at, '\n', scanner->end - scanner->at))) {
        scanner->at = scanner->end;
        if (!scanner_refill(scanner)) {
            return false;
        }
    }
    scanner->at = (size_t)(end + 1 - scanner->buffer);
    scanner->line++;
    return true;
}

void scanner_rest(struct scanner *scanner)
{
    pattern_free(&scanner->pattern);
    size_t kept = bytes_are_packed(scanner->bytes) ? scanner->end - scanner->at : 0;
    char *buffer = malloc(kept + 1 + SCANNER_PADDING);
    if (buffer) {
        memcpy(buffer, scanner->buffer + scanner->at, kept);
        free(scanner->buffer);
        scanner->buffer = buffer;
        scanner->capacity = kept;
    } else {
        memmove(scanner->buffer, scanner->buffer + scanner->at, kept);
    }
    scanner->buffer_offset += scanner->at;
    scanner->at = 0;
    scanner->end = kept;
    scanner->buffer[kept] = '\0';
}

void scanner_begin_record(struct scanner *scanner)
{
    scanner_peek(scanner);
    if (scanner->state == SCANNER_OK) {
        scanner->record = scanner_tell(scanner);
        scanner->in_record = true;
    }
}

void scanner_end_record(struct scanner *scanner)
{
    if (scanner->state == SCANNER_OK) {
        scanner->in_record = false;
        if (scanner_tell(scanner).offset - scanner->record.offset > RECORD_SIZE_MAX) {
            refuse_size(scanner);
        }
    }
}
