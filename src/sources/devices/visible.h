/* Which of a vendor's devices the job can see, going by CUDA_VISIBLE_DEVICES and its like. */
#ifndef TIMEM_DEVICES_VISIBLE_H
#define TIMEM_DEVICES_VISIBLE_H

#include "vendor.h"

/* Indexes among the devices found, in the order in which the job numbers them. */
struct visible {
    size_t indexes[VENDOR_DEVICES_MAX];
    size_t count;
};

/* Keeps what `list` names: indexes, UUIDs or their starts, up to the first item that names nothing.
 * If it cannot tell which devices are meant, it keeps them all. */
void visible_narrow(struct visible *visible, const struct gpu_identity *found, const char *list);

/* Applies the vendor's variables. If they leave nothing, `problem` says so. */
struct visible visible_find(const struct gpu_vendor *vendor, const struct gpu_identity *found,
                            size_t count, struct text *problem);

#endif
