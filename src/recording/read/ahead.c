#include "ahead.h"

#include "timem/base/pool.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>

/* A thread's batch of shares fits in its core's own cache. The last record of a share runs into the
 * overlap. */
#define SHARE_BYTES ((size_t)128 << 10)
#define OVERLAP_BYTES ((size_t)6 << 10)

/* Fewer are read before a thread would pay. */
#define SHARES_MIN 32

struct share {
    uint64_t offset;
    char *text;
    size_t size;
    struct matches matches;
};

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

static void take_share(void *context, void *result)
{
    struct sharing *sharing = context;
    struct scanner *scanner = &sharing->parser->scanner;
    struct share *share = result;
    scanner_adopt(scanner, share->text, share->offset, sharing->is_over ? 0 : share->size);
    scanner->matches = &share->matches;
    advance_to(sharing, share->offset + SHARE_BYTES);
    scanner->matches = NULL;
    text_free(&share->matches.found);
    free(share);
}

/* After any failure the parser reads the share itself, and so can tell what is wrong. */
static void read_share(void *context, size_t index)
{
    struct sharing *sharing = context;
    const struct parser *parser = sharing->parser;
    struct share *share = sharing->is_over ? NULL : malloc(sizeof *share);
    if (!share) {
        return;
    }
    size_t room = SHARE_BYTES + OVERLAP_BYTES;
    *share = (struct share){.offset = sharing->from + index * SHARE_BYTES,
                            .text = malloc(room + 1 + SCANNER_PADDING),
                            .matches.sample_size = sample_size(&parser->layout)};
    ssize_t count = share->text ? bytes_peek(parser->bytes, share->offset, share->text, room) : 0;
    if (count > 0) {
        struct sample sample;
        fields_reset(&parser->fields, &sample);
        share->size = (size_t)count;
        share->text[count] = '\0';
        pattern_match_lines(sharing->pattern, share->text, share->size, share->offset, &sample,
                            &share->matches);
    }
    pool_leave_for_turn(take_share, share);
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
        mallopt(M_MMAP_THRESHOLD, 8 * SHARE_BYTES);
        mallopt(M_TRIM_THRESHOLD, 32 * SHARE_BYTES);
        sharing.pattern = scanner->pattern;
        scanner->pattern = NULL;
        pool_run(shares, NULL, read_share, &sharing);
        pattern_free(&sharing.pattern);
    }
    advance_to(&sharing, UINT64_MAX);
}
