/* `program` events: what each program used lately. From them a reader makes the table for a run
 * that was killed or still runs, or for a window. Start from {0}. */
#ifndef TIMEM_PROGRAMS_NEWS_H
#define TIMEM_PROGRAMS_NEWS_H

#include "timem/model/accounts.h"
#include "timem/model/channel.h"

struct news {
    uint64_t sent_ns;
};

/* After each sample that the ledger has seen. It clears the accounts' `presence` for the next. */
void news_send(struct news *news, struct accounts *accounts, const struct sample *sample,
               struct channel *channel, bool defers_events);

#endif
