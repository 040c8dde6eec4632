#include "watchlist.h"

#include "timem/base/array.h"
#include "timem/base/clock.h"
#include "timem/base/pool.h"
#include "timem/base/progress.h"
#include "timem/recording/inputs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The share of a CPU that building the jobs anew may take: while files only grow, and while runs
 * start or end. */
#define BUILD_SHARE_STEADY 0.005
#define BUILD_SHARE_CHANGING 0.05

/* Folders are searched less often if it would take more than this share of the time. */
#define SEARCH_TIME_SHARE 0.004
#define SEARCH_PAUSE_MAX_NS (30 * NS_PER_S)

/* New files are read so many at a time, between glances at the clock. */
#define FIRST_LOOKS 256

/* NFS may show a folder's old listing for up to a minute, so a rank's file can appear that late. */
#define MISSING_PATIENCE_NS (65 * NS_PER_S)

/* Only the first search can fail: later on, an unreadable folder may be one that the job is making
 * anew. */
static bool search_folders(struct watchlist *list)
{
    uint64_t start_ns = clock_boot_ns();
    for (char *const *path = list->request->paths; *path; path++) {
        const struct tally_entry *known = tally_find(&list->paths, *path);
        int status = known ? 0 : inputs_search(*path, list->request->recursive, &list->paths);
        if (status < 0 && list->next_search_ns == 0) {
            log_error("cannot read %s: %s", *path, strerror(-status));
            return false;
        }
    }
    double pause_ns = (double)(clock_boot_ns() - start_ns) / SEARCH_TIME_SHARE;
    list->next_search_ns = start_ns + u64_min((uint64_t)pause_ns, SEARCH_PAUSE_MAX_NS);
    ARRAY_RESERVE(list->runs, list->capacity, list->paths.count);
    for (; list->count < list->paths.count; list->count++) {
        list->runs[list->count] =
            watched_run_create(list->paths.entries[list->count]->key, list->slot_seconds);
    }
    return true;
}

bool watchlist_open(struct watchlist *list)
{
    for (char *const *path = list->request->paths; *path; path++) {
        struct stat about;
        bool is_stdin = strcmp(*path, "-") == 0;
        if (!is_stdin && stat(*path, &about) < 0) {
            log_error("cannot read %s: %s%s", *path, strerror(errno),
                      errno == ENOENT ? "; to wait for a recording, watch its folder" : "");
            return false;
        }
        if (is_stdin || !(S_ISREG(about.st_mode) || S_ISDIR(about.st_mode))) {
            log_error("watch follows files and folders, and %s is neither",
                      is_stdin ? "standard input" : *path);
            return false;
        }
        if (S_ISREG(about.st_mode) && !tally_find(&list->paths, *path)) {
            tally_add(&list->paths, *path, 0);
        }
    }
    list->named_count = list->paths.count;
    return search_folders(list);
}

static void free_jobs(struct watchlist *list)
{
    for (size_t i = 0; i < list->set.job_count; i++) {
        findings_free(&list->jobs[i].findings);
    }
    free(list->jobs);
    run_set_free(&list->set);
    list->set = (struct run_set){0};
}

static void find_superseded(struct watchlist *list, struct launches launches)
{
    size_t last_attempt = launches.items[launches.count - 1].attempt;
    for (const struct launch *launch = launches.items; launch < launches.items + launches.count;
         launch++) {
        for (size_t i = 0; i < launch->count + launch->left_out_count; i++) {
            list->runs[launch->runs[i]->order]->is_superseded =
                i >= launch->count || launch->attempt < last_attempt;
        }
    }
}

static int by_start(const void *left, const void *right)
{
    const struct job_row *a = left;
    const struct job_row *b = right;
    int order = COMPARE(a->started_unix_ns, b->started_unix_ns);
    return order ? order : COMPARE(a->launches.items, b->launches.items);
}

static void build_jobs(struct watchlist *list)
{
    uint64_t cpu_before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    free_jobs(list);
    list->set.expected_count = list->count;
    list->set.is_one_run = list->named_count == 1 && !list->request->paths[1];
    list->set.drops_evidence = true;
    for (size_t i = 0; i < list->count; i++) {
        struct watched_run *run = list->runs[i];
        if (run->content.has_header) {
            cJSON *header = follower_create_header(run->follower);
            cJSON *summary = follower_create_summary(run->follower);
            run_set_add(&list->set, i, run->path, header, summary);
            cJSON_Delete(header);
            cJSON_Delete(summary);
            run->is_in_job = true;
            run->ended_in_job = watched_run_has_ended(run);
        }
    }
    run_set_group(&list->set);
    list->jobs = calloc(list->set.job_count + 1, sizeof *list->jobs);
    for (size_t i = 0; i < list->set.job_count; i++) {
        list->jobs[i] = job_keep_row(job_create(&list->set, list->set.jobs[i]));
        find_superseded(list, list->set.jobs[i]);
    }
    qsort(list->jobs, list->set.job_count, sizeof *list->jobs, by_start);
    list->build_cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    list->built_ns = clock_boot_ns();
    list->jobs_are_stale = false;
}

/* The jobs must never be older than a file that took another's place, nor than the end. */
static bool must_build_jobs(const struct watchlist *list)
{
    for (size_t i = 0; i < list->set.count; i++) {
        if (!list->runs[list->set.runs[i]->order]->is_in_job) {
            return true;
        }
    }
    double share = BUILD_SHARE_STEADY;
    for (struct watched_run **run = list->runs; run < list->runs + list->count; run++) {
        if ((*run)->content.has_header &&
            (!(*run)->is_in_job || (*run)->ended_in_job != watched_run_has_ended(*run))) {
            share = BUILD_SHARE_CHANGING;
        }
    }
    bool is_due = (double)(clock_boot_ns() - list->built_ns) * share >= (double)list->build_cost_ns;
    return list->jobs_are_stale && list->looked_count == list->count &&
           (is_due || watchlist_has_ended(list));
}

struct looks {
    struct watchlist *list;
    size_t first;
};

/* inputs_search takes a path with a sum for a file that is not a recording. */
static void look_at(void *context, size_t offset)
{
    struct watchlist *list = ((struct looks *)context)->list;
    size_t index = ((struct looks *)context)->first + offset;
    struct watched_run *run = list->runs[index];
    follower_share_header(run->follower, list->model_header);
    if (watched_run_look(run)) {
        __atomic_store_n(&list->jobs_are_stale, true, __ATOMIC_RELAXED);
    }
    list->paths.entries[index]->sum = follower_state(run->follower) == FOLLOW_FOREIGN;
}

/* The first header becomes the model for the rest. */
static void look_at_new_files(struct watchlist *list)
{
    const struct watched_run *first = list->runs[list->looked_count];
    size_t count = u64_min(list->count - list->looked_count, list->model_header ? FIRST_LOOKS : 1);
    pool_run(count, NULL, look_at, &(struct looks){list, list->looked_count});
    list->looked_count += count;
    if (!list->model_header && first->content.has_header) {
        cJSON *header = follower_create_header(first->follower);
        list->model_header = cJSON_Duplicate(header, true);
        cJSON_Delete(header);
    }
}

void watchlist_update(struct watchlist *list, uint64_t deadline_ns)
{
    pool_run(list->looked_count, NULL, look_at, &(struct looks){list, 0});
    do {
        /* There is a last search before the end, since only now is it known which files are not
         * recordings. A folder with no recordings has its subfolders searched. */
        if (clock_boot_ns() >= list->next_search_ns || watchlist_has_ended(list) ||
            (list->request->once && list->looked_count == list->count)) {
            search_folders(list);
        }
        if (list->looked_count == list->count) {
            break;
        }
        do {
            look_at_new_files(list);
            progress_show("reading file %zu of %zu", list->looked_count, list->count);
        } while (list->looked_count < list->count && clock_boot_ns() < deadline_ns);
    } while (clock_boot_ns() < deadline_ns);

    if (must_build_jobs(list)) {
        build_jobs(list);
    }
}

static bool is_stray(const struct watchlist *list, size_t index)
{
    return index >= list->named_count &&
           follower_state(list->runs[index]->follower) == FOLLOW_FOREIGN;
}

bool watchlist_has_ended(const struct watchlist *list)
{
    bool has_any = false;
    for (size_t i = 0; i < list->count; i++) {
        const struct follower *follower = list->runs[i]->follower;
        /* timem gives a file its name only when it has a header. */
        bool is_blank = i >= list->named_count && i < list->looked_count &&
                        follower_state(follower) == FOLLOW_WAITING;
        if (!is_blank && !list->runs[i]->is_superseded && !watched_run_has_ended(list->runs[i])) {
            return false;
        }
        has_any |= !is_blank && !is_stray(list, i);
    }
    return has_any;
}

bool watchlist_awaits_ranks(const struct watchlist *list)
{
    bool lacks_ranks = false;
    for (size_t i = 0; i < list->set.job_count; i++) {
        lacks_ranks |= list->jobs[i].missing > 0;
    }
    bool is_recent = false;
    for (size_t i = list->named_count; i < list->count; i++) {
        is_recent |= !is_stray(list, i) && watched_run_age_ns(list->runs[i]) < MISSING_PATIENCE_NS;
    }
    return lacks_ranks && is_recent && !list->request->once && watchlist_has_ended(list);
}

const char *watchlist_problem(const struct watchlist *list, size_t index)
{
    const char *problem = follower_problem(list->runs[index]->follower);
    return *problem && !is_stray(list, index) ? problem : NULL;
}

void watchlist_free(struct watchlist *list)
{
    for (size_t i = 0; i < list->count; i++) {
        watched_run_destroy(list->runs[i]);
    }
    free(list->runs);
    cJSON_Delete(list->model_header);
    free_jobs(list);
    tally_free(&list->paths);
}
