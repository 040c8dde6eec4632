#include "channels.h"

#include "timem/base/number.h"

#include <stdlib.h>

#define SAMPLE_BUFFER_BYTES ((size_t)16 * 1024)
#define HAND_OFF_BYTES_MAX ((size_t)256 * 1024)

/* So many samples fill a write. To gather more would only touch more of the ring. */
#define SAMPLE_HAND_OFF_BYTES_MAX ((size_t)32 * 1024)

void channels_free(struct channels *channels)
{
    while (channels->first) {
        struct channel *channel = channels->first;
        channels->first = channel->next;
        ring_destroy(channel->ring);
        free(channel);
    }
}

struct channel *channel_open(struct channels *channels, size_t buffer_bytes, size_t buffer_count)
{
    struct channel *channel = channels ? calloc(1, sizeof *channel) : NULL;
    if (!channel) {
        return NULL;
    }
    size_t smallest = RING_RECORD_BYTES(sizeof(struct channel_record) + CHANNEL_SMALL_EVENT);
    channel->ring = ring_create(u64_max(buffer_bytes, smallest), buffer_count);
    if (!channel->ring) {
        free(channel);
        return NULL;
    }
    channel->hand_off_bytes = u64_min(buffer_bytes * buffer_count / 4, HAND_OFF_BYTES_MAX);
    channel->wakeup = &channels->wakeup;
    channel->next = channels->first;
    channels->first = channel;
    return channel;
}

struct channel *channels_open_for_samples(struct channels *channels, const struct layout *layout,
                                          uint64_t hand_off, double max_freq)
{
    size_t record = RING_RECORD_BYTES(sizeof(struct channel_record) + sample_packed_size(layout));
    uint64_t samples = 2 * u64_max(hand_off, (uint64_t)max_freq);
    /* As much again for the events that share this channel. */
    size_t buffers = 2 * (samples / (SAMPLE_BUFFER_BYTES / record) + 2);
    struct channel *channel = channel_open(channels, SAMPLE_BUFFER_BYTES, buffers);
    if (channel && hand_off > 0) {
        channel->hand_off_bytes = u64_min(hand_off * record, SAMPLE_HAND_OFF_BYTES_MAX);
    }
    return channel;
}

static struct channel_record *reserve(struct channel *channel, bool is_sample, size_t size)
{
    struct channel_record *record = ring_reserve(channel->ring, sizeof *record + size);
    if (record) {
        record->is_sample = is_sample;
        channel->unannounced_bytes += RING_RECORD_BYTES(sizeof *record + size);
    } else {
        atomic_fetch_add(is_sample ? &channel->dropped_samples : &channel->dropped_events, 1);
    }
    return record;
}

static void publish(struct channel *channel)
{
    ring_publish(channel->ring);
    wakeup_note_record(channel->wakeup);
    if (channel->unannounced_bytes >= channel->hand_off_bytes) {
        channel->unannounced_bytes = 0;
        wakeup_signal(channel->wakeup);
    }
}

bool channel_send_event(struct channel *channel, const struct event *event)
{
    if (!channel) {
        return true;
    }
    struct channel_record *record = reserve(channel, false, event_packed_size(event));
    if (record) {
        event_pack(event, record->packed);
        publish(channel);
    }
    return record != NULL;
}

bool channel_send_sample(struct channel *channel, const struct sample *sample,
                         const struct layout *layout)
{
    if (!channel) {
        return true;
    }
    struct channel_record *record = reserve(channel, true, sample_packed_size(layout));
    if (record) {
        sample_pack(sample, layout, record->packed);
        publish(channel);
    }
    return record != NULL;
}
