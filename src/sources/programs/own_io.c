#include "own_io.h"

#include "timem/base/number.h"

static void resolve_pending(struct own_io *io, struct account *account, bool is_own)
{
    for (size_t kind = 0; kind < IO_KINDS; kind++) {
        uint64_t *booked = &account->io[kind];
        if (is_own && io->has_pending) {
            *booked = (*booked == VALUE_UNKNOWN ? 0 : *booked) + io->pending[kind];
        }
    }
    io->has_pending = false;
}

void own_io_observe(struct own_io *io, const struct process_view *view, struct account *account)
{
    const struct usage *own = &view->own;
    const struct usage *children = &view->children;
    const uint64_t now[IO_KINDS] = {own->read_chars, own->written_chars, own->read_bytes,
                                    own->written_bytes};
    uint64_t reaped =
        children->minor_faults + children->major_faults + children->user_ns + children->system_ns;
    bool reaping = reaped != io->reaped;
    /* I/O that was read just before access was denied may belong to a program that is never
     * seen. */
    resolve_pending(io, account, !reaping && view->knows_io);
    for (size_t kind = 0; view->knows_io && kind < IO_KINDS; kind++) {
        io->pending[kind] = u64_excess(now[kind], io->last[kind]);
        io->last[kind] = u64_max(now[kind], io->last[kind]);
    }
    io->has_pending = view->knows_io && !reaping && !io->just_reaped;
    io->reaped = reaped;
    io->just_reaped = reaping;
}

void own_io_settle(struct own_io *io, struct account *account)
{
    resolve_pending(io, account, !io->forked && io->reaped == 0);
}
