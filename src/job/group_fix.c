/* What would cure the commonest finding of a group of jobs. */
#include "timem/job/job_list.h"

#include "timem/job/request.h"

#include <string.h>

/* A request cures waste only if it leaves out a good part of the grant. */
#define CURED_SHARE 0.75

static bool is_one_of(const char *id, const char *const *ids)
{
    while (*ids && strcmp(*ids, id) != 0) {
        ids++;
    }
    return *ids != NULL;
}

static bool request_cures(const struct group_fix *fix)
{
    static const char *const shortages[] = {
        "out_of_memory", "memory_throttled", "thrashing", "memory_near_limit",
        "cpu_throttled", "oversubscribed",   NULL};
    static const char *const idle_cpus[] = {"idle_nodes", "serial", "idle_cpus", NULL};
    if (!needs_allow_request(&fix->needs) || fix->needs.shape.granted.has_components) {
        return false;
    }
    const char *id = fix->finding->id;
    const struct efficiency *had = &fix->row->efficiency;
    struct request request = request_of(&fix->needs);
    if (strcmp(id, "excess_memory") == 0) {
        return (double)request.memory_bytes <= CURED_SHARE * had->memory.granted;
    }
    if (strcmp(id, "excess_time") == 0) {
        return (double)request.time_s * 1e9 <= CURED_SHARE * had->time.granted;
    }
    if (is_one_of(id, idle_cpus)) {
        double cpus = (double)request.tasks * (double)request.cpus;
        return cpus * (double)had->recorded_ns <= CURED_SHARE * had->cpu.granted ||
               request.nodes < request.granted.nodes;
    }
    return is_one_of(id, shortages);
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
    if (!fix.row) {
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
    if (!request_cures(&fix)) {
        fix.covered = 0;
    }
    return fix;
}
