/* The helper's side of --energy: finds the node's energy meters, and adds them up. */
#ifndef TIMEM_DEVICES_METERS_H
#define TIMEM_DEVICES_METERS_H

#include "poller.h"

/* What the helper reports of the meters. Its strings are constants, so it can be copied between
 * processes. */
struct energy_report {
    const char *source; /* NULL if nothing can be read */
    const char *covers;
    bool is_forbidden; /* there are meters, but not for this user */
    bool is_from_power;
    bool has_gaps;
    bool
        may_have_wrapped; /* readings were so far apart that a counter could go all the way round */
    struct polled energy_uj;
};

extern const struct poller_task energy_task;

#endif
