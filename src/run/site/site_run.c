#include "timem/run/site.h"

#include "../launcher.h"
#include "../output_name.h"
#include "../state.h"
#include "slurm_exec.h"
#include "spool.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Steps get the signal that ends the script, and need a moment to finish their recordings. */
#define STEPS_GRACE_S 1

/* What the command must find as it would have without timem. */
static struct {
    bool is_slurm;
    mode_t umask;
    int stderr_fd;
} bare = {.stderr_fd = STDERR_FILENO};

static void exec_as_bare(char *const *words)
{
    umask(bare.umask);
    dup2(bare.stderr_fd, STDERR_FILENO);
    if (bare.is_slurm) {
        slurm_exec(words);
    }
    execvp(words[0], words);
}

static _Noreturn void run_unrecorded(char *const *words)
{
    struct inheritance inheritance = {.exec = exec_as_bare};
    inheritance_take(&inheritance, &(sigset_t){0});
    spawn_in_place(&(struct config){.command = words, .exec_words = words}, &inheritance);
}

/* Thousands of ranks must not each print the same warning. */
static void silence(void)
{
    int kept = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int null = kept < 0 ? -1 : open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (null >= 0) {
        bare.stderr_fd = kept;
        dup2(null, STDERR_FILENO);
        close(null);
    }
}

static void name_folder(struct job_folder *folder, const struct job_identity *job)
{
    static const struct config none;
    text_add(&folder->user_path, folder->spool);
    output_name_fill("/%{user}", &none, job, 0, &folder->user_path);
    text_add(&folder->path, text_string(&folder->user_path));
    output_name_fill("/%j", &none, job, 0, &folder->path);
}

static int record(struct config *config, const char *folder, const struct job_identity *job)
{
    struct text output = {0};
    for (const char *at = folder; *at; at++) {
        text_printf(&output, *at == '%' ? "%c%%" : "%c", *at);
    }
    /* Slurm starts one script in each attempt, but a script may use the wrapper many times. */
    text_add(&output, job->step       ? "/step%{step}.%h.%p.jsonl"
                      : bare.is_slurm ? "/script.jsonl"
                                      : "/%h.%p.jsonl");
    config->output = text_string(&output);
    config->format = FORMAT_JSONL;
    config->report = REPORT_NONE;
    config->report_file = "/dev/null"; /* for the totals that follow a damaged recording */
    config->best_effort = true;
    config->gpu |= scheduler_find_grant(environ, job).gpus > 0;
    /* The job may need every hardware counter for itself. */
    config->use_papi &= config->events_given;
    int status = run_site_command(config, exec_as_bare);
    text_free(&output);
    return status;
}

/* Without an output file to lie beside, the report goes only to a terminal. */
static void choose_report_file(struct report_file *file, enum site_report place)
{
    char output[PATH_MAX] = "";
    struct stat status;
    if (place == SITE_REPORT_BESIDE && fstat(STDOUT_FILENO, &status) == 0 &&
        S_ISREG(status.st_mode) && readlink("/proc/self/fd/1", output, sizeof output - 1) > 0) {
        text_printf(&file->name, "%s.timem", output);
    } else if (place == SITE_REPORT_OUTPUT ||
               (place == SITE_REPORT_BESIDE && isatty(STDERR_FILENO))) {
        *file = (struct report_file){.is_open = true, .fd = STDERR_FILENO};
    }
}

static void report(struct report_file *file, struct job_folder *folder)
{
    const char *path = text_string(&folder->path);
    struct text text = {0};
    text_add(&text, file->is_open ? "\n" : "");
    const char *fault = spool_summarize(folder, &text);
    if (fault) {
        text_truncate(&text, 0);
        text_printf(&text, "timem: no report of %s: %s\n", path, fault);
    } else {
        text_printf(&text, "\nRecordings, for timem-report: %s\n", path);
    }
    umask(bare.umask);
    report_file_append(file, &text);
    text_free(&text);
}

int run_for_site(const struct site_run *asked)
{
    bare.is_slurm = asked->is_slurm;
    /* The user's folder decides who can read the recordings in it. */
    bare.umask = umask(S_IWGRP | S_IRWXO);
    struct job_identity job = {0};
    struct scheduler_strings strings = {0};
    scheduler_detect(environ, &job, &strings);
    launcher_detect(environ, &job);
    struct job_folder folder = {.spool = asked->spool};
    name_folder(&folder, &job);

    struct report_file file = {0};
    if (*asked->command && (job.step || job_identity_is_rank(&job))) {
        silence();
    } else if (job.id) {
        choose_report_file(&file, asked->report);
    }
    if (*asked->command) {
        const char *fault = asked->fault ? asked->fault : spool_prepare(&folder);
        if (fault) {
            log_warning("this job is not recorded in %s: %s", asked->spool, fault);
            run_unrecorded(asked->command);
        }
        file.exit_status = record(asked->config, text_string(&folder.path), &job);
    }
    if (file.is_open || file.name.length) {
        sleep(WIFSIGNALED(file.exit_status) ? STEPS_GRACE_S : 0);
        report(&file, &folder);
    }
    text_free(&file.name);
    text_free(&folder.user_path);
    text_free(&folder.path);
    scheduler_strings_free(&strings);
    return file.exit_status;
}
