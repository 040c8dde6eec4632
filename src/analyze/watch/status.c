#include "status.h"

#include <math.h>
#include <stdlib.h>

/* Ranks are compared once each has shown this much of the longest one's time. */
#define EVEN_SHARE 0.9

static void add_known(double *sum, double value)
{
    if (!isnan(value)) {
        *sum = (isnan(*sum) ? 0 : *sum) + value;
    }
}

double rank_status_figure(const struct rank_status *rank, enum resource resource)
{
    const struct run_content *content = &rank->run->content;
    return rank->state != RANK_ENDED     ? watched_run_present(rank->run, resource)
           : resource == RESOURCE_CPU    ? content->mean_cpus
           : resource == RESOURCE_MEMORY ? content->peak_bytes
                                         : NAN;
}

static void count_ranks(struct job_status *job, const struct watchlist *list,
                        const struct group *group)
{
    const struct job *last = &group->members[group->count - 1]->job;
    uint64_t size = last->size != VALUE_UNKNOWN ? last->size : last->rank + 1;
    job->is_of_ranks = job_is_rank(last);
    job->missing = job->is_of_ranks ? u64_excess(size, group->count) : 0;
    job->state = RANK_ENDED;
    job->silence_ns = UINT64_MAX;
    for (; job->count < group->count; job->count++) {
        const struct member *member = group->members[job->count];
        struct watched_run *run = list->members[member->index];
        uint64_t silence_ns = watched_run_silence_ns(run);
        enum rank_state state = watched_run_has_ended(run) ? RANK_ENDED
                                : silence_ns > 0           ? RANK_SILENT
                                                           : RANK_RUNNING;
        job->ranks[job->count] = (struct rank_status){member, run, state};
        job->counts[state]++;
        job->state = state < job->state ? state : job->state;
        job->t_ns = u64_max(job->t_ns, run->content.t_ns);
        job->silence_ns = silence_ns ? u64_min(job->silence_ns, silence_ns) : job->silence_ns;
        job->was_seen_growing |= run->was_seen_growing;
    }
}

/* Ranks may see the same GPU. True for the first to ask. */
static bool claim_device(struct tally *claimed, const struct trail *trail)
{
    const struct tally_entry *entry = tally_add(claimed, trail->device, 0);
    return entry && entry->count == 1;
}

static void add_gpu_usage(struct job_status *job, enum resource resource)
{
    struct usage *usage = &job->usage[resource];
    struct tally seen = {0};
    struct tally whole = {0};
    for (const struct rank_status *rank = job->ranks; rank < job->ranks + job->count; rank++) {
        const struct run_content *content = &rank->run->content;
        for (size_t i = 0; rank->state == job->state && i < content->trail_count; i++) {
            const struct trail *trail = &content->trails[i];
            if (trail->resource != resource || !watched_run_counts(rank->run, trail)) {
                continue;
            }
            usage->granted += claim_device(&seen, trail) ? trail->capacity : 0;
            usage->is_whole_device |= trail->is_whole_device;
            if (job->state != RANK_ENDED &&
                (!trail->is_whole_device || claim_device(&whole, trail))) {
                add_known(&usage->used, trail->recent.present);
            }
        }
    }
    tally_free(&seen);
    tally_free(&whole);
}

/* An allocation is a node's, and each rank there stands for an even share of it. */
static bool add_host_usage(struct job_status *job)
{
    struct tally hosts = {0};
    struct tally_entry **homes = calloc(job->count, sizeof *homes);
    struct usage *memory = calloc(job->count, sizeof *memory);
    bool ok = homes && memory;
    for (size_t i = 0; ok && i < job->count; i++) {
        const char *host = job->ranks[i].member->host;
        ok = (homes[i] = tally_add(&hosts, host ? host : "", 0)) != NULL;
    }
    bool is_granted = true;
    for (size_t i = 0; ok && i < job->count; i++) {
        const struct rank_status *rank = &job->ranks[i];
        struct facts *facts = &rank->run->content.facts;
        if (job->missing == 0 && rank->member->host) {
            facts_set_node_ranks(facts, homes[i]->count);
        }
        if (rank->state != job->state) {
            continue;
        }
        for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
            if (resource != RESOURCE_GPU && resource != RESOURCE_GPU_MEMORY) {
                add_known(&job->usage[resource].used, rank_status_figure(rank, resource));
            }
        }
        is_granted &= facts->allocation.ranks > 0;
        double sharers = (double)u64_max(facts->allocation.ranks, 1);
        job->usage[RESOURCE_CPU].granted += facts->allocation.cpus / sharers;
        job->usage[RESOURCE_MEMORY].granted += (double)facts->allocation.memory_bytes / sharers;

        struct usage *node = &memory[homes[i]->index];
        add_known(&node->used, rank_status_figure(rank, RESOURCE_MEMORY));
        node->granted = (double)facts->allocation.memory_bytes;
        if (hosts.count > 1 && node->granted > 0 && job->state != RANK_ENDED &&
            (!job->fullest_host ||
             node->used / node->granted > job->fullest.used / job->fullest.granted)) {
            job->fullest_host = rank->member->host;
            job->fullest = *node;
        }
    }
    if (!is_granted) {
        job->usage[RESOURCE_CPU].granted = job->usage[RESOURCE_MEMORY].granted = 0;
    }
    job->node_count = hosts.count;
    tally_free(&hosts);
    free(homes);
    free(memory);
    return ok;
}

static void find_phase(struct job_status *job)
{
    struct tally phases = {0};
    for (const struct rank_status *rank = job->ranks; rank < job->ranks + job->count; rank++) {
        const struct text *phase = &rank->run->content.phase;
        const struct tally_entry *entry = rank->state == job->state && phase->length > 0
                                              ? tally_add(&phases, phase->data, 0)
                                              : NULL;
        job->marking_count += entry != NULL;
        if (entry && entry->count > job->phase_count) {
            job->phase_of = rank->run;
            job->phase_count = entry->count;
        }
    }
    tally_free(&phases);
}

/* Files arrive unevenly and are judged in turns. A rank that is only behind would look idle. */
static void drop_unfair_findings(struct job_status *job, uint64_t longest_ns)
{
    static const char *const ids[] = {"imbalance", "serial", "idle_cpus", "gpu_underused"};
    bool is_uneven = false;
    for (const struct rank_status *rank = job->ranks; rank < job->ranks + job->count; rank++) {
        const struct facts *facts = &rank->run->content.facts;
        is_uneven |= !facts->ending.is_complete &&
                     (double)facts->needs.wall_ns < EVEN_SHARE * (double)longest_ns;
    }
    for (size_t i = 0; is_uneven && i < ARRAY_LENGTH(ids); i++) {
        findings_drop(&job->findings, ids[i]);
    }
}

static bool judge(struct job_status *job)
{
    const struct facts **ranks = calloc(job->count, sizeof *ranks);
    if (!ranks) {
        return false;
    }
    struct needs needs = {.cut_short = job->missing ? CUT_SHORT_INCOMPLETE : CUT_SHORT_NO};
    for (size_t i = 0; i < job->count; i++) {
        const struct run_content *content = &job->ranks[i].run->content;
        const struct member *member = job->ranks[i].member;
        findings_add_rank(&job->findings, &content->findings, member->job.rank, member->host);
        needs_cover(&needs, &content->facts.needs);
        ranks[i] = &content->facts;
    }
    if (job->is_of_ranks) {
        struct facts facts = facts_of_job(ranks, job->count, job->missing, &needs);
        findings_add(&job->findings, &facts);
        drop_unfair_findings(job, needs.wall_ns);
    }
    for (size_t i = 0; !job->is_of_ranks && i < job->findings.count; i++) {
        job->findings.items[i].rank_count = 0;
    }
    /* What to request next time is for the summary to say, from the whole run. */
    findings_drop(&job->findings, "excess_memory");
    findings_drop(&job->findings, "excess_time");
    free(ranks);
    return !job->findings.failed;
}

bool job_status_find(struct job_status *job, const struct watchlist *list,
                     const struct group *group)
{
    *job = (struct job_status){.ranks = calloc(group->count, sizeof *job->ranks)};
    if (!job->ranks) {
        return false;
    }
    count_ranks(job, list, group);
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        job->usage[resource].used = NAN;
    }
    add_gpu_usage(job, RESOURCE_GPU);
    add_gpu_usage(job, RESOURCE_GPU_MEMORY);
    find_phase(job);
    return add_host_usage(job) && judge(job);
}

void job_status_free(struct job_status *job)
{
    free(job->ranks);
    findings_free(&job->findings);
}

static int64_t slot_of(const struct watched_run *run, uint64_t t_ns)
{
    return (int64_t)(seconds_of(t_ns) / run->step);
}

/* Ranks start together, so their own times line them up, whatever their nodes' clocks say. Their
 * files arrive unevenly: the chart ends where all have come to. One that is far behind started
 * late, and is lined up by its end. */
size_t job_status_chart(const struct job_status *job, enum resource resource, double *values)
{
    int64_t newest = slot_of(job->ranks->run, job->t_ns);
    int64_t last = newest;
    for (const struct rank_status *rank = job->ranks; rank < job->ranks + job->count; rank++) {
        int64_t own = slot_of(rank->run, rank->run->content.t_ns);
        last = rank->state == RANK_RUNNING && own < last && own > newest - RECENT_LEAD ? own : last;
    }
    for (size_t i = 0; i < RECENT_SHOWN; i++) {
        values[i] = NAN;
    }
    struct tally whole = {0};
    for (const struct rank_status *rank = job->ranks; rank < job->ranks + job->count; rank++) {
        const struct run_content *content = &rank->run->content;
        int64_t own = slot_of(rank->run, content->t_ns);
        bool is_running = rank->state == RANK_RUNNING;
        for (size_t i = 0; i < content->trail_count; i++) {
            const struct trail *trail = &content->trails[i];
            if (trail->resource == resource && watched_run_counts(rank->run, trail) &&
                (!trail->is_whole_device || claim_device(&whole, trail))) {
                recent_add_to(&trail->recent, is_running && own < last ? own : last, is_running,
                              values);
            }
        }
    }
    tally_free(&whole);
    return last < RECENT_SHOWN ? (size_t)last + 1 : RECENT_SHOWN;
}
