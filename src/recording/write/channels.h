/* The writer's end of the channels. */
#ifndef TIMEM_WRITE_CHANNELS_H
#define TIMEM_WRITE_CHANNELS_H

#include "ring.h"
#include "wakeup.h"

#include "timem/model/channel.h"

#include <stdatomic.h>

struct channel_record {
    bool is_sample;
    uint64_t packed[];
};

struct channel {
    struct ring *ring;
    struct wakeup *wakeup;
    size_t hand_off_bytes;
    size_t unannounced_bytes;
    _Atomic uint64_t dropped_samples;
    _Atomic uint64_t dropped_events;
    struct channel *next;
};

/* All zeros at first. */
struct channels {
    struct channel *first;
    struct wakeup wakeup;
};

void channels_free(struct channels *channels);

/* The sampling thread's channel: it wakes the writer within `hand_off` samples, and holds at least
 * twice that many and two seconds of ticks at `max_freq`. */
struct channel *channels_open_for_samples(struct channels *channels, const struct layout *layout,
                                          uint64_t hand_off, double max_freq);

#endif
