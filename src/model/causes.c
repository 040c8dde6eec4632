#include "timem/model/causes.h"

#include "timem/model/amount.h"

#include <stdio.h>
#include <string.h>

const char *const cause_keys[CAUSE_KEY_COUNT] = {"t_ns", "count", "bytes", "all_ns"};

const char *cause_path(enum cause_id id)
{
    static const char *const paths[CAUSE_COUNT] = {[CAUSE_SMALL_IO] = "usage.small_io",
                                                   [CAUSE_MANY_FILES] = "usage.many_files",
                                                   [CAUSE_SYNC] = "usage.sync",
                                                   [CAUSE_PAGE_FAULTS] = "usage.page_faults",
                                                   [CAUSE_PROCESS_STARTS] = "usage.process_starts",
                                                   [CAUSE_SWITCHES] = "usage.switches",
                                                   [CAUSE_NETWORK] = "usage.network",
                                                   [CAUSE_LOADING] = "usage.loading",
                                                   [CAUSE_BOTTLENECK] = "usage.bottleneck",
                                                   [CAUSE_SERIAL] = "usage.serial",
                                                   [CAUSE_PARALLEL] = "usage.parallel"};
    return paths[id];
}

struct cause cause_decode(const cJSON *summary, enum cause_id id)
{
    const cJSON *part = json_get(json_get(summary, "usage"), cause_path(id) + strlen("usage."));
    const char *name = json_get_text(part, "name");
    struct cause cause = {"", amount_get(part, cause_keys[0]), amount_get(part, cause_keys[1]),
                          amount_get(part, cause_keys[2]), amount_get(part, cause_keys[3])};
    snprintf(cause.program, sizeof cause.program, "%s", name ? name : "");
    return cause;
}
