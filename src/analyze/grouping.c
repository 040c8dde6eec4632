/* A launch need not have an id. So where a rank occurs twice, the files are told apart by their
 * names, and then by time; what still collides is a duplicate. */
#include "grouping.h"

#include "timem/base/array.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The name up to ".rank<N>", or else the folder. */
static size_t stem_length(const struct input *input)
{
    const char *path = input_name(input);
    if (input_shares_file(input)) {
        return strlen(path);
    }
    const char *slash = strrchr(path, '/');
    const char *end = slash ? slash : path;
    for (const char *at = end; (at = strstr(at, ".rank")); at++) {
        end = at;
    }
    return (size_t)(end - path);
}

/* Replaces a borrowed string by the grouping's copy. */
static bool keep(struct grouping *grouping, const char **string)
{
    const struct tally_entry *entry = *string ? tally_add(&grouping->strings, *string, 0) : NULL;
    bool kept = entry || !*string;
    *string = entry ? entry->key : NULL;
    return kept;
}

const struct member *grouping_add(struct grouping *grouping, const struct input *input,
                                  const cJSON *header)
{
    const char *host = json_get_text(header, "host");
    const struct tally_entry *stem =
        tally_add_bytes(&grouping->strings, input_name(input), stem_length(input), 0);
    if (!stem ||
        !ARRAY_RESERVE(grouping->members, grouping->capacity, grouping->member_count + 1)) {
        return NULL;
    }
    struct member *member = &grouping->members[grouping->member_count];
    *member =
        (struct member){.input = input,
                        .index = grouping->member_count++,
                        .job = job_decode(header),
                        .host = host && *host ? host : NULL,
                        .stem = stem->key,
                        .pid = json_get_u64(header, "pid"),
                        .started_unix_ns = (uint64_t)json_get_i64(header, "started_unix_ns", 0)};
    struct job *job = &member->job;
    bool kept = keep(grouping, &member->host) && keep(grouping, &job->id) &&
                keep(grouping, &job->step) && keep(grouping, &job->array_id) &&
                keep(grouping, &job->array_task) && keep(grouping, &job->launcher) &&
                keep(grouping, &job->launch) && keep(grouping, &job->name) &&
                keep(grouping, &job->account) && keep(grouping, &job->partition);
    return kept ? member : NULL;
}

static int by_start(const struct member *a, const struct member *b)
{
    int order = COMPARE(a->started_unix_ns, b->started_unix_ns);
    order = order ? order : COMPARE(a->job.rank, b->job.rank);
    /* Of two copies, the complete one is kept. */
    order = order ? order : COMPARE(b->is_complete, a->is_complete);
    return order ? order : COMPARE(a->index, b->index);
}

static int by_launch(const void *left, const void *right)
{
    const struct member *a = *(struct member *const *)left;
    const struct member *b = *(struct member *const *)right;
    int order = job_compare_launches(&a->job, &b->job);
    return order ? order : by_start(a, b);
}

static int by_stem(const void *left, const void *right)
{
    const struct member *a = *(struct member *const *)left;
    const struct member *b = *(struct member *const *)right;
    return a->stem != b->stem ? strcmp(a->stem, b->stem) : by_start(a, b);
}

static int by_rank(const void *left, const void *right)
{
    const struct member *a = *(struct member *const *)left;
    const struct member *b = *(struct member *const *)right;
    int order = COMPARE(a->standing != STANDING_KEPT, b->standing != STANDING_KEPT);
    order = order ? order : COMPARE(a->job.rank, b->job.rank);
    return order ? order : COMPARE(a->index, b->index);
}

static void add_group(struct grouping *grouping, struct member **members, size_t count)
{
    qsort(members, count, sizeof *members, by_rank);
    size_t kept = count;
    while (kept > 1 && members[kept - 1]->standing != STANDING_KEPT) {
        kept--;
    }
    grouping->groups[grouping->group_count++] = (struct group){members, kept, count - kept};
}

static bool has_rank_twice(struct member **members, size_t count)
{
    qsort(members, count, sizeof *members, by_rank);
    for (size_t i = 1; i < count; i++) {
        if (members[i]->job.rank == members[i - 1]->job.rank) {
            return true;
        }
    }
    return false;
}

/* Of the whole run, so that no window changes which files are one job. A failure is left for the
 * command to meet and report. */
static void read_ending(struct member *member)
{
    uint64_t wall_ns = 0;
    member->is_complete = input_measure(member->input, &wall_ns);
    member->ended_unix_ns = member->started_unix_ns + wall_ns;
}

bool member_is_copy(const struct member *a, const struct member *b)
{
    return a->started_unix_ns > 0 && a->started_unix_ns == b->started_unix_ns &&
           a->host == b->host && a->pid == b->pid;
}

/* Marks copies of one recording, and says whether a rank repeats apart from those. */
static bool mark_copies(struct member **members, size_t count, bool *repeats)
{
    qsort(members, count, sizeof *members, by_launch);
    struct idmap seen = {0};
    bool ok = true;
    *repeats = false;
    for (size_t i = 0; ok && i < count; i++) {
        const struct member *earlier = idmap_get(&seen, members[i]->job.rank);
        if (earlier && member_is_copy(earlier, members[i])) {
            members[i]->standing = STANDING_COPY;
            members[i]->stem = earlier->stem;
        } else {
            *repeats |= earlier != NULL;
            ok = idmap_put(&seen, members[i]->job.rank, members[i]);
        }
    }
    idmap_free(&seen, NULL);
    return ok;
}

/* A new job begins with another stem, or when a rank starts again after it has ended. */
static bool split_launch(struct grouping *grouping, struct member **members, size_t count)
{
    qsort(members, count, sizeof *members, by_stem);
    struct idmap seen = {0};
    bool ok = true;
    size_t first = 0;
    for (size_t i = 0; ok && i < count; i++) {
        struct member *member = members[i];
        const struct member *earlier = idmap_get(&seen, member->job.rank);
        if (member->standing == STANDING_COPY) {
            continue;
        }
        if (member->stem != members[first]->stem ||
            (earlier && member->started_unix_ns > earlier->ended_unix_ns)) {
            add_group(grouping, members + first, i - first);
            first = i;
            idmap_free(&seen, NULL);
            seen = (struct idmap){0};
            earlier = NULL;
        }
        member->standing = earlier ? STANDING_CLASH : STANDING_KEPT;
        ok = earlier || idmap_put(&seen, member->job.rank, member);
    }
    add_group(grouping, members + first, count - first);
    idmap_free(&seen, NULL);
    return ok;
}

static bool add_launch(struct grouping *grouping, struct member **members, size_t count)
{
    bool repeats = has_rank_twice(members, count);
    for (size_t i = 0; repeats && i < count; i++) {
        uint64_t rank = members[i]->job.rank;
        if ((i > 0 && members[i - 1]->job.rank == rank) ||
            (i + 1 < count && members[i + 1]->job.rank == rank)) {
            read_ending(members[i]);
        }
    }
    if (repeats && !mark_copies(members, count, &repeats)) {
        return false;
    }
    if (repeats) {
        return split_launch(grouping, members, count);
    }
    add_group(grouping, members, count);
    return true;
}

bool grouping_finish(struct grouping *grouping)
{
    size_t count = grouping->member_count;
    struct member **sorted = grouping->sorted = calloc(count + 1, sizeof *sorted);
    grouping->groups = calloc(count + 1, sizeof *grouping->groups);
    if (!sorted || !grouping->groups) {
        return false;
    }
    size_t ranks = 0;
    size_t back = count;
    for (size_t i = 0; i < count; i++) {
        struct member *member = &grouping->members[i];
        if (job_is_rank(&member->job)) {
            sorted[ranks++] = member;
        } else {
            sorted[--back] = member;
            add_group(grouping, sorted + back, 1);
        }
    }
    qsort(sorted, ranks, sizeof *sorted, by_launch);
    for (size_t first = 0, end = 0; first < ranks; first = end) {
        while (end < ranks && job_compare_launches(&sorted[end]->job, &sorted[first]->job) == 0) {
            end++;
        }
        if (!add_launch(grouping, sorted + first, end - first)) {
            return false;
        }
    }
    return true;
}

void grouping_free(struct grouping *grouping)
{
    free(grouping->members);
    free(grouping->groups);
    free(grouping->sorted);
    tally_free(&grouping->strings);
}

void grouping_warn_of_duplicate(const struct member *member)
{
    log_warning("%s is left out: rank %" PRIu64 " has another file", input_name(member->input),
                member->job.rank);
}
