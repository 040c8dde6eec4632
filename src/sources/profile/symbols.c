#include "symbols.h"

#include "timem/base/array.h"
#include "timem/base/number.h"

#include <stdlib.h>
#include <string.h>

void symbols_add(struct symbols *symbols, uint64_t start, uint64_t size, const char *name)
{
    size_t at = symbols->names.length;
    if (at > UINT32_MAX || !ARRAY_RESERVE(symbols->items, symbols->capacity, symbols->count + 1)) {
        return;
    }
    text_add_bytes(&symbols->names, name, strcspn(name, "@"));
    text_add_bytes(&symbols->names, "", 1);
    if (!symbols->names.failed) {
        symbols->items[symbols->count++] =
            (struct symbol){start, (uint32_t)u64_min(size, UINT32_MAX), (uint32_t)at};
    }
}

static int by_start(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->name, b->name);
}

/* Prefers `write` to `__write`, and `MPI_Send` to `PMPI_Send`. The kernel gives one function the
 * names of both its 64-bit and its 32-bit call, and `x64` is the shorter. */
static bool is_plainer(const char *a, const char *b)
{
    size_t a_prefix = strspn(a, "_");
    size_t b_prefix = strspn(b, "_");
    return a_prefix != b_prefix ? a_prefix < b_prefix : strlen(a) < strlen(b);
}

void symbols_sort(struct symbols *symbols)
{
    if (symbols->count == 0) {
        return;
    }
    qsort(symbols->items, symbols->count, sizeof *symbols->items, by_start);
    struct symbol *kept = symbols->items;
    for (const struct symbol *next = kept + 1; next < symbols->items + symbols->count; next++) {
        if (next->start != kept->start) {
            *++kept = *next;
            continue;
        }
        if (is_plainer(symbols_name(symbols, next), symbols_name(symbols, kept))) {
            kept->name = next->name;
        }
        kept->size = (uint32_t)u64_max(kept->size, next->size);
    }
    symbols->count = (size_t)(kept - symbols->items) + 1;
}

const struct symbol *symbols_before(const struct symbols *symbols, uint64_t address)
{
    size_t low = 0;
    for (size_t high = symbols->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (symbols->items[middle].start <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low > 0 ? &symbols->items[low - 1] : NULL;
}

const char *symbols_name(const struct symbols *symbols, const struct symbol *symbol)
{
    return symbols->names.data + symbol->name;
}

void symbols_free(struct symbols *symbols)
{
    free(symbols->items);
    text_free(&symbols->names);
    *symbols = (struct symbols){0};
}
