/* Turns records into the text of a recording, in whole lines. */
#ifndef TIMEM_ENCODER_H
#define TIMEM_ENCODER_H

#include "timem/base/json.h"
#include "timem/model/config.h"
#include "timem/model/event.h"

struct encoder;

/* Borrows `header`, and takes the layout from it. NULL without memory. */
struct encoder *encoder_create(enum format format, const cJSON *header, const struct units *units);
void encoder_destroy(struct encoder *encoder);

void encoder_begin(struct encoder *encoder, struct text *out);

/* One line. `first` says that the recording holds no sample yet. */
void encoder_sample(struct encoder *encoder, const struct sample *sample, bool first,
                    struct text *out);

/* One line in JSON Lines. The timem layout holds the event for the next sample or, failing that,
 * for the summary's `events`; it returns false when too many are held already. */
bool encoder_event(struct encoder *encoder, const cJSON *event, struct text *out);

/* The same for an event as it crosses the ring. */
bool encoder_packed_event(struct encoder *encoder, const void *packed, struct text *out);

/* How many events the next sample will carry, and their size. */
size_t encoder_held_bytes(const struct encoder *encoder);
size_t encoder_held_events(const struct encoder *encoder);
void encoder_drop_held_events(struct encoder *encoder);

/* The text that ends the recording. It changes no state, so samples may still follow. */
void encoder_end(struct encoder *encoder, const cJSON *summary, struct text *out);

#endif
