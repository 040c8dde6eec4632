/* The bounds on a run's memory. */
#include "needs_parts.h"

#include "rules/rule.h"
#include "timem/model/added_columns.h"
#include "timem/model/memory_highs.h"
#include "timem/model/ulimits.h"

#include <signal.h>
#include <string.h>

/* A cgroup in which other processes held less than this is taken for the job's own. */
#define OWN_CGROUP_BYTES (UINT64_C(64) << 20)

static uint64_t named_total(const struct run_view *run, const char *name)
{
    size_t index = layout_find(&run->layout, name);
    return index == LAYOUT_NONE ? 0 : needs_bounded(run->totals.values[index]);
}

static uint64_t faulted_bytes(const struct run_view *run)
{
    return u64_min(needs_total(run, METRIC_MINOR_FAULTS), NEEDS_AMOUNT_MAX / NEEDS_PAGE_BYTES) *
           NEEDS_PAGE_BYTES;
}

static bool has_own_cgroup(const struct run_view *run)
{
    return json_as_u64(needs_cgroup_item(run, "others_bytes")) < OWN_CGROUP_BYTES &&
           !job_identity_is_rank(&run->job);
}

/* The largest process, less what it is known to have counted twice or as page cache. */
static uint64_t guess_low(const struct needs *needs, const struct run_view *run)
{
    uint64_t pss = u64_max(needs_amount(json_get(run->summary, "pss"), "low_bytes"),
                           needs_total(run, METRIC_PSS_BYTES));
    uint64_t overcount = pss > 0 ? u64_excess(needs_total(run, METRIC_RSS_BYTES), pss) : 0;
    uint64_t largest = u64_excess(needs_total(run, METRIC_PEAK_RSS_BYTES), overcount);
    return u64_excess(u64_max(pss, largest), needs->mapped_file_bytes);
}

/* For a recording that has no bounds of its own: it was cut off, or an earlier timem made it. */
static void guess_bounds(struct needs *needs, const struct run_view *run)
{
    uint64_t rss = u64_max(
        u64_max(needs_total(run, METRIC_RSS_BYTES), needs_total(run, METRIC_PEAK_RSS_BYTES)),
        needs_amount(json_get(run->summary, "usage"), "rss_high_bytes"));
    uint64_t pss = needs_amount(json_get(run->summary, "pss"), "high_bytes");
    /* That bound left out the pages that forked processes copied, each with a fault. */
    if (pss > 0 && needs_total(run, METRIC_PROCESSES) > 1) {
        pss = u64_max(pss, u64_min(rss, faulted_bytes(run)));
    }
    uint64_t least = named_total(run, COLUMN_LEAST_NEEDED);
    needs->memory_low_bytes = least > 0 ? least : guess_low(needs, run);
    needs->memory_high_bytes =
        (pss > 0 ? pss : rss) + needs->hugetlb_bytes + needs->page_table_bytes;
    needs->memory_possible_bytes = needs_total(run, METRIC_PROCESSES) != 1 ? faulted_bytes(run) : 0;
    needs->tmpfs_bytes = needs_amount(json_get(run->summary, "cgroup"), "tmpfs_growth_bytes");
    needs->tmpfs_use = TMPFS_MAY_BE_COUNTED;
}

static void take_bounds(struct needs *needs, const struct run_view *run, const cJSON *memory)
{
    needs->memory_low_bytes = needs_amount(memory, "low_bytes");
    needs->memory_high_bytes = needs_amount(memory, "high_bytes");
    needs->memory_possible_bytes = needs_amount(memory, "possible_bytes");
    needs->unseen_bytes = needs_amount(memory, "unseen_bytes");
    needs->shmem_bytes = needs_amount(memory, "shmem_bytes");
    /* Without --pss it is the whole node's figure. */
    needs->lazy_bytes = needs_amount(
        needs->basis == BASIS_PSS ? json_get(run->summary, "pss") : memory, "lazy_bytes");
    needs->tmpfs_bytes = needs_amount(memory, "unmapped_tmpfs_bytes");
    needs->tmpfs_use = has_own_cgroup(run) ? TMPFS_COUNTED : TMPFS_LEFT_OUT;
    if (has_own_cgroup(run)) {
        needs->memory_high_bytes = u64_max(needs->memory_high_bytes + needs->tmpfs_bytes,
                                           needs_amount(memory, "cgroup_high_bytes"));
    }
}

/* What a timem and a launcher's helper hold for each run. */
#define RUN_OVERHEAD_BYTES (UINT64_C(8) << 20)

static struct cgroup_use find_cgroup_use(const struct run_view *run)
{
    const cJSON *cgroup = json_get(run->summary, "cgroup");
    const cJSON *usage = json_get(run->summary, "usage");
    const cJSON *highest = json_get(usage, "highest");
    const cJSON *pss = json_get(run->summary, "pss");
    const char *path = cJSON_GetStringValue(needs_cgroup_item(run, "memory_path"));
    if (!path || !highest || needs_amount(cgroup, "working_bytes") == 0) {
        return (struct cgroup_use){0};
    }
    uint64_t id = 1;
    for (; *path; path++) {
        id = id * 31 + (unsigned char)*path;
    }
    uint64_t unseen_peak =
        u64_excess(needs_amount(highest, "rss_bytes"), needs_total(run, METRIC_RSS_BYTES));
    uint64_t by_peak = u64_excess(needs_amount(json_get(usage, "memory"), "cgroup_high_bytes"),
                                  needs_amount(cgroup, "held_bytes"));
    unseen_peak = u64_max(unseen_peak, by_peak);
    return (struct cgroup_use){
        .id = id,
        .peak_bytes = needs_amount(cgroup, "peak_bytes"),
        .held_bytes = needs_amount(cgroup, "held_bytes"),
        .working_bytes = needs_amount(cgroup, "working_bytes"),
        .active_bytes = needs_amount(cgroup, "active_rise_bytes"),
        .read_bytes = needs_total(run, METRIC_READ_CHARS),
        .unsampled_bytes = u64_max(needs_amount(highest, "faulted_bytes"), unseen_peak),
        .outside_bytes =
            needs_amount(highest, "outside_bytes") + needs_amount(highest, "swap_bytes"),
        .mapped_bytes = needs_amount(pss, "file_bytes") > 0 ? needs_amount(pss, "file_bytes")
                                                            : needs_amount(highest, "files_bytes")};
}

bool cgroup_use_add(struct cgroup_use *use, const struct cgroup_use *run)
{
    if (run->id == 0 || (use->id != 0 && use->id != run->id)) {
        return false;
    }
    uint64_t shared = u64_min(u64_min(use->mapped_bytes, run->mapped_bytes), LIBRARY_BYTES);
    *use = (struct cgroup_use){
        .id = run->id,
        .peak_bytes = u64_max(use->peak_bytes, run->peak_bytes),
        .held_bytes = u64_max(use->held_bytes, run->held_bytes),
        .working_bytes = u64_max(use->working_bytes, run->working_bytes),
        .active_bytes = u64_max(use->active_bytes, run->active_bytes),
        .read_bytes = u64_min(use->read_bytes + run->read_bytes, NEEDS_AMOUNT_MAX),
        .unsampled_bytes = u64_min(use->unsampled_bytes + run->unsampled_bytes, NEEDS_AMOUNT_MAX),
        .outside_bytes = u64_min(use->outside_bytes + run->outside_bytes, NEEDS_AMOUNT_MAX),
        .mapped_bytes = u64_min(use->mapped_bytes + run->mapped_bytes - shared, NEEDS_AMOUNT_MAX)};
    return true;
}

/* Page cache counts only as far as it fitted in the limit: the job has run with no more. */
static void add_cache(struct needs *needs, uint64_t total)
{
    uint64_t room = needs->memory.limit_bytes / (100 + NEEDS_MEMORY_HEADROOM_PERCENT) * 100;
    uint64_t cache = u64_excess(room > 0 ? u64_min(total, room) : total, needs->memory_high_bytes);
    if (cache >= NEEDS_MEMORY_STEP / 4) {
        needs->memory.cache_bytes += cache;
        needs->memory_high_bytes = u64_min(needs->memory_high_bytes + cache, NEEDS_AMOUNT_MAX);
    }
}

/* A cgroup counts a shared page once, so it bounds the job whoever else is in it, unless the job
 * has moved out. If nobody else is, what it holds beyond the processes is the job's too. */
void needs_apply_cgroup(struct needs *needs, const struct cgroup_use *use, size_t run_count)
{
    uint64_t held = use->held_bytes + use->unsampled_bytes;
    uint64_t ceiling = (use->peak_bytes > 0 ? u64_min(use->peak_bytes, held) : held) +
                       use->outside_bytes + use->mapped_bytes;
    uint64_t own = u64_excess(needs->memory_high_bytes, needs->memory.cache_bytes);
    if (use->id == 0 || ceiling < needs->memory_low_bytes / 10 * 9) {
        return;
    }
    bool is_own = needs->tmpfs_use == TMPFS_COUNTED ||
                  (run_count > 1 && use->held_bytes <= own + needs->tmpfs_bytes + OWN_CGROUP_BYTES +
                                                           run_count * RUN_OVERHEAD_BYTES);
    if (own > ceiling + ceiling / 16 + NEEDS_MEMORY_STEP / 4) {
        own = u64_max(ceiling, needs->memory_low_bytes);
        needs->basis = BASIS_CGROUP;
        needs->memory_possible_bytes = u64_min(needs->memory_possible_bytes, own);
        needs->unseen_bytes = 0;
    }
    if (is_own && run_count > 1) {
        own = u64_max(own, use->held_bytes);
        needs->tmpfs_use = TMPFS_COUNTED;
    }
    uint64_t cache = needs->memory.cache_bytes;
    needs->memory.cache_bytes = 0;
    needs->memory_high_bytes = u64_min(own, NEEDS_AMOUNT_MAX);
    /* The first read of an active page may have been an earlier command's. */
    uint64_t again = u64_min(use->active_bytes, u64_excess(use->read_bytes, use->active_bytes));
    add_cache(needs, u64_max(own + cache, is_own ? u64_min(use->working_bytes, own + again) : 0));
}

uint64_t needs_memory_request(const struct needs *needs)
{
    uint64_t bytes =
        u64_max(needs_with_headroom(u64_max(needs->memory_high_bytes, needs->exceeded_limit_bytes)),
                needs->memory.floor_bytes);
    return (bytes + NEEDS_MEMORY_STEP - 1) / NEEDS_MEMORY_STEP * NEEDS_MEMORY_STEP;
}

/* A file that was cached before the job, or outside its cgroup, shows only in the job's reads. It
 * counts as far as the cache served them, and the node could have held it. */
static uint64_t find_cached_rereads(const struct needs *needs, const struct run_view *run)
{
    uint64_t file =
        needs_amount(json_get(json_get(run->summary, "usage"), "rereads"), "file_bytes");
    uint64_t served =
        u64_excess(needs_total(run, METRIC_READ_CHARS), needs_total(run, METRIC_READ_BYTES));
    uint64_t node = json_get_u64(json_get(run->header, "machine"), "memory_bytes");
    return u64_min(u64_min(file, served), u64_excess(node / 4 * 3, needs->memory_high_bytes));
}

void needs_find_memory(struct needs *needs, const struct run_view *run)
{
    const cJSON *usage = json_get(run->summary, "usage");
    const cJSON *pss = json_get(run->summary, "pss");
    const cJSON *memory = json_get(usage, "memory");
    needs->basis = needs_amount(pss, "high_bytes") > 0      ? BASIS_PSS
                   : needs_total(run, METRIC_RSS_BYTES) > 0 ? BASIS_RSS
                                                            : BASIS_LARGEST_PROCESS;
    needs->hugetlb_bytes = named_total(run, COLUMN_HUGETLB);
    needs->page_table_bytes = named_total(run, COLUMN_PAGE_TABLES);
    needs->mapped_file_bytes = needs_amount(pss, "file_bytes") > 0
                                   ? needs_amount(pss, "file_bytes")
                                   : needs_amount(usage, "mapped_file_bytes");
    if (memory) {
        take_bounds(needs, run, memory);
    } else {
        guess_bounds(needs, run);
    }
    needs->memory_high_bytes =
        u64_min(u64_max(needs->memory_high_bytes, needs->memory_low_bytes), NEEDS_AMOUNT_MAX);
    needs->memory.limit_bytes =
        needs_bounded(json_as_u64(needs_cgroup_item(run, "memory_limit_bytes")));
    needs->memory.cgroup = find_cgroup_use(run);
    add_cache(needs, needs->memory_high_bytes + find_cached_rereads(needs, run));
    needs_apply_cgroup(needs, &needs->memory.cgroup, 1);
}

/* A script may carry on after one of its steps was killed, and the victims may have come and gone
 * between two samples. So a kill in the cgroup is the job's unless the job ended well and can only
 * have had a small part in it. */
void needs_find_oom(struct needs *needs, const struct run_view *run)
{
    uint64_t kills = needs_oom_kills(run);
    uint64_t limit = needs->memory.limit_bytes;
    uint64_t reach = u64_max(needs->memory_high_bytes, needs->memory_possible_bytes);
    bool took_part = limit > 0 && reach >= (has_own_cgroup(run) ? limit / 8 : limit / 2);
    if (kills != VALUE_UNKNOWN && kills > 0 && (needs->cut_short != CUT_SHORT_NO || took_part)) {
        needs->cut_short = CUT_SHORT_OOM;
        needs->exceeded_limit_bytes = limit;
    }
}

/* Nothing tells how much more a job that ran short needs. Doubling finds it in few tries. */
#define RETRY_FACTOR 2

static void raise_floor(struct memory_demand *demand, uint64_t bytes, enum floor_reason reason)
{
    if (bytes > demand->floor_bytes) {
        demand->floor_bytes = u64_min(bytes, NEEDS_AMOUNT_MAX);
        demand->floor_reason = reason;
    }
}

void memory_demand_cover(struct memory_demand *demand, const struct memory_demand *other)
{
    const struct heap *heap = &other->heap;
    if (heap->runtime && (!demand->heap.runtime || other->floor_bytes > demand->floor_bytes)) {
        demand->heap = *heap;
    }
    raise_floor(demand, other->floor_bytes, other->floor_reason);
    demand->cache_bytes = u64_max(demand->cache_bytes, other->cache_bytes);
    demand->limit_bytes = u64_max(demand->limit_bytes, other->limit_bytes);
    demand->reread_bytes = u64_max(demand->reread_bytes, other->reread_bytes);
}

/* For a run that ended before its runtime was seen, or that an earlier timem recorded. */
static struct heap guess_heap(const struct run_view *run)
{
    const cJSON *command = json_get(run->header, "command");
    const char *path = cJSON_GetStringValue(cJSON_GetArrayItem(command, 0));
    const char *slash = path ? strrchr(path, '/') : NULL;
    struct heap heap = {.runtime = heap_rule_find(slash ? slash + 1 : path)};
    if (heap.runtime) {
        heap.used_bytes = needs_total(run, METRIC_PEAK_RSS_BYTES);
        heap.percent = heap.runtime->percent;
        for (const cJSON *word = command->child; word && heap.percent > 0; word = word->next) {
            const char *text = cJSON_IsString(word) ? word->valuestring : "";
            uint64_t percent = heap_rule_percent(heap.runtime, text, strlen(text));
            heap.percent = percent != heap.runtime->percent ? percent : heap.percent;
        }
    }
    return heap;
}

#define RUNTIME_BYTES (UINT64_C(48) << 20) /* the least that a runtime holds beside its heap */
#define FULL_HEAP_SHARE 0.8
#define HEAP_BYTES_MAX (NEEDS_AMOUNT_MAX / 1024)

/* A collector slows down as what survives fills the heap. The serial one, which Java picks in a
 * small grant, keeps a third of the heap for new objects. */
#define ROOM_FOR_SURVIVORS 1.5

#define BUSY_COLLECTOR_SHARE                                                                       \
    0.04 /* of the time; the slow collector took nearly three times as long */
#define BUSY_COLLECTOR_BYTES (UINT64_C(128) << 20)

/* The fast collectors work in parallel, so one CPU gains nothing from them. Node.js tells no times,
 * but runs the program in one thread: what keeps a second CPU busy is most likely the collector. */
static bool needs_fast_collector(const struct needs *needs, const struct heap *heap,
                                 const cJSON *part, bool is_scheduled)
{
    uint64_t limit = needs->memory.limit_bytes;
    return heap->runtime->fast_option && needs->cpus > 1 &&
           (limit > 0 ? limit >= heap->runtime->fast_limit_bytes : !is_scheduled) &&
           json_get_u64(part, "collector_set") == 0 && heap->used_bytes >= BUSY_COLLECTOR_BYTES &&
           (double)needs_amount(part, "collector_ns") >=
               BUSY_COLLECTOR_SHARE * (double)needs_amount(part, "runtime_ns");
}

/* A heap with room to spare fills with garbage, which only a collection tells from data. */
#define GARBAGE_SHARE 0.2 /* of the job's memory */
#define GARBAGE_BYTES (UINT64_C(128) << 20)

static void find_heap(struct needs *needs, const struct run_view *run)
{
    const cJSON *part = json_get(json_get(run->summary, "usage"), "heap");
    struct heap heap = {.runtime = heap_rule_find(json_get_text(part, "name")),
                        .percent = u64_min(needs_amount(part, "percent"), 100),
                        .max_bytes = u64_min(needs_amount(part, "max_bytes"), HEAP_BYTES_MAX),
                        .used_bytes = needs_amount(part, "used_bytes")};
    heap = heap.runtime ? heap : guess_heap(run);
    if (!heap.runtime) {
        return;
    }
    uint64_t limit = needs->memory.limit_bytes;
    bool has_counters = heap.max_bytes > 0;
    bool is_scheduled = run->allocation.grantor == GRANTOR_SCHEDULER;
    if (heap.percent > 0 && limit > 0) {
        uint64_t expected = heap_for_limit(heap.runtime, heap.percent, limit);
        heap.max_bytes = has_counters ? heap.max_bytes : u64_min(expected, HEAP_BYTES_MAX);
        /* Old runtimes do not see cgroup v2, and go by the node's memory. */
        heap.percent = heap.max_bytes > expected / 4 * 5 ? 0 : heap.percent;
    } else if (is_scheduled) {
        heap.percent = 0; /* no cgroup will show it the next grant either */
    }
    if (heap.max_bytes == 0) {
        heap.max_bytes = u64_min(needs_amount(part, "set_bytes"), HEAP_BYTES_MAX);
    }
    heap.used_bytes = u64_min(heap.used_bytes, HEAP_BYTES_MAX);
    bool failed = needs->cut_short == CUT_SHORT_FAILED;
    bool is_crowded =
        heap.max_bytes > 0 && (double)heap.used_bytes >= FULL_HEAP_SHARE * (double)heap.max_bytes;
    heap.is_full =
        has_counters
            ? needs_amount(part, "last_full_collections") > 0 &&
                  (failed || needs_amount(part, "struggling") > 0)
            : is_crowded &&
                  (heap.runtime->aborts ? rule_fatal_signal(&run->ending) == SIGABRT : failed);
    uint64_t freed = needs_amount(part, "freed_bytes");
    heap.has_garbage = has_counters && !heap.is_full && freed >= GARBAGE_BYTES &&
                       (double)freed >= GARBAGE_SHARE * (double)needs->memory_high_bytes;
    uint64_t kept = u64_min(needs_amount(part, "kept_bytes"), HEAP_BYTES_MAX);
    heap.wanted_bytes = heap.is_full ? RETRY_FACTOR * heap.max_bytes
                                     : u64_max(needs_with_headroom(heap.used_bytes),
                                               u64_of_real(ROOM_FOR_SURVIVORS * (double)kept));
    uint64_t rest = u64_max(u64_excess(needs->memory_high_bytes, heap.used_bytes), RUNTIME_BYTES);
    heap.fixed_grant_bytes =
        heap.wanted_bytes + heap.wanted_bytes / 16 + NEEDS_MEMORY_STEP + needs_with_headroom(rest);
    heap.needs_fast_collector = needs_fast_collector(needs, &heap, part, is_scheduled);
    needs->memory.heap = heap;

    if (heap.needs_fast_collector) {
        raise_floor(&needs->memory, heap.runtime->fast_limit_bytes, FLOOR_COLLECTOR);
    }
    uint64_t floor =
        heap.percent > 0 ? limit_for_heap(heap.runtime, heap.percent, heap.wanted_bytes) : 0;
    if (heap.is_full) {
        floor = heap.percent > 0 && limit > 0 ? u64_max(floor, RETRY_FACTOR * limit) : floor;
        raise_floor(&needs->memory, u64_max(floor, heap.fixed_grant_bytes), FLOOR_FULL_HEAP);
    } else {
        raise_floor(&needs->memory, limit > 0 ? u64_min(floor, limit) : floor, FLOOR_HEAP);
    }
}

#define THRASHING_FULL_SHARE 0.9   /* of the limit */
#define THRASHING_WAIT_SHARE 0.1   /* of the wall time */
#define THRASHING_BYTES_PER_NS 0.1 /* at this rate, reading costs as much where no wait shows */
#define THRASHING_FACTOR_MAX 8

/* What was read for the first time is all that the job could have wanted to keep. The cgroup's
 * counts may be a neighbour's, so the job must have done some of the reading. */
static void find_thrashing(struct needs *needs, const struct run_view *run)
{
    const cJSON *cgroup = json_get(run->summary, "cgroup");
    uint64_t soft = amount_as(needs_cgroup_item(run, "memory_high_bytes"));
    uint64_t limit = needs->memory.limit_bytes;
    limit = needs_bounded(soft > 0 && (limit == 0 || soft < limit) ? soft : limit);
    uint64_t read = needs_total(run, METRIC_READ_BYTES);
    /* v1 counts no refaults before Linux 5.9. */
    uint64_t again =
        json_get(cgroup, "working_bytes") && json_get_u64(cgroup, "refault_bytes") == VALUE_UNKNOWN
            ? u64_min(needs_total(run, METRIC_MAJOR_FAULTS), read / NEEDS_PAGE_BYTES) *
                  NEEDS_PAGE_BYTES
            : needs_amount(cgroup, "refault_bytes");
    double wall_ns = (double)needs->wall_ns;
    double wait_ns = (double)activity_decode(run->summary).storage_wait_ns;
    if (limit == 0 || again < limit || read < again / 2 / u64_max(run->allocation.ranks, 1) ||
        (double)needs_total(run, METRIC_CGROUP_MEMORY_BYTES) <
            THRASHING_FULL_SHARE * (double)limit ||
        (wait_ns < THRASHING_WAIT_SHARE * wall_ns &&
         (double)again < THRASHING_BYTES_PER_NS * wall_ns)) {
        return;
    }
    uint64_t held = needs->memory.cgroup.held_bytes;
    uint64_t file =
        needs_amount(json_get(json_get(run->summary, "usage"), "rereads"), "file_bytes");
    uint64_t data = u64_max(file, u64_min(u64_excess(read, again), THRASHING_FACTOR_MAX * limit));
    needs->memory.reread_bytes = again;
    raise_floor(&needs->memory, u64_max(needs_with_headroom(held + data), RETRY_FACTOR * limit),
                FLOOR_THRASHING);
}

#define MEMORY_HIGH_SHARE 0.8        /* of memory.high */
#define MEMORY_HIGH_BLIND_SHARE 0.95 /* the same, where the time lost is not known */

/* Page cache alone also reaches memory.high, and is then dropped at little cost. Slurm sets it to
 * the hard limit by default: a job that comes near it there is about to be killed, not slowed. */
uint64_t needs_throttling_limit(const struct needs *needs, const struct run_view *run)
{
    const cJSON *cgroup = json_get(run->summary, "cgroup");
    uint64_t high = amount_as(needs_cgroup_item(run, "memory_high_bytes"));
    uint64_t stall_ns = json_get_u64(cgroup, "memory_stall_ns");
    double used = (double)needs->memory_low_bytes;
    bool is_held = stall_ns == VALUE_UNKNOWN
                       ? high < json_as_u64(needs_cgroup_item(run, "memory_limit_bytes")) &&
                             used >= MEMORY_HIGH_BLIND_SHARE * (double)high
                       : used * (double)u64_max(run->allocation.ranks, 1) >=
                                 MEMORY_HIGH_SHARE * (double)high &&
                             (double)stall_ns >= THROTTLED_MIN_NS &&
                             (double)stall_ns >= THROTTLED_SHARE * (double)needs->wall_ns;
    return is_held && json_get_u64(cgroup, "memory_high_events") != 0 ? needs_bounded(high) : 0;
}

#define NEAR_LIMIT_SHARE 0.9 /* of the cgroup's memory limit */

/* An OOM kill that takes timem too is never counted, and old kernels count none. */
bool needs_suggest_uncounted_oom(const struct needs *needs, const struct run_view *run)
{
    uint64_t kills = needs_oom_kills(run);
    bool may_be_uncounted = run->ending.is_complete ? kills == VALUE_UNKNOWN &&
                                                          rule_fatal_signal(&run->ending) == SIGKILL
                                                    : kills == VALUE_UNKNOWN || kills == 0;
    return may_be_uncounted && needs->memory.limit_bytes > 0 &&
           (double)needs->memory_low_bytes >= NEAR_LIMIT_SHARE * (double)needs->memory.limit_bytes;
}

void needs_find_shortage(struct needs *needs, const struct run_view *run)
{
    needs->exceeded_limit_bytes =
        u64_max(u64_max(needs->exceeded_limit_bytes, needs_throttling_limit(needs, run)),
                needs_suggest_uncounted_oom(needs, run) ? needs->memory.limit_bytes : 0);
    find_heap(needs, run);
    find_thrashing(needs, run);
    struct ulimit_hit hit = ulimit_find_hit(run);
    if (hit.ulimit && hit.ulimit->is_of_memory) {
        uint64_t grant = needs_bounded(run->allocation.memory_bytes);
        grant *= hit.follows_grant ? RETRY_FACTOR : 1;
        raise_floor(&needs->memory, grant > 0 ? grant : needs_with_headroom(hit.limit),
                    FLOOR_ULIMIT);
    }
}
