/* Follows chosen columns through a run, and turns them into spans: a level as it is, a counter as
 * its rate. Every command that shows a rate over time gets it here. */
#ifndef TIMEM_SERIES_TRACKS_H
#define TIMEM_SERIES_TRACKS_H

#include "rate.h"

/* In place of a column's index: user plus system time. */
#define TRACK_CPU (LAYOUT_NONE - 1)

/* Set the first two members and zero the rest. It must not move once it follows something. */
struct tracks {
    const struct layout *layout;
    uint64_t last_ns; /* at first, the time at which counters were zero */

    uint64_t sample_count;
    uint64_t last_seq;
    uint64_t paused_from_ns;
    uint64_t paused_to_ns;
    struct track *first;
};

/* Call it before the first sample. The spans' values are in seconds, joules, bytes and so on, and
 * for a counter per second. */
void tracks_follow(struct tracks *tracks, size_t column, struct span_sink sink);

void tracks_add_sample(struct tracks *tracks, const struct sample *sample);
void tracks_add_event(struct tracks *tracks, const cJSON *event);

/* For a run that goes on: emits the spans that would otherwise wait for the next sample. */
void tracks_flush(struct tracks *tracks);

/* Emits the last spans, and frees the tracks. */
void tracks_finish(struct tracks *tracks);

#endif
