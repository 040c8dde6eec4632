/* The kernel does not say whether a signal went to timem alone. So an idle child of timem, the
 * witness, reports each signal that it gets. Whoever reaches it has signalled the whole group or
 * every process, and so has dealt with the command as well. */
#ifndef TIMEM_SUPERVISE_WITNESS_H
#define TIMEM_SUPERVISE_WITNESS_H

#include "timem/base/helper.h"

/* Starts it in timem's group. SIGNAL_INTERNAL tells when it has a report. NULL on failure. */
struct helper *witness_start(void);

/* The next signal that it got; 0 if there is none yet, and -1 if it has died. */
int witness_hear(const struct helper *witness);

/* Whether it may hold a signal that it has not yet reported. */
bool witness_is_busy(const struct helper *witness);

#endif
