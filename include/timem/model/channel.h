/* The way from one producing thread to the writer. Nothing here waits or allocates: what does not
 * fit is dropped, and counted in the summary. */
#ifndef TIMEM_CHANNEL_H
#define TIMEM_CHANNEL_H

#include "timem/model/event.h"
#include "timem/model/sample.h"

/* The size of packed event that every channel takes. */
#define CHANNEL_SMALL_EVENT 2048

struct channel;
struct channels;

/* A channel of its own for one thread, before the writer starts. An event must fit in one buffer.
 * Buffers take memory only once a backlog reaches them. NULL if `channels` is, or without memory.
 */
struct channel *channel_open(struct channels *channels, size_t buffer_bytes, size_t buffer_count);

/* False if the event was dropped. A NULL channel takes everything and keeps nothing. */
bool channel_send_event(struct channel *channel, const struct event *event);
bool channel_send_sample(struct channel *channel, const struct sample *sample,
                         const struct layout *layout);

#endif
