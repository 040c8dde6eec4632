#include "tracees.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The buffers hold several seconds of calls at full speed, and take memory only when the writer
 * falls behind. */
#define BUFFER_BYTES ((size_t)256 * 1024)
#define BUFFER_COUNT 256

static void close_tracer(void *state)
{
    struct tracer *tracer = state;
    detach_all(tracer);
    tracees_free(tracer);
    inspect_close(&tracer->inspector);
    call_log_free(&tracer->log);
    free(tracer);
}

static bool prepare(struct tracer *tracer, struct text *error)
{
    const struct source_context *context = tracer->context;
    calls_describe(tracer->shapes);
    if (!filter_parse(&tracer->filter, context->config->trace_syscalls, tracer->shapes, error)) {
        return false;
    }
    tracer->log.channel = channel_open(context->channels, BUFFER_BYTES, BUFFER_COUNT);
    if (context->channels && !tracer->log.channel) {
        text_add(error, strerror(ENOMEM));
        return false;
    }
    return attach_command(tracer, error);
}

static int open_tracer(struct source_context *context, void **state)
{
    if (!context->config->trace_syscalls) {
        return 0;
    }
    struct tracer *tracer = calloc(1, sizeof *tracer);
    if (!tracer) {
        return source_refuse(context->config, "--trace-syscalls: %s", strerror(ENOMEM));
    }
    tracer->context = context;
    struct text error = {0};
    int result = 0;
    if (prepare(tracer, &error)) {
        *state = tracer;
    } else {
        result = source_refuse(context->config, "--trace-syscalls: %s", text_string(&error));
        close_tracer(tracer);
    }
    text_free(&error);
    return result;
}

static void start_tracer(void *state)
{
    struct tracer *tracer = state;
    tracer->log.start_ns = tracer->context->start_ns;
    attach_await_exec(tracer);
}

static void give_up_tracing(void *state)
{
    struct tracer *tracer = state;
    tracer->has_given_up = true;
}

static void stop_tracer(void *state)
{
    detach_all(state);
}

static void summarize_tracer(void *state, cJSON *summary)
{
    struct tracer *tracer = state;
    const char *list = tracer->context->config->trace_syscalls;
    cJSON *part = call_log_summarize(&tracer->log, summary);
    json_set(part, "filter", json_text(*list ? list : "all"));
    json_set(part, "filter_changes", json_u64(tracer->filter_epoch));
}

static bool needs_hold(const struct config *config)
{
    return config->trace_syscalls;
}

const struct source trace_source = {
    .needs_hold = needs_hold,
    .open = open_tracer,
    .start = start_tracer,
    .give_up = give_up_tracing,
    .stop = stop_tracer,
    .summarize = summarize_tracer,
    .close = close_tracer,
};
