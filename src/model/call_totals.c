#include "timem/model/call_totals.h"

#include "timem/model/amount.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Keeps the summary small when a job tries numbers at random; those are of this family. */
#define NAMES_MAX ((size_t)1024)
#define FAMILY_OF_THE_REST "Misc"

struct named_counts {
    struct call_counts counts;
    char family[32];
};

struct call_counts call_counts_decode(const cJSON *object)
{
    return (struct call_counts){amount_get(object, "calls"), amount_get(object, "errors"),
                                amount_get(object, "time_ns")};
}

void call_counts_add(struct call_counts *sum, struct call_counts more)
{
    sum->calls = amount_sum(sum->calls, more.calls);
    sum->errors = amount_sum(sum->errors, more.errors);
    sum->time_ns = amount_sum(sum->time_ns, more.time_ns);
}

bool call_totals_add(struct call_totals *totals, const char *name, const char *family,
                     struct call_counts more)
{
    call_counts_add(&totals->all, more);
    size_t count = totals->by_name.count;
    if (count >= NAMES_MAX && !tally_find(&totals->by_name, name) &&
        (count >= 2 * NAMES_MAX || strcmp(family, FAMILY_OF_THE_REST) == 0)) {
        name = "other";
        family = FAMILY_OF_THE_REST;
    }
    struct tally_entry *entry = tally_add(&totals->by_name, name, 0);
    struct named_counts *named = entry ? entry->data : NULL;
    if (entry && !named && (entry->data = named = calloc(1, sizeof *named))) {
        snprintf(named->family, sizeof named->family, "%s", family);
    }
    if (named) {
        call_counts_add(&named->counts, more);
        entry->sum = named->counts.time_ns;
    }
    return named != NULL;
}

static cJSON *set_counts(cJSON *object, struct call_counts counts)
{
    json_set(object, "calls", json_u64(counts.calls));
    json_set(object, "errors", json_u64(counts.errors));
    json_set(object, "time_ns", json_u64(counts.time_ns));
    return object;
}

cJSON *call_totals_summarize(struct call_totals *totals, cJSON *summary)
{
    cJSON *part = set_counts(json_object_at(summary, "syscalls"), totals->all);
    cJSON *by_name = json_object_at(part, "by_name");
    tally_sort(&totals->by_name);
    for (size_t i = 0; i < totals->by_name.count; i++) {
        const struct tally_entry *entry = totals->by_name.entries[i];
        const struct named_counts *named = entry->data;
        if (named) {
            cJSON *row = json_object_at(by_name, entry->key);
            json_set(row, "family", json_text(named->family));
            set_counts(row, named->counts);
        }
    }
    return part;
}

void call_totals_free(struct call_totals *totals)
{
    tally_free(&totals->by_name);
}
