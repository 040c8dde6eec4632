/* How near the job's processes came to their ulimits: the summary's `usage.ulimit`, which names the
 * nearest if a process used half of it. A script can change its limits, so each process is asked.
 */
#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/model/amount.h"
#include "timem/model/interim.h"
#include "timem/model/ulimits.h"
#include "timem/sources/proctree.h"
#include "timem/sources/source.h"

#include <stdlib.h>
#include <sys/stat.h>

#define NOTABLE_SHARE 0.5
#define PROCESSES_A_LOOK 4

/* Looks grow rarer as the job goes on, until a limit is near. */
#define SPACING_NS (50 * NS_PER_MS)
#define SPACING_MAX_NS (10 * NS_PER_S)

struct ulimit_source {
    const struct source_context *context;
    uint64_t next_ns;
    size_t next_process;
    const struct ulimit *nearest;
    double share;
    uint64_t figures[2]; /* the limit, and the use */
    struct interim sent;
};

static int open_source(struct source_context *context, void **state)
{
    struct ulimit_source *source = calloc(1, sizeof *source);
    if (source) {
        *source = (struct ulimit_source){.context = context, .next_ns = SPACING_NS};
    }
    *state = source;
    return 0;
}

/* The lowest free descriptor is always the next, so one that is open shows that those below are. */
static uint64_t count_open_files(pid_t pid, uint64_t limit)
{
    uint64_t open = 0;
    struct stat status;
    for (uint64_t eighths = 4; eighths < 8; eighths++) {
        uint64_t fd = limit * eighths / 8;
        if (fd > INT32_MAX || lstat(procfs_path(pid, "fd/%d", (int)fd).text, &status) != 0) {
            break;
        }
        open = fd + 1;
    }
    return open;
}

/* 0 where a reading cannot tell. */
static uint64_t use_of(enum ulimit_id id, const struct process_view *process,
                       const struct sample *sample, uint64_t limit)
{
    switch (id) {
    case ULIMIT_ADDRESS_SPACE:
        return process->vm_bytes;
    case ULIMIT_DATA:
        return process->memory.anon_bytes;
    case ULIMIT_CPU_TIME:
        return process->own.user_ns + process->own.system_ns;
    case ULIMIT_OPEN_FILES:
        return count_open_files(process->pid, limit);
    case ULIMIT_PROCESSES:
        return amount_sum(0, sample->values[METRIC_THREADS]);
    default:
        return 0;
    }
}

/* Gives the largest share of a limit that the process uses. */
static double look_at(struct ulimit_source *source, const struct process_view *process,
                      const struct sample *sample)
{
    double largest = 0;
    for (enum ulimit_id id = 0; id < ULIMIT_COUNT; id++) {
        struct rlimit set;
        if (id == ULIMIT_FILE_SIZE ||
            prlimit(process->pid, ulimits[id].resource, NULL, &set) != 0 || set.rlim_cur == 0 ||
            set.rlim_cur > (id == ULIMIT_CPU_TIME ? INT32_MAX : INT64_MAX)) {
            continue;
        }
        uint64_t limit = set.rlim_cur * (id == ULIMIT_CPU_TIME ? NS_PER_S : 1);
        uint64_t used = use_of(id, process, sample, limit);
        double share = (double)used / (double)limit;
        if (share >= NOTABLE_SHARE && share > source->share) {
            source->nearest = &ulimits[id];
            source->share = share;
            source->figures[0] = limit;
            source->figures[1] = used;
        }
        largest = share > largest ? share : largest;
    }
    return largest;
}

static void put_part(struct ulimit_source *source, const struct part_outlet *outlet)
{
    static const char *const keys[] = {"limit", "used"};
    if (source->nearest) {
        summary_part_put(&(struct summary_part){"usage.ulimit", source->nearest->name, keys,
                                                source->figures, ARRAY_LENGTH(keys), 0},
                         outlet, &source->sent);
    }
}

static void take_sample(void *state, struct sample *sample)
{
    struct ulimit_source *source = state;
    const struct proctree *tree = source->context->tree;
    uint64_t t_ns = sample->values[METRIC_T_NS];
    if (t_ns < source->next_ns || sample->trigger == TRIGGER_EXIT) {
        return;
    }
    bool is_near = false;
    size_t count = proctree_count(tree);
    for (size_t i = 0, asked = 0; i < count && asked < PROCESSES_A_LOOK && !is_near; i++) {
        const struct process_view *process = proctree_process(tree, source->next_process % count);
        /* Among many processes, the looks go to those that ran since the last sample. */
        if (process->alive && (process->reread || count <= PROCESSES_A_LOOK)) {
            asked++;
            is_near = look_at(source, process, sample) >= NOTABLE_SHARE;
        }
        source->next_process += !is_near;
    }
    source->next_ns = t_ns + SPACING_NS + (is_near ? 0 : u64_min(t_ns / 8, SPACING_MAX_NS));
    put_part(source, &(struct part_outlet){source->context->events, sample, NULL});
}

static void summarize(void *state, cJSON *summary)
{
    put_part(state, &(struct part_outlet){.summary = summary});
}

const struct source ulimit_source = {
    .open = open_source, .sample = take_sample, .summarize = summarize, .close = free};
