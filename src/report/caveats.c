#include "timem/report/caveats.h"

#include <inttypes.h>
#include <stdlib.h>

#define NAMES_SHOWN 4

struct caveat {
    struct quality quality;
    const char *names[NAMES_SHOWN];
};

void caveats_add(struct caveats *caveats, const char *name, struct quality quality)
{
    if (!*quality_sign(quality)) {
        return;
    }
    struct text key = {0};
    text_printf(&key, "%s%s", quality_sign(quality), quality.reason);
    struct tally_entry *entry = key.failed ? NULL : tally_add(&caveats->reasons, key.data, 0);
    text_free(&key);
    if (entry && !entry->data) {
        entry->data = calloc(1, sizeof(struct caveat));
    }
    struct caveat *caveat = entry ? entry->data : NULL;
    caveats->failed |= !caveat;
    if (caveat && entry->count <= NAMES_SHOWN) {
        caveat->quality = quality;
        caveat->names[entry->count - 1] = name;
    }
}

static void print_caveat(struct text *out, const struct tally_entry *entry)
{
    const struct caveat *caveat = entry->data;
    text_printf(out, "%s is %s (", quality_sign(caveat->quality),
                caveat->quality.certainty == CERTAINTY_ESTIMATE ? "an estimate" : "a lower bound");
    for (size_t name = 0; name < NAMES_SHOWN && name < entry->count; name++) {
        text_add(out, name ? ", " : "");
        text_add_printable(out, caveat->names[name]);
    }
    if (entry->count > NAMES_SHOWN) {
        text_printf(out, " and %" PRIu64 " more", entry->count - NAMES_SHOWN);
    }
    text_add(out, "): ");
    text_add_printable(out, caveat->quality.reason);
}

void caveats_print(struct text *out, const char *prefix, struct caveats *caveats)
{
    out->failed |= caveats->failed;
    for (size_t i = 0; !caveats->failed && i < caveats->reasons.count; i++) {
        text_add(out, prefix);
        print_caveat(out, caveats->reasons.entries[i]);
        text_add(out, "\n");
    }
    tally_free(&caveats->reasons);
}

void caveats_report(struct document *document, struct caveats *caveats)
{
    document->failed |= caveats->failed;
    for (size_t i = 0; !caveats->failed && i < caveats->reasons.count; i++) {
        print_caveat(&document_add(document, BLOCK_LINE, NULL)->text, caveats->reasons.entries[i]);
    }
    tally_free(&caveats->reasons);
}
