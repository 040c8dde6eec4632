/* In every sampled run: the CPUs that the busy threads may use, whether they crowd some while the
 * job has others, and whether other processes take them. */
#include "node_load.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/model/placement.h"
#include "timem/sources/proctree.h"
#include "timem/sources/source.h"
#include "timem/sources/thread_list.h"

#include <stdlib.h>

/* Checks and events come less often as the run grows longer. */
#define LOOK_MIN_NS (350 * NS_PER_MS)
#define LOOK_MAX_NS (2 * NS_PER_S)
#define EVENT_MAX_NS (60 * NS_PER_S)

#define GROUPS_MAX 256
#define RUNNABLE_MAX 4096

/* Runnable threads that are bound alike. */
struct group {
    cpu_set_t cpus;
    uint64_t threads;
    uint64_t processes;
    pid_t last_pid;
};

struct cpu_times {
    uint64_t t_ns;
    uint64_t cpu_ns;
    uint64_t wait_ns;
};

/* This state is so large that calloc maps it, so a run pays only for the pages that it touches. */
struct tracker {
    struct source_context *context;
    cpu_set_t granted;
    struct cpu_times last;
    uint64_t own_cpu_ns;
    bool has_load; /* `load` was read at the previous check */

    struct placement sent;
    struct placement unsent;
    uint64_t sent_ns;

    uint64_t runnable;
    size_t group_count;
    double weight;               /* time, times the runnable threads */
    double weights[CPU_SETSIZE]; /* the part of it in which one of them could use each CPU */
    struct group groups[GROUPS_MAX];
    struct node_load load;
};

static void add_runnable(struct tracker *tracker, pid_t pid, const cpu_set_t *cpus)
{
    size_t at = 0;
    while (at < tracker->group_count && !CPU_EQUAL(&tracker->groups[at].cpus, cpus)) {
        at++;
    }
    tracker->runnable++;
    if (at == GROUPS_MAX) {
        return;
    }
    struct group *group = &tracker->groups[at];
    if (at == tracker->group_count) {
        *group = (struct group){.cpus = *cpus};
        tracker->group_count++;
    }
    group->threads++;
    group->processes += group->last_pid != pid;
    group->last_pid = pid;
}

/* Groups the runnable threads by affinity. That is read each time, since taskset, MPI and OpenMP
 * all bind after the start. */
static void find_runnable(struct tracker *tracker, cpu_set_t *all)
{
    CPU_ZERO(all);
    tracker->runnable = tracker->group_count = 0;
    const struct thread_view *thread =
        proctree_thread_states(tracker->context->tree)->first_runnable;
    for (; thread && tracker->runnable < RUNNABLE_MAX; thread = thread->next_runnable) {
        cpu_set_t own;
        if (sched_getaffinity(thread->tid, sizeof own, &own) == 0) {
            add_runnable(tracker, thread->pid, &own);
            CPU_OR(all, all, &own);
        }
    }
}

/* A CPU counts if it was open to a quarter of the work, which leaves out a start before binding. */
static void track_cpus(struct tracker *tracker, const cpu_set_t *now, uint64_t stretch_ns)
{
    double weight = (double)stretch_ns * (double)tracker->runnable;
    tracker->weight += weight;
    CPU_ZERO(&tracker->unsent.cpus);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, now)) {
            tracker->weights[cpu] += weight;
        }
        if (tracker->weights[cpu] >= tracker->weight / 4) {
            CPU_SET(cpu, &tracker->unsent.cpus);
        }
    }
}

static void track_sharing(struct tracker *tracker, const struct cpu_times *stretch)
{
    uint64_t granted = (uint64_t)CPU_COUNT(&tracker->granted);
    for (size_t i = 0; i < tracker->group_count && stretch->wait_ns >= stretch->t_ns / 2; i++) {
        const struct group *group = &tracker->groups[i];
        uint64_t cpus = (uint64_t)CPU_COUNT(&group->cpus);
        bool has_spare = cpus + (tracker->runnable - group->threads) < granted;
        if (group->threads > cpus && has_spare &&
            stretch->cpu_ns + stretch->wait_ns > cpus * stretch->t_ns + stretch->t_ns / 2) {
            placement_add(&tracker->unsent,
                          &(struct placement){.shared_ns = stretch->t_ns,
                                              .shared_cpus = group->cpus,
                                              .shared_threads = group->threads,
                                              .shared_processes = group->processes});
            return;
        }
    }
}

/* Adds up the time lost to other processes. The job's threads also wait for each other, so a wait
 * counts only as far as others used the CPUs. /proc/stat is read only while the job waits, as it is
 * slow with many CPUs. */
static void track_contention(struct tracker *tracker, const cpu_set_t *cpus,
                             const struct cpu_times *stretch)
{
    bool had_load = tracker->has_load;
    tracker->has_load = stretch->wait_ns >= (stretch->t_ns + stretch->cpu_ns) / 16;
    if (had_load || tracker->has_load) {
        uint64_t own_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
        uint64_t others_ns = u64_excess(node_load_read(&tracker->load, cpus),
                                        stretch->cpu_ns + own_ns - tracker->own_cpu_ns);
        tracker->unsent.contended_ns += had_load ? u64_min(stretch->wait_ns, others_ns) : 0;
        tracker->own_cpu_ns = own_ns;
    }
}

/* Only changes are sent, so a healthy job that binds nothing itself has no such event. Small
 * changes wait until they have added up. */
static void send_changes(struct tracker *tracker, uint64_t t_ns)
{
    struct placement *changes = &tracker->unsent;
    uint64_t since_ns = t_ns - tracker->sent_ns;
    bool has_moved =
        CPU_COUNT(&changes->cpus) > 0 && !CPU_EQUAL(&changes->cpus, &tracker->sent.cpus);
    if (since_ns >= u64_min(t_ns / 8, EVENT_MAX_NS) &&
        (has_moved || changes->shared_ns > 0 ||
         changes->contended_ns >= u64_max(since_ns / 16, NS_PER_S / 2))) {
        placement_send(tracker->context->events, changes, t_ns);
        placement_add(&tracker->sent, changes);
        *changes = (struct placement){0};
        tracker->sent_ns = t_ns;
    }
}

static void take_sample(void *state, struct sample *sample)
{
    struct tracker *tracker = state;
    const struct cpu_times *last = &tracker->last;
    struct cpu_times now = {sample->values[METRIC_T_NS], sample_cpu_ns(sample),
                            sample->values[METRIC_RUNQUEUE_WAIT_NS]};
    if (sample->trigger == TRIGGER_EXIT || now.cpu_ns == VALUE_UNKNOWN ||
        now.t_ns < last->t_ns + u64_min(u64_max(last->t_ns / 32, LOOK_MIN_NS), LOOK_MAX_NS)) {
        return;
    }
    now.cpu_ns = u64_max(now.cpu_ns, last->cpu_ns);
    now.wait_ns = u64_max(now.wait_ns == VALUE_UNKNOWN ? 0 : now.wait_ns, last->wait_ns);
    struct cpu_times stretch = {now.t_ns - last->t_ns, now.cpu_ns - last->cpu_ns,
                                now.wait_ns - last->wait_ns};
    tracker->last = now;
    cpu_set_t cpus;
    find_runnable(tracker, &cpus);
    if (tracker->runnable > 0) {
        track_cpus(tracker, &cpus, stretch.t_ns);
        track_sharing(tracker, &stretch);
    }
    track_contention(tracker, &cpus, &stretch);
    send_changes(tracker, now.t_ns);
}

static int open_source(struct source_context *context, void **state)
{
    cpu_set_t granted;
    if (!context->config->use_sample ||
        !thread_list_find_cpus(context->config->pid, sizeof granted, &granted)) {
        return 0;
    }
    struct tracker *tracker = calloc(1, sizeof *tracker);
    if (tracker) {
        tracker->context = context;
        tracker->granted = tracker->sent.cpus = granted;
    }
    *state = tracker;
    return 0;
}

static void summarize(void *state, cJSON *summary)
{
    struct tracker *tracker = state;
    placement_add(&tracker->sent, &tracker->unsent);
    json_set(summary, "placement", placement_create_json(tracker->sent));
}

const struct source placement_source = {
    .open = open_source, .sample = take_sample, .summarize = summarize, .close = free};
