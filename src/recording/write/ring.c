#include "ring.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct buffer {
    atomic_size_t used;
    _Atomic(struct buffer *) next; /* set when the producer has moved on */
    struct buffer *next_free;
    _Alignas(8) char records[];
};

struct ring {
    char *memory;
    size_t buffer_bytes;
    size_t buffer_count;
    _Atomic(struct buffer *) free_stack;

    /* The producer's */
    struct buffer *filling;
    size_t never_used; /* index of the first buffer that is still untouched */
    size_t reserved_end;

    /* The consumer's */
    struct buffer *draining;
    size_t drained;
};

/* Only the producer pops, so the top cannot be popped and pushed again behind its back. */
static struct buffer *acquire_buffer(struct ring *ring)
{
    struct buffer *buffer = atomic_load(&ring->free_stack);
    while (buffer && !atomic_compare_exchange_weak(&ring->free_stack, &buffer, buffer->next_free)) {
    }
    if (!buffer && ring->never_used < ring->buffer_count) {
        size_t stride = sizeof *buffer + ring->buffer_bytes;
        buffer = (struct buffer *)(ring->memory + ring->never_used++ * stride);
    }
    if (buffer) {
        atomic_store(&buffer->used, 0);
        atomic_store(&buffer->next, NULL);
    }
    return buffer;
}

static void release_buffer(struct ring *ring, struct buffer *buffer)
{
    struct buffer *top = atomic_load(&ring->free_stack);
    do {
        buffer->next_free = top;
    } while (!atomic_compare_exchange_weak(&ring->free_stack, &top, buffer));
}

struct ring *ring_create(size_t buffer_bytes, size_t buffer_count)
{
    struct ring *ring = calloc(1, sizeof *ring);
    if (!ring) {
        return NULL;
    }
    ring->buffer_bytes = (buffer_bytes + 7) & ~(size_t)7;
    ring->buffer_count = buffer_count < 2 ? 2 : buffer_count;
    ring->memory =
        reallocarray(NULL, ring->buffer_count, sizeof(struct buffer) + ring->buffer_bytes);
    if (!ring->memory) {
        free(ring);
        return NULL;
    }
    ring->filling = ring->draining = acquire_buffer(ring);
    return ring;
}

void ring_destroy(struct ring *ring)
{
    if (ring) {
        free(ring->memory);
        free(ring);
    }
}

void *ring_reserve(struct ring *ring, size_t size)
{
    size_t bytes = RING_RECORD_BYTES(size);
    size_t used = atomic_load_explicit(&ring->filling->used, memory_order_relaxed);
    if (used + bytes > ring->buffer_bytes) {
        struct buffer *fresh = bytes <= ring->buffer_bytes ? acquire_buffer(ring) : NULL;
        if (!fresh) {
            return NULL;
        }
        atomic_store(&ring->filling->next, fresh);
        ring->filling = fresh;
        used = 0;
    }
    ring->reserved_end = used + bytes;
    return mempcpy(ring->filling->records + used, &bytes, sizeof bytes);
}

void ring_publish(struct ring *ring)
{
    atomic_store_explicit(&ring->filling->used, ring->reserved_end, memory_order_release);
}

const void *ring_take(struct ring *ring)
{
    while (true) {
        struct buffer *buffer = ring->draining;
        /* In this order: once `next` is set, `used` is final. */
        struct buffer *next = atomic_load(&buffer->next);
        if (ring->drained < atomic_load(&buffer->used)) {
            const char *record = buffer->records + ring->drained;
            size_t bytes;
            memcpy(&bytes, record, sizeof bytes);
            ring->drained += bytes;
            return record + sizeof bytes;
        }
        if (!next) {
            return NULL;
        }
        ring->draining = next;
        ring->drained = 0;
        release_buffer(ring, buffer);
    }
}
