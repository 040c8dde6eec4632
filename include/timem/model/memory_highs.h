/* What the bounds on a job's memory rest on: the highest so far of each figure, in bytes. The
 * memory source measures them at each reading, and they are the summary's `usage.highest`. */
#ifndef TIMEM_MEMORY_HIGHS_H
#define TIMEM_MEMORY_HIGHS_H

#include "timem/model/sample.h"

/* Mapped files up to this size are taken for libraries, which a job's processes share. */
#define LIBRARY_BYTES (UINT64_C(64) << 20)

enum memory_high {
    HIGH_RSS,             /* with the spikes between samples */
    HIGH_OUTSIDE,         /* huge pages, page tables and threads */
    HIGH_TOTAL,           /* both at once, and swap */
    HIGH_WITH_TMPFS,      /* the same, with the cgroup's tmpfs in place of shared memory */
    HIGH_SHMEM,           /* mapped shared memory */
    HIGH_MAPPED,          /* files and shared memory in one process */
    HIGH_LAZY,            /* freed with MADV_FREE, but still in RSS */
    HIGH_FAULTED,         /* between two samples */
    HIGH_FAULTED_UNSEEN,  /* the same, by processes that no sample saw */
    HIGH_STORED,          /* read from storage or written to it between two samples */
    HIGH_POSSIBLE,        /* if the unseen processes held at once all that they touched */
    HIGH_POSSIBLE_UNSEEN, /* the same, where no process that was seen can account for it */
    HIGH_TOUCHED,         /* all page faults since the start */
    HIGH_FILES,           /* mapped files, with the libraries of one process only */
    HIGH_SWAP,
    HIGH_COUNT
};

extern const char *const memory_high_names[HIGH_COUNT];

/* Start from {0}. */
struct memory_highs {
    uint64_t bytes[HIGH_COUNT];
    uint64_t last_total;
    uint64_t last_outside;
    uint64_t last_stored;
    uint64_t readings;
};

/* What is known of a reading beyond the sample's built-in metrics; 0 where nothing is. */
struct memory_reading {
    uint64_t page_bytes;
    uint64_t spike_bytes; /* how far RSS was above the sample's since the one before */
    uint64_t hugetlb_bytes;
    uint64_t page_table_bytes;
    uint64_t swap_bytes;
    uint64_t shmem_bytes;
    uint64_t mapped_bytes;
    uint64_t file_bytes;
    uint64_t lazy_bytes;
    uint64_t faulted_bytes;
    uint64_t faulted_unseen_bytes;
    bool any_ended; /* a process that the sample before saw */
};

/* The sample must have an RSS. */
void memory_highs_raise(struct memory_highs *highs, const struct sample *sample,
                        const struct memory_reading *reading);

#endif
