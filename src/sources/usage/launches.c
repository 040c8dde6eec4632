/* Launchers among the job's processes: whether the work ran where timem cannot see it, and how many
 * MPI ranks there were. */
#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/model/amount.h"
#include "timem/model/interim.h"
#include "timem/model/launchers.h"
#include "timem/sources/proctree.h"
#include "timem/sources/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A launcher that waits for work elsewhere leaves the job nearly idle. Idleness is judged over
 * stretches of this length. */
#define STRETCH_NS (200 * NS_PER_MS)
#define IDLE_DIVISOR 4
#define NS_PER_BYTE 64

/* How long an MPI launcher must wait alone. In a shorter time, ranks may have come and gone between
 * two samples. */
#define MPI_START_NS NS_PER_S

#define ENVIRONMENT_BYTES ((size_t)256 << 10)

/* Limits for one MPI launch: on the children whose rank is read, and on the daemons that start
 * them. */
#define QUESTIONS_MAX 256
#define PARENTS_MAX 16

/* One start of MPI ranks. Each parent of ranks stands for a node, though all may be this one. */
struct mpi_launch {
    const struct launcher_program *program;
    uint64_t ranks;
    uint64_t local_ranks;
    bool has_children; /* that are no launchers themselves */
    size_t questions;
    size_t parent_count;
    pid_t parents[PARENTS_MAX];
};

struct tracker {
    const struct source_context *context;
    struct interim sent[2];
    pid_t pid; /* of the launcher that runs now, or 0 */
    const struct launcher_program *program;
    struct mpi_launch launch;
    struct mpi_launch widest;
    char plain_name[sizeof((struct process_view){0}).name]; /* the last that was no launcher's */

    uint64_t stretch_t_ns;
    uint64_t stretch_work_ns;
    const struct launcher_program *waited_for; /* the last one that `waited_ns` counts */
    uint64_t waited_ns;
};

static int open_source(struct source_context *context, void **state)
{
    struct tracker *tracker = calloc(1, sizeof *tracker);
    if (tracker) {
        tracker->context = context;
    }
    *state = tracker;
    return 0;
}

/* ssh is also how rsync and the like reach the other side; their own work is what was asked for. */
static bool only_carries_data(const struct proctree *tree, const struct process_view *process)
{
    static const char *const copiers[] = {"rsync", "scp", "sftp", "sshfs", "git", "svn", "unison"};
    const struct process_view *parent = proctree_find(tree, process->parent_pid);
    return parent && TEXT_IS_AMONG(parent->name, copiers);
}

/* A launch with ranks out of sight matters most, and otherwise the one with the most. */
static const struct mpi_launch *widest_launch(const struct tracker *tracker)
{
    const struct mpi_launch *launch = &tracker->launch;
    bool had_all = tracker->widest.local_ranks >= tracker->widest.ranks;
    return launch->local_ranks < launch->ranks || (had_all && launch->ranks > tracker->widest.ranks)
               ? launch
               : &tracker->widest;
}

static void end_launch(struct tracker *tracker)
{
    tracker->widest = *widest_launch(tracker);
    tracker->launch = (struct mpi_launch){0};
}

static int weight_of(const struct launcher_program *program)
{
    return program->kind == LAUNCHER_STEP ? 2 : program->kind == LAUNCHER_MPI;
}

/* Most samples see the same name as the one before. */
static const struct launcher_program *program_of(struct tracker *tracker,
                                                 const struct process_view *process)
{
    if (memcmp(process->name, tracker->plain_name, sizeof process->name) == 0) {
        return NULL;
    }
    const struct launcher_program *program = launcher_program_find(process->name);
    if (!program) {
        memcpy(tracker->plain_name, process->name, sizeof process->name);
    }
    return program;
}

/* Chooses the one launcher to track: the first found, unless a more telling one turns up. */
static void find_launcher(struct tracker *tracker)
{
    const struct process_view *known =
        tracker->pid ? proctree_find(tracker->context->tree, tracker->pid) : NULL;
    bool has_ended =
        tracker->pid && (!known || !known->alive || !launcher_program_find(known->name));
    tracker->pid = has_ended ? 0 : tracker->pid;
    for (size_t i = 0, count = proctree_count(tracker->context->tree); i < count; i++) {
        const struct process_view *process = proctree_process(tracker->context->tree, i);
        const struct launcher_program *program =
            process->alive && (process->reread || has_ended) ? program_of(tracker, process) : NULL;
        if (program && program->example &&
            (!tracker->pid || weight_of(program) > weight_of(tracker->program)) &&
            !only_carries_data(tracker->context->tree, process)) {
            end_launch(tracker);
            tracker->pid = process->pid;
            tracker->program = tracker->launch.program = program;
        }
    }
}

/* The number in a variable, or 0 if it is not there. `environment` is as in /proc/PID/environ, with
 * a NUL before it. */
static uint64_t number_in(const char *environment, size_t size, const char *name)
{
    char key[64] = "";
    size_t length = 1 + (size_t)snprintf(key + 1, sizeof key - 1, "%s=", name);
    const char *found = memmem(environment, size, key, length);
    uint64_t value;
    return found && number_parse_u64(found + length, &value) ? value : 0;
}

/* A rank's variables tell how many there are, and how many of them its parent starts. */
static void ask_rank(struct mpi_launch *launch, const struct process_view *process)
{
    static const char *const variables[][2] = {
        {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"}, {"PMI_SIZE", "MPI_LOCALNRANKS"}};
    static char environment[ENVIRONMENT_BYTES];
    for (size_t i = 0; i < launch->parent_count; i++) {
        if (launch->parents[i] == process->parent_pid) {
            return;
        }
    }
    ssize_t size = fd_read_file(procfs_path(process->pid, "environ").text, environment + 1,
                                sizeof environment - 1);
    launch->questions++;
    for (size_t i = 0; size > 0 && i < ARRAY_LENGTH(variables); i++) {
        uint64_t ranks = number_in(environment, (size_t)size + 1, variables[i][0]);
        uint64_t local = number_in(environment, (size_t)size + 1, variables[i][1]);
        if (ranks > 0 && local > 0) {
            launch->ranks = ranks;
            launch->local_ranks = u64_min(launch->local_ranks + local, ranks);
            launch->parents[launch->parent_count++] = process->parent_pid;
            return;
        }
    }
}

static bool has_more_to_ask(const struct mpi_launch *launch)
{
    return (launch->ranks == 0 || launch->local_ranks < launch->ranks) &&
           launch->questions < QUESTIONS_MAX && launch->parent_count < PARENTS_MAX;
}

static void find_ranks(struct mpi_launch *launch, const struct proctree *tree)
{
    for (size_t i = 0; has_more_to_ask(launch) && i < proctree_count(tree); i++) {
        const struct process_view *process = proctree_process(tree, i);
        const struct process_view *parent =
            process->alive && process->reread ? proctree_find(tree, process->parent_pid) : NULL;
        const struct launcher_program *above = parent ? launcher_program_find(parent->name) : NULL;
        if (above && above->kind == LAUNCHER_MPI && !launcher_program_find(process->name)) {
            launch->has_children = true;
            ask_rank(launch, process);
        }
    }
}

/* The time for which the job ran or waited for a CPU. Moving data counts too: 4 MB a second is as
 * good as busy. */
static uint64_t work_ns_of(const struct sample *sample)
{
    uint64_t moved = amount_sum(sample->values[METRIC_READ_CHARS], 0);
    return amount_sum(amount_sum(sample_cpu_ns(sample), sample->values[METRIC_RUNQUEUE_WAIT_NS]),
                      moved * NS_PER_BYTE);
}

static void track_launchers(struct tracker *tracker, const struct sample *sample)
{
    uint64_t now = sample->values[METRIC_T_NS];
    uint64_t work = work_ns_of(sample);
    bool was_there = tracker->pid != 0;
    find_launcher(tracker);
    bool is_there = was_there || tracker->pid;
    if (is_there && tracker->program->kind == LAUNCHER_MPI) {
        find_ranks(&tracker->launch, tracker->context->tree);
        is_there = !tracker->launch.has_children;
    }
    uint64_t stretch = u64_excess(now, tracker->stretch_t_ns);
    if (is_there && tracker->pid && stretch < STRETCH_NS && sample->trigger != TRIGGER_EXIT) {
        return;
    }
    if (is_there && (tracker->program->kind == LAUNCHER_STEP ||
                     u64_excess(work, tracker->stretch_work_ns) < stretch / IDLE_DIVISOR)) {
        tracker->waited_ns += stretch;
        tracker->waited_for = tracker->program;
    }
    tracker->stretch_t_ns = now;
    tracker->stretch_work_ns = work;
}

static void put_parts(struct tracker *tracker, const struct part_outlet *outlet)
{
    const struct mpi_launch *mpi = widest_launch(tracker);
    /* Until its ranks have started, every MPI launcher waits alone. */
    bool has_waited =
        tracker->waited_for && !(tracker->waited_for->kind == LAUNCHER_MPI &&
                                 (mpi->ranks > 0 || tracker->waited_ns < MPI_START_NS));
    /* An event without a name takes back the one before. */
    if (has_waited || (tracker->sent[0].events > 0 && !outlet->summary)) {
        static const char *const key = "t_ns";
        const uint64_t waited_ns = has_waited ? tracker->waited_ns : 0;
        summary_part_put(&(struct summary_part){"usage.launcher",
                                                has_waited ? tracker->waited_for->name : NULL, &key,
                                                &waited_ns, 1, NS_PER_S / 2},
                         outlet, &tracker->sent[0]);
    }
    if (mpi->ranks > 0) {
        static const char *const keys[] = {"ranks", "local_ranks"};
        const uint64_t values[] = {mpi->ranks, mpi->local_ranks};
        summary_part_put(&(struct summary_part){"usage.mpi", mpi->program->name, keys, values,
                                                ARRAY_LENGTH(keys), 0},
                         outlet, &tracker->sent[1]);
    }
}

static void take_sample(void *state, struct sample *sample)
{
    struct tracker *tracker = state;
    track_launchers(tracker, sample);
    put_parts(tracker, &(struct part_outlet){tracker->context->events, sample, NULL});
}

static void summarize(void *state, cJSON *summary)
{
    put_parts(state, &(struct part_outlet){.summary = summary});
}

const struct source launches_source = {
    .open = open_source, .sample = take_sample, .summarize = summarize, .close = free};
