#include "live_job.h"

#include "timem/model/amount.h"
#include "timem/report/figures.h"

#include <math.h>
#include <stdlib.h>

static void add_known(double *sum, double value)
{
    if (!isnan(value)) {
        *sum = (isnan(*sum) ? 0 : *sum) + value;
    }
}

static void add_launch(struct live_job *job, const struct watchlist *list,
                       const struct launch *launch)
{
    const struct job_run *earliest = job->count > 0 ? job->runs->run : launch->runs[0];
    uint64_t offset_ns = u64_excess(launch->runs[0]->started_unix_ns, earliest->started_unix_ns);
    size_t ended = 0;
    for (size_t i = 0; i < launch->count; i++) {
        const struct watched_run *file = list->runs[launch->runs[i]->order];
        uint64_t silence_ns = watched_run_silence_ns(file);
        enum live_state state = file->ended_in_job ? LIVE_ENDED
                                : silence_ns > 0   ? LIVE_SILENT
                                                   : LIVE_RUNNING;
        struct live_run *run = &job->runs[job->count++];
        *run = (struct live_run){launch->runs[i], file, state, offset_ns};
        job->first = state < job->first->state ? run : job->first;
        job->counts[state]++;
        ended += state == LIVE_ENDED;
        job->t_ns = u64_max(job->t_ns, amount_sum(offset_ns, file->content.t_ns));
        job->silence_ns = silence_ns ? u64_min(job->silence_ns, silence_ns) : job->silence_ns;
        job->was_seen_growing |= file->was_seen_growing;
    }
    job->counts[LIVE_ENDED] -= ended == launch->count ? ended : 0;
}

/* A nested run's use is in the figures of the timem around it. */
static bool adds_to_usage(const struct live_job *job, const struct live_run *run)
{
    return run->state == job->state && run->run->standing != STANDING_NESTED;
}

/* Ranks may see the same GPU, which must count once. */
static bool is_first_on_device(struct tally *devices, const struct meter *meter)
{
    return tally_add(devices, meter->device, 0)->count == 1;
}

static void add_usage(struct live_job *job, enum resource resource)
{
    struct usage *usage = &job->usage[resource];
    struct tally granted = {0};
    struct tally whole = {0};
    for (const struct live_run *run = job->runs; run < job->runs + job->count; run++) {
        const struct run_content *content = &run->file->content;
        for (size_t i = 0; adds_to_usage(job, run) && i < content->meter_count; i++) {
            const struct meter *meter = &content->meters[i];
            if (!meter_counts(meter, resource)) {
                continue;
            }
            if (meter->device && is_first_on_device(&granted, meter)) {
                usage->granted += meter->capacity;
            }
            if (!meter->is_whole_device || is_first_on_device(&whole, meter)) {
                add_known(&usage->used, meter->recent.present);
            }
            usage->is_whole_device |= meter->is_whole_device;
        }
    }
    tally_free(&granted);
    tally_free(&whole);
}

/* What the runs on one node use, and what they were granted there. */
struct node_usage {
    const char *host;
    struct allocation largest;
    double cpus;
    struct usage memory;
};

/* Each rank stands for an even share of its node's allocation. Steps that run side by side may
 * have the same CPUs and memory, so a node never counts for more than its largest allocation. */
static void add_share(struct node_usage *node, const struct live_run *run)
{
    const struct allocation *own = &run->run->facts.allocation;
    struct allocation *largest = &node->largest;
    node->host = run->run->host;
    largest->cpus = fmax(largest->cpus, own->cpus);
    largest->memory_bytes = u64_max(largest->memory_bytes, own->memory_bytes);
    node->cpus = fmin(largest->cpus, node->cpus + own->cpus / (double)u64_max(own->ranks, 1));
    node->memory.granted =
        fmin((double)largest->memory_bytes,
             node->memory.granted + (double)own->memory_bytes / (double)u64_max(own->ranks, 1));
    add_known(&node->memory.used, watched_run_present(run->file, RESOURCE_MEMORY));
}

static void add_grants(struct live_job *job)
{
    struct tally nodes = {0};
    bool is_known = true;
    for (const struct live_run *run = job->runs; run < job->runs + job->count; run++) {
        if (adds_to_usage(job, run)) {
            struct tally_entry *node = tally_add(&nodes, run->run->host ? run->run->host : "", 0);
            node->data = node->data ? node->data : calloc(1, sizeof(struct node_usage));
            add_share(node->data, run);
            is_known &= run->run->facts.allocation.ranks > 0;
        }
    }
    double fullest_share = 0;
    for (size_t i = 0; i < nodes.count; i++) {
        const struct node_usage *node = nodes.entries[i]->data;
        struct usage memory = {node->memory.used, (double)node->largest.memory_bytes, false};
        job->usage[RESOURCE_CPU].granted += is_known ? node->cpus : 0;
        job->usage[RESOURCE_MEMORY].granted += is_known ? node->memory.granted : 0;
        if (nodes.count > 1 && memory.granted > 0 && memory.used / memory.granted > fullest_share) {
            fullest_share = memory.used / memory.granted;
            job->fullest_host = node->host;
            job->fullest = memory;
        }
    }
    tally_free(&nodes);
}

static void find_phase(struct live_job *job)
{
    struct tally phases = {0};
    for (const struct live_run *run = job->runs; run < job->runs + job->count; run++) {
        const struct run_content *content = &run->file->content;
        if (run->state != job->state || content->phase.length == 0) {
            continue;
        }
        size_t count = tally_add(&phases, content->phase.data, 0)->count;
        job->marking_count++;
        if (count > job->phase_count) {
            job->phase_of = content;
            job->phase_count = count;
        }
    }
    tally_free(&phases);
}

static void take_totals(struct live_job *job)
{
    const struct job_row *row = job->row;
    double wall_ns = row->wall_ns > 0 ? figure_real(row->wall_ns) : NAN;
    job->usage[RESOURCE_CPU].used = figure_real(row->cpu_ns) / wall_ns;
    job->usage[RESOURCE_CPU].granted =
        fmax(row->efficiency.cpu.granted / (double)row->efficiency.recorded_ns, 0);
    job->usage[RESOURCE_MEMORY].used = figure_real(row->peak.bytes);
    job->usage[RESOURCE_MEMORY].granted = row->efficiency.memory.granted;
}

struct live_job live_job_of(const struct watchlist *list, const struct job_row *row)
{
    const struct launch *end = row->launches.items + row->launches.count;
    size_t most = 1;
    for (const struct launch *launch = row->launches.items; launch < end; launch++) {
        most += launch->count;
    }
    struct live_job job = {
        .row = row, .runs = calloc(most, sizeof *job.runs), .silence_ns = UINT64_MAX};
    job.first = job.runs;
    for (const struct launch *launch = row->launches.items; launch < end; launch++) {
        if (launch->attempt == end[-1].attempt) {
            add_launch(&job, list, launch);
        }
    }
    job.state = job.first->state;
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        job.usage[resource].used = NAN;
        if (job.state != LIVE_ENDED) {
            add_usage(&job, resource);
        }
    }
    if (job.state == LIVE_ENDED) {
        take_totals(&job);
    } else {
        add_grants(&job);
        find_phase(&job);
    }
    return job;
}

static int64_t slot_of(const struct live_run *run, uint64_t t_ns)
{
    return (int64_t)(seconds_of(t_ns) / run->file->slot_seconds);
}

/* The ranks of a launch start together, so their own times line them up, whatever their nodes'
 * clocks say. Their files arrive unevenly, so the chart ends at the last slot that all have
 * reached. A rank that is far behind is taken to have started late, and is lined up by its end. */
size_t live_job_chart(const struct live_job *job, enum resource resource, double *values)
{
    int64_t newest = slot_of(job->runs, job->t_ns);
    int64_t last = newest;
    for (const struct live_run *run = job->runs; run < job->runs + job->count; run++) {
        int64_t own = slot_of(run, run->offset_ns) + slot_of(run, run->file->content.t_ns);
        last = run->state == LIVE_RUNNING && own < last && own > newest - RECENT_LEAD ? own : last;
    }
    for (size_t i = 0; i < RECENT_SHOWN; i++) {
        values[i] = NAN;
    }
    struct tally whole = {0};
    for (const struct live_run *run = job->runs; run < job->runs + job->count; run++) {
        const struct run_content *content = &run->file->content;
        bool is_running = run->state == LIVE_RUNNING;
        int64_t end = last - slot_of(run, run->offset_ns);
        end = is_running && slot_of(run, content->t_ns) < end ? slot_of(run, content->t_ns) : end;
        for (size_t i = 0; run->run->standing != STANDING_NESTED && i < content->meter_count; i++) {
            const struct meter *meter = &content->meters[i];
            if (meter_counts(meter, resource) &&
                (!meter->is_whole_device || is_first_on_device(&whole, meter))) {
                recent_add_to(&meter->recent, end, is_running, values);
            }
        }
    }
    tally_free(&whole);
    return last < RECENT_SHOWN ? (size_t)last + 1 : RECENT_SHOWN;
}
