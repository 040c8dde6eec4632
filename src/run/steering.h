/* Carries out timem-ctl's requests. The control thread hands each to the sampling thread and waits;
 * the sampling thread never waits for it. */
#ifndef TIMEM_RUN_STEERING_H
#define TIMEM_RUN_STEERING_H

#include "sampler.h"

#include "timem/control/control.h"
#include "timem/recording/writer.h"

struct steering;

/* Takes over `control`. Call on the sampling thread. `writer` and `output` may be NULL. Returns
 * NULL, with `control` closed, if the thread cannot be started. */
struct steering *steering_start(struct control *control, struct sampler *sampler,
                                struct writer *writer, const char *output);

/* Carries out the waiting request. Call it on the sampling thread, after SIGNAL_INTERNAL. */
void steering_serve(struct steering *steering);

void steering_stop(struct steering *steering);

#endif
