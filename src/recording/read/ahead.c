#include "ahead.h"

#include "timem/base/pool.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>

/* A share fits in a core's own cache. Its last record runs into the overlap. */
#define SHARE_BYTES ((size_t)512 << 10)
#define OVERLAP_BYTES ((size_t)16 << 10)

/* Fewer are read before a thread would pay. */
#define SHARES_MIN 8

struct sharing {
    struct parser *parser;
    bool (*advance)(void *context);
    void *context;
    struct pattern *pattern;
    uint64_t from;
    atomic_bool is_over;
};

static void advance_to(struct sharing *sharing, uint64_t offset)
{
    while (!sharing->is_over && scanner_tell(&sharing->parser->scanner).offset < offset) {
        if (!sharing->advance(sharing->context)) {
            sharing->is_over = true;
        }
    }
}

/* After any failure the parser reads the share itself, and so can tell what is wrong. */
static void read_share(void *context, size_t index)
{
    struct sharing *sharing = context;
    struct parser *parser = sharing->parser;
    uint64_t offset = sharing->from + index * SHARE_BYTES;
    size_t room = SHARE_BYTES + OVERLAP_BYTES;
    char *text = sharing->is_over ? NULL : malloc(room + 1 + SCANNER_PADDING);
    ssize_t count = text ? bytes_peek(parser->bytes, offset, text, room) : 0;
    size_t size = count > 0 ? (size_t)count : 0;
    struct matches matches = {.sample_size = sample_size(&parser->layout)};
    if (size > 0) {
        struct sample sample;
        fields_reset(&parser->fields, &sample);
        text[size] = '\0';
        pattern_match_lines(sharing->pattern, text, size, offset, &sample, &matches);
    }
    pool_wait_turn();
    scanner_adopt(&parser->scanner, text, offset, sharing->is_over ? 0 : size);
    parser->scanner.matches = &matches;
    advance_to(sharing, offset + SHARE_BYTES);
    parser->scanner.matches = NULL;
    text_free(&matches.found);
}

void parser_read_ahead(struct parser *parser, bool (*advance)(void *context), void *context)
{
    struct scanner *scanner = &parser->scanner;
    struct sharing sharing = {parser, advance, context,
                              .from = scanner_tell(scanner).offset + SHARE_BYTES};
    advance_to(&sharing, sharing.from);
    size_t shares = u64_excess(bytes_size(parser->bytes), sharing.from) / SHARE_BYTES;
    if (!sharing.is_over && shares >= SHARES_MIN && scanner->pattern) {
        /* glibc would give each share's memory back to the kernel, and fault it in again. */
        mallopt(M_MMAP_THRESHOLD, 4 * SHARE_BYTES);
        mallopt(M_TRIM_THRESHOLD, 8 * SHARE_BYTES);
        sharing.pattern = scanner->pattern;
        scanner->pattern = NULL;
        pool_run(shares, NULL, read_share, &sharing);
        pattern_free(&sharing.pattern);
    }
    advance_to(&sharing, UINT64_MAX);
}
