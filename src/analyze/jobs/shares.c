#include "shares.h"

#include <stdlib.h>

static bool add_share(struct tally *shares, const struct loaded_run *run, size_t index)
{
    /* Equal strings are equal pointers here. */
    const struct column *column = layout_column(run->layout, index);
    const char *key[] = {column->metric ? column->metric : column->name, run->origins[index].owner};
    struct tally_entry *entry = tally_add_bytes(shares, key, sizeof key, 0);
    struct share *share = entry ? entry->data : NULL;
    if (entry && !share && (share = entry->data = malloc(sizeof *share))) {
        *share = (struct share){.run = run, .column = index};
    }
    if (share) {
        share->rank_count++;
        share->value = u64_max(share->value, run->values[index]);
    }
    return share != NULL;
}

bool shares_find(struct tally *shares, const struct job_runs *job)
{
    for (size_t i = 0; i < job->count; i++) {
        const struct loaded_run *run = job->runs[i];
        for (size_t index = 0; index < run->value_count; index++) {
            if (run->origins[index].owner && !add_share(shares, run, index)) {
                return false;
            }
        }
    }
    return true;
}

bool shares_add_up(const struct column *column)
{
    return column->kind == KIND_COUNTER || column->unit == UNIT_BYTES || column->unit == UNIT_COUNT;
}

uint64_t share_fold(uint64_t total, const struct share *share)
{
    if (total == VALUE_UNKNOWN) {
        return share->value;
    }
    return shares_add_up(layout_column(share->run->layout, share->column))
               ? u64_min(total + share->value, INT64_MAX)
               : u64_max(total, share->value);
}
