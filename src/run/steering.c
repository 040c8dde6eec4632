#include "steering.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/base/secrets.h"
#include "timem/base/thread.h"
#include "timem/sources/tracer.h"
#include "timem/supervise/supervise.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define RECHECK_NS (50 * NS_PER_MS)

struct request;
typedef void action(struct steering *steering, struct request *request);

struct request {
    action *act;
    const char *argument;
    double freq;
    struct text *error;
    struct sampler snapshot; /* for status */
};

struct steering {
    struct control *control;
    struct sampler *sampler;
    struct writer *writer;
    const char *output;
    pthread_t sampling_thread;
    _Atomic(struct request *) waiting;
    sem_t served;
    atomic_bool stopping;
};

static void act_rate(struct steering *steering, struct request *request)
{
    sampler_set_rate(steering->sampler, request->freq);
}

static void act_mark(struct steering *steering, struct request *request)
{
    sampler_mark(steering->sampler, request->argument);
}

static void act_pause(struct steering *steering, struct request *request)
{
    (void)request;
    sampler_set_paused(steering->sampler, true);
}

static void act_resume(struct steering *steering, struct request *request)
{
    (void)request;
    sampler_set_paused(steering->sampler, false);
}

static void act_flush(struct steering *steering, struct request *request)
{
    (void)request;
    spacing_flush(&steering->sampler->spacing);
}

static void act_status(struct steering *steering, struct request *request)
{
    request->snapshot = *steering->sampler;
}

static void act_trace(struct steering *steering, struct request *request)
{
    void *tracer = sources_state(steering->sampler->sources, &trace_source);
    if (tracer) {
        tracer_set_filter(tracer, request->argument, request->error);
    } else {
        text_add(request->error, "this run was not started with --trace-syscalls");
    }
}

void steering_serve(struct steering *steering)
{
    struct request *request = steering ? atomic_exchange(&steering->waiting, NULL) : NULL;
    if (request) {
        request->act(steering, request);
        sem_post(&steering->served);
    }
}

static void perform(struct steering *steering, struct request *request, action *act)
{
    request->act = act;
    steering->waiting = request;
    do {
        if (steering->stopping && atomic_exchange(&steering->waiting, NULL)) {
            text_add(request->error, "the command has ended");
            return;
        }
        pthread_kill(steering->sampling_thread, SIGNAL_INTERNAL);
    } while (!thread_wait(&steering->served, RECHECK_NS));
}

static void describe_status(const struct steering *steering, const struct sampler *sampler,
                            cJSON *status)
{
    const struct source_context *context = sampler->context;
    uint64_t period_ns = sampler->schedule.period_ns;
    json_set(status, "pid", json_i64(context->pid));
    json_set(status, "output", json_text(steering->output));
    json_set(status, "t_ns", json_u64(clock_boot_ns() - context->start_ns));
    json_set(status, "sample_freq", json_real(period_ns ? 1e9 / (double)period_ns : 0));
    json_set(status, "period_ns", json_u64(period_ns));
    json_set(status, "max_freq", json_real(context->config->max_freq));
    json_set(status, "auto", cJSON_CreateBool(sampler->schedule.automatic));
    json_set(status, "paused", cJSON_CreateBool(sampler->schedule.paused));
    json_set(status, "samples", json_u64(sampler->taken));
    json_set(status, "missed", json_u64(sampler->missed + sampler->missed_since_last));
    json_set(status, "dropped", json_u64(writer_dropped(steering->writer)));
    cJSON *last = summary_create(context->layout, &sampler->last);
    json_set(status, "last_sample", cJSON_DetachItemFromObject(last, "totals"));
    cJSON_Delete(last);
}

static void change_rate(struct steering *steering, struct request *request, action *act)
{
    const struct config *config = steering->sampler->context->config;
    const char *fault =
        act == act_rate ? schedule_parse_rate(request->argument, config->max_freq, &request->freq)
                        : NULL;
    if (!config->use_sample) {
        text_add(request->error, "this run was started with sampling off");
    } else if (fault) {
        text_printf(request->error, "'%s' %s; the rate stays as it was (--max-freq is %g)",
                    request->argument, fault, config->max_freq);
    } else {
        perform(steering, request, act);
    }
}

static void handle(void *context, const char *command, const char *argument, cJSON *reply)
{
    struct steering *steering = context;
    struct text error = {0};
    struct request request = {.argument = argument, .error = &error};
    if (strcmp(command, "rate") == 0) {
        change_rate(steering, &request, act_rate);
    } else if (strcmp(command, "pause") == 0) {
        change_rate(steering, &request, act_pause);
    } else if (strcmp(command, "resume") == 0) {
        change_rate(steering, &request, act_resume);
    } else if (strcmp(command, "mark") == 0 && (!*argument || strlen(argument) > MARK_TEXT_MAX)) {
        text_printf(&error, "a mark needs a text of 1 to %d bytes", MARK_TEXT_MAX);
    } else if (strcmp(command, "mark") == 0) {
        struct text masked = {0};
        secrets_add_word(&masked, argument, WORD_SCRIPT);
        request.argument = text_string(&masked);
        perform(steering, &request, act_mark);
        text_free(&masked);
    } else if (strcmp(command, "trace") == 0) {
        perform(steering, &request, act_trace);
    } else if (strcmp(command, "status") == 0) {
        perform(steering, &request, act_status);
        if (error.length == 0) {
            describe_status(steering, &request.snapshot, reply);
        }
    } else if (strcmp(command, "flush") == 0) {
        perform(steering, &request, act_flush);
        /* A command that has ended holds nothing back. */
        text_truncate(&error, 0);
        int result = steering->writer ? writer_flush(steering->writer) : 0;
        if (result) {
            text_printf(&error, "cannot write '%s': %s", steering->output, strerror(-result));
        }
    } else {
        text_printf(&error, "unknown command '%s'", command);
    }
    if (error.length > 0) {
        json_set(reply, "error", json_text(error.data));
    }
    text_free(&error);
}

struct steering *steering_start(struct control *control, struct sampler *sampler,
                                struct writer *writer, const char *output)
{
    struct steering *steering = malloc(sizeof *steering);
    if (steering) {
        *steering = (struct steering){.control = control,
                                      .sampler = sampler,
                                      .writer = writer,
                                      .output = output,
                                      .sampling_thread = pthread_self()};
        sem_init(&steering->served, 0, 0);
    }
    if (!steering || control_start(control, handle, steering) != 0) {
        control_close(control);
        free(steering);
        return NULL;
    }
    return steering;
}

void steering_stop(struct steering *steering)
{
    if (steering) {
        steering->stopping = true;
        control_close(steering->control);
        free(steering);
    }
}
