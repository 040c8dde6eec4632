/* The ledger's wait for each new program's arguments. */
#include "process.h"

#include "timem/base/number.h"

#include <string.h>

void process_await(struct ledger *ledger, struct process *process, const char *action, bool is_run)
{
    process->account = NULL;
    if (!ledger->setup.commands || (!process->traced && !process->image)) {
        process_open_books(ledger, process, action, is_run);
        return;
    }
    process->awaited =
        (struct awaited){.action = action, .is_run = is_run, .serial = ++ledger->serial};
    TAILQ_INSERT_HEAD(&ledger->awaited, process, awaited.link);
    ledger->awaited_count++;
}

/* The name is a check where records can be missing without a sign, as on a CPU without a ring. */
void process_stop_awaiting(struct ledger *ledger, struct process *process, uint64_t t_ns)
{
    struct awaited *awaited = &process->awaited;
    const char *action = awaited->action;
    if (!action) {
        return;
    }
    const struct arguments *offered = awaited->offered;
    if (offered && awaited->offered_ns < t_ns &&
        (!process->traced || strcmp(offered->name, process->command.name) == 0 ||
         strcmp(offered->name, process->proc_name) == 0)) {
        process->command.arguments = arguments_share(awaited->offered);
    }
    arguments_drop(&awaited->offered);
    awaited->action = NULL;
    TAILQ_REMOVE(&ledger->awaited, process, awaited.link);
    ledger->awaited_count--;
    process_open_books(ledger, process, action, awaited->is_run);
    process_book_cpu(process, process->clocked_ns);
    if (awaited->latest.t_ns > 0) {
        process_book_sighting(process, &awaited->latest, false);
    }
}

size_t ledger_awaiting(const struct ledger *ledger)
{
    return ledger->awaited_count;
}

size_t ledger_request_readings(struct ledger *ledger, struct reading *readings, size_t most)
{
    size_t count = u64_min(most, ledger->awaited_count);
    for (size_t i = 0; i < count; i++) {
        struct process *process = TAILQ_FIRST(&ledger->awaited);
        TAILQ_REMOVE(&ledger->awaited, process, awaited.link);
        TAILQ_INSERT_TAIL(&ledger->awaited, process, awaited.link);
        readings[i] = (struct reading){.pid = process->command.pid,
                                       .serial = process->awaited.serial,
                                       .image = process->image};
        memcpy(readings[i].name, process->command.name, sizeof readings[i].name);
    }
    return count;
}

void ledger_offer_reading(struct ledger *ledger, struct reading *reading)
{
    struct process *process = process_find_running(ledger, reading->pid);
    struct awaited *awaited = process ? &process->awaited : NULL;
    if (awaited && awaited->action && awaited->serial == reading->serial && !awaited->offered) {
        awaited->offered = arguments_share(reading->arguments);
        awaited->offered_ns = reading->t_ns;
    }
    arguments_drop(&reading->arguments);
}

void ledger_accept_readings(struct ledger *ledger)
{
    for (struct process *next, *process = TAILQ_FIRST(&ledger->awaited); process; process = next) {
        next = TAILQ_NEXT(process, awaited.link);
        if (process->awaited.offered) {
            process_stop_awaiting(ledger, process, UINT64_MAX);
        }
    }
}

void ledger_doubt_readings(struct ledger *ledger)
{
    while (ledger->awaited_count > 0) {
        process_stop_awaiting(ledger, TAILQ_FIRST(&ledger->awaited), 0);
    }
}

uint64_t ledger_missed_arguments(const struct ledger *ledger)
{
    return ledger->missed_arguments;
}
