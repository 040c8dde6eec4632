#include "timem/run/run.h"

#include "header.h"
#include "launcher.h"
#include "output_name.h"
#include "replacement.h"
#include "setting.h"
#include "state.h"

#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/report/text_report.h"
#include "timem/sources/proctree.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Each step before the start returns whether the run may go on: after a failure, that is whether
 * --best-effort was given. */

static bool open_control(struct run *run)
{
    if (!run->config->control) {
        return true;
    }
    struct text error = {0};
    run->control = control_open(run->config->control, &error);
    if (run->control) {
        setenv(CONTROL_VARIABLE, control_path(run->control), 1);
        log_info("listening at %s", control_path(run->control));
    } else {
        source_refuse(run->config, "--control: %s", text_string(&error));
    }
    text_free(&error);
    return run->control || run->config->best_effort;
}

static bool refuse_output(struct run *run, const char *name, const char *reason)
{
    source_refuse(run->config, "cannot record to '%s': %s", name, reason);
    return run->config->best_effort;
}

static bool open_output(struct run *run)
{
    const struct config *config = run->config;
    if (!config->output) {
        return true;
    }
    const char *fault = output_name_expand(config, &run->job, run->child.pid, &run->output_name);
    if (fault) {
        return refuse_output(run, config->output, fault);
    }
    const char *name = text_string(&run->output_name);
    int error = writer_open(config, name, &run->writer);
    return !error || refuse_output(run, name, strerror(-error));
}

static bool open_sampler(struct run *run)
{
    run->context = (struct source_context){
        .config = run->config, .tree = proctree_create(&run->layout), .layout = &run->layout};
    if (!run->context.tree) {
        log_error("%s", strerror(ENOMEM));
        return false;
    }
    int error = sampler_open(&run->sampler, &run->context, &run->sources);
    if (error) {
        source_refuse(run->config, "cannot create the sampling timer: %s", strerror(-error));
    }
    return !error || run->config->best_effort;
}

/* Holding the command costs two wake-ups, a tenth of a short run. So it is held only if a later
 * step can still fail or must attach to it. */
static bool spawn(struct run *run, const struct inheritance *inheritance)
{
    const struct config *config = run->config;
    run->context.is_held = config->output || config->control || sources_need_hold(config);
    run->context.start_ns = clock_boot_ns();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int error = spawn_command(config, inheritance, run->context.is_held, &run->child);
    if (!error) {
        run->context.pid = run->relay.command = run->child.pid;
        inheritance_lift_limits();
        return true;
    }
    source_refuse(config, "cannot start a process: %s", strerror(-error));
    if (config->best_effort) {
        control_close(run->control);
        prctl(PR_SET_CHILD_SUBREAPER, 0);
        spawn_in_place(config, inheritance);
    }
    return false;
}

static bool open_sources(struct run *run)
{
    /* PAPI's descriptors would be taken for the job's. Otherwise this waits for the release. */
    if (run->config->events_given) {
        inheritance_close_descriptors();
    }
    run->context.channels = writer_channels(run->writer);
    bool opened = sources_open(&run->sources, &run->context);
    run->tracer = sources_state(&run->sources, &trace_source);
    return opened;
}

static void describe(struct run *run)
{
    run->header = header_describe_run(run->config, &run->job, run->child.pid, &run->layout);
    sources_describe(&run->sources, run->header);
    setting_describe(environ, &run->job, run->has_terminal, run->writer != NULL, run->header);
}

static void print_sample(struct text *out, const cJSON *header, const struct units *units,
                         const struct sample *sample)
{
    text_report_sample(out, &(struct text_report){.header = header, .units = units}, sample);
}

static bool prepare_recording(struct run *run)
{
    if (!run->writer) {
        return true;
    }
    describe(run);
    struct text warning = {0};
    if (!writer_name_is_stream(run->output_name.data)) {
        replacement_explain(&warning, run->output_name.data, &run->job);
    }
    int error =
        writer_prepare(run->writer, run->header, &run->layout, print_sample, &run->context.events);
    if (!error && warning.length > 0) {
        log_warning("%s", warning.data);
    }
    text_free(&warning);
    if (!error) {
        return true;
    }
    /* Sources hold channels of this writer, so it lives on, unused. */
    run->failed_writer = run->writer;
    run->writer = NULL;
    return refuse_output(run, run->output_name.data, strerror(-error));
}

static bool start_steering(struct run *run)
{
    if (!run->control) {
        return true;
    }
    run->steering = steering_start(run->control, &run->sampler, run->writer,
                                   run->writer ? run->output_name.data : NULL);
    run->control = NULL;
    if (!run->steering) {
        source_refuse(run->config, "--control: cannot start a thread");
    }
    return run->steering || run->config->best_effort;
}

void run_warm_up(struct run *run)
{
    if (!run->config->events_given) {
        inheritance_close_descriptors();
    }
    sources_start(&run->sources);
    cpu_limit_watch(&run->cpu_limit);
    run->is_warm = true;
}

/* All that can wait comes after the release, while the command loads. */
static void release(struct run *run)
{
    log_info("running pid %d; sampling at %g Hz; recording to %s", (int)run->child.pid,
             run->config->sample_freq, run->writer ? run->output_name.data : "no file");
    if (run->context.is_held) {
        run->context.start_ns = header_start_clock(run->header);
    }
    spawn_release(&run->child, run->context.is_held);
    if (run->writer) {
        writer_start(run->writer);
    }
    inheritance_close_streams();
    if (run->context.is_held) {
        run_warm_up(run);
    }
    proctree_start(run->context.tree, run->child.pid);
    if (!run->header) {
        describe(run);
    }
}

static cJSON *summarize(const struct run *run)
{
    const struct sampler *sampler = &run->sampler;
    cJSON *summary = summary_create(&run->layout, &sampler->totals);
    summary_set_exit(summary, run->reaper.command_status);
    summary_set_counts(summary, &(struct sample_counts){
                                    .samples = run->config->use_sample ? sampler->taken : 0,
                                    .missed = sampler->missed,
                                });
    json_set(json_get(summary, "quality"), "throttled", json_u64(sampler->throttled));
    for (int number = 1; number <= SIGNAL_MAX; number++) {
        if (run->signal_counts[number]) {
            json_set(json_object_at(summary, "signals"), signame_of(number).text,
                     json_u64(run->signal_counts[number]));
        }
    }
    proctree_summarize(run->context.tree, summary);
    sources_summarize(&run->sources, summary);
    cpu_limit_summarize(&run->cpu_limit, &run->context, summary);
    return summary;
}

static void free_run(struct run *run)
{
    steering_stop(run->steering);
    control_close(run->control);
    relay_close(&run->relay);
    sampler_close(&run->sampler);
    sources_close(&run->sources);
    writer_destroy(run->writer);
    writer_destroy(run->failed_writer);
    proctree_destroy(run->context.tree);
    cJSON_Delete(run->header);
    text_free(&run->output_name);
    scheduler_strings_free(&run->job_strings);
    fd_close(&run->front);
}

static int finish(struct run *run)
{
    sampler_finish(&run->sampler);
    steering_stop(run->steering);
    run->steering = NULL;

    cJSON *summary = summarize(run);
    struct text problem = {0};
    enum writer_outcome outcome = WRITER_WHOLE;
    if (run->writer) {
        bool has_history = config_has_history(run->config);
        outcome = writer_finish(run->writer, has_history ? &run->sampler.last : NULL, summary,
                                has_history ? run->sampler.taken : 0, &problem);
    }
    int status = run->reaper.command_status;
    if (status == 0 && run->config->strict &&
        (outcome != WRITER_WHOLE || (run->config->output && !run->writer))) {
        status = W_EXITCODE(EXIT_TIMEM_FAILED, 0);
    }

    /* The output that hangs may be stderr too. */
    if (outcome == WRITER_STUCK) {
        mirror_exit_after(WRITER_PATIENCE_S, status);
    }
    if (run->child.exec_error) {
        spawn_explain(run->config, run->child.exec_error);
    } else {
        run_report(run, summary, outcome == WRITER_WHOLE);
    }
    cpu_limit_warn(&run->cpu_limit);
    if (problem.length > 0) {
        log_error("%s", problem.data);
    }
    if (outcome == WRITER_STUCK) {
        mirror_exit(status);
    }
    text_free(&problem);
    cJSON_Delete(summary);
    return status;
}

int run_command(const struct config *config)
{
    struct run run = {.config = config, .has_terminal = isatty(STDIN_FILENO)};
    scheduler_detect(environ, &run.job, &run.job_strings);
    launcher_detect(environ, &run.job);
    relay_open(&run.relay, config);
    struct inheritance inheritance;
    inheritance_take(&inheritance, &run.blocked);
    run.front = split_off_recorder(&run.blocked);
    run.relay.has_front = run.front >= 0;
    int status = W_EXITCODE(EXIT_TIMEM_FAILED, 0);
    /* The fork comes before all that takes much memory, which would count in the command's peak. */
    if (!open_control(&run) || !open_sampler(&run) || !spawn(&run, &inheritance)) {
        goto done;
    }
    if (open_output(&run) && open_sources(&run) && prepare_recording(&run) &&
        start_steering(&run)) {
        release(&run);
        run_loop(&run);
        status = finish(&run);
    } else {
        spawn_cancel(&run.child);
    }
done:
    free_run(&run);
    return status;
}
