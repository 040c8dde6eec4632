#include "io_watch.h"

#include "timem/number.h"

static void resolve_pending(struct io_watch *io, struct account *account, bool is_own)
{
    for (size_t kind = 0; kind < IO_KINDS; kind++) {
        if (is_own && account->io[kind] != VALUE_UNKNOWN) {
            account->io[kind] += io->pending[kind];
        }
        io->pending[kind] = 0;
    }
}

void io_watch_observe(struct io_watch *io, const struct process_view *view, struct account *account)
{
    const struct usage *own = &view->own;
    const struct usage *children = &view->children;
    const uint64_t now[IO_KINDS] = {own->read_chars, own->written_chars, own->read_bytes,
                                    own->written_bytes};
    uint64_t reaped =
        children->minor_faults + children->major_faults + children->user_ns + children->system_ns;
    bool reaping = reaped != io->reaped;
    resolve_pending(io, account, !reaping);
    for (size_t kind = 0; kind < IO_KINDS; kind++) {
        if (now[kind] == VALUE_UNKNOWN) {
            continue;
        }
        if (!reaping && !io->just_reaped) {
            io->pending[kind] = u64_excess(now[kind], io->last[kind]);
            account->io[kind] = account->io[kind] == VALUE_UNKNOWN ? 0 : account->io[kind];
        }
        io->last[kind] = u64_max(now[kind], io->last[kind]);
    }
    io->reaped = reaped;
    io->just_reaped = reaping;
}

void io_watch_settle(struct io_watch *io, struct account *account)
{
    resolve_pending(io, account, !io->forked && io->reaped == 0);
}
