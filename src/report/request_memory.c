/* Why the request has the memory that it has, and what would let it have less. */
#include "parts.h"

#include <string.h>

static void add_floor(struct document *document, const struct needs *needs)
{
    const struct heap *heap = &needs->memory.heap;
    enum floor_reason reason = needs->memory.floor_reason;
    document_say(document, "; raised ");
    if (reason == FLOOR_THRASHING) {
        document_say(document, "to hold what it had to read again");
    } else if (reason == FLOOR_COLLECTOR) {
        document_say(document, "because %s collects garbage more slowly in less",
                     heap->runtime->label);
    } else if (reason == FLOOR_ULIMIT) {
        document_say(document, "because a ulimit kept it from using more");
    } else {
        document_say(document, "to give %s a heap of %s", heap->runtime->label,
                     human_bytes((double)heap->wanted_bytes).text);
    }
}

static uint64_t request_with_floor(const struct needs *needs, uint64_t floor_bytes)
{
    struct needs other = *needs;
    other.memory.floor_bytes = floor_bytes;
    return needs_memory_request(&other);
}

void report_add_memory_need(struct document *document, const struct needs *needs)
{
    static const char *const bases[] = {
        [BASIS_PSS] = "shared pages counted once",
        [BASIS_RSS] = "from the largest process to the sum of all",
        [BASIS_LARGEST_PROCESS] = "only the largest process: no sample has the job's total",
        [BASIS_CGROUP] = "the cgroup's count, with shared pages once"};
    struct human low = human_bytes((double)needs->memory_low_bytes);
    uint64_t cache = needs->memory.cache_bytes;
    uint64_t held = u64_excess(needs->memory_high_bytes, cache);
    struct human high = human_bytes((double)held);
    /* The lower bound leaves out mapped files, which alone make no range. */
    uint64_t doubt = u64_excess(held, needs->memory_low_bytes + needs->mapped_file_bytes);
    bool range = needs->memory_low_bytes > 0 && doubt > u64_max(held / 20, NEEDS_MEMORY_STEP / 4);
    /* The same report shows the peak RSS itself, so a figure that reads otherwise says why. */
    struct human rss = human_bytes((double)u64_excess(held, needs->page_table_bytes));
    const char *peak = strcmp(rss.text, high.text) == 0 ? "peak RSS" : "peak RSS and page tables";
    document_line(document, "Memory", "%s%s%s (%s)", range ? low.text : "", range ? " to " : "",
                  high.text, needs->basis == BASIS_RSS && !range ? peak : bases[needs->basis]);
    if (cache > 0) {
        document_say(document, " and %s of files read again from the page cache",
                     human_bytes((double)cache).text);
    }
    if (needs_memory_request(needs) > request_with_floor(needs, 0)) {
        add_floor(document, needs);
        return;
    }
    if (needs->exceeded_limit_bytes > needs->memory_high_bytes) {
        document_say(document, "; raised to the cgroup's limit of %s",
                     human_bytes((double)needs->exceeded_limit_bytes).text);
    }
    document_say(document, ", plus %d%%", NEEDS_MEMORY_HEADROOM_PERCENT);
}

static bool is_notable(uint64_t bytes, const struct needs *needs)
{
    return bytes >= u64_max(NEEDS_MEMORY_STEP, needs->memory_high_bytes / 10);
}

static void add_outside_rss(struct document *document, const struct needs *needs)
{
    const struct {
        uint64_t bytes;
        const char *what;
    } parts[] = {{needs->hugetlb_bytes, "huge pages"}, {needs->page_table_bytes, "page tables"}};
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        if (is_notable(parts[i].bytes, needs)) {
            document_line(document, NULL, "That includes %s of %s, which RSS leaves out.",
                          human_bytes((double)parts[i].bytes).text, parts[i].what);
        }
    }
}

/* A heap of a fixed size takes no more from a small grant than from a large one. */
static void add_heap_tip(struct document *document, const struct needs *needs)
{
    const struct heap *heap = &needs->memory.heap;
    if (!heap->runtime) {
        return;
    }
    uint64_t fixed = request_with_floor(needs, heap->fixed_grant_bytes);
    if ((heap->percent == 0 && !heap->needs_fast_collector) ||
        fixed + 4 * NEEDS_MEMORY_STEP > needs_memory_request(needs) / 5 * 4) {
        if (heap->has_garbage) {
            document_line(document, "Tip", "Much of %s's heap was garbage: a lower %s needs less.",
                          heap->runtime->label, heap->runtime->option);
        }
        return;
    }
    struct text options = {0};
    if (heap->percent > 0) {
        heap_print_option(&options, heap);
    }
    if (heap->needs_fast_collector) {
        text_printf(&options, "%s%s", heap->percent > 0 ? " " : "", heap->runtime->fast_option);
    }
    document_line(document, "Tip", "%s sets up its heap from the grant. With %s, %s %s do.",
                  heap->runtime->label, text_string(&options), human_bytes((double)fixed).text,
                  heap->is_full ? "may" : "would");
    document->failed |= options.failed;
    text_free(&options);
}

void report_add_memory_notes(struct document *document, const struct needs *needs)
{
    static const char *const tmpfs_uses[] = {
        [TMPFS_COUNTED] = " outside any process: the request includes that",
        [TMPFS_LEFT_OUT] = " outside any process: if that is this job's, add it to the request",
        [TMPFS_MAY_BE_COUNTED] = ": the request has only the part that processes mapped"};
    uint64_t explained = needs->memory_low_bytes + needs->lazy_bytes + needs->mapped_file_bytes +
                         needs->memory.cache_bytes +
                         (needs->tmpfs_use == TMPFS_COUNTED ? needs->tmpfs_bytes : 0);
    add_outside_rss(document, needs);
    if (needs->basis == BASIS_RSS &&
        needs->memory_high_bytes > explained / 2 * 3 + 2 * NEEDS_MEMORY_STEP) {
        document_line(document, NULL,
                      "RSS counts a shared page in every process: --pss narrows the range.");
    }
    if (needs->memory_high_bytes + needs->unseen_bytes >
        needs_memory_request(needs) + NEEDS_MEMORY_STEP) {
        document_line(document, NULL,
                      "Some processes ended between samples. If they ran side by side, they took "
                      "%s more: raise -f.",
                      human_bytes((double)needs->unseen_bytes).text);
    } else if (needs->few_samples && needs->basis != BASIS_LARGEST_PROCESS) {
        document_line(document, NULL,
                      "With so few samples, the peak may have been missed: raise -f.");
    }
    if (is_notable(needs->tmpfs_bytes, needs)) {
        document_line(document, NULL, "The cgroup's tmpfs and shared memory grew by %s%s.",
                      human_bytes((double)needs->tmpfs_bytes).text, tmpfs_uses[needs->tmpfs_use]);
    }
    if (needs->memory.reread_bytes == 0 &&
        needs->mapped_file_bytes >= u64_max(NEEDS_MEMORY_STEP, needs->memory_low_bytes / 4)) {
        document_line(document, NULL,
                      "The job had %s of files mapped, which the kernel can drop and reread: it "
                      "may need less.",
                      human_bytes((double)needs->mapped_file_bytes).text);
    }
    if (is_notable(needs->lazy_bytes, needs)) {
        document_line(document, NULL, "%s %s been given back lazily (MADV_FREE): %s.",
                      human_bytes((double)needs->lazy_bytes).text,
                      needs->basis == BASIS_PSS ? "had" : "may have",
                      needs->basis == BASIS_PSS ? "the job may need less"
                                                : "use --pss to find out");
    }
    add_heap_tip(document, needs);
}
