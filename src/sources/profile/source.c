#include "timem/sources/source.h"
#include "timem/tables/profile.h"

#include "announce.h"
#include "capture.h"
#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/base/worker.h"
#include "unwinder.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define CHANNEL_BUFFER_BYTES ((size_t)256 << 10)
#define CHANNEL_BUFFERS 64

/* The kernel's timer takes no shorter period, and would lengthen it without a word. */
#define PERIOD_MIN_NS 10000

struct profiler {
    const struct source_context *context;
    uint64_t period_ns;
    struct elfutils dw;
    struct capture *capture;
    struct channel *channel;
    struct worker worker;

    /* These belong to the unwinding thread until it has been stopped. */
    struct profile *profile;
    struct unwinder *unwinder;
    uint64_t failed;
    uint64_t unrecorded;
    uint64_t throttles;
};

static void take_stack(void *state, const struct stack *stack, const struct sample_origin *sample)
{
    struct profiler *profiler = state;
    if (!profile_add(profiler->profile, stack, profiler->period_ns)) {
        profiler->failed++;
        return;
    }
    const struct stack_origin origin = {u64_excess(sample->boot_ns, profiler->context->start_ns),
                                        sample->pid, sample->tid, profiler->period_ns};
    profiler->unrecorded += !announce_stack(profiler->channel, stack, &origin);
}

static void take_record(void *state, const struct perf_record *record)
{
    struct profiler *profiler = state;
    if (record->type == PERF_RECORD_SAMPLE) {
        profiler->failed += !unwinder_unwind(profiler->unwinder, record);
    } else if (record->type == PERF_RECORD_THROTTLE) {
        profiler->throttles++;
    } else {
        unwinder_note(profiler->unwinder, record);
    }
}

static void unwind_until_stopped(void *state)
{
    struct profiler *profiler = state;
    while (capture_next(profiler->capture, take_record, profiler)) {
    }
    unwinder_finish(profiler->unwinder);
}

static void start_source(void *state)
{
    struct profiler *profiler = state;
    static const struct worker_type type = {.name = "timem-unwind", .run = unwind_until_stopped};
    int error = worker_start(&profiler->worker, &type, profiler);
    error = error ? error : capture_start(profiler->capture);
    if (error) {
        log_warning("--profile will lose most samples: cannot start a thread: %s",
                    strerror(-error));
    }
}

static void stop_source(void *state)
{
    struct profiler *profiler = state;
    capture_stop(profiler->capture);
    if (worker_is_started(&profiler->worker)) {
        /* The backlog of samples may take long to unwind, and the profile needs them all. */
        worker_stop(&profiler->worker, WORKER_NO_LIMIT);
    } else {
        unwind_until_stopped(profiler);
    }
}

static void close_source(void *state)
{
    struct profiler *profiler = state;
    if (worker_is_started(&profiler->worker)) {
        stop_source(profiler);
    }
    capture_close(profiler->capture);
    unwinder_destroy(profiler->unwinder);
    profile_destroy(profiler->profile);
    free(profiler);
}

/* Returns a negative errno, and appends the words that follow "cannot profile". */
static int prepare(struct profiler *profiler, struct source_context *context, struct text *fault)
{
    const struct config *config = context->config;
    profiler->context = context;
    profiler->period_ns = (uint64_t)((double)NS_PER_S / config->profile_freq);
    int64_t limit;
    if (perf_read_setting("max_sample_rate", &limit) && config->profile_freq > (double)limit) {
        text_printf(fault, " at %g Hz: kernel.perf_event_max_sample_rate is %" PRId64,
                    config->profile_freq, limit);
        return -EINVAL;
    }
    if (profiler->period_ns < PERIOD_MIN_NS) {
        text_printf(fault, " at %g Hz: the kernel's timer stops at %d Hz", config->profile_freq,
                    (int)(NS_PER_S / PERIOD_MIN_NS));
        return -EINVAL;
    }
    const char *failure = elfutils_load(&profiler->dw);
    if (failure) {
        text_printf(fault, " without libdw (elfutils): %s", failure);
        return -ENOENT;
    }
    int error = capture_open(context->pid, profiler->period_ns,
                             config->programs ? PERF_PROFILE_PERCENT : 100,
                             config->profile_stack_bytes, &profiler->capture);
    if (error) {
        text_printf(fault, ": %s", perf_explain(error).text);
        return error;
    }
    profiler->profile = profile_create();
    profiler->unwinder =
        unwinder_create(&profiler->dw, profiler->profile, capture_cpu_readers(profiler->capture),
                        (struct stack_sink){take_stack, profiler});
    profiler->channel = channel_open(context->channels, CHANNEL_BUFFER_BYTES, CHANNEL_BUFFERS);
    if (!profiler->profile || !profiler->unwinder || (context->channels && !profiler->channel)) {
        text_printf(fault, ": %s", strerror(ENOMEM));
        return -ENOMEM;
    }
    return 0;
}

static int open_source(struct source_context *context, void **state)
{
    const struct config *config = context->config;
    if (config->profile_freq <= 0) {
        return 0;
    }
    struct profiler *profiler = calloc(1, sizeof *profiler);
    if (!profiler) {
        return source_refuse(config, "cannot profile: %s", strerror(ENOMEM));
    }
    struct text fault = {0};
    int error = prepare(profiler, context, &fault);
    if (!error) {
        *state = profiler;
        return 0;
    }
    close_source(profiler);
    /* Locked memory runs out only for the ranks that start last, and refusing one rank would end
     * them all. */
    if (config->optional.profile || (error == -ENOBUFS && !config->strict)) {
        source_warn(config->optional.profile, "%s%s",
                    config->optional.profile ? "cannot profile" : "the job runs without --profile",
                    text_string(&fault));
        error = 0;
    } else {
        error = source_refuse(config, "cannot profile%s", text_string(&fault));
    }
    text_free(&fault);
    return error;
}

static void describe_source(void *state, cJSON *header)
{
    const struct profiler *profiler = state;
    cJSON *part = json_object_at(header, "profile");
    json_set(part, "period_ns", json_u64(profiler->period_ns));
    json_set(part, "stack_bytes", json_u64(capture_stack_bytes(profiler->capture)));
    json_set(part, "kernel", cJSON_CreateBool(capture_has_kernel(profiler->capture)));
}

static void explain_no_kernel(cJSON *part)
{
    struct text reason = {0};
    int64_t paranoid;
    text_add(&reason, "needs privilege");
    if (perf_read_setting("paranoid", &paranoid) && paranoid > 1) {
        text_printf(&reason, ", or kernel.perf_event_paranoid at 1 (it is %" PRId64 ")", paranoid);
    }
    json_set(part, "kernel_unavailable", json_text(text_string(&reason)));
    text_free(&reason);
}

static void summarize_source(void *state, cJSON *summary)
{
    const struct profiler *profiler = state;
    bool has_kernel = capture_has_kernel(profiler->capture);
    cJSON *part = profile_summarize(profiler->profile, has_kernel, summary);
    bool exact;
    uint64_t lost = capture_lost(profiler->capture, &exact) + profiler->failed;
    json_set(part, "lost_samples", json_u64(lost));
    json_set(part, "unrecorded_samples", json_u64(profiler->unrecorded));
    json_set(part, "throttles", json_u64(profiler->throttles));
    json_set(part, "python_dropped_samples", json_u64(unwinder_python_dropped(profiler->unwinder)));
    json_set(part, "python_unavailable", json_text(unwinder_python_obstacle(profiler->unwinder)));
    uint64_t unread_samples;
    const char *unread_file = unwinder_unread_file(profiler->unwinder, &unread_samples);
    if (unread_file) {
        json_set(part, "unread_file", json_text(unread_file));
        json_set(part, "unread_file_samples", json_u64(unread_samples));
    }
    uint64_t unwatched_ns = capture_unwatched_ns(profiler->capture);
    json_set(part, "unwatched_cpu_ns", json_u64(unwatched_ns));
    if (!exact) {
        summary_set_lower_bound(summary, "profile.lost_samples",
                                unwatched_ns > 0
                                    ? "the job moved to CPUs without a buffer"
                                    : "a buffer may have been full when the job ended");
    }
    if (!has_kernel) {
        explain_no_kernel(part);
    }
}

static bool needs_hold(const struct config *config)
{
    return config->profile_freq > 0;
}

const struct source profile_source = {
    .needs_hold = needs_hold,
    .open = open_source,
    .describe = describe_source,
    .start = start_source,
    .give_up = stop_source,
    .stop = stop_source,
    .summarize = summarize_source,
    .close = close_source,
};
