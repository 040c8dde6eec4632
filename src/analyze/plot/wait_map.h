/* `waits` events as a heat map: how many threads were in each state and system call. */
#ifndef TIMEM_PLOT_WAIT_MAP_H
#define TIMEM_PLOT_WAIT_MAP_H

#include "../common/bins.h"
#include "picture.h"

/* Start from {0}. */
struct wait_map {
    struct tally rows; /* numbers the rows; a sum is thread-microseconds */
    struct bins bins;
    double last_time;
};

/* Takes a `waits` event. */
void wait_map_add(struct wait_map *waits, const cJSON *event,
                  const struct annotations *annotations);

/* Adds nothing if there were no events. */
void wait_map_draw(struct wait_map *waits, struct picture *picture, const struct medium *medium);

void wait_map_free(struct wait_map *waits);

#endif
