#include "meminfo.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"

#define KIB 1024

static uint64_t value_of(const char *text, const char *key)
{
    uint64_t value;
    return fd_find_value(text, key, &value) ? value : 0;
}

bool meminfo_read(struct meminfo *info)
{
    char text[4096];
    if (fd_read_file("/proc/meminfo", text, sizeof text) <= 0) {
        return false;
    }
    uint64_t listed = value_of(text, "Active(file):") + value_of(text, "Inactive(file):") +
                      value_of(text, "Shmem:");
    uint64_t cached = value_of(text, "Buffers:") + value_of(text, "Cached:");
    info->strays_among_files = ((int64_t)listed - (int64_t)cached) * KIB;
    listed = value_of(text, "Active(anon):") + value_of(text, "Inactive(anon):");
    uint64_t anon = value_of(text, "AnonPages:") + value_of(text, "Shmem:");
    info->missing_from_anon = ((int64_t)anon - (int64_t)listed) * KIB;
    uint64_t unused = value_of(text, "HugePages_Free:") * value_of(text, "Hugepagesize:");
    info->hugetlb_bytes = u64_excess(value_of(text, "Hugetlb:"), unused) * KIB;
    return true;
}

/* Pages join the lists in batches, so either figure alone can be off by tens of MiB. */
uint64_t meminfo_lazy_growth(const struct meminfo *before, const struct meminfo *now)
{
    int64_t growth = now->strays_among_files - before->strays_among_files;
    bool is_confirmed = now->missing_from_anon - before->missing_from_anon >= growth / 2;
    return growth > 0 && is_confirmed ? (uint64_t)growth : 0;
}
