/* --gpu: the GPUs that the job can see, and its part in their use. */
#include "gpu_poll.h"

#include "timem/sources/source.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A counter that may have missed more than 1/MISSED_DIVISOR of the time is a lower bound. */
#define MISSED_DIVISOR 50

struct gpus {
    struct poller *poller;
    struct gpu_report report;
    const cJSON *header;
    size_t count; /* the GPUs that have columns */
    size_t first_columns[GPUS_MAX];
    char fault[200];
};

struct instance {
    char text[NUMBER_SIZE];
};

static struct instance instance_of(size_t number)
{
    struct instance instance;
    snprintf(instance.text, sizeof instance.text, "gpu%zu", number);
    return instance;
}

/* Warnings wait until here, because the sampling thread does not print while the job runs. */
static void close_source(void *state)
{
    struct gpus *gpus = state;
    if (*gpus->fault) {
        log_warning("--gpu: %s; some figures are missing", gpus->fault);
    }
    poller_close(gpus->poller);
    free(gpus);
}

static void warn_of_missing(const struct gpus *gpus, bool is_optional)
{
    const struct gpu_report *report = &gpus->report;
    if (poller_fault(gpus->poller)) {
        source_warn(is_optional, "--gpu: the driver %s; no GPU is measured",
                    poller_fault(gpus->poller));
    } else if (report->count == 0) {
        source_warn(is_optional, "--gpu: %s; no GPU is measured",
                    *report->problem ? report->problem : "found none of NVIDIA's or AMD's");
    } else if (report->left_out > 0) {
        log_warning("--gpu: only the first %d of %zu GPUs are measured", GPUS_MAX,
                    GPUS_MAX + report->left_out);
    }
}

extern const struct source gpu_source;

static int open_source(struct source_context *context, void **state)
{
    if (!context->config->gpu) {
        return 0;
    }
    struct gpus *gpus = calloc(1, sizeof *gpus);
    if (gpus) {
        gpus->report.command = context->pid;
        gpus->report.adopter = getpid();
        gpus->poller = poller_open(&gpu_task, &gpus->report, context->is_aligned, context->pid);
    }
    if (!gpus || !gpus->poller) {
        free(gpus);
        return source_refuse(context->config, "--gpu: %s", strerror(ENOMEM));
    }
    gpus->count = poller_fault(gpus->poller) ? 0 : gpus->report.count;
    bool is_left_out = context->config->optional.gpu && gpus->count == 0;
    warn_of_missing(gpus, is_left_out);
    if (is_left_out) {
        close_source(gpus);
        return 0;
    }
    *state = gpus;
    int error = 0;
    for (size_t i = 0; !error && i < gpus->count; i++) {
        error =
            source_add_columns(context, &gpu_source, instance_of(i).text, &gpus->first_columns[i]);
    }
    return error;
}

static void describe(void *state, cJSON *header)
{
    struct gpus *gpus = state;
    gpus->header = header;
    cJSON *list = json_set(header, "gpus", cJSON_CreateArray());
    for (size_t i = 0; i < gpus->count; i++) {
        const struct gpu_state *gpu = &gpus->report.gpus[i];
        cJSON *row = json_append(list, cJSON_CreateObject());
        json_set(row, "instance", json_text(instance_of(i).text));
        json_set(row, "uuid", json_text(gpu->identity.uuid));
        json_set(row, "name", json_text(gpu->identity.name));
        json_set(row, "vendor", json_text(gpu->vendor->name));
        json_set(row, "memory_bytes", json_u64(gpu->identity.capacity_bytes));
    }
}

static void take_sample(void *state, struct sample *sample)
{
    struct gpus *gpus = state;
    poller_refresh(gpus->poller);
    for (size_t i = 0; i < gpus->count; i++) {
        for (enum gpu_figure figure = 0; figure < GPU_FIGURE_COUNT; figure++) {
            sample->values[gpus->first_columns[i] + figure] = poller_value(
                gpus->poller, &gpus->report.gpus[i].figures[figure], gpu_columns[figure].kind);
        }
    }
}

static void stop(void *state)
{
    struct gpus *gpus = state;
    if (gpus->count == 0) {
        return;
    }
    poller_finish(gpus->poller);
    for (size_t i = 0; i < gpus->count; i++) {
        if (gpus->report.gpus[i].is_lost) {
            snprintf(gpus->fault, sizeof gpus->fault, "the driver lost %s", instance_of(i).text);
        }
    }
    if (poller_fault(gpus->poller)) {
        snprintf(gpus->fault, sizeof gpus->fault, "the driver %s", poller_fault(gpus->poller));
    }
}

static void summarize_figure(const struct gpus *gpus, size_t number, enum gpu_figure figure,
                             cJSON *summary)
{
    const struct gpu_state *gpu = &gpus->report.gpus[number];
    struct gpu_column_name name = gpu_column_name(instance_of(number).text, figure);
    const struct polled *polled = &gpu->figures[figure];
    bool is_known = polled->highest != VALUE_UNKNOWN;
    bool has_fault = poller_fault(gpus->poller) && (is_known || !gpu->gaps[figure]);
    poller_summarize(gpus->poller, polled, name.text, has_fault ? gpus->fault : gpu->gaps[figure],
                     summary);

    /* Even if the driver's pids cannot be matched, the job did not use a GPU that no process
     * used. */
    if (gpu_columns[figure].scope == SCOPE_JOB && !gpu->had_clients && !*gpus->fault &&
        gpu->figures[GPU_BUSY_NS].highest == 0) {
        json_set(json_get(summary, "totals"), name.text, json_u64(0));
    }
    bool has_missed = gpu->missed_ns[figure] > gpus->report.watched_ns / MISSED_DIVISOR;
    /* Zeros from before the job began to use the GPU say nothing about the rest of the run. */
    bool is_job_work = figure == GPU_JOB_NS || figure == GPU_JOB_PERCENT;
    if (is_job_work && polled->highest == 0 && gpu->gaps[GPU_JOB_NS] &&
        gpu->missed_ns[GPU_JOB_NS] > gpus->report.watched_ns / MISSED_DIVISOR) {
        json_set(json_get(summary, "totals"), name.text, cJSON_CreateNull());
    }
    if (figure == GPU_JOB_NS && gpu->job_was_apportioned) {
        summary_set_estimate(
            summary, name.text,
            "others used the GPU too, and the driver tells them apart only roughly");
    } else if (is_known && has_missed) {
        summary_set_lower_bound(summary, name.text,
                                gpu->gaps[figure] && figure == GPU_JOB_NS ? gpu->gaps[figure]
                                : figure == GPU_JOB_NS
                                    ? "some work could not be traced to a process"
                                    : "the GPU could not be read all the time");
    } else if (figure == GPU_ENERGY && gpu->energy_is_from_power) {
        summary_set_estimate(summary, name.text, "it is estimated from power readings");
    }
}

static void summarize(void *state, cJSON *summary)
{
    const struct gpus *gpus = state;
    for (size_t i = 0; i < gpus->count; i++) {
        for (enum gpu_figure figure = 0; figure < GPU_FIGURE_COUNT; figure++) {
            summarize_figure(gpus, i, figure, summary);
        }
    }
    if (gpus->count > 0) {
        gpus_summarize(gpus->header, summary);
    }
    json_set(json_get(summary, "quality"), "gpu_poller_cpu_ns",
             json_u64(poller_cpu_ns(gpus->poller)));
}

static bool needs_hold(const struct config *config)
{
    return config->gpu;
}

const struct source gpu_source = {
    .columns = gpu_columns,
    .column_count = GPU_FIGURE_COUNT,
    .needs_hold = needs_hold,
    .open = open_source,
    .describe = describe,
    .sample = take_sample,
    .stop = stop,
    .summarize = summarize,
    .close = close_source,
};
