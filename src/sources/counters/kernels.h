/* Small loops whose work is known, for `timem --check`. */
#ifndef TIMEM_COUNTERS_KERNELS_H
#define TIMEM_COUNTERS_KERNELS_H

#include <stddef.h>

#define KERNEL_FLOP 20000000
#define KERNEL_LOADS 2000000
#define KERNEL_BYTES ((size_t)256 << 20)

/* Maps KERNEL_BYTES, in which each cache line points to a distant one. NULL without memory. */
size_t *kernel_map_memory(void);

/* Takes that memory out of the caches, of which some could hold it all. */
void kernel_evict(const size_t *memory);

/* Each takes that memory. */
void kernel_scalar(const size_t *memory); /* KERNEL_FLOP operations, one at a time */
void kernel_vector(const size_t *memory); /* as many, two at a time */
void kernel_chase(const size_t *memory);  /* KERNEL_LOADS loads that each wait for the last */
void kernel_stream(const size_t *memory); /* reads all of it in order */

#endif
