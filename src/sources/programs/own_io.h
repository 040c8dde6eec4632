/* A process's own I/O. /proc adds a child's I/O to the parent that reaps it, so an interval between
 * two samples is booked only if nothing was reaped in it, or in its neighbours: the files are not
 * read at one instant. Start from {0}. */
#ifndef TIMEM_PROGRAMS_OWN_IO_H
#define TIMEM_PROGRAMS_OWN_IO_H

#include "timem/model/accounts.h"
#include "timem/sources/proctree.h"

struct own_io {
    uint64_t last[IO_KINDS];
    uint64_t pending[IO_KINDS];
    uint64_t reaped; /* grows with every child that is reaped */
    bool has_pending;
    bool just_reaped;
    bool forked; /* the caller sets it, if it knows */
};

void own_io_observe(struct own_io *io, const struct process_view *view, struct account *account);

/* Books the pending I/O, because no more samples will come for this account. */
void own_io_settle(struct own_io *io, struct account *account);

#endif
