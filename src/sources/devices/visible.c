#include "visible.h"

#include <stdlib.h>
#include <string.h>

/* Whether an index names one device for sure. Unless told otherwise, CUDA puts the fastest first,
 * and it does not number MIG instances. */
static bool order_is_known(const struct visible *visible, const struct gpu_identity *found)
{
    const char *order = getenv("CUDA_DEVICE_ORDER");
    bool is_by_bus = order && strcmp(order, "PCI_BUS_ID") == 0;
    for (size_t i = 0; i < visible->count; i++) {
        const struct gpu_identity *device = &found[visible->indexes[i]];
        if (device->is_slice ||
            (!is_by_bus && strcmp(device->name, found[visible->indexes[0]].name) != 0)) {
            return false;
        }
    }
    return true;
}

static size_t find_uuid(const struct visible *visible, const struct gpu_identity *found,
                        const char *start, size_t length)
{
    size_t place = 0;
    while (place < visible->count &&
           strncasecmp(found[visible->indexes[place]].uuid, start, length) != 0) {
        place++;
    }
    return place;
}

void visible_narrow(struct visible *visible, const struct gpu_identity *found, const char *list)
{
    struct visible kept = {0};
    bool is_taken[VENDOR_DEVICES_MAX] = {0};
    for (const char *at = list; *(at += strspn(at, " ")); at += *at == ',') {
        const char *digits = at;
        uint64_t place = visible->count;
        if (number_scan_u64(&digits, &place)) {
            if (place < visible->count && !order_is_known(visible, found)) {
                return;
            }
        } else if (strncmp(at, "GPU-", 4) == 0 || strncmp(at, "MIG-", 4) == 0) {
            place = find_uuid(visible, found, at, strcspn(at, ", "));
            if (place == visible->count) {
                return; /* such as a slice by its older name, or the parent of one */
            }
        }
        if (place >= visible->count || is_taken[place]) {
            break;
        }
        is_taken[place] = true;
        kept.indexes[kept.count++] = visible->indexes[place];
        at += strcspn(at, ",");
    }
    *visible = kept;
}

struct visible visible_find(const struct gpu_vendor *vendor, const struct gpu_identity *found,
                            size_t count, struct text *problem)
{
    struct visible visible = {.count = count};
    for (size_t i = 0; i < count; i++) {
        visible.indexes[i] = i;
    }
    const char *applied = NULL;
    for (size_t row = 0; row < ARRAY_LENGTH(vendor->variables) && visible.count > 0; row++) {
        const char *const *names = vendor->variables[row];
        const char *name = names[0] && getenv(names[0]) ? names[0] : names[1];
        const char *list = name ? getenv(name) : NULL;
        /* Slurm gives every such variable the same list, which must be applied only once. */
        if (list && !(applied && strcmp(list, applied) == 0)) {
            visible_narrow(&visible, found, list);
            applied = list;
        }
        if (visible.count == 0) {
            text_printf(problem, "%s='%.60s' hides every GPU", name, list);
        }
    }
    return visible;
}
