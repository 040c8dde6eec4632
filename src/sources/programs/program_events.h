/* `program` events: what each program used lately. From them a reader makes the table for a run
 * that was killed or still runs, or for a window. Start from {0}. */
#ifndef TIMEM_PROGRAMS_PROGRAM_EVENTS_H
#define TIMEM_PROGRAMS_PROGRAM_EVENTS_H

#include "timem/model/accounts.h"
#include "timem/model/channel.h"

struct program_events {
    uint64_t sent_ns;
};

/* Sends the events that are due. Call it after the process table has seen each sample; it clears
 * the accounts' `presence` for the next. */
void program_events_send(struct program_events *program_events, struct accounts *accounts,
                         const struct sample *sample, struct channel *channel, bool defers_events);

#endif
