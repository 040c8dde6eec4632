/* The most that the job's resident memory is known to have reached between two samples: the sum
 * that was sampled, plus the spikes that the kernel's high-water marks reveal. Start from {0}. */
#ifndef TIMEM_FOOTPRINT_H
#define TIMEM_FOOTPRINT_H

#include "timem/base/idmap.h"
#include "timem/sources/proctree.h"

struct footprint {
    struct idmap peaks;   /* pid to the high-water mark that has been accounted for */
    uint64_t known_peak;  /* the highest of them, gone processes included */
    uint64_t sum;         /* at the sample before */
    uint64_t largest_rss; /* of one process in `sum` */
};

/* Call at every sample. Gives the level for the time since the last one, or VALUE_UNKNOWN. */
uint64_t footprint_update(struct footprint *footprint, const struct proctree *tree,
                          const struct sample *sample);
void footprint_free(struct footprint *footprint);

#endif
