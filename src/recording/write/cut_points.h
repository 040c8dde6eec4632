/* The places at which a file can be cut back, to make room for a summary of any size. */
#ifndef TIMEM_WRITE_CUT_POINTS_H
#define TIMEM_WRITE_CUT_POINTS_H

#include <stddef.h>

#define CUT_POINTS_MAX 128

/* Leaves fewer than CUT_POINTS_MAX of `count` points, and returns how many. Each has `size` bytes
 * and starts with its offset, an off_t; they are in order. The first two and the last stay, and the
 * gaps widen with the distance from the end, so a cut takes at most half as much again as it needs.
 */
size_t cut_points_thin(void *points, size_t count, size_t size);

#endif
