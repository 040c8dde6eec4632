#include "timem/model/accounts.h"

#include <stdlib.h>

struct account *accounts_get(struct accounts *accounts, const char *name)
{
    struct tally_entry *entry = tally_find(&accounts->by_name, name);
    if (entry) {
        return entry->data;
    }
    if (!*name || accounts->by_name.count >= PROGRAMS_MAX) {
        return &accounts->other;
    }
    struct account *account = calloc(1, sizeof *account);
    entry = account ? tally_add(&accounts->by_name, name, 0) : NULL;
    if (!entry) {
        free(account);
        return &accounts->other;
    }
    account->name = entry->key;
    account->peak_rss_bytes = VALUE_UNKNOWN;
    for (size_t kind = 0; kind < IO_KINDS; kind++) {
        account->io[kind] = VALUE_UNKNOWN;
    }
    entry->data = account;
    return account;
}

void account_advance(struct account *account, uint64_t t_ns)
{
    if (account->running > 0 && t_ns > account->wall_until_ns) {
        account->wall_ns += t_ns - account->wall_until_ns;
        account->wall_until_ns = t_ns;
    }
}

void account_enter(struct account *account, uint64_t t_ns)
{
    if (account->running++ == 0) {
        account->wall_until_ns = u64_max(account->wall_until_ns, t_ns);
    }
}

void account_leave(struct account *account, uint64_t t_ns)
{
    account_advance(account, t_ns);
    account->running--;
}

void account_raise_peak(struct account *account, uint64_t rss_bytes)
{
    uint64_t *peak = &account->peak_rss_bytes;
    *peak = rss_bytes > 0 && (*peak == VALUE_UNKNOWN || rss_bytes > *peak) ? rss_bytes : *peak;
}

void accounts_free(struct accounts *accounts)
{
    tally_free(&accounts->by_name);
}
