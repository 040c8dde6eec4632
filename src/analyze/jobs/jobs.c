/* Outside a scheduler, launches have no id. So where a rank occurs twice, the files are told apart
 * by their names, and then by time; what still collides is a duplicate. */
#include "jobs.h"

#include <stdlib.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int by_start(const struct run *a, const struct run *b)
{
    int order = COMPARE(a->started_unix_ns, b->started_unix_ns);
    order = order ? order : COMPARE(a->rank, b->rank);
    /* Of two copies, the complete one is kept. */
    order = order ? order : COMPARE(b->complete, a->complete);
    return order ? order : COMPARE(a->order, b->order);
}

static int by_launch(const void *left, const void *right)
{
    const struct run *a = *(struct run *const *)left;
    const struct run *b = *(struct run *const *)right;
    return a->launch != b->launch ? COMPARE(a->launch, b->launch) : by_start(a, b);
}

static int by_stem(const void *left, const void *right)
{
    const struct run *a = *(struct run *const *)left;
    const struct run *b = *(struct run *const *)right;
    return a->stem != b->stem ? COMPARE(a->stem, b->stem) : by_start(a, b);
}

static int by_rank(const void *left, const void *right)
{
    const struct run *a = *(struct run *const *)left;
    const struct run *b = *(struct run *const *)right;
    int order = COMPARE(a->duplicate, b->duplicate);
    order = order ? order : COMPARE(a->rank, b->rank);
    return order ? order : COMPARE(a->order, b->order);
}

static void add_job(struct jobs *jobs, struct run **runs, size_t count)
{
    qsort(runs, count, sizeof *runs, by_rank);
    size_t kept = count;
    while (kept > 1 && runs[kept - 1]->duplicate) {
        kept--;
    }
    jobs->items[jobs->count++] = (struct job){runs, kept, count - kept};
}

static bool is_copy(const struct run *a, const struct run *b)
{
    return a->started_unix_ns > 0 && a->started_unix_ns == b->started_unix_ns &&
           a->host == b->host && a->pid == b->pid;
}

/* Marks copies of one recording, and says whether a rank repeats apart from those. */
static bool mark_copies(struct run **runs, size_t count, bool *repeats)
{
    struct idmap seen = {0};
    bool ok = true;
    *repeats = false;
    for (size_t i = 0; ok && i < count; i++) {
        const struct run *earlier = idmap_get(&seen, runs[i]->rank);
        if (earlier && is_copy(earlier, runs[i])) {
            runs[i]->duplicate = true;
            runs[i]->stem = earlier->stem;
        } else {
            *repeats |= earlier != NULL;
            ok = idmap_put(&seen, runs[i]->rank, runs[i]);
        }
    }
    idmap_free(&seen, NULL);
    return ok;
}

/* A new job begins with another stem, or when a rank starts again after it has ended. */
static bool split_launch(struct jobs *jobs, struct run **runs, size_t count)
{
    qsort(runs, count, sizeof *runs, by_stem);
    struct idmap seen = {0};
    bool ok = true;
    size_t first = 0;
    for (size_t i = 0; ok && i < count; i++) {
        struct run *run = runs[i];
        const struct run *earlier = idmap_get(&seen, run->rank);
        if (run->stem != runs[first]->stem ||
            (earlier && run->started_unix_ns > earlier->started_unix_ns + earlier->needs.wall_ns)) {
            add_job(jobs, runs + first, i - first);
            first = i;
            idmap_free(&seen, NULL);
            seen = (struct idmap){0};
            earlier = NULL;
        }
        run->duplicate = earlier != NULL;
        ok = earlier || idmap_put(&seen, run->rank, run);
    }
    add_job(jobs, runs + first, count - first);
    idmap_free(&seen, NULL);
    return ok;
}

static bool add_launch(struct jobs *jobs, struct run **runs, size_t count)
{
    bool repeats;
    if (!mark_copies(runs, count, &repeats)) {
        return false;
    }
    if (repeats) {
        return split_launch(jobs, runs, count);
    }
    add_job(jobs, runs, count);
    return true;
}

bool jobs_find(struct jobs *jobs, struct runs *runs)
{
    *jobs = (struct jobs){.items = calloc(runs->count + 1, sizeof *jobs->items),
                          .sorted = calloc(runs->count + 1, sizeof *jobs->sorted)};
    if (!jobs->items || !jobs->sorted) {
        return false;
    }
    struct run **sorted = jobs->sorted;
    size_t ranks = 0;
    size_t back = runs->count;
    for (size_t i = 0; i < runs->count; i++) {
        struct run *run = &runs->items[i];
        if (run->is_rank) {
            sorted[ranks++] = run;
        } else {
            sorted[--back] = run;
            add_job(jobs, sorted + back, 1);
        }
    }
    qsort(sorted, ranks, sizeof *sorted, by_launch);
    for (size_t first = 0, end = 0; first < ranks; first = end) {
        while (end < ranks && sorted[end]->launch == sorted[first]->launch) {
            end++;
        }
        if (!add_launch(jobs, sorted + first, end - first)) {
            return false;
        }
    }
    return true;
}

void jobs_free(struct jobs *jobs)
{
    free(jobs->items);
    free(jobs->sorted);
}
