/* Profile: made from `frame` and `stack` events. It keeps each function, and no stack. */
#include "section.h"

#include "timem/model/records.h"
#include "timem/model/stack_decoder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char *const losses[] = {"lost_samples",   "unrecorded_samples",
                                     "throttles",      "unwatched_cpu_ns",
                                     "stopped_cpu_ns", "python_dropped_samples"};

/* Each says what could not be had, and the first rank's is kept. */
static const char *const obstacles[] = {"kernel_unavailable", "python_unavailable"};

struct profiling {
    struct stack_decoder decoder;
    bool has_bad_events;

    bool has_kernel;
    bool lacks_functions;
    bool lacks_losses;
    uint64_t losses[ARRAY_LENGTH(losses)];
    char *obstacles[ARRAY_LENGTH(obstacles)];
};

static bool is_recorded(const cJSON *header)
{
    return json_get(header, "profile") != NULL;
}

static struct profile *profile_of(struct profiling *profiling)
{
    struct stack_decoder *decoder = &profiling->decoder;
    decoder->profile = decoder->profile ? decoder->profile : profile_create();
    return decoder->profile;
}

static bool fold(void *state, const struct folding *run, const char *type, const cJSON *event)
{
    (void)run;
    (void)type;
    struct profiling *profiling = state;
    struct stack stack;
    uint64_t weight_ns;
    int result = profile_of(profiling)
                     ? stack_decode(&profiling->decoder, event, &stack, &weight_ns)
                     : -ENOMEM;
    profiling->has_bad_events |= result == -EBADMSG;
    return result != -ENOMEM;
}

/* A summary lists only the busiest functions, so the rank's own stacks are used if it has all. */
static bool merge(void *state, const struct rank_part *rank)
{
    struct profiling *profiling = state;
    const cJSON *part = json_get(rank->summary, "profile");
    const cJSON *samples = json_get(part, "samples");
    const struct profile *stacks =
        rank->folded ? ((const struct profiling *)rank->folded)->decoder.profile : NULL;
    if (amount_get(samples, "count") != (stacks ? profile_sample_count(stacks) : 0)) {
        stacks = NULL;
        profiling->lacks_functions = true;
    }
    profiling->lacks_losses |= !json_get(part, "lost_samples");
    profiling->has_kernel |= json_get(samples, "kernel") != NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(losses); i++) {
        profiling->losses[i] = amount_sum(profiling->losses[i], amount_get(part, losses[i]));
    }
    for (size_t i = 0; i < ARRAY_LENGTH(obstacles); i++) {
        const char *obstacle = json_get_text(part, obstacles[i]);
        if (obstacle && !profiling->obstacles[i]) {
            profiling->obstacles[i] = strdup(obstacle);
        }
    }
    return profile_of(profiling) && profile_merge(profiling->decoder.profile, part, stacks);
}

static const char *summarize(void *state, const struct folding *run, cJSON *summary)
{
    struct profiling *profiling = state;
    struct profile *profile = profile_of(profiling);
    if (!profile ||
        (run && profile_sample_count(profile) == 0 && section_events_were_dropped(summary))) {
        return "this file lacks the stacks, which only a .jsonl recording holds";
    }
    bool has_kernel = run ? cJSON_IsTrue(json_get(json_get(run->header, "profile"), "kernel"))
                          : profiling->has_kernel;
    cJSON *part = json_set(summary, "profile", profile_summarize(profile, has_kernel));
    if (run) {
        return profiling->has_bad_events ? "Stack events that are malformed were left out" : NULL;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(losses); i++) {
        json_set(part, losses[i], json_u64(profiling->losses[i]));
    }
    if (profiling->lacks_losses) {
        summary_set_lower_bound(summary, "profile.lost_samples",
                                "only a whole, finished rank counts its losses");
    }
    for (size_t i = 0; i < ARRAY_LENGTH(obstacles); i++) {
        json_set(part, obstacles[i], json_text(profiling->obstacles[i]));
    }
    return profiling->lacks_functions
               ? "Some ranks' files name only their busiest functions, so these shares may be low"
               : NULL;
}

static void release(void *state)
{
    struct profiling *profiling = state;
    stack_decoder_forget(&profiling->decoder);
    profile_destroy(profiling->decoder.profile);
    for (size_t i = 0; i < ARRAY_LENGTH(obstacles); i++) {
        free(profiling->obstacles[i]);
    }
}

const struct section profile_section = {
    .key = "profile",
    .label = "Profile",
    .state_size = sizeof(struct profiling),
    .is_recorded = is_recorded,
    .event_types = {"frame", "stack"},
    .fold = fold,
    .merge = merge,
    .summarize = summarize,
    .release = release,
    .tabulate = profile_tabulate,
};
