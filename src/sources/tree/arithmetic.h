/* Arithmetic on the counters of a `struct usage`. */
#ifndef TIMEM_SOURCES_TREE_ARITHMETIC_H
#define TIMEM_SOURCES_TREE_ARITHMETIC_H

#include "timem/base/procfs.h"
#include "timem/sources/proctree.h"

void usage_add(struct usage *restrict sum, const struct usage *restrict part);

/* For each counter, by how much `a` is above `b`, or 0. */
struct usage usage_excess(const struct usage *a, const struct usage *b);

bool usage_is_zero(const struct usage *usage);

struct procfs_io usage_io(const struct usage *usage);
void usage_set_io(struct usage *usage, struct procfs_io io);

#endif
