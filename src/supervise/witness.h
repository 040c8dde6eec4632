/* The kernel does not say whether a signal went to timem alone. So an idle process stands beside
 * the command, with the same parent, group, session and arguments: whoever signals it, by group or
 * one process at a time, has signalled the command too. */
#ifndef TIMEM_SUPERVISE_WITNESS_H
#define TIMEM_SUPERVISE_WITNESS_H

#include "timem/base/helper.h"

struct witness_brief {
    pid_t command;
    char *const *words; /* the command's, within timem's own arguments */
    pid_t caller;       /* who started timem */
};

/* SIGNAL_INTERNAL tells when it has something to say. NULL on failure. */
struct helper *witness_start(const struct witness_brief *brief);

/* The next signal that it got; 0 if there is none yet, and -1 if it has died. By then a kill of the
 * group has reached timem too. */
int witness_hear(const struct helper *witness);

/* Whether it may hold a signal that it has not yet told of. */
bool witness_is_busy(const struct helper *witness);

/* Makes it follow the command, if that has moved to another group. */
void witness_keep_up(const struct helper *witness, pid_t command);

#endif
