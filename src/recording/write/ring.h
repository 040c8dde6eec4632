/* A ring of buffers between one producer and one consumer; neither ever waits for the other.
 * All of it is allocated at the start. The buffer freed last is filled next, so only as many
 * buffers become resident as the longest backlog needed. */
#ifndef TIMEM_WRITE_RING_H
#define TIMEM_WRITE_RING_H

#include <stddef.h>

/* What a record of `size` bytes takes in a buffer. */
#define RING_RECORD_BYTES(size) (sizeof(size_t) + (((size) + 7) & ~(size_t)7))

struct ring;

struct ring *ring_create(size_t buffer_bytes, size_t buffer_count);
void ring_destroy(struct ring *ring);

/* Producer: room for a record, aligned to 8 bytes, or NULL if the ring is full. */
void *ring_reserve(struct ring *ring, size_t size);
void ring_publish(struct ring *ring);

/* Consumer: the next record, even from a part-filled buffer, or NULL. Valid until the next call. */
const void *ring_take(struct ring *ring);

#endif
