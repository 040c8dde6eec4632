/* What would cure the commonest finding of a group of jobs. */
#include "timem/job/job_list.h"

#include <string.h>

static bool is_cured_by_request(const char *id)
{
    static const char *const ids[] = {"out_of_memory",     "memory_throttled", "thrashing",
                                      "memory_near_limit", "cpu_throttled",    "oversubscribed",
                                      "idle_nodes",        "serial",           "idle_cpus",
                                      "excess_memory",     "excess_time"};
    bool is_listed = false;
    for (size_t i = 0; i < ARRAY_LENGTH(ids); i++) {
        is_listed |= strcmp(ids[i], id) == 0;
    }
    return is_listed;
}

/* Jobs that one script would start. */
static bool are_alike(const struct job_row *a, const struct job_row *b)
{
    return job_row_name(a) == job_row_name(b) && a->run->user == b->run->user && a->size == b->size;
}

struct group_fix job_group_find_fix(const struct job_list *list, const struct job_group *group,
                                    enum job_key by)
{
    struct group_fix fix = {0};
    const struct job_row *end = list->rows + list->count;
    for (const struct job_row *row = list->rows; group->findings.count > 0 && row < end; row++) {
        const struct finding *finding =
            job_row_key(row, by) == group->key
                ? findings_find(&row->findings, group->findings.entries[0]->key)
                : NULL;
        if (finding && (!fix.row || weights_waste(job_row_weights(row)) >
                                        weights_waste(job_row_weights(fix.row)))) {
            fix.row = row;
            fix.finding = finding;
        }
    }
    if (!fix.row || !is_cured_by_request(fix.finding->id)) {
        return fix;
    }
    for (const struct job_row *row = list->rows; row < end; row++) {
        struct job *job = are_alike(row, fix.row) ? job_create(list->set, row->launches) : NULL;
        if (job) {
            needs_cover(&fix.needs, &job->facts.needs);
            fix.covered++;
            job_destroy(job);
        }
    }
    if (!needs_allow_request(&fix.needs) || fix.needs.shape.granted.has_components) {
        fix.covered = 0;
    }
    return fix;
}
