/* The outline's CPU use, memory, reading and writing over the run's own time. */
#ifndef TIMEM_FOLD_SPARKLINES_H
#define TIMEM_FOLD_SPARKLINES_H

#include "thinning.h"

struct thinned sparklines_create(void);

/* `rss` is the level that held from the point before until `t_ns`. The counters are the sample's.
 */
void sparklines_add(struct thinned *points, uint64_t t_ns, uint64_t rss,
                    const struct sample *sample);

/* `period_ns` is the shortest that the run had. */
void sparklines_summarize(const struct thinned *points, uint64_t from_ns, uint64_t samples,
                          uint64_t period_ns, cJSON *outline);

#endif
