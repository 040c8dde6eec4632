/* The counters that a HotSpot JVM keeps in its file hsperfdata_USER/PID. */
#ifndef TIMEM_JVM_COUNTERS_H
#define TIMEM_JVM_COUNTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct jvm_counters {
    uint64_t max_bytes;
    uint64_t used_bytes;
    uint64_t kept_bytes; /* outside the space for new objects */
    uint64_t collections;
    uint64_t percent;      /* of the memory limit that the heap gets; 0 if its size is fixed */
    uint64_t age_ns;       /* of the JVM */
    uint64_t collector_ns; /* for which collections stopped the program */
    uint64_t full_collections;
    bool ended_in_full_collection; /* one that the program did not ask for has only just ended */
};

/* False if the bytes are not such a file, or the JVM has not set up its heap yet. */
bool jvm_counters_parse(const void *file, size_t size, struct jvm_counters *counters);

#endif
