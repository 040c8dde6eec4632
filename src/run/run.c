/* The steps that are the same for a command and for an attachment. */
#include "header.h"
#include "launcher.h"
#include "output_name.h"
#include "setting.h"
#include "state.h"

#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/recording/existing_file.h"
#include "timem/recording/gzip.h"
#include "timem/report/text_report.h"
#include "timem/sources/proctree.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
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
    const char *fault = output_name_expand(config, &run->job, run->context.pid, &run->output_name);
    if (fault) {
        return refuse_output(run, config->output, fault);
    }
    const char *name = text_string(&run->output_name);
    fault = text_has_suffix(name, GZIP_RECORDING_SUFFIX) ? gzip_load() : NULL;
    if (fault) {
        source_refuse(config, "'%s' needs zlib (%s); leave out the .gz", name, fault);
        return config->best_effort;
    }
    if (text_has_suffix(config->output, ".gz") && !text_has_suffix(name, ".gz")) {
        log_warning("'%s' is not compressed; for that, give -o a name that ends in .jsonl.gz",
                    name);
    }
    int error = writer_open(config, name, &run->writer);
    return !error || refuse_output(run, name, strerror(-error));
}

/* Refuses a report file that is a recording, since a report at its end would spoil it. */
static bool open_report_file(struct run *run)
{
    struct report_file *file = &run->report_file;
    if (!run_open_report_file(run)) {
        return false;
    }
    struct existing_file old = {0};
    if (file->name.length && !file->is_open) {
        existing_file_examine(&old, file->name.data, false);
        existing_file_free(&old);
    }
    if (old.content != CONTENT_RECORDING) {
        return true;
    }
    source_refuse(run->config, "cannot report to '%s': it is a recording", file->name.data);
    report_file_close(file);
    return run->config->best_effort;
}

static bool open_sampler(struct run *run)
{
    run->context = (struct source_context){.config = run->config,
                                           .tree = proctree_create(&run->layout),
                                           .layout = &run->layout,
                                           .is_aligned = job_identity_is_rank(&run->job)};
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

static bool open_sources(struct run *run)
{
    /* PAPI's descriptors would be taken for the job's. Otherwise this waits for the release. */
    if (run->config->events_given || run->config->event_sets) {
        inheritance_close_descriptors();
    }
    run->context.channels = writer_channels(run->writer);
    bool opened = sources_open(&run->sources, &run->context);
    run->tracer = sources_state(&run->sources, &trace_source);
    if (opened) {
        run_warn_of_absent_totals(run);
    }
    return opened;
}

void run_describe(struct run *run)
{
    run->header = header_describe_run(run->config, &run->job, run->context.pid, &run->layout);
    sources_describe(&run->sources, run->header);
    setting_describe(&run->setting, &run->job, run->writer != NULL, run->header);
}

static void print_sample(struct text *out, const cJSON *header, const struct units *units,
                         const struct sample *sample)
{
    text_report_sample(out, &(struct text_report){.header = header, .units = units}, sample);
}

static void adopt_writer_name(struct run *run)
{
    text_truncate(&run->output_name, 0);
    text_add(&run->output_name, writer_name(run->writer));
}

static bool prepare_recording(struct run *run)
{
    if (!run->writer) {
        return true;
    }
    run_describe(run);
    struct text problem = {0};
    if (writer_prepare(run->writer, run->header, &run->layout, print_sample, &run->context.events,
                       &problem)) {
        adopt_writer_name(run);
        return true;
    }
    /* Sources hold channels of the failed writer, so it is kept, unused. */
    run->failed_writer = run->writer;
    run->writer = NULL;
    source_refuse(run->config, "%s", text_string(&problem));
    text_free(&problem);
    return run->config->best_effort;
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

bool run_open(struct run *run)
{
    scheduler_detect(*run->setting.environment, &run->job, &run->job_strings);
    launcher_detect(*run->setting.environment, &run->job);
    run->job.is_named = run->config->name != NULL;
    run->job.name = run->job.is_named ? run->config->name : run->job.name;
    return run_check_report(run->config) && open_control(run) && open_sampler(run);
}

bool run_prepare(struct run *run)
{
    return open_output(run) && open_report_file(run) && open_sources(run) &&
           prepare_recording(run) && start_steering(run);
}

void run_warm_up(struct run *run)
{
    if (!run->config->events_given && !run->config->event_sets) {
        inheritance_close_descriptors();
    }
    /* An attachment has no exec that could still fail. */
    if (run->config->pid) {
        writer_confirm(run->writer);
    }
    sources_start(&run->sources);
    cpu_limit_start(&run->cpu_limit);
    run->is_warm = true;
}

static cJSON *summarize(const struct run *run)
{
    const struct sampler *sampler = &run->sampler;
    cJSON *summary = summary_create(&run->layout, &sampler->totals);
    if (run->detachment) {
        ending_describe_detachment(run->detachment, summary);
    } else {
        summary_set_exit(summary, run->reaper.command_status);
    }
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

int run_finish(struct run *run)
{
    sampler_finish(&run->sampler);
    steering_stop(run->steering);
    run->steering = NULL;

    cJSON *summary = summarize(run);
    struct text problem = {0};
    enum writer_outcome outcome = WRITER_WHOLE;
    if (run->writer) {
        if (!run->child.exec_error) {
            writer_confirm(run->writer);
        }
        bool has_history = config_has_history(run->config);
        outcome = writer_finish(run->writer, has_history ? &run->sampler.last : NULL, summary,
                                has_history ? run->sampler.taken : 0, &problem);
        if (outcome != WRITER_STUCK) {
            adopt_writer_name(run);
        }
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
    }
    run->report_file.exit_status = status;
    run_report(run, summary, outcome == WRITER_WHOLE);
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

void run_free(struct run *run)
{
    steering_stop(run->steering);
    control_close(run->control);
    sampler_close(&run->sampler);
    sources_close(&run->sources);
    writer_destroy(run->writer);
    writer_destroy(run->failed_writer);
    proctree_destroy(run->context.tree);
    cJSON_Delete(run->header);
    text_free(&run->output_name);
    report_file_close(&run->report_file);
    scheduler_strings_free(&run->job_strings);
}
