/* How long each CPU of the node has been busy, with any user's processes. */
#ifndef TIMEM_PLACEMENT_NODE_LOAD_H
#define TIMEM_PLACEMENT_NODE_LOAD_H

#include <sched.h>
#include <stdint.h>

/* Start from {0}. */
struct node_load {
    uint64_t ticks[CPU_SETSIZE];
    char text[128 * CPU_SETSIZE];
};

/* Reads /proc/stat, and gives the time that processes ran on `cpus` since the call before. */
uint64_t node_load_read(struct node_load *load, const cpu_set_t *cpus);

#endif
