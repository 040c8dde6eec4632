#include "timem/model/memory_highs.h"

#include "timem/model/amount.h"

/* The kernel's stack and records of one thread, which the cgroup is charged for. */
#define THREAD_BYTES (UINT64_C(32) << 10)

const char *const memory_high_names[HIGH_COUNT] = {
    [HIGH_RSS] = "rss_bytes",
    [HIGH_OUTSIDE] = "outside_bytes",
    [HIGH_TOTAL] = "total_bytes",
    [HIGH_WITH_TMPFS] = "with_tmpfs_bytes",
    [HIGH_SHMEM] = "shmem_bytes",
    [HIGH_MAPPED] = "mapped_bytes",
    [HIGH_LAZY] = "lazy_bytes",
    [HIGH_FAULTED] = "faulted_bytes",
    [HIGH_FAULTED_UNSEEN] = "faulted_unseen_bytes",
    [HIGH_STORED] = "stored_bytes",
    [HIGH_POSSIBLE] = "possible_bytes",
    [HIGH_POSSIBLE_UNSEEN] = "possible_unseen_bytes",
    [HIGH_TOUCHED] = "touched_bytes",
    [HIGH_FILES] = "files_bytes",
    [HIGH_SWAP] = "swap_bytes",
};

void memory_highs_raise(struct memory_highs *highs, const struct sample *sample,
                        const struct memory_reading *reading)
{
    const uint64_t *values = sample->values;
    uint64_t threads = values[METRIC_THREADS] == VALUE_UNKNOWN ? 0 : values[METRIC_THREADS];
    uint64_t outside = reading->hugetlb_bytes + reading->page_table_bytes + threads * THREAD_BYTES;
    /* A spike had page tables too, of 8 bytes a page, and processes that have ended had theirs. */
    uint64_t spike = reading->spike_bytes;
    uint64_t most_outside = spike == 0 ? outside
                                       : u64_max(outside, highs->last_outside) +
                                             spike / reading->page_bytes * sizeof(uint64_t);
    uint64_t level = values[METRIC_RSS_BYTES] + spike;
    uint64_t total = level + most_outside + reading->swap_bytes;
    uint64_t tmpfs = values[METRIC_CGROUP_TMPFS_BYTES];
    uint64_t possible = u64_max(highs->last_total, total - spike) + reading->faulted_unseen_bytes;
    uint64_t stored =
        amount_sum(amount_sum(0, values[METRIC_READ_BYTES]), values[METRIC_WRITTEN_BYTES]);
    const uint64_t now[HIGH_COUNT] = {
        [HIGH_RSS] = level,
        [HIGH_OUTSIDE] = most_outside,
        [HIGH_TOTAL] = total,
        [HIGH_WITH_TMPFS] =
            tmpfs == VALUE_UNKNOWN ? 0 : u64_excess(total, reading->shmem_bytes) + tmpfs,
        [HIGH_SHMEM] = reading->shmem_bytes,
        [HIGH_MAPPED] = reading->mapped_bytes,
        [HIGH_LAZY] = reading->lazy_bytes,
        [HIGH_FAULTED] = reading->faulted_bytes,
        [HIGH_FAULTED_UNSEEN] = reading->faulted_unseen_bytes,
        [HIGH_STORED] = u64_excess(stored, highs->last_stored),
        [HIGH_POSSIBLE] = possible,
        [HIGH_POSSIBLE_UNSEEN] = reading->any_ended ? 0 : possible,
        [HIGH_TOUCHED] = highs->bytes[HIGH_TOUCHED] + reading->faulted_bytes,
        [HIGH_FILES] = reading->file_bytes,
        [HIGH_SWAP] = reading->swap_bytes,
    };
    for (size_t i = 0; i < HIGH_COUNT; i++) {
        highs->bytes[i] = u64_max(highs->bytes[i], now[i]);
    }
    highs->last_total = total - spike;
    highs->last_outside = outside;
    highs->last_stored = stored;
    highs->readings++;
}
