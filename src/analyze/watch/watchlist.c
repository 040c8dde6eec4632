#include "watchlist.h"

#include "timem/base/array.h"
#include "timem/base/clock.h"
#include "timem/recording/inputs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* In a large job, the ranks take turns. */
#define JUDGED_PER_UPDATE 64

/* Folders are searched less often if it would take more than this share of the time. */
#define SEARCH_TIME_SHARE 0.004
#define SEARCH_PAUSE_MAX_NS (30 * NS_PER_S)

static bool out_of_memory(void)
{
    log_error("out of memory");
    return false;
}

static bool add_new_runs(struct watchlist *list)
{
    while (list->count < list->paths.count) {
        struct watched_run *run =
            ARRAY_RESERVE(list->runs, list->capacity, list->count + 1)
                ? watched_run_create(list->paths.entries[list->count]->key, list->step)
                : NULL;
        if (!run) {
            return out_of_memory();
        }
        list->runs[list->count++] = run;
    }
    return true;
}

/* A folder that cannot be read later on may be one that the job is making anew. */
static bool search_folders(struct watchlist *list)
{
    uint64_t start_ns = clock_boot_ns();
    for (char *const *path = list->request->paths; *path; path++) {
        const struct tally_entry *known = tally_find(&list->paths, *path);
        int status = known ? 0 : inputs_search(*path, list->request->recursive, &list->paths);
        if (status == -ENOMEM || (status < 0 && list->next_search_ns == 0)) {
            log_error("cannot read %s: %s", *path, strerror(-status));
            return false;
        }
    }
    double pause_ns = (double)(clock_boot_ns() - start_ns) / SEARCH_TIME_SHARE;
    list->next_search_ns = start_ns + u64_min((uint64_t)pause_ns, SEARCH_PAUSE_MAX_NS);
    return add_new_runs(list);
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
        if (S_ISREG(about.st_mode) && !tally_find(&list->paths, *path) &&
            !tally_add(&list->paths, *path, 0)) {
            return out_of_memory();
        }
    }
    list->named_count = list->paths.count;
    return search_folders(list);
}

static bool regroup(struct watchlist *list)
{
    grouping_free(&list->grouping);
    list->grouping = (struct grouping){0};
    free(list->members);
    list->members = calloc(list->count + 1, sizeof *list->members);
    for (size_t i = 0; list->members && i < list->count; i++) {
        struct watched_run *run = list->runs[i];
        if (run->content.header) {
            list->members[list->grouping.member_count] = run;
            if (!grouping_add(&list->grouping, &run->input, run->content.header)) {
                return false;
            }
        }
    }
    return list->members && grouping_finish(&list->grouping);
}

static void look_at(struct watchlist *list, size_t index)
{
    watched_run_look(list->runs[index]);
    list->paths.entries[index]->sum = follower_state(list->runs[index]->follower) == FOLLOW_FOREIGN;
}

bool watchlist_update(struct watchlist *list, uint64_t deadline_ns)
{
    for (size_t i = 0; i < list->looked_count; i++) {
        look_at(list, i);
    }
    for (size_t i = 0; i < u64_min(list->looked_count, JUDGED_PER_UPDATE); i++) {
        watched_run_judge(list->runs[list->next_judged++ % list->looked_count]);
    }
    do {
        /* No one leaves before a last search, in which strays no longer hide subfolders. */
        bool is_due = clock_boot_ns() >= list->next_search_ns || watchlist_has_ended(list) ||
                      (list->request->once && list->looked_count == list->count);
        if (is_due && !search_folders(list)) {
            return false;
        }
        if (list->looked_count == list->count) {
            break;
        }
        do {
            look_at(list, list->looked_count++);
        } while (list->looked_count < list->count && clock_boot_ns() < deadline_ns);
    } while (clock_boot_ns() < deadline_ns);

    uint64_t generations = 0;
    bool failed = false;
    for (size_t i = 0; i < list->count; i++) {
        generations += list->runs[i]->generation;
        failed |= list->runs[i]->content.failed;
    }
    failed = failed || (generations != list->grouped_generations && !regroup(list));
    list->grouped_generations = generations;
    return !failed || out_of_memory();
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
        if (!is_blank && !watched_run_has_ended(list->runs[i])) {
            return false;
        }
        has_any |= !is_blank && !is_stray(list, i);
    }
    return has_any;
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
    free(list->members);
    grouping_free(&list->grouping);
    tally_free(&list->paths);
}
