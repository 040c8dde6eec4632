#include "timem/report/caveats.h"

#include <stdlib.h>

#define NAMES_SHOWN 4

struct caveat {
    struct quality quality;
    struct text names;
    size_t unnamed;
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
    if (caveat && (caveats->all || entry->count <= NAMES_SHOWN)) {
        caveat->quality = quality;
        text_add(&caveat->names, entry->count > 1 ? ", " : "");
        text_add_printable(&caveat->names, name);
    } else if (caveat) {
        caveat->unnamed++;
    }
}

static void caveats_free(struct caveats *caveats)
{
    for (size_t i = 0; i < caveats->reasons.count; i++) {
        struct caveat *caveat = caveats->reasons.entries[i]->data;
        if (caveat) {
            text_free(&caveat->names);
        }
    }
    tally_free(&caveats->reasons);
}

static void print_caveat(struct text *out, const struct tally_entry *entry)
{
    const struct caveat *caveat = entry->data;
    text_printf(out, "%s is %s (", quality_sign(caveat->quality),
                caveat->quality.certainty == CERTAINTY_ESTIMATE ? "an estimate" : "a lower bound");
    text_add(out, text_string(&caveat->names));
    if (caveat->unnamed > 0) {
        text_printf(out, " and %zu more", caveat->unnamed);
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
    caveats_free(caveats);
}

void caveats_report(struct document *document, struct caveats *caveats)
{
    document->failed |= caveats->failed;
    for (size_t i = 0; !caveats->failed && i < caveats->reasons.count; i++) {
        print_caveat(&document_add(document, BLOCK_LINE, NULL)->text, caveats->reasons.entries[i]);
    }
    caveats_free(caveats);
}
