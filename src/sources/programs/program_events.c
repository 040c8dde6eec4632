#include "program_events.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"

/* A little under a tenth of a second, so that every tick at 10 Hz has its events. */
#define INTERVAL_MIN_NS (90 * NS_PER_MS)

/* A program that does nothing is still named this often, so that a window of a hang shows it. */
#define IDLE_INTERVAL_NS NS_PER_S

static uint64_t new_io(const struct account *account, size_t kind)
{
    uint64_t now = account->io[kind];
    return now == VALUE_UNKNOWN ? now : now - account->announced.io[kind];
}

static bool has_changed(const struct account *account)
{
    const struct presence *now = &account->presence;
    const struct presence *before = &account->announced.presence;
    bool changed = account->cpu_ns != account->announced.cpu_ns ||
                   now->rss_bytes != before->rss_bytes || now->processes != before->processes ||
                   now->peak_rss_bytes > before->peak_rss_bytes ||
                   (now->processes == 0 && account->wall_ns != account->announced.wall_ns);
    for (size_t kind = 0; kind < IO_KINDS; kind++) {
        changed |= account->io[kind] != VALUE_UNKNOWN && new_io(account, kind) > 0;
    }
    return changed;
}

/* Sends one program's event. If it is dropped, its usage goes into the next. */
static void announce(struct account *account, const char *name, uint64_t from_ns, uint64_t t_ns,
                     struct channel *channel)
{
    struct presence *presence = &account->presence;
    struct announced *announced = &account->announced;
    const struct event_value values[] = {
        {.text = name},
        {.u64 = from_ns},
        {.u64 = account->cpu_ns - announced->cpu_ns},
        {.u64 = new_io(account, IO_READ_CHARS)},
        {.u64 = new_io(account, IO_WRITTEN_CHARS)},
        {.u64 = new_io(account, IO_READ_BYTES)},
        {.u64 = new_io(account, IO_WRITTEN_BYTES)},
        {.u64 = presence->peak_rss_bytes > 0 ? presence->peak_rss_bytes : VALUE_UNKNOWN},
        {.u64 = presence->rss_bytes},
        {.u64 = presence->processes},
        {.u64 = account->wall_ns - account->announced.wall_ns},
    };
    if (!channel_send_event(channel, &(struct event){&program_event, t_ns, values})) {
        return;
    }
    *announced = (struct announced){.t_ns = t_ns,
                                    .cpu_ns = account->cpu_ns,
                                    .wall_ns = account->wall_ns,
                                    .presence = *presence};
    for (size_t kind = 0; kind < IO_KINDS; kind++) {
        announced->io[kind] = account->io[kind] == VALUE_UNKNOWN ? 0 : account->io[kind];
    }
    presence->peak_rss_bytes = 0;
}

void program_events_send(struct program_events *program_events, struct accounts *accounts,
                         const struct sample *sample, struct channel *channel, bool defers_events)
{
    if (!channel) {
        return;
    }
    uint64_t t_ns = sample->values[METRIC_T_NS];
    bool is_tick = sample->trigger == TRIGGER_TICK;
    bool is_due = !is_tick || (!defers_events && t_ns >= program_events->sent_ns + INTERVAL_MIN_NS);
    for (size_t i = 0; i < accounts->by_name.count; i++) {
        const struct tally_entry *entry = accounts->by_name.entries[i];
        struct account *account = entry->data;
        account_advance(account, t_ns);
        bool is_overdue = !is_tick || t_ns >= account->announced.t_ns + IDLE_INTERVAL_NS;
        if (is_due && (has_changed(account) || (is_overdue && account->presence.processes > 0))) {
            announce(account, entry->key, program_events->sent_ns, t_ns, channel);
        }
        account->presence.rss_bytes = account->presence.processes = 0;
    }
    program_events->sent_ns = is_due ? t_ns : program_events->sent_ns;
}
